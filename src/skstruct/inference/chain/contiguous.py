"""Labellings of a chain in which each label fills at most one segment.

Finding the best is NP-hard, but few labels are likely to return. So Viterbi runs first, and
whenever its answer splits a label, that label is *watched*: states then also say which watched
labels have been left behind. The first answer that splits nothing is the best. Summing in place of
maximising, and rejecting split draws, samples exactly.

Each watched label doubles the work. When the table is full, the watched labels are *anchored*
instead: each may only fill a segment that covers one position. That needs no state, but is a guess.
"""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import log_add
from skstruct.compiled.jit import compiled_methods, inline, outline
from skstruct.compiled.lanes import LANES, load, maximum, padded, splat, store, table
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores

_MAX_WATCHED = 10
_MAX_CELLS = 2**20
_DRAWS_A_TABLE = 100
_NO_ANCHOR = -1


@compiled_methods
class ContiguousViterbi(NamedTuple):
    """Scratch memory. A score of −∞ forbids a label or a transition."""

    prefixes: Floats  # (position and set of labels left behind, label)
    bits: Ints  # by label: what stands for it in a set, or 0 if it is not watched
    anchors: Ints  # by label: a position, or `_NO_ANCHOR`
    seen: Ints  # by label
    n_sets: Ints  # (1,)
    is_inexact: Ints  # (1,)
    random: Stream

    @staticmethod
    def create(max_length: int, n_labels: int) -> "ContiguousViterbi":
        n_rows = min(max_length << min(n_labels, _MAX_WATCHED), _MAX_CELLS // padded(n_labels))
        by_label, counters = np.zeros((3, n_labels), np.int64), np.zeros((2, 1), np.int64)
        prefixes = table(max(n_rows, 2 * max_length), n_labels)
        return ContiguousViterbi(prefixes, *by_label, *counters, Stream.create())  # type: ignore[call-arg]

    def first_return(self, y: Ints) -> int:
        """The first position at which a label comes back, or -1."""
        for label in y:
            self.seen[label] = False
        for position in range(len(y)):
            if self.seen[y[position]] and y[position] != y[position - 1]:
                return position
            self.seen[y[position]] = True
        return -1

    def restart(self, length: int, scores: Scores) -> None:
        """Anchor just the labels that are fixed somewhere, which loses nothing."""
        self.n_sets[0], self.is_inexact[0] = 1, False
        for label in range(len(self.bits)):
            self.bits[label], self.anchors[label] = 0, _NO_ANCHOR
        for position in range(length):
            n_allowed = allowed = 0
            for label in range(len(self.bits)):
                if scores.unary[position, label] > -np.inf:
                    n_allowed, allowed = n_allowed + 1, label
            if n_allowed == 1:
                self.anchors[allowed] = position

    def scatter(self, length: int, scores: Scores, random: Stream) -> None:
        """Anchor the other labels anywhere, and add noise to the scores."""
        for label in range(len(self.bits)):
            if self.anchors[label] == _NO_ANCHOR:
                self.anchors[label] = random.below(length)
            for position in range(length):
                scores.unary[position, label] += random.uniform()

    def anchor(self, label: int, y: Ints, scores: Scores) -> None:
        """Where it scores most in its segment of `y`; or, if it has none, where it gains most."""
        best, self.anchors[label], self.bits[label] = (False, -np.inf), 0, 0
        for position in range(len(y)):
            is_own, score = y[position] == label, scores.unary[position, label]
            merit = is_own, score if is_own else score - scores.unary[position, y[position]]
            if merit > best:
                best, self.anchors[label] = merit, position

    def watch(self, label: int, y: Ints, scores: Scores) -> None:
        if not self.has_room(len(y)):
            for watched in range(len(self.bits)):
                if self.bits[watched]:
                    self.anchor(watched, y, scores)
            self.n_sets[0], self.is_inexact[0] = 1, True
        self.bits[label] = self.n_sets[0]
        self.n_sets[0] *= 2

    def has_room(self, length: int) -> bool:
        n_sets = 2 * self.n_sets[0]
        return bool(n_sets <= 2**_MAX_WATCHED and n_sets * length <= len(self.prefixes))

    def row(self, position: int, left: int) -> int:
        return int(position * self.n_sets[0] + left)

    def leaving(self, position: int, left: int, label: int) -> float:
        """The score of prefixes whose last label ends here, and so completes the set `left`."""
        bit = self.bits[label]
        if self.anchors[label] > position or bit & ~left:
            return -np.inf
        return float(self.prefixes[self.row(position, left ^ bit), label])

    def may_enter(self, position: int, label: int) -> bool:
        return not 0 <= self.anchors[label] < position

    def arriving(self, position: int, left: int, previous: int, label: int, pair: Floats) -> float:
        """The score of prefixes that reach a state from one label, without the state's own."""
        prefix = -np.inf
        if previous == label:
            prefix = self.prefixes[self.row(position - 1, left), label]
        elif self.may_enter(position, label):
            prefix = self.leaving(position - 1, left, previous)
        return float(prefix + pair[previous, label])


@outline
def solve(
    viterbi: ContiguousViterbi, y: Ints, scores: Scores, is_draw: bool, is_filled: bool
) -> bool:
    """Put the best labelling in `y`, or a draw from p(y) ∝ exp score, unless none is found."""
    for attempt in range(len(viterbi.bits) + 1):  # a watched label is never split again
        if attempt > 0 or not is_filled:
            _fill(viterbi, len(y), scores, is_draw)
        for _ in range(_DRAWS_A_TABLE if is_draw else 1):
            if not _trace(viterbi, y, scores, is_draw):
                return False
            if viterbi.first_return(y) < 0:
                return True
        viterbi.watch(y[viterbi.first_return(y)], y, scores)
    return False


@inline
def _fill(viterbi: ContiguousViterbi, length: int, scores: Scores, is_sum: bool) -> None:
    for position in range(length):
        for left in range(viterbi.n_sets[0]):
            row = viterbi.row(position, left)
            if position > 0 and is_sum:
                _sum_arrivals(viterbi, position, left, scores.pair)
            elif position > 0:
                _best_arrivals(viterbi, position, left, scores.pair)
            for label in range(len(viterbi.bits)):
                prefix = viterbi.prefixes[row, label] if position > 0 else 0.0
                is_excluded = viterbi.bits[label] & left if position > 0 else left
                own = -np.inf if is_excluded else scores.unary[position, label]
                viterbi.prefixes[row, label] = prefix + own


@inline
def _best_arrivals(viterbi: ContiguousViterbi, position: int, left: int, pair: Floats) -> None:
    prefixes, row = viterbi.prefixes, viterbi.row(position, left)
    for block in range(0, prefixes.shape[1], LANES):
        store(prefixes, row, block, splat(-np.inf))
    for previous in range(len(viterbi.bits)):
        prefix = viterbi.leaving(position - 1, left, previous)
        for block in range(0, prefixes.shape[1] if prefix > -np.inf else 0, LANES):
            arriving = splat(prefix) + load(pair, previous, block)
            store(prefixes, row, block, maximum(load(prefixes, row, block), arriving))
    for label in range(len(viterbi.bits)):
        entering = prefixes[row, label] if viterbi.may_enter(position, label) else -np.inf
        prefixes[row, label] = max(entering, viterbi.arriving(position, left, label, label, pair))


@inline
def _sum_arrivals(viterbi: ContiguousViterbi, position: int, left: int, pair: Floats) -> None:
    for label in range(len(viterbi.bits)):
        total = -np.inf
        for previous in range(len(viterbi.bits)):
            total = log_add(total, viterbi.arriving(position, left, previous, label, pair))
        viterbi.prefixes[viterbi.row(position, left), label] = total


@inline
def _trace(viterbi: ContiguousViterbi, y: Ints, scores: Scores, is_draw: bool) -> bool:
    """Choose labels from the end backwards, if any labelling is possible."""
    best, left, last = -np.inf, 0, len(y) - 1
    for candidate in range(viterbi.n_sets[0]):
        for label in range(len(viterbi.bits)):
            score = viterbi.prefixes[viterbi.row(last, candidate), label]
            score = _perturbed(score, is_draw, viterbi.random)
            if score > best:
                best, left, y[last] = score, candidate, label
    for position in range(last, 0, -1):
        if best == -np.inf:
            break
        best = -np.inf
        for previous in range(len(viterbi.bits)):
            score = viterbi.arriving(position, left, previous, y[position], scores.pair)
            score = _perturbed(score, is_draw, viterbi.random)
            if score > best:
                best, y[position - 1] = score, previous
        if best > -np.inf and y[position - 1] != y[position]:
            left ^= viterbi.bits[y[position - 1]]
    return best > -np.inf


@inline
def _perturbed(score: float, is_draw: bool, random: Stream) -> float:
    """With Gumbel noise, the highest score is a draw in proportion to exp score."""
    if is_draw and score > -np.inf:
        return score - math.log(-math.log(random.uniform()))
    return score
