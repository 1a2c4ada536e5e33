"""Sums over all labellings of a chain: the partition function, marginals and samples."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import exp_lanes, share
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store, table, total
from skstruct.compiled.random import Stream
from skstruct.spaces.scores import Scores

# While transition scores lie this close together, whatever underflows in the scaled recursion is
# too small ever to matter. Past it the sums are taken in logarithms, many times more slowly.
_SCALED_RANGE = 200.0


@compiled_methods
class ChainSums(NamedTuple):
    """Forward-backward. The backward pass hands each position's marginals to the one before."""

    padding: Floats  # (1, label): 0 for a label, and −∞ past the last one
    transitions: Floats  # scratch: (previous, label), exponentiated
    reversed: Floats  # scratch: its transpose
    forward: Floats  # scratch: (position, label)
    incoming: Floats  # scratch: `forward` before a position's own scores
    odds: Floats  # scratch: (label,)

    @staticmethod
    def create(max_length: int, n_labels: int) -> "ChainSums":
        padding = table(1, n_labels)
        padding[0, n_labels:] = -np.inf
        transitions, transposed = table(n_labels, n_labels), table(n_labels, n_labels)
        forward, incoming = table(max_length, n_labels), table(max_length, n_labels)
        return ChainSums(padding, transitions, transposed, forward, incoming, np.zeros(n_labels))

    def marginals(self, length: int, scores: Scores, into: Scores) -> float:
        low, high = self._transition_range(scores)
        if not high - low < _SCALED_RANGE:
            log_partition = self.log_forward(length, scores)
            self._log_backward(length, scores, into)
            return log_partition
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

    def _exponentiate(self, scores: Scores, shift: float) -> None:
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                score = load(scores.pair, previous, block) + load(self.padding, 0, block)
                store(self.transitions, previous, block, exp_lanes(score - splat(shift)))
            for label in range(len(self.odds)):
                self.reversed[label, previous] = self.transitions[previous, label]

    def _scaled_forward(self, length: int, scores: Scores) -> float:
        """Each row of `forward` becomes the distribution of a label given the prefix."""
        width, log_partition = self.padding.shape[1], 0.0
        for position in range(length):
            highest = splat(-np.inf)
            for block in range(0, width, LANES):
                highest = maximum(highest, self._unary(scores, position, block))
            shift, sums = largest(highest), splat(0.0)
            for block in range(0, width, LANES):
                incoming = splat(1.0)
                if position > 0:
                    incoming = _row_times(self.forward, position - 1, self.transitions, block)
                mass = incoming * exp_lanes(self._unary(scores, position, block) - splat(shift))
                store(self.incoming, position, block, incoming)
                store(self.forward, position, block, mass)
                sums += mass
            norm = total(sums)
            for block in range(0, width, LANES):
                scaled = load(self.forward, position, block) * splat(1 / norm)
                store(self.forward, position, block, scaled)
            log_partition += shift + math.log(norm)
        return log_partition

    def _unary(self, scores: Scores, position: int, block: int) -> Floats:
        return load(scores.unary, position, block) + load(self.padding, 0, block)

    def _scaled_backward(self, length: int, into: Scores) -> None:
        """Each row of `incoming` becomes the marginals divided by it."""
        for position in range(length - 1, -1, -1):
            for block in range(0, self.padding.shape[1], LANES):
                marginal = load(self.forward, position, block)
                if position + 1 < length:
                    marginal *= _row_times(self.incoming, position + 1, self.reversed, block)
                store(into.unary, position, block, marginal)
                incoming = maximum(load(self.incoming, position, block), splat(1e-300))
                store(self.incoming, position, block, marginal / incoming)

    def _count_transitions(self, length: int, into: Scores) -> None:
        for previous in range(len(self.odds)):
            for block in range(0, self.padding.shape[1], LANES):
                count = splat(0.0)
                for position in range(1, length):
                    ratio = load(self.incoming, position, block)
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
