"""Dense features. They stay one matrix in single precision, and BLAS multiplies them in batches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints, select_pieces
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import table
from skstruct.compiled.random import Hash, combine
from skstruct.linear.gradient import Gradient
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.rows import Rows, hash_entry
from skstruct.linear.scorer import Linear

_BATCH_CELLS = 2**18  # of the features that are gathered at a time, which then stay in cache


@compiled_methods
class DenseRows(NamedTuple):
    """Reads as `Rows` does, and hashes alike. An entry is the number of its column."""

    values: Floats  # (row, column)
    n_columns: int
    negative_factor: float = 1.0  # which multiplies negative values, in hashes alone

    def to_matrix(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array(self.values)

    def beside(self, columns: Any) -> Rows:
        return Rows.from_matrix(self.values).beside(columns)

    def typical_norm(self) -> float:
        squares = sum(np.einsum("ij,ij", own, own) for _, own in self.batches(None, np.float64))
        return float(np.sqrt(squares / len(self.values))) if squares else 1.0

    def times(self, weights: Floats) -> Floats:
        product = np.empty((len(self.values), weights.shape[1]))
        for places, own in self.batches(None, np.float64):
            product[places] = own @ weights
        return product

    def batches(self, rows: Ints | None, dtype: Any) -> Iterator[tuple[slice, Floats]]:
        """These rows, or all, a few at a time, with their places among those asked for."""
        count, step = len(self.values if rows is None else rows), _BATCH_CELLS // self.n_columns + 1
        for start in range(0, count, step):
            places = slice(start, min(start + step, count))
            own = self.values[places] if rows is None else self.values.take(rows[places], axis=0)
            yield places, own.astype(dtype, copy=False)

    def n_entries(self, bounds: Ints) -> Ints:
        return np.diff(bounds) * self.n_columns

    def entries(self, row: int) -> range:
        return range(self.n_columns)

    def column(self, entry: int) -> int:
        return entry

    def value_in(self, row: int, entry: int) -> float:
        return float(self.values[np.uint64(row), np.uint64(entry)])

    def hash_rows(self, digest: Hash, start: int, stop: int) -> Hash:
        factors = np.float32(1.0), np.float32(self.negative_factor)
        for row in range(start, stop):
            for column in range(self.n_columns):
                value = self.values[row, column]
                if value != 0:
                    digest = hash_entry(digest, column, value * factors[int(value < 0)])
            digest = combine(digest, 0)
        return digest


class Products:
    """Scores the nodes of some examples by one product of matrices, before any search.

    Each node then has an indicator feature of its own, whose row of weights holds its scores. So
    the usual kernels run, and the gradient of such a row goes back through a second product.
    """

    def __init__(self, features: Any) -> None:
        self._features, self._rows = features, features.nodes
        self._bounds = np.arange(features.bounds[-1] + 1)

    @staticmethod
    def suit(features: Any) -> bool:
        """With more labels than features, the scores would outgrow the input."""
        is_dense = isinstance(features, NodeFeatures) and isinstance(features.nodes, DenseRows)
        return is_dense and features.n_labels <= features.nodes.n_columns

    def nodes_of(self, examples: Ints) -> Ints:
        return select_pieces(self._features.bounds, examples)[1]

    def scorer(self, weights: Floats, nodes: Ints, dtype: Any) -> Linear:
        """For the examples of these nodes alone. The product is taken in this precision."""
        n_columns = self._rows.n_columns
        scores = table(len(nodes) + len(weights) - n_columns, weights.shape[1], weights.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            factor = weights[:n_columns].astype(dtype, copy=False)
            for places, own in self._rows.batches(nodes, dtype):
                np.matmul(own, factor, out=scores[places])
        if weights.dtype == np.float32 and not np.isfinite(scores).all():
            return self.scorer(weights.astype(np.float64), nodes, np.float64)
        scores[len(nodes) :] = weights[n_columns:]
        columns = np.empty(len(self._bounds) - 1, np.int32)  # the others are never used
        columns[nodes] = np.arange(len(nodes))
        indicators = Rows(self._bounds, columns, np.zeros(0, np.float32), len(nodes))
        return Linear(self._features._replace(nodes=indicators), scores)

    def pass_back(self, own: Gradient, nodes: Ints, dtype: Any, gradient: Gradient) -> None:
        """From the gradient of the table that `scorer` made, add to that of the weights."""
        n_columns, (rows, values) = self._rows.n_columns, own.packed()
        is_node = rows < len(nodes)
        if is_node.any():
            counts, total = values[is_node], np.zeros((n_columns, values.shape[1]))
            scale = np.abs(counts).max() or 1.0  # large costs could overflow single precision
            counts = (counts / scale).astype(dtype)
            for places, features in self._rows.batches(nodes[rows[is_node]], dtype):
                total += features.T @ counts[places]
            _add_rows(gradient, np.arange(n_columns), float(scale), total)
        pair_rows = rows[~is_node].astype(np.int64) + (n_columns - len(nodes))
        _add_rows(gradient, pair_rows, 1.0, values[~is_node])


@kernel
def _add_rows(gradient: Gradient, rows: Ints, scale: float, values: Floats) -> None:
    for place in range(len(rows)):
        gradient.add_row(rows[place], scale, values, place)
