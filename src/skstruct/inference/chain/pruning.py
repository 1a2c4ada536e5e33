"""Viterbi for many labels. It passes over the previous labels that cannot win, so it stays exact.

The best prefix is extended first, which gives every label a score. The least of those is the floor.
Another prefix matters only if its score and its highest transition together pass the floor.
Scores that list their transitions can define the two optional methods here, to do less still.
"""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import inline, optional_method, outline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store
from skstruct.inference.scores import Scores

FEW_LABELS = 64  # up to here, trying every transition is quicker


@optional_method("find_ceilings")
def find_ceilings(scores: Scores, ceilings: Floats) -> None:
    """For each previous label, a bound that is at least 0 and at least each of its transitions."""
    for previous in range(len(ceilings)):
        highest = splat(0.0)
        for block in range(0, scores.pair.shape[1], LANES):
            highest = maximum(load(scores.pair, previous, block), highest)
        ceilings[previous] = largest(highest)


@optional_method("extend_upward")
def extend_upward(scores: Scores, forward: Floats, position: int, previous: int) -> None:
    """As `_extend`, but transitions that score 0 or less may be left out."""
    _extend(scores.pair, forward, position, previous)


@inline
def _extend(pair: Floats, forward: Floats, position: int, previous: int) -> float:
    """Raise a row of `forward` by the transitions from one label, and return the new floor."""
    prefix, negated = splat(forward[position - 1, previous]), splat(-np.inf)
    for block in range(0, forward.shape[1], LANES):
        best = maximum(load(forward, position, block), prefix + load(pair, previous, block))
        store(forward, position, block, best)
        negated = maximum(splat(0.0) - best, negated)
    return -largest(negated)


@inline
def _leader(forward: Floats, position: int, n_labels: int) -> int:
    best, leader = -np.inf, 0
    for label in range(n_labels):
        if forward[position, label] > best:
            best, leader = forward[position, label], label
    return leader


@outline
def best_prefixes(length: int, scores: Scores, forward: Floats, ceilings: Floats) -> None:
    """As `Chain.best_prefixes`, where all positions share their transitions."""
    n_labels = len(ceilings)
    find_ceilings(scores, ceilings)
    for position in range(length):
        for block in range(0, forward.shape[1], LANES):
            store(forward, position, block, splat(-np.inf if position > 0 else 0.0))
        if position > 0:
            _extend_all(scores, forward, position, ceilings)
        for block in range(0, forward.shape[1], LANES):
            best = load(forward, position, block) + load(scores.unary, position, block)
            store(forward, position, block, best)
        for padding in range(n_labels, forward.shape[1]):
            forward[position, padding] = 0.0


@inline
def _extend_all(scores: Scores, forward: Floats, position: int, ceilings: Floats) -> None:
    for padding in range(len(ceilings), forward.shape[1]):
        forward[position, padding] = np.inf  # so that it is never the floor
    floor = _extend(scores.pair, forward, position, _leader(forward, position - 1, len(ceilings)))
    for previous in range(len(ceilings)):
        prefix = forward[position - 1, previous]
        if prefix + ceilings[previous] > floor:
            if prefix > floor:
                floor = _extend(scores.pair, forward, position, previous)
            else:
                extend_upward(scores, forward, position, previous)


@outline
def trace_back(y: Ints, pair: Floats, forward: Floats, ceilings: Floats) -> None:
    """Read the best labelling from what `best_prefixes` left. Ties go to the first label."""
    for position in range(len(y) - 1, -1, -1):
        chosen = _leader(forward, position, len(ceilings))
        if position + 1 < len(y):
            best = forward[position, chosen] + pair[chosen, y[position + 1]]
            for label in range(len(ceilings)):
                if forward[position, label] + ceilings[label] >= best:
                    score = forward[position, label] + pair[label, y[position + 1]]
                    if score > best or (score == best and label < chosen):
                        best, chosen = score, label
        y[position] = chosen
