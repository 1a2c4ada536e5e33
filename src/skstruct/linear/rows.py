"""Sparse rows of feature values, as compiled code reads them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Hash, combine

_MULTIPLIER = np.uint64(0x100000001B3)


@inline
def hash_entry(digest: Hash, column: int, value: float) -> Hash:
    bits = np.uint64(np.float32(value).view(np.uint32))
    return digest * _MULTIPLIER + (bits << np.uint64(32) | np.uint64(column))


@compiled_methods
class Rows(NamedTuple):
    """A compressed sparse matrix. If `values` is empty, every entry is 1."""

    bounds: Ints  # where each row's entries start
    columns: Ints
    values: Floats
    n_columns: int

    @staticmethod
    def from_matrix(matrix: Any) -> Rows:
        matrix = scipy.sparse.csr_array(matrix)
        return Rows(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
            int(matrix.shape[1]),
        )

    def to_matrix(self) -> scipy.sparse.csr_array:
        values = self.values if len(self.values) else np.ones(len(self.columns), np.float32)
        shape = len(self.bounds) - 1, self.n_columns
        return scipy.sparse.csr_array((values, self.columns, self.bounds), shape=shape)

    def beside(self, columns: Any) -> Rows:
        """With more columns, from a dense or sparse matrix."""
        blocks = [self.to_matrix(), scipy.sparse.csr_array(columns)]
        return Rows.from_matrix(scipy.sparse.hstack(blocks, format="csr"))

    def typical_norm(self) -> float:
        """The root mean square of the rows' lengths, or 1 if all are zero."""
        squares = (
            np.square(self.values, dtype=float).sum() if len(self.values) else len(self.columns)
        )
        return float(np.sqrt(squares / (len(self.bounds) - 1))) if squares else 1.0

    def times(self, weights: Floats) -> Floats:
        """The product with a table, in double precision."""
        product: Floats = self.to_matrix().astype(float) @ weights
        return product

    def n_entries(self, bounds: Ints) -> Ints:
        """Of the rows between each two bounds."""
        return np.diff(self.bounds[bounds])

    def entries(self, row: int) -> range:
        return range(self.bounds[row], self.bounds[row + 1])

    # Unsigned indices spare the inner loops Numba's test for negative ones.

    def column(self, entry: int) -> int:
        return int(self.columns[np.uint64(entry)])

    def value(self, entry: int) -> float:
        return float(self.values[np.uint64(entry)]) if len(self.values) else 1.0

    def value_in(self, row: int, entry: int) -> float:
        """As `value`, in the form that `DenseRows` has too."""
        return self.value(entry)

    def hash_rows(self, digest: Hash, start: int, stop: int) -> Hash:
        for row in range(start, stop):
            for entry in self.entries(row):
                digest = hash_entry(digest, self.columns[entry], self.value(entry))
            digest = combine(digest, 0)
        return digest
