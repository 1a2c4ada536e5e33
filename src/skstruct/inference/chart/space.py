"""The space of a recurrence whose outputs are labelled pieces: spans, segments, moves or arcs."""

import math
from collections.abc import Hashable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel, optional_method, widened
from skstruct.compiled.random import Stream
from skstruct.inference.chart.branches import rank_derivations
from skstruct.inference.chart.chart import Chart, count_derivations
from skstruct.inference.chart.recurrence import NO_LABEL, Recurrence, list_derived
from skstruct.inference.chart.terms import OneByOne
from skstruct.inference.lawler import Ranking
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability


class Pieces(Recurrence, Protocol):
    """`Scores.unary` is (piece, label). Each piece belongs to one place of the output.

    `y[place]` is the label of the one piece that `y` has there, or `NO_LABEL`. If there are pairs,
    `Scores.pair` scores the labels of each two pieces in a row.
    """

    def resized(self, first: int, second: int) -> "Pieces":
        """For an example of this shape."""

    def size(self) -> int:
        """Of an output."""

    def most_pieces(self) -> int:
        """Of an output."""

    def pieces_at(self, place: int) -> range:
        """All that belong to a place."""

    def find_pieces(self, y: Ints, into: Ints) -> bool:
        """Write the piece of each place that has a label. False if `y` lacks any that it needs."""


@optional_method("cell")
def cell(recurrence: Pieces, piece: int, label: int) -> tuple[int, int]:
    """Where in `Scores.unary` a labelled piece is."""
    return widened(piece), widened(label)


@compiled_methods
class ChartSpace(NamedTuple):
    """The loss is the cost of the true parts that an output misses, and of its false ones."""

    recurrence: Pieces  # for the example at hand, or else large enough for any
    example: int
    shapes: Ints  # (example, 2)
    costs: Floats  # (2, label): of a missed part, and of a false one
    chart: Chart
    scratch: Ints  # (3, place): the pieces of two outputs, and a third output

    @staticmethod
    def create(
        recurrence: Pieces,
        shapes: Ints,
        *,
        miss_costs: Floats | float = 1.0,
        false_costs: Floats | float = 1.0,
    ) -> "ChartSpace":
        shapes = np.array(shapes, np.int64, order="C").reshape(-1, 2)
        shapes.setflags(write=False)  # so that threads share it
        largest = recurrence.resized(*shapes.max(axis=0, initial=0).tolist())
        costs = np.empty((2, largest.extents()[1]))
        costs[0], costs[1] = miss_costs, false_costs
        scratch = np.zeros((3, largest.size()), np.int32)
        return ChartSpace(largest, len(shapes), shapes, costs, Chart.create(largest), scratch)

    def at(self, example: int) -> "ChartSpace":
        first, second = int(self.shapes[example, 0]), int(self.shapes[example, 1])
        own = self.recurrence.resized(first, second), widened(example)
        return ChartSpace(*own, self.shapes, self.costs, self.chart, self.scratch)

    def sizes(self) -> Ints:
        """(example,): of the outputs. Runs in Python."""
        shapes = self.shapes.tolist()
        return np.array([self.recurrence.resized(*shape).size() for shape in shapes], np.int64)

    def draw(self, y: Ints, random: Stream) -> None:
        self.chart.draw(self.recurrence, self.example, y, random)

    def improve(self, y: Ints, scores: Scores) -> float:
        """The one move goes to the best output."""
        best = self.scratch[2, : len(y)]
        self.argmax(best, scores)
        gain = self.score(best, scores) - self.score(y, scores)
        if not gain > MIN_GAIN:
            return 0.0
        for place in range(len(y)):
            y[place] = best[place]
        return gain

    def score(self, y: Ints, scores: Scores) -> float:
        pieces, has_pairs = self.scratch[0], self.recurrence.extents()[2] > 0
        score, previous = 0.0 if self.recurrence.find_pieces(y, pieces) else -math.inf, -1
        for place in range(len(y)):
            if y[place] != NO_LABEL:
                score += scores.unary[cell(self.recurrence, pieces[place], y[place])]
                if has_pairs and previous >= 0:
                    score += scores.pair[y[previous], y[place]]
                previous = place
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self._find_both(y, other)
        has_pairs, previous, was_new = self.recurrence.extents()[2] > 0, -1, False
        for place in range(len(y)):
            if y[place] != NO_LABEL:
                is_new = len(other) == 0 or self._differ(y, other, place)
                if is_new:
                    row, column = cell(self.recurrence, self.scratch[0, place], y[place])
                    visitor.add_unary(row, column, amount)
                if has_pairs and previous >= 0 and (is_new or was_new):
                    visitor.add_pair(widened(y[previous]), widened(y[place]), amount)
                previous, was_new = place, is_new

    def loss(self, truth: Ints, y: Ints) -> float:
        self._find_both(truth, y)
        loss = 0.0
        for place in range(len(y)):
            if self._differ(truth, y, place):
                loss += self.costs[0, truth[place]] if truth[place] != NO_LABEL else 0.0
                loss += self.costs[1, y[place]] if y[place] != NO_LABEL else 0.0
        return loss

    def _find_both(self, y: Ints, other: Ints) -> None:
        self.recurrence.find_pieces(y, self.scratch[0])
        if len(other):
            self.recurrence.find_pieces(other, self.scratch[1])

    def _differ(self, y: Ints, other: Ints, place: int) -> bool:
        """After `_find_both`."""
        return bool(y[place] != other[place] or self.scratch[0, place] != self.scratch[1, place])

    def worst_loss(self, truth: Ints) -> float:
        loss = 0.0
        for cost in self.costs[1]:
            loss = max(loss, cost * self.recurrence.most_pieces())
        for label in truth:
            loss += self.costs[0, label] if label != NO_LABEL else 0.0
        return loss

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        n_pieces, n_labels, _, _ = self.recurrence.extents()
        for piece in range(n_pieces):
            for label in range(n_labels):
                scores.unary[cell(self.recurrence, piece, label)] += scale * self.costs[1, label]
        self.recurrence.find_pieces(truth, self.scratch[0])
        for place, label in enumerate(truth):
            if label != NO_LABEL:
                both = self.costs[0, label] + self.costs[1, label]
                scores.unary[cell(self.recurrence, self.scratch[0, place], label)] -= scale * both

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        for piece in self.recurrence.pieces_at(place):
            if value != NO_LABEL:
                scores.unary[cell(self.recurrence, piece, value)] += amount
            for label in range(self.recurrence.extents()[1] if value == NO_LABEL else 0):
                scores.unary[cell(self.recurrence, piece, label)] -= amount

    def extents(self, size: int) -> Extents:
        return self.recurrence.extents()

    def argmax(self, y: Ints, scores: Scores) -> None:
        self.chart.argmax(self.recurrence, y, scores)

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        return self.chart.marginals(self.recurrence, scores, counts)

    def log_marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        return self.chart.marginals_by(OneByOne(self.chart.terms), self.recurrence, scores, counts)

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        self.chart.sample(self.recurrence, y, scores, is_first, random)

    def ranking(self, size: int, scores: Scores) -> Ranking:
        return rank_derivations(self.chart, self.recurrence, size, scores)

    def parts_of(self, examples: Ints, outputs: Ints, sizes: Ints) -> tuple[Ints, Ints]:
        """For confidence: the number of the part at each place, which a label does not tell."""
        pieces = np.zeros(len(outputs), np.int64)
        _find_pieces(self, examples, bounds_of(sizes), outputs, pieces)
        return np.where(outputs == NO_LABEL, -1, pieces * self.costs.shape[1] + outputs), sizes

    def abilities(self) -> Ability:
        return Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.create(self.recurrence.extents())

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return list_derived(self.recurrence, size)

    def n_outputs(self, size: int) -> float:
        return count_derivations(self.recurrence)

    def outputs_key(self) -> Hashable:
        return tuple(self.shapes[self.example].tolist())


@kernel
def _find_pieces(
    space: ChartSpace, examples: Ints, bounds: Ints, outputs: Ints, into: Ints
) -> None:
    for slot, example in enumerate(examples):
        own = slice(bounds[slot], bounds[slot + 1])
        space.at(example).recurrence.find_pieces(outputs[own], into[own])
