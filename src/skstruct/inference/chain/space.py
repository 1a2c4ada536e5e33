"""Label chains: one label for each position, with scores on neighbouring labels."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, load, maximum, splat, store, table
from skstruct.compiled.random import Stream
from skstruct.inference.chain.sums import ChainSums
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN, Ability, Visitor


@compiled_methods
class Chain(NamedTuple):
    """`y[position]` is a label. A move relabels one position."""

    costs: Floats  # (true label, predicted label), with a zero diagonal
    forward: Floats  # scratch: (position, label)
    unsettled: Ints  # scratch: whether a position's neighbours changed since it was last tried
    sums: ChainSums

    @staticmethod
    def create(costs: Floats, max_length: int) -> "Chain":
        n_labels = len(costs)
        padded_costs = table(n_labels, n_labels)
        padded_costs[:, :n_labels] = costs
        scratch = table(max_length, n_labels), np.zeros(max_length, np.int32)
        return Chain(padded_costs, *scratch, ChainSums.create(max_length, n_labels))

    def n_labels(self) -> int:
        return len(self.costs)

    def draw(self, y: Ints, random: Stream) -> None:
        for position in range(len(y)):
            y[position] = random.below(self.n_labels())

    def begin(self, y: Ints, scores: Scores) -> None:
        for position in range(len(y)):
            self.unsettled[position] = True

    def improve(self, y: Ints, scores: Scores) -> float:
        gained = 0.0
        for position in range(len(y)):
            if self.unsettled[position]:
                gain = self._relabel(y, position, scores)
                if gain > 0:
                    gained += gain
                    self.unsettled[max(position - 1, 0)] = True
                    self.unsettled[min(position + 1, len(y) - 1)] = True
                self.unsettled[position] = False
        return gained

    def _relabel(self, y: Ints, position: int, scores: Scores) -> float:
        """Give a position the best label between its neighbours."""
        current = _score_between(y, position, y[position], scores)
        best, best_label = current + MIN_GAIN, -1
        for label in range(self.n_labels()):
            score = _score_between(y, position, label, scores)
            if score > best:
                best, best_label = score, label
        if best_label < 0:
            return 0.0
        y[position] = best_label
        return best - current

    def score(self, y: Ints, scores: Scores) -> float:
        score = 0.0
        for position in range(len(y)):
            score += scores.unary[position, y[position]]
            if position > 0:
                score += scores.pair[y[position - 1], y[position]]
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        previous_differs = False
        for position in range(len(y)):
            differs = len(other) == 0 or y[position] != other[position]
            if differs:
                visitor.add_unary(position, int(y[position]), amount)
            if position > 0 and (differs or previous_differs):
                visitor.add_pair(int(y[position - 1]), int(y[position]), amount)
            previous_differs = differs

    def loss(self, truth: Ints, y: Ints) -> float:
        loss = 0.0
        for position in range(len(y)):
            loss += self.costs[truth[position], y[position]]
        return loss

    def worst_loss(self, truth: Ints) -> float:
        loss = 0.0
        for true_label in truth:
            dearest = 0.0
            for label in range(self.n_labels()):
                dearest = max(dearest, self.costs[true_label, label])
            loss += dearest
        return loss

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for position in range(len(truth)):
            for block in range(0, self.costs.shape[1], LANES):
                cost = splat(scale) * load(self.costs, truth[position], block)
                store(scores.unary, position, block, load(scores.unary, position, block) + cost)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        scores.unary[place, value] += amount

    def extent(self, size: int) -> tuple[int, int]:
        return size, self.n_labels()

    def marginals(self, size: int, scores: Scores, into: Scores) -> float:
        return self.sums.marginals(size, scores, into)

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        """Draw from p(y) ∝ exp score(y). Draws after the first reuse its work."""
        if is_first:
            self.sums.log_forward(len(y), scores)
        self.sums.sample(y, scores, random)

    def argmax(self, y: Ints, scores: Scores) -> None:
        """Viterbi. Back-pointers are found on the way back, only where the best path needs them."""
        self._best_prefixes(len(y), scores)
        for position in range(len(y) - 1, -1, -1):
            best, best_label = -np.inf, 0
            for label in range(self.n_labels()):
                score = self.forward[position, label]
                if position + 1 < len(y):
                    score += scores.pair[label, y[position + 1]]
                if score > best:
                    best, best_label = score, label
            y[position] = best_label

    def _best_prefixes(self, length: int, scores: Scores) -> None:
        """Fill `forward` with the best score of a prefix that ends in each label."""
        for position in range(length):
            for block in range(0, self.forward.shape[1], LANES):
                best = splat(-np.inf if position > 0 else 0.0)
                for previous in range(self.n_labels() if position > 0 else 0):
                    prefix = splat(self.forward[position - 1, previous])
                    best = maximum(best, prefix + load(scores.pair, previous, block))
                store(self.forward, position, block, best + load(scores.unary, position, block))

    def abilities(self) -> Ability:
        return Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.for_labels(len(self.forward), self.n_labels())

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return itertools.product(range(self.n_labels()), repeat=size)

    def n_outputs(self, size: int) -> float:
        return int(self.n_labels() ** size)


@inline
def _score_between(y: Ints, position: int, label: int, scores: Scores) -> float:
    """The score of the parts that a label at this position would take part in."""
    score: float = scores.unary[position, label]
    if position > 0:
        score += scores.pair[y[position - 1], label]
    if position + 1 < len(y):
        score += scores.pair[label, y[position + 1]]
    return score
