"""A gradient that stores only the rows of weights that it touches."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, maximum, prefetch, splat, store, table, total

READ_AHEAD = 8  # rows


@compiled_methods
class Gradient(NamedTuple):
    """Touched rows are packed in order of first touch, so a small gradient stays in cache."""

    values: Floats  # (slot, column)
    rows: Ints  # the row of weights in each slot
    slots: Ints  # for each row of weights, its slot plus one, or 0
    used: Ints  # the number of slots in use

    @staticmethod
    def create(n_rows: int, width: int, n_slots: int | None = None) -> "Gradient":
        """`n_slots` bounds the rows that are touched between two resets."""
        rows, slots = np.zeros((2, n_rows), np.int32)
        values = table(n_rows if n_slots is None else n_slots, width)
        return Gradient(values, rows, slots, np.zeros(1, np.int64))

    def slot(self, row: int) -> int:
        if self.slots[row] == 0:
            self.rows[self.used[0]] = row
            self.used[0] += 1
            self.slots[row] = self.used[0]
        return int(self.slots[row]) - 1

    def add(self, row: int, column: int, amount: float) -> None:
        self.values[self.slot(row), column] += amount

    def add_row(self, row: int, scale: float, source: Floats, source_row: int) -> None:
        slot = self.slot(row)
        for block in range(0, self.values.shape[1], LANES):
            added = splat(scale) * load(source, source_row, block)
            store(self.values, slot, block, load(self.values, slot, block) + added)

    def packed(self) -> tuple[Ints, Floats]:
        """Views of the touched rows' numbers and values. Runs in Python."""
        return self.rows[: self.used[0]], self.values[: self.used[0]]

    def l1_norm(self) -> float:
        norm = splat(0.0)
        for slot in range(self.used[0]):
            for block in range(0, self.values.shape[1], LANES):
                values = load(self.values, slot, block)
                norm += maximum(values, splat(0.0) - values)
        return total(norm)

    def reset(self) -> None:
        for slot in range(self.used[0]):
            self.slots[self.rows[slot]] = 0
            for block in range(0, self.values.shape[1], LANES):
                store(self.values, slot, block, splat(0.0))
        self.used[0] = 0


@kernel
def flush_into(gradient: Gradient, scale: float, into: Floats) -> None:
    """Add `scale` times a gradient to a full table, and empty it."""
    for slot in range(gradient.used[0]):
        row = gradient.rows[slot]
        prefetch(into, gradient.rows[min(slot + READ_AHEAD, gradient.used[0] - 1)])
        for block in range(0, into.shape[1], LANES):
            added = splat(scale) * load(gradient.values, slot, block)
            store(into, row, block, load(into, row, block) + added)
    gradient.reset()


@kernel
def add_entries(gradient: Gradient, rows: Ints, columns: Ints, values: Floats) -> None:
    for entry in range(len(values)):
        gradient.add(rows[entry], columns[entry], values[entry])
