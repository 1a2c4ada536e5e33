"""Sums over all labellings of a chain: the partition function, marginals and samples."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import exp_lanes, share
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store, table, total
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores

# While transition scores lie this close together, whatever underflows in the scaled recursion is
# too small ever to matter. Past it the sums are taken in logarithms, many times more slowly.
_SCALED_RANGE = 200.0


@compiled_methods
class ChainSums(NamedTuple):
    """Forward-backward, on probabilities that are scaled at each position."""

    padding: Floats  # (1, label): 0 for a label, and −∞ past the last one
    pair: Floats  # scratch: (previous, label), the last scores to be exponentiated
    transitions: Floats  # scratch: their exponentials
    reversed: Floats  # scratch: its transpose
    forward: Floats  # scratch: (position, label)
    ratios: Floats  # scratch: a label's probability, over its weight before its own score
    odds: Floats  # scratch: (label,)

    @staticmethod
    def create(max_length: int, n_labels: int) -> "ChainSums":
        padding = table(1, n_labels)
        padding[0, n_labels:] = -np.inf
        pair, transitions, transposed = (table(n_labels, n_labels) for _ in range(3))
        pair[:] = np.nan
        forward, ratios = table(max_length, n_labels), table(max_length, n_labels)
        odds = np.zeros(n_labels)
        return ChainSums(padding, pair, transitions, transposed, forward, ratios, odds)

    def marginals(self, length: int, scores: Scores, into: Scores) -> float:
        low, high = self._transition_range(scores)
        if not high - low < _SCALED_RANGE:
            log_partition = self.log_forward(length, scores)
            self._log_backward(length, scores, into)
            return log_partition
        if not self._is_exponentiated(scores):  # most examples share their transition scores
            self._exponentiate(scores, high)
        log_partition = self._scaled_forward(length, scores) + high * max(length - 1, 0)
        self._scaled_backward(length, into)
        self._count_transitions(length, into)
        return log_partition

    def _transition_range(self, scores: Scores) -> tuple[float, float]:
        highest = negated = splat(-np.inf)
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                score, padding = load(scores.pair, previous, block), load(self.padding, 0, block)
                highest = maximum(padding + score, highest)
                negated = maximum(padding - score, negated)
        return -largest(negated), largest(highest)

    def _is_exponentiated(self, scores: Scores) -> bool:
        distance = splat(0.0)
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                change = load(scores.pair, previous, block) - load(self.pair, previous, block)
                distance += maximum(change, splat(0.0) - change)
        return total(distance) == 0

    def _exponentiate(self, scores: Scores, shift: float) -> None:
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                store(self.pair, previous, block, load(scores.pair, previous, block))
                score = load(scores.pair, previous, block) + load(self.padding, 0, block)
                store(self.transitions, previous, block, exp_lanes(score - splat(shift)))
            for label in range(len(self.odds)):
                self.reversed[label, previous] = self.transitions[previous, label]

    def _scaled_forward(self, length: int, scores: Scores) -> float:
        """Each row of `forward` becomes the distribution of a label given the prefix.

        A row is normalised only after the next has used it, which then need not wait for its sum.
        """
        log_partition, norms, scale = self._exponentiate_unary(length, scores), 1.0, 1.0
        for position in range(length):
            sums = splat(0.0)
            for block in range(0, self.padding.shape[1], LANES):
                mass = load(self.ratios, position, block)
                if position > 0:
                    incoming = _row_times(self.forward, position - 1, self.transitions, block)
                    mass = incoming * (mass * splat(scale))
                store(self.forward, position, block, mass)
                sums += mass
            if position > 0:
                self._normalise(position - 1, scale)
            norm = total(sums)
            scale, norms = 1 / norm, norms * norm
            if not 1e-100 < norms < 1e100:  # one logarithm serves many positions
                log_partition, norms = log_partition + math.log(norms), 1.0
        if length > 0:
            self._normalise(length - 1, scale)
        return log_partition + math.log(norms)

    def _normalise(self, position: int, scale: float) -> None:
        for block in range(0, self.padding.shape[1], LANES):
            for rows in (self.forward, self.ratios):
                store(rows, position, block, load(rows, position, block) * splat(scale))

    def _exponentiate_unary(self, length: int, scores: Scores) -> float:
        """Fill `ratios` with exp(score − its row's highest), and return the sum of the highest."""
        shifts = 0.0
        for position in range(length):
            highest = splat(-np.inf)
            for block in range(0, self.padding.shape[1], LANES):
                highest = maximum(highest, self._unary(scores, position, block))
            shift = largest(highest)
            for block in range(0, self.padding.shape[1], LANES):
                shifted = self._unary(scores, position, block) - splat(shift)
                store(self.ratios, position, block, exp_lanes(shifted))
            shifts += shift
        return shifts

    def _unary(self, scores: Scores, position: int, block: int) -> Floats:
        return load(scores.unary, position, block) + load(self.padding, 0, block)

    def _scaled_backward(self, length: int, into: Scores) -> None:
        """What follows a position reweighs both its row of `forward` and its row of `ratios`."""
        for position in range(length - 1, -1, -1):
            for block in range(0, self.padding.shape[1], LANES):
                weight = splat(1.0)
                if position + 1 < length:
                    weight = _row_times(self.ratios, position + 1, self.reversed, block)
                store(self.ratios, position, block, weight * load(self.ratios, position, block))
                store(into.unary, position, block, weight * load(self.forward, position, block))

    def _count_transitions(self, length: int, into: Scores) -> None:
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                count = splat(0.0)
                for position in range(1, length):
                    ratio = load(self.ratios, position, block)
                    count += splat(self.forward[position - 1, previous]) * ratio
                store(into.pair, previous, block, count * load(self.transitions, previous, block))

    def log_forward(self, length: int, scores: Scores) -> float:
        """Fill `forward` with the log of the summed weight of prefixes; return log Z."""
        for position in range(length):
            for label in range(len(self.odds)):
                prefixes = self._weigh(position - 1, label, scores) if position else 0.0
                self.forward[position, label] = prefixes + scores.unary[position, label]
        return self._weigh(length - 1, -1, scores) if length else 0.0

    def _weigh(self, position: int, following: int, scores: Scores) -> float:
        """Fill `odds` with a label's distribution given the next, or -1; return its log norm."""
        highest = -np.inf
        for label in range(len(self.odds)):
            transition = scores.pair[label, following] if following >= 0 else 0.0
            self.odds[label] = self.forward[position, label] + transition
            highest = max(highest, self.odds[label])
        norm = 0.0
        for label in range(len(self.odds)):
            self.odds[label] = share(self.odds[label], highest)
            norm += self.odds[label]
        for label in range(len(self.odds) if norm else 0):
            self.odds[label] /= norm
        return highest + math.log(norm) if norm else -np.inf

    def _log_backward(self, length: int, scores: Scores, into: Scores) -> None:
        into.clear(length, len(self.odds))
        for position in range(length - 1, -1, -1):
            is_last = position + 1 == length
            for following in range(-1, 0) if is_last else range(len(self.odds)):
                self._weigh(position, following, scores)
                mass = 1.0 if is_last else into.unary[position + 1, following]
                for label in range(len(self.odds)):
                    into.unary[position, label] += mass * self.odds[label]
                    if not is_last:
                        into.pair[label, following] += mass * self.odds[label]

    def sample(self, y: Ints, scores: Scores, random: Stream) -> None:
        """Draw a labelling from the end backwards. `log_forward` must have run."""
        following = -1
        for position in range(len(y) - 1, -1, -1):
            self._weigh(position, following, scores)
            following = random.choose(self.odds)
            y[position] = following


@inline
def _row_times(rows: Floats, row: int, matrix: Floats, block: int) -> Floats:
    """One block of the product of a row and a matrix."""
    product = splat(0.0)
    for inner in range(len(matrix)):
        product += splat(rows[row, inner]) * load(matrix, inner, block)
    return product
