"""Label chains: one label for each position, with scores on neighbouring labels."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, maximum, splat, store, table
from skstruct.compiled.random import Stream
from skstruct.inference.chain import pruning
from skstruct.inference.chain.branches import ChainBranches
from skstruct.inference.chain.costs import Costs
from skstruct.inference.chain.sums import ChainSums
from skstruct.inference.given import Scored, scored
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.shapes import LABELS, STEPS, Axes, Shapes
from skstruct.inference.space import MIN_GAIN, Ability, Space
from skstruct.inference.structure import BuiltIn
from skstruct.validation.labels import as_label_numbers


@dataclass(kw_only=True, repr=False, eq=False)
class Chains(BuiltIn):
    """Sequences of n labels, scored by position and by neighbouring labels.

    `y[position]` is the number of a label. For `StructuredModel`, `x` is (n, labels, features), or
    a tuple of that and the features of transitions: (labels, labels, features), or one such table
    for each of the n − 1 steps. `Tagger` is the easier way to learn from tokens or named features.
    """

    _axes = "n", LABELS
    _names = "unary", "transitions"

    def given(
        self, unary: Any, transitions: Any = None, *, lengths: Any = None, n_jobs: int | None = None
    ) -> Scored:
        """The chains under a batch of scores, which is padded on the right. -inf forbids a part.

        unary
            (batch, n, labels).
        transitions
            (labels, labels), by previous label and then label; or (batch, n − 1, labels, labels).
        lengths
            (batch,): the number of positions of each example. By default, n.

        >>> Chains().given([[[1, 0], [0, 2]]], [[0, -np.inf], [0, 0]]).argmax()
        [array([1, 1])]
        """
        return scored(self, {"unary": unary, "transitions": transitions}, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        costs = Costs.uniform(shapes.most(LABELS))
        return Chain.create(costs, shapes.most("n"), by_position=STEPS in shapes.pair_axes)

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(shape[1])

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        return as_label_numbers(y, *shape, name=name)

    def _encode_all(self, y: Ints, shapes: Shapes) -> Ints | None:
        labels = y[np.arange(y.shape[1]) < shapes["n"][:, None]]
        fits = labels.min(initial=0) >= 0 and labels.max(initial=0) < shapes.most(LABELS)
        return labels if fits else None

    def _are_pairs_in_order(self, shapes: Shapes) -> bool:
        return True

    def _pair_forms(self) -> list[Axes]:
        return [(LABELS, LABELS), (STEPS, LABELS, LABELS)]

    def _pair_cells(self, space: Any, shapes: Shapes, examples: Ints, entries: Ints) -> Ints:
        rows, columns = np.divmod(entries, shapes.most(LABELS))
        return np.column_stack([rows, columns, rows, columns])


@compiled_methods
class Chain(NamedTuple):
    """`y[position]` is a label. A move relabels one position.

    `Scores.unary` is (position, label). The transition from `position` to the next is scored by
    `Scores.pair[position * stride + label, next label]`.
    """

    costs: Costs
    stride: int  # 0 if all positions share their transitions, and otherwise the number of labels
    forward: Floats  # scratch: (position, label)
    unsettled: Ints  # scratch: whether a position's neighbours changed since it was last tried
    ceilings: Floats  # scratch: (label,), for `pruning`
    sums: ChainSums

    @staticmethod
    def create(costs: Costs | Floats, max_length: int, *, by_position: bool = False) -> "Chain":
        """`costs` may be a matrix, by true label and predicted label."""
        costs = costs if isinstance(costs, Costs) else Costs.create(costs, np.arange(len(costs)))
        n_labels = len(costs.row_of)
        stride = n_labels * by_position
        scratch = table(max_length, n_labels), np.zeros(max_length, np.int32), np.zeros(n_labels)
        return Chain(costs, stride, *scratch, ChainSums.create(max_length, n_labels, stride))

    def n_labels(self) -> int:
        return len(self.ceilings)

    def is_pruned(self, length: int) -> bool:
        return self.n_labels() > pruning.FEW_LABELS and self.stride == 0 and length > 1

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
        current = self._score_between(y, position, y[position], scores)
        best, best_label = current + MIN_GAIN, -1
        for label in range(self.n_labels()):
            score = self._score_between(y, position, label, scores)
            if score > best:
                best, best_label = score, label
        if best_label < 0:
            return 0.0
        y[position] = best_label
        return best - current

    def _score_between(self, y: Ints, position: int, label: int, scores: Scores) -> float:
        """The score of the parts that a label at this position would take part in."""
        score: float = scores.unary[position, label]
        if position > 0:
            score += scores.pair[(position - 1) * self.stride + y[position - 1], label]
        if position + 1 < len(y):
            score += scores.pair[position * self.stride + label, y[position + 1]]
        return score

    def score(self, y: Ints, scores: Scores) -> float:
        score = 0.0
        for position in range(len(y)):
            score += scores.unary[position, y[position]]
            if position > 0:
                score += scores.pair[(position - 1) * self.stride + y[position - 1], y[position]]
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        previous_differs = False
        for position in range(len(y)):
            differs = len(other) == 0 or y[position] != other[position]
            if differs:
                visitor.add_unary(position, int(y[position]), amount)
            if position > 0 and (differs or previous_differs):
                row = (position - 1) * self.stride + int(y[position - 1])
                visitor.add_pair(row, int(y[position]), amount)
            previous_differs = differs

    def loss(self, truth: Ints, y: Ints) -> float:
        loss = 0.0
        for position in range(len(y)):
            loss += self.costs.between(truth[position], y[position])
        return loss

    def worst_loss(self, truth: Ints) -> float:
        loss = 0.0
        for true_label in truth:
            loss += self.costs.highest[true_label]
        return loss

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for position in range(len(truth)):
            self.costs.add_to(scores.unary, position, truth[position], scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        scores.unary[place, value] += amount

    def extents(self, size: int) -> Extents:
        return size, self.n_labels(), self.sums.n_transition_rows(size), self.n_labels()

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        return self.sums.marginals(size, scores, counts)

    def log_marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        return self.sums.log_marginals(size, scores, counts)

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        if is_first:
            self.sums.log_forward(len(y), scores)
        self.sums.sample(y, scores, random)

    def argmax(self, y: Ints, scores: Scores) -> None:
        """Viterbi. Back-pointers are found on the way back, only where the best path needs them."""
        self.best_prefixes(len(y), scores)
        if self.is_pruned(len(y)):
            pruning.trace_back(y, scores.pair, self.forward, self.ceilings)
            return
        for position in range(len(y) - 1, -1, -1):
            best, best_label = -np.inf, 0
            for label in range(self.n_labels()):
                score = self.forward[position, label]
                if position + 1 < len(y):
                    score += scores.pair[position * self.stride + label, y[position + 1]]
                if score > best:
                    best, best_label = score, label
            y[position] = best_label

    def best_prefixes(self, length: int, scores: Scores) -> None:
        """Fill `forward` with the best score of a prefix that ends in each label."""
        if self.is_pruned(length):
            pruning.best_prefixes(length, scores, self.forward, self.ceilings)
            return
        for position in range(length):
            start = (position - 1) * self.stride
            for block in range(0, self.forward.shape[1], LANES):
                best = splat(-np.inf if position > 0 else 0.0)
                for previous in range(self.n_labels() if position > 0 else 0):
                    prefix = splat(self.forward[position - 1, previous])
                    best = maximum(best, prefix + load(scores.pair, start + previous, block))
                store(self.forward, position, block, best + load(scores.unary, position, block))

    def brancher(self, size: int, scores: Scores) -> ChainBranches:
        _best_prefixes(self, size, scores)
        return ChainBranches(self.forward[:size, : self.n_labels()], scores.pair, self.stride)

    def abilities(self) -> Ability:
        return Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.forward)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return itertools.product(range(self.n_labels()), repeat=size)

    def n_outputs(self, size: int) -> float:
        return int(self.n_labels() ** size)


@kernel
def _best_prefixes(chain: Chain, length: int, scores: Scores) -> None:
    chain.best_prefixes(length, scores)
