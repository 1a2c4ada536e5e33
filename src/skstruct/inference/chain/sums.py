"""Sums over all labellings of a chain: the partition function, marginals and samples."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import exp_lanes, softmax
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store, table, total
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores

# While the transitions that are allowed score this close together, whatever underflows in the
# scaled recursion is too small ever to matter. Past it the sums are taken in logarithms, many times
# more slowly.
_SCALED_RANGE = 200.0
# Where transitions are forbidden, a label of negligible weight may be the only way on. These two
# limits then make sure that nothing underflows.
_UNARY_RANGE = 100.0
_LEAST_PROBABILITY = 1e-60
_FLOOR = -1e300  # in place of −∞, for comparing scores by subtraction


@compiled_methods
class ChainSums(NamedTuple):
    """Forward-backward, on probabilities that are scaled at each position."""

    stride: int  # as in `Chain`
    padding: Floats  # (1, label): 0 for a label, and −∞ past the last one
    pair: Floats  # scratch: the last scores of transitions to be exponentiated
    transitions: Floats  # scratch: their exponentials
    reversed: Floats  # scratch: the same, by label and then previous label
    forward: Floats  # scratch: (position, label)
    ratios: Floats  # scratch: a label's probability, over its weight before its own score
    odds: Floats  # scratch: (label,)

    @staticmethod
    def create(max_length: int, n_labels: int, stride: int) -> "ChainSums":
        padding = table(1, n_labels)
        padding[0, n_labels:] = -np.inf
        n_rows = max(max_length * stride, n_labels)
        pair, transitions, transposed = (table(n_rows, n_labels) for _ in range(3))
        forward, ratios = table(max_length, n_labels), table(max_length, n_labels)
        odds = np.zeros(n_labels)
        return ChainSums(stride, padding, pair, transitions, transposed, forward, ratios, odds)

    def n_transition_rows(self, length: int) -> int:
        return max(length - 1, 1) * self.stride if self.stride else len(self.odds)

    def marginals(self, length: int, scores: Scores, counts: Scores) -> float:
        """Write the expected counts, and return log Z."""
        n_rows = self.n_transition_rows(length)
        low, high = self._transition_range(n_rows, scores)
        has_forbidden = low == -np.inf
        if has_forbidden:
            low = self._lowest_allowed(n_rows, scores)
        if 0 <= high - low < _SCALED_RANGE:
            if self.stride or not self._is_exponentiated(scores):
                self._exponentiate(n_rows, scores, high)
            log_partition = self._scaled_forward(length, scores) + high * max(length - 1, 0)
            if log_partition > -np.inf and (not has_forbidden or self._is_sound(length, scores)):
                self._scaled_backward(length, counts)
                self._count_transitions(length, counts)
                return log_partition
        return self.log_marginals(length, scores, counts)

    def log_marginals(self, length: int, scores: Scores, counts: Scores) -> float:
        log_partition = self.log_forward(length, scores)
        self._log_backward(length, scores, counts)
        return log_partition

    def _transition_range(self, n_rows: int, scores: Scores) -> tuple[float, float]:
        highest = negated = splat(-np.inf)
        for row in range(n_rows):
            for block in range(0, self.padding.shape[1], LANES):
                score, padding = load(scores.pair, row, block), load(self.padding, 0, block)
                highest = maximum(padding + score, highest)
                negated = maximum(padding - score, negated)
        return -largest(negated), largest(highest)

    def _lowest_allowed(self, n_rows: int, scores: Scores) -> float:
        lowest = np.inf
        for row in range(n_rows):
            for label in range(len(self.odds)):
                if scores.pair[row, label] > -np.inf:
                    lowest = min(lowest, scores.pair[row, label])
        return lowest

    def _is_exponentiated(self, scores: Scores) -> bool:
        if self.pair[0, 0] == self.transitions[0, 0] == 0:  # no call has filled them yet
            return False
        distance = splat(0.0)
        for row in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                score = maximum(load(scores.pair, row, block), splat(_FLOOR))
                change = score - load(self.pair, row, block)
                distance += maximum(change, splat(0.0) - change)
        return total(distance) == 0

    def _exponentiate(self, n_rows: int, scores: Scores, shift: float) -> None:
        n_labels = len(self.odds)
        for row in range(n_rows):
            for block in range(0, self.padding.shape[1], LANES):
                store(self.pair, row, block, maximum(load(scores.pair, row, block), splat(_FLOOR)))
                score = load(scores.pair, row, block) + load(self.padding, 0, block)
                store(self.transitions, row, block, exp_lanes(score - splat(shift)))
            previous = row % n_labels
            for label in range(n_labels):
                self.reversed[row - previous + label, previous] = self.transitions[row, label]

    def _is_sound(self, length: int, scores: Scores) -> bool:
        """Whether nothing underflowed. Labels that cannot be reached leave the backward pass."""
        is_sound = True
        for position in range(length):
            highest, lowest = -np.inf, np.inf
            for label in range(len(self.odds)):
                score, probability = scores.unary[position, label], self.forward[position, label]
                highest = max(highest, score)
                lowest = min(lowest, score if score > -np.inf else np.inf)
                is_sound &= (probability == 0) | (probability > _LEAST_PROBABILITY)
                self.ratios[position, label] *= probability > 0
            is_sound &= highest - lowest < _UNARY_RANGE
        return is_sound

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
                    row = self.forward[position - 1, : len(self.odds)]
                    incoming = _row_times(
                        row, self.transitions, (position - 1) * self.stride, block
                    )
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

    def _scaled_backward(self, length: int, counts: Scores) -> None:
        """What follows a position reweighs both its row of `forward` and its row of `ratios`."""
        for position in range(length - 1, -1, -1):
            for block in range(0, self.padding.shape[1], LANES):
                weight = splat(1.0)
                if position + 1 < length:
                    row = self.ratios[position + 1, : len(self.odds)]
                    weight = _row_times(row, self.reversed, position * self.stride, block)
                store(self.ratios, position, block, weight * load(self.ratios, position, block))
                store(counts.unary, position, block, weight * load(self.forward, position, block))

    def _count_transitions(self, length: int, counts: Scores) -> None:
        """Four previous labels share each load of `ratios`. The last four may reach the padding."""
        for step in range(max(length - 1, 1) if self.stride else 1):
            stop = min(step + 2, length) if self.stride else length
            for first in range(0, len(self.odds), 4):
                for block in range(0, self.padding.shape[1], LANES):
                    a = b = c = d = splat(0.0)
                    for position in range(step, stop - 1):
                        ratio = load(self.ratios, position + 1, block)
                        before = self.forward[np.uint64(position), first : first + 4]
                        a, b = a + splat(before[0]) * ratio, b + splat(before[1]) * ratio
                        c, d = c + splat(before[2]) * ratio, d + splat(before[3]) * ratio
                    self._count(step, first, block, a, counts)
                    self._count(step, first + 1, block, b, counts)
                    self._count(step, first + 2, block, c, counts)
                    self._count(step, first + 3, block, d, counts)

    def _count(self, step: int, previous: int, block: int, sums: Floats, counts: Scores) -> None:
        if previous < len(self.odds):
            row = step * self.stride + previous
            store(counts.pair, row, block, sums * load(self.transitions, row, block))

    def log_forward(self, length: int, scores: Scores) -> float:
        """Fill `forward` with the log of the summed weight of prefixes; return log Z."""
        for position in range(length):
            for label in range(len(self.odds)):
                prefixes = self._weigh(position - 1, label, scores) if position else 0.0
                self.forward[position, label] = prefixes + scores.unary[position, label]
        return self._weigh(length - 1, -1, scores) if length else 0.0

    def _weigh(self, position: int, following: int, scores: Scores) -> float:
        """Fill `odds` with a label's distribution given the next, or -1; return its log norm."""
        start = position * self.stride
        for label in range(len(self.odds)):
            transition = scores.pair[start + label, following] if following >= 0 else 0.0
            self.odds[label] = self.forward[position, label] + transition
        return softmax(self.odds)

    def _log_backward(self, length: int, scores: Scores, counts: Scores) -> None:
        counts.clear((length, len(self.odds), self.n_transition_rows(length), len(self.odds)))
        for position in range(length - 1, -1, -1):
            is_last = position + 1 == length
            for following in range(-1, 0) if is_last else range(len(self.odds)):
                self._weigh(position, following, scores)
                mass = 1.0 if is_last else counts.unary[position + 1, following]
                for label in range(len(self.odds)):
                    counts.unary[position, label] += mass * self.odds[label]
                    if not is_last:
                        counts.pair[position * self.stride + label, following] += (
                            mass * self.odds[label]
                        )

    def sample(self, y: Ints, scores: Scores, random: Stream) -> None:
        """Draw a labelling from the end backwards. `log_forward` must have run."""
        following = -1
        for position in range(len(y) - 1, -1, -1):
            self._weigh(position, following, scores)
            following = random.choose(self.odds)
            y[position] = following


@inline
def _row_times(row: Floats, matrices: Floats, start: int, block: int) -> Floats:
    """One block of the product of a row and the matrix that begins at row `start`."""
    even, odd = splat(0.0), splat(0.0)  # two sums, which do not wait on each other
    last = len(row) - 1
    for pair in range(len(row) // 2):
        even += splat(row[2 * pair]) * load(matrices, start + 2 * pair, block)
        odd += splat(row[2 * pair + 1]) * load(matrices, start + 2 * pair + 1, block)
    if last % 2 == 0:
        even += splat(row[last]) * load(matrices, start + last, block)
    return even + odd
