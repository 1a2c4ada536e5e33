"""Any features on any parts, with one vector of weights shared by all of them."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.random import Hash, combine
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows


@compiled_methods
class PartTable(NamedTuple):
    """The features of one table of `Scores`: a row for each part of each example that has any."""

    rows: Rows
    bounds: Ints  # (example + 1,): where each example's rows start
    cells: Ints  # (row, 4), as in `Layout.pair_cells`; in increasing order within an example
    offset: int  # where its weights start in the flattened table

    def of_example(self, example: int) -> range:
        return range(self.bounds[example], self.bounds[example + 1])

    def score(self, example: int, weights: Floats, into: Floats) -> None:
        for row in self.of_example(example):
            score = 0.0
            for entry in self.rows.entries(row):
                index = self.offset + self.rows.columns[entry]
                score += self.rows.value(entry) * weights[index // LANES, index % LANES]
            into[self.cells[row, 2], self.cells[row, 3]] = score
            into[self.cells[row, 0], self.cells[row, 1]] = score

    def add(self, example: int, cell: tuple[int, int], amount: float, gradient: Gradient) -> None:
        """The part's row is found by bisection. It has none if it has no features."""
        low, high = self.bounds[example], self.bounds[example + 1]
        while low < high:
            middle = (low + high) // 2
            own = self.cells[middle, 0], self.cells[middle, 1]
            if own == cell:
                self._add_row(middle, amount, gradient)
                return
            if own < cell:
                low = middle + 1
            else:
                high = middle

    def add_counts(self, example: int, counts: Floats, amount: float, gradient: Gradient) -> None:
        for row in self.of_example(example):
            self._add_row(row, amount * counts[self.cells[row, 0], self.cells[row, 1]], gradient)

    def _add_row(self, row: int, amount: float, gradient: Gradient) -> None:
        for entry in self.rows.entries(row):
            index = self.offset + self.rows.columns[entry]
            gradient.add(index // LANES, index % LANES, amount * self.rows.value(entry))

    def hash_example(self, digest: Hash, example: int) -> Hash:
        for row in self.of_example(example):
            digest = combine(combine(digest, self.cells[row, 0]), self.cells[row, 1])
        return self.rows.hash_rows(digest, self.bounds[example], self.bounds[example + 1])


@compiled_methods
class PartFeatures(NamedTuple):
    """Features of single parts and of pairs. The weights are one vector, folded into rows."""

    unary: PartTable
    pair: PartTable
    extents: Ints  # (example, 4)

    def weights_shape(self) -> tuple[int, int]:
        return padded(self.n_weights()) // LANES, LANES

    def n_weights(self) -> int:
        return self.pair.offset + self.pair.rows.n_columns

    def typical_norm(self) -> float:
        norms = [kind.rows.typical_norm() for kind in (self.unary, self.pair) if len(kind.cells)]
        return max(norms, default=1.0)

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        n_rows, width, n_pair_rows, pair_width = self.extents[example]
        scores.clear((n_rows, width, n_pair_rows, pair_width))
        self.unary.score(example, weights, scores.unary)
        self.pair.score(example, weights, scores.pair)
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        self.unary.add(example, (row, column), amount, gradient)

    def add_pair(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        self.pair.add(example, (row, column), amount, gradient)

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        self.unary.add_counts(example, counts.unary, amount, gradient)
        self.pair.add_counts(example, counts.pair, amount, gradient)

    def fingerprint(self, example: int) -> Hash:
        return self.pair.hash_example(self.unary.hash_example(np.uint64(0), example), example)
