"""The cost of each mistake on a label."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, splat, store, table


@compiled_methods
class Costs(NamedTuple):
    """True labels whose mistakes cost alike share a row. The true label itself costs nothing."""

    rows: Floats  # (row, predicted label)
    row_of: Ints  # (true label,)
    highest: Floats  # (true label,)

    @staticmethod
    def create(rows: Floats, row_of: Ints) -> "Costs":
        n_labels = len(row_of)
        padded = table(len(rows), n_labels)
        padded[:, :n_labels] = rows
        second, first = np.sort(np.pad(rows, [(0, 0), (2, 0)]))[row_of, -2:].T
        highest = np.where(rows[row_of, np.arange(n_labels)] == first, second, first)
        return Costs(padded, row_of.astype(np.int64), highest.astype(float))

    @staticmethod
    def uniform(n_labels: int) -> "Costs":
        """Every mistake costs 1."""
        rows = table(1, n_labels)
        rows[:, :n_labels] = 1.0
        return Costs(rows, np.zeros(n_labels, np.int64), np.full(n_labels, float(n_labels > 1)))

    def scaled(self, predicted: int, factor: float) -> "Costs":
        """With a factor on the cost of wrongly predicting one label."""
        rows = self.rows[:, : len(self.row_of)].copy()
        rows[:, predicted] *= factor
        return Costs.create(rows, self.row_of)

    def by_position(self, truth: Ints) -> Floats:
        """(position, predicted label), padded."""
        costs: Floats = self.rows[self.row_of[truth]]
        costs[np.arange(len(truth)), truth] = 0.0
        return costs

    def matrix(self) -> Floats:
        """(true label, predicted label)."""
        return self.by_position(np.arange(len(self.row_of)))[:, : len(self.row_of)]

    def between(self, true: int, predicted: int) -> float:
        return 0.0 if true == predicted else self.rows[self.row_of[true], predicted]

    def add_to(self, unary: Floats, position: int, true: int, scale: float) -> None:
        row, own = self.row_of[true], unary[position, true]
        for block in range(0, self.rows.shape[1], LANES):
            cost = splat(scale) * load(self.rows, row, block)
            store(unary, position, block, load(unary, position, block) + cost)
        unary[position, true] = own
