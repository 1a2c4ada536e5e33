"""The scorer of scores that are given as arrays."""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.inference.scores import Extents, Scores, finite_norm

NO_PART = -1


@compiled_methods
class Layout(NamedTuple):
    """Where the entries of a batch's two tables go in `Scores`.

    Each table is flat, with the examples end to end and no padding. An example's unary entries
    fill its rows of `Scores.unary` in order. So do its pair entries in `Scores.pair`, unless
    `pair_cells` places them one by one.
    """

    extents: Ints  # (example, 4)
    unary_bounds: Ints  # (example + 1,)
    pair_bounds: Ints  # (example + 1,)
    # (entry, 4): the row and column that count the pair, or `NO_PART`; then a second cell from
    # which the space also reads its score. Entries that share a cell add up.
    pair_cells: Ints
    # Whether all examples read one table of pair scores. They still count apart.
    is_shared: bool

    @staticmethod
    def create(
        extents: Ints, n_pairs: Ints | int = 0, cells: Ints | None = None, is_shared: bool = False
    ) -> "Layout":
        n_entries = extents[:, 0] * extents[:, 1], np.zeros(len(extents), np.int64) + n_pairs
        cells = np.ascontiguousarray(np.zeros((0, 4)) if cells is None else cells, np.int32)
        return Layout(extents, bounds_of(n_entries[0]), bounds_of(n_entries[1]), cells, is_shared)

    def placed_entries(self, example: int) -> range:
        """Where an example's pairs are among the scores and the cells, if they have cells."""
        start = self.pair_bounds[example]
        return range(start, self.pair_bounds[example + 1] if len(self.pair_cells) else start)

    def n_filled_rows(self, example: int) -> int:
        """Of `Scores.pair`, by entries that come in order."""
        n_entries = self.pair_bounds[example + 1] - self.pair_bounds[example]
        return 0 if len(self.pair_cells) else int(n_entries // max(self.extents[example, 3], 1))


@compiled_methods
class Tables(NamedTuple):
    layout: Layout
    unary: Floats
    pair: Floats
    floors: Floats  # (example,): the least score that is given to the space
    penalties: Floats  # (example,): what `relaxed` makes of −∞; empty if nothing is forbidden

    @staticmethod
    def create(layout: Layout, sizes: Ints, unary: Floats, pair: Floats) -> "Tables":
        floors, penalties = np.full(len(sizes), -np.inf), np.zeros(0)
        if min(unary.min(initial=0), pair.min(initial=0)) == -np.inf:
            # More than all finite scores and the task loss together, even where parts recur.
            spreads = sizes * (1 + _finite_norms(unary, layout.unary_bounds))
            pair_bounds = np.array([0, len(pair)]) if layout.is_shared else layout.pair_bounds
            spreads += layout.extents[:, 0] * _finite_norms(pair, pair_bounds)
            penalties = -2 * (1 + spreads)
        return Tables(layout, unary, pair, floors, penalties)

    def score_shared(self, scores: Scores) -> None:
        pass

    def score_example(self, example: int, scores: Scores) -> Scores:
        layout, floor = self.layout, self.floors[example]
        n_rows, width, n_pair_rows, pair_width = layout.extents[example]
        _fill(scores.unary, n_rows, width, self.unary[layout.unary_bounds[example] :], floor)
        n_filled = layout.n_filled_rows(example)
        scores.clear((0, 0, n_pair_rows if n_filled < n_pair_rows else 0, pair_width))
        start = layout.pair_bounds[0 if layout.is_shared else example]
        _fill(scores.pair, n_filled, pair_width, self.pair[start:], floor)
        for entry in layout.placed_entries(example):
            cell = layout.pair_cells[entry, 0], layout.pair_cells[entry, 1]
            if cell[0] != NO_PART:
                score = scores.pair[cell] + _at_least(self.pair[entry], floor)
                scores.pair[layout.pair_cells[entry, 2], layout.pair_cells[entry, 3]] = score
                scores.pair[cell] = score
        return scores

    def new_memory(self, space: Any) -> Any:
        return space.new_scores()

    def new_backward(self, space: Any) -> "TableGradient":
        return TableGradient(self.layout, np.zeros(0), np.zeros(0), space.new_scores())

    def forbids_any(self) -> bool:
        return len(self.penalties) > 0

    def relaxed(self) -> "Tables":
        return self._replace(floors=self.penalties) if self.forbids_any() else self


@compiled_methods
class TableGradient(NamedTuple):
    """Counts of parts, by example and entry. Threads may add to different examples at once."""

    layout: Layout
    unary: Floats
    pair: Floats
    counts: Scores  # scratch, for differences

    @staticmethod
    def create(layout: Layout, counts: Scores | None = None) -> "TableGradient":
        zeros = np.zeros(layout.unary_bounds[-1]), np.zeros(layout.pair_bounds[-1])
        return TableGradient(layout, *zeros, counts or Scores.create((0, 0, 0, 0)))

    def scaled(self, amounts: Floats) -> "TableGradient":
        """With each example's counts multiplied by its amount. Runs in Python."""
        if len(amounts) and (amounts == amounts[0]).all():  # as for a sum or a mean
            return self._replace(unary=self.unary * amounts[0], pair=self.pair * amounts[0])
        unary = self.unary * amounts.repeat(np.diff(self.layout.unary_bounds))
        pair = self.pair * amounts.repeat(np.diff(self.layout.pair_bounds))
        return self._replace(unary=unary, pair=pair)

    def dot(self, unary: Floats, pair: Floats) -> Floats:
        """(example,): the counts times finite scores. Runs in Python."""
        pair = np.resize(pair, len(self.pair))  # which repeats a shared table
        products = sum_by_example(self.unary * unary, self.layout.unary_bounds)
        return products + sum_by_example(self.pair * pair, self.layout.pair_bounds)

    def add_counts(self, example: int, counts: Scores, extents: Extents, amount: float) -> None:
        layout = self.layout
        unary, pair = (
            self.unary[layout.unary_bounds[example] :],
            self.pair[layout.pair_bounds[example] :],
        )
        _add(unary, amount, counts.unary, extents[0], extents[1])
        _add(pair, amount, counts.pair, layout.n_filled_rows(example), extents[3])
        for place, entry in enumerate(layout.placed_entries(example)):
            pair[place] += amount * self._pair_count(entry, counts)

    def add_difference(self, example: int, space: Any, y: Ints, truth: Ints, amount: float) -> None:
        self._count_difference(space, y, truth)
        self.add_counts(example, self.counts, space.extents(len(y)), amount)

    def distance(self, example: int, space: Any, y: Ints, truth: Ints) -> float:
        self._count_difference(space, y, truth)
        extents = space.extents(len(y))
        distance = finite_norm(self.counts.unary, extents[0], extents[1])
        distance += finite_norm(self.counts.pair, self.layout.n_filled_rows(example), extents[3])
        for entry in self.layout.placed_entries(example):
            distance += abs(self._pair_count(entry, self.counts))
        return distance

    def _count_difference(self, space: Any, y: Ints, truth: Ints) -> None:
        self.counts.clear(space.extents(len(y)))
        space.visit(y, truth, 1.0, self.counts)
        space.visit(truth, y, -1.0, self.counts)

    def _pair_count(self, entry: int, counts: Scores) -> float:
        row, column = self.layout.pair_cells[entry, 0], self.layout.pair_cells[entry, 1]
        return 0.0 if row == NO_PART else counts.pair[row, column]


@inline
def _fill(cells: Floats, n_rows: int, width: int, entries: Floats, floor: float) -> None:
    for row in range(n_rows):
        own, into = entries[row * width :], cells[row]
        for column in range(np.uint64(width)):  # unsigned, so that the loop is vectorised
            into[column] = _at_least(own[column], floor)


@inline
def _add(entries: Floats, amount: float, cells: Floats, n_rows: int, width: int) -> None:
    for row in range(n_rows):
        own, into = cells[row], entries[row * width :]
        for column in range(np.uint64(width)):
            into[column] += amount * own[column]


@inline
def _at_least(score: float, floor: float) -> float:
    return floor if score.real < floor else score


def sum_by_example(values: Floats, bounds: Ints) -> Floats:
    examples = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return np.bincount(examples, values, len(bounds) - 1).astype(float)


def _finite_norms(values: Floats, bounds: Ints) -> Floats:
    return sum_by_example(np.where(values > -np.inf, np.abs(values), 0.0), bounds)
