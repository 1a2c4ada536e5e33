"""Scaling numeric features to a common size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.linear.dense import DenseRows
from skstruct.linear.memory import check_memory
from skstruct.linear.rows import Rows
from skstruct.validation.checks import require, require_array
from skstruct.validation.matrices import Matrix, stacked

_LARGEST = float(np.finfo(np.float32).max)
WIDE = 32  # columns; fewer gain nothing from being dense
_PIECE = 1024  # rows of a sparse matrix that are made dense at a time


class Moments(NamedTuple):
    """Statistics of each column of a matrix, over its entries that are not 0."""

    n_rows: int
    n_present: Ints
    n_graded: Ints  # those that are not 1
    least: Floats
    most: Floats
    means: Floats
    spreads: Floats  # the sum of squared distances from the mean

    @staticmethod
    def of(*matrices: Matrix) -> Moments:
        """Of matrices one below another. Dense and sparse ones give the same, to the last bit."""
        width = matrices[0].shape[1]
        if width >= WIDE and all(isinstance(matrix, np.ndarray) for matrix in matrices):
            return _dense_moments(matrices, width)
        matrix = stacked(matrices)
        ones = np.broadcast_to(1, matrix.nnz)
        values = matrix.data
        entries = Moments(matrix.shape[0], ones, values != 1, values, values, values, np.zeros(1))
        return entries.by_column(matrix.indices, matrix.shape[1])

    def by_column(self, columns: Ints, width: int) -> Moments:
        """Combine the entries that `columns` sends to the same one of `width` columns."""

        def total(values: Floats | Ints) -> Floats:
            return np.bincount(columns, values, width).astype(float)

        n_present, n_graded = total(self.n_present).astype(int), total(self.n_graded).astype(int)
        least, most = np.full(width, np.inf), np.full(width, -np.inf)
        np.minimum.at(least, columns, self.least)
        np.maximum.at(most, columns, self.most)
        means = total(self.n_present * self.means) / np.maximum(n_present, 1)
        spreads = total(self.spreads + self.n_present * np.square(self.means - means[columns]))
        return Moments(self.n_rows, n_present, n_graded, least, most, means, spreads)

    def mean_and_deviation(self) -> tuple[Floats, Floats]:
        """Counting the zeros too."""
        share = self.n_present / max(self.n_rows, 1)
        variances = self.spreads / max(self.n_rows, 1) + share * (1 - share) * self.means**2
        return share * self.means, np.sqrt(variances)


@dataclass(frozen=True)
class Scaler:
    """Brings features to a common size, so that one step size and one penalty suit them all.

    A feature that is mostly zero, or only ever 0 or 1, is divided by its largest magnitude and
    stays sparse. Any other is centred and divided by `_DEVIATIONS` standard deviations.
    """

    shifts: Floats
    scales: Floats
    moments: Moments | None = None  # of the data that it was learned from; they are not saved

    _DEVIATIONS = 2.0  # which gives it the spread of an evenly split indicator

    def __post_init__(self) -> None:
        require_array(self.shifts, "shifts", "f", [len(self.shifts)])
        require_array(self.scales, "scales", "f", [len(self.shifts)])
        require((self.scales > 0).all(), "a feature's scale is not positive")

    @classmethod
    def learn(cls, *matrices: Matrix) -> Scaler:
        return cls.of(Moments.of(*matrices))

    @classmethod
    def of(cls, moments: Moments) -> Scaler:
        means, deviations = moments.mean_and_deviation()
        varies = (moments.most > moments.least) | (moments.n_present < moments.n_rows)
        is_dense = (moments.n_present > moments.n_rows / 2) & (moments.n_graded > 0) & varies
        largest = np.maximum(moments.most, -moments.least)
        scales = np.where(is_dense, cls._DEVIATIONS * deviations, largest)
        return cls(np.where(is_dense, means, 0.0), np.where(scales > 0, scales, 1.0), moments)

    def apply(self, matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        if self.shifts.any():
            ones = scipy.sparse.csr_array(np.ones((matrix.shape[0], 1)))
            matrix = (matrix - ones @ scipy.sparse.csr_array(self.shifts[None])).sorted_indices()
        values = np.clip(matrix.data / self.scales[matrix.indices], -_LARGEST, _LARGEST)
        return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)

    def rows(self, matrices: Sequence[Matrix], others: Floats, are_first: bool) -> Any:
        """Matrices one below another, scaled, with a few `others` columns before or after them.

        They are `DenseRows` if many columns are centred, which leaves those no zeros to omit.
        """
        width, n_others = len(self.scales), others.shape[1]
        if np.count_nonzero(self.shifts) < max(WIDE, width / 4):
            blocks = [self.apply(stacked(matrices)), scipy.sparse.csr_array(others)]
            joined = scipy.sparse.hstack(blocks[::-1] if are_first else blocks, format="csr")
            return Rows.from_matrix(joined)
        what = f"{len(others):,} × {width:,} dense features"
        check_memory(4 * len(others) * width, what, "give fewer examples at a time")
        values, first, row = np.empty((len(others), width + n_others), np.float32), 0, 0
        if are_first:
            values[:, :n_others], first = others, n_others
        else:
            values[:, width:] = others
        for matrix in matrices:
            for start in range(0, matrix.shape[0], _PIECE):
                piece = matrix[start : start + _PIECE]
                piece = piece if isinstance(piece, np.ndarray) else piece.toarray()
                _scale(_as_read(piece), self.shifts, self.scales, values[row:], first)
                row += len(piece)
        return DenseRows(values, values.shape[1])


def _as_read(matrix: Floats) -> Floats:
    """A read-only view, so that the same machine code serves arrays that are read-only already."""
    view = matrix.view()
    view.flags.writeable = False
    return view


def _dense_moments(matrices: Sequence[Floats], width: int) -> Moments:
    matrices = list(map(_as_read, matrices))
    n_present, n_graded, totals, spreads = np.zeros((4, width))
    least, most = np.full(width, np.inf), np.full(width, -np.inf)
    for matrix in matrices:
        _add_up(matrix, n_present, n_graded, totals)
        _find_range(matrix, least, most)
    means = totals / np.maximum(n_present, 1)
    for matrix in matrices:
        _add_spreads(matrix, means, spreads)
    counts = sum(map(len, matrices)), n_present.astype(int), n_graded.astype(int)
    return Moments(*counts, least, most, means, spreads)


@kernel
def _add_up(matrix: Floats, n_present: Floats, n_graded: Floats, totals: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(len(totals)):
            value = matrix[row, column]
            n_present[column] += 1.0 if value != 0 else 0.0
            n_graded[column] += 1.0 if (value != 0) & (value != 1) else 0.0
            totals[column] += value


@kernel
def _find_range(matrix: Floats, least: Floats, most: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(len(least)):
            value, low, high = np.float64(matrix[row, column]), least[column], most[column]
            least[column] = value if (value != 0) & (value < low) else low
            most[column] = value if (value != 0) & (value > high) else high


@kernel
def _add_spreads(matrix: Floats, means: Floats, spreads: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(len(means)):
            distance = matrix[row, column] - means[column]
            spreads[column] += distance * distance if matrix[row, column] != 0 else 0.0


@kernel
def _scale(matrix: Floats, shifts: Floats, scales: Floats, into: Floats, first: int) -> None:
    for row in range(len(matrix)):
        scaled = into[row, first:]
        for column in range(len(scales)):
            value = (matrix[row, column] - shifts[column]) / scales[column]
            value = value if value < _LARGEST else _LARGEST
            scaled[column] = value if value > -_LARGEST else -_LARGEST
