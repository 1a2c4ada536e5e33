"""A table of weights that holds only the cells that training has touched."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from numpy.typing import NDArray

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import padded, table
from skstruct.linear.memory import check_memory
from skstruct.validation.checks import require, require_array

MANY_LABELS = 256  # past this many, weights are sparse and pairs of labels are pruned
COLUMN = np.uint16  # which holds more labels than a model may have


@compiled_methods
class Cells(NamedTuple):
    """The cells of each row lie together, by rising column. There may be gaps between rows."""

    starts: Ints
    stops: Ints
    columns: Ints
    values: Floats
    width: int

    def is_full(self, row: int) -> bool:
        return bool(self.stops[row] - self.starts[row] == self.width)

    def place_of(self, row: int, column: int) -> int:
        """Where a cell is, or where it belongs."""
        low, count = int(self.starts[row]), int(self.stops[row] - self.starts[row])
        if count == self.width:
            return low + int(column)
        while count > 0:
            half = count // 2
            low += (count - half) * int(self.columns[np.uint64(low + half)] < column)
            count = half
        return low

    def holds(self, row: int, column: int, place: int) -> bool:
        return bool(place < self.stops[row] and self.columns[place] == column)

    def get(self, row: int, column: int) -> float:
        place = self.place_of(row, column)
        return float(self.values[place]) if self.holds(row, column, place) else 0.0

    def add_row(self, row: int, scale: float, into: Floats) -> None:
        start, stop, factor = self.starts[row], self.stops[row], np.float64(scale)
        columns, values = self.columns[start:stop], self.values[start:stop]
        if self.is_full(row):  # this loop is vectorised
            for column in range(len(values)):
                into[column] += factor * values[column]
        else:
            for place in range(len(values)):
                into[columns[place]] += factor * values[place]

    def add_product(self, rows: Any, row: int, into: Floats) -> None:
        """Add the product of one of `Rows` and this table."""
        for entry in rows.entries(row):
            self.add_row(rows.column(entry), rows.value_in(row, entry), into)


@dataclass(frozen=True, eq=False)
class SparseWeights:
    """Stands in for a table of weights. Indexing and `np.asarray` give dense copies."""

    cells: Cells

    dtype = np.dtype(np.float32)

    @staticmethod
    def packed(bounds: Ints, columns: Ints, values: Floats, width: int) -> SparseWeights:
        """From rows with no gaps between them."""
        return SparseWeights(Cells(bounds[:-1], bounds[1:], columns, values, width))

    @staticmethod
    def load(stored: dict[str, Any], n_rows: int, width: int) -> SparseWeights:
        """The inverse of `dump`, which checks all that compiled code will trust."""
        counts, columns, values = stored["counts"], stored["columns"], stored["values"]
        require_array(counts, "the table of weights", "u", [n_rows])
        require(counts.dtype == COLUMN, "the table of weights has a wrong type")
        bounds = bounds_of(counts.astype(np.int64))
        require_array(columns, "the table of weights", "u", [int(bounds[-1])])
        require_array(values, "the table of weights", "f", [int(bounds[-1])])
        is_typed = columns.dtype == COLUMN and values.dtype == np.float32
        require(is_typed, "the table of weights has a wrong type")
        rises = np.ones(len(columns) + 1, bool)
        rises[1:-1], rises[bounds] = columns[1:] > columns[:-1], True
        require(rises.all() and columns.max(initial=0) < width, "the weights have wrong columns")
        columns, values = (np.require(own, None, ["C", "A", "W"]) for own in (columns, values))
        return SparseWeights.packed(bounds, columns, values, width)

    def dump(self) -> dict[str, Any]:
        """Of packed weights. Model files hold these keys."""
        starts, stops, columns, values, _ = self.cells
        return {"counts": (stops - starts).astype(COLUMN), "columns": columns, "values": values}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), padded(self.cells.width)

    def __len__(self) -> int:
        return len(self.cells.starts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self[:].astype(dtype or self.dtype, copy=False)

    def __getitem__(self, key: Any) -> Floats:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        chosen = np.arange(len(self))[rows]
        what = f"{chosen.size:,} × {self.cells.width:,} weights, as a dense table,"
        check_memory(chosen.size * self.shape[1] * self.dtype.itemsize, what)
        dense = table(chosen.size, self.cells.width, self.dtype)
        _copy_rows(self.cells, chosen.ravel().copy(), dense)
        return dense.reshape(*chosen.shape, dense.shape[1])[..., columns]

    def matrix(self, first_row: int) -> scipy.sparse.csr_array:
        """The rows of packed weights from this one on, unpadded."""
        starts, _, columns, values, width = self.cells
        bounds = np.append(starts[first_row:], len(values))
        arrays = values[bounds[0] :], columns[bounds[0] :], bounds - bounds[0]
        return scipy.sparse.csr_array(arrays, shape=(len(bounds) - 1, width))

    def after(self, rows: Any, n_rows: int) -> Floats:
        """The product of `Rows` and the first rows of this table, unpadded."""
        product = np.zeros((n_rows, self.cells.width))
        _multiply(rows, self.cells, product)
        return product

    def plus(self, rows: Ints, columns: Ints, amount: float) -> SparseWeights:
        """A copy of packed weights, with an amount added to distinct cells, given in order."""
        old, places, is_new = self.cells, np.zeros(len(rows), int), np.zeros(len(rows), bool)
        _locate(old, rows, columns, places, is_new)
        values = np.insert(old.values, places[is_new], 0.0)
        values[places + bounds_of(is_new)[:-1]] += amount
        listed = np.insert(old.columns, places[is_new], columns[is_new])
        counts = old.stops - old.starts + np.bincount(rows[is_new], minlength=len(self))
        return SparseWeights.packed(bounds_of(counts), listed, values, old.width)


def raised(weights: Any, rows: list[int], columns: list[int], amount: float) -> Floats:
    """A copy of dense or sparse weights, raised where these rows and columns, in order, cross."""
    cells = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
    if isinstance(weights, SparseWeights):
        return cast(Floats, weights.plus(*cells, amount))
    copy = table(len(weights), weights.shape[1], weights.dtype)
    copy[:] = weights
    copy[cells] += amount
    return copy


def stored_values(weights: Any) -> NDArray[Any]:
    """All the numbers that dense or sparse weights hold."""
    return weights.cells.values if isinstance(weights, SparseWeights) else np.asarray(weights)


@kernel
def _copy_rows(cells: Cells, rows: Ints, into: Floats) -> None:
    for place in range(len(rows)):
        cells.add_row(rows[place], 1.0, into[place])


@kernel
def _multiply(rows: Any, cells: Cells, into: Floats) -> None:
    for row in range(len(into)):
        cells.add_product(rows, row, into[row])


@kernel
def _locate(cells: Cells, rows: Ints, columns: Ints, places: Ints, is_new: Any) -> None:
    for cell in range(len(rows)):
        places[cell] = cells.place_of(rows[cell], columns[cell])
        is_new[cell] = not cells.holds(rows[cell], columns[cell], places[cell])
