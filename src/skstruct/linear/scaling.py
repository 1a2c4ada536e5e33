"""Scaling numeric features to a common size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.validation.checks import require, require_array

_LARGEST = float(np.finfo(np.float32).max)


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
    def of(matrix: scipy.sparse.csr_array) -> Moments:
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
    def learn(cls, matrix: scipy.sparse.csr_array) -> Scaler:
        return cls.of(Moments.of(matrix))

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
