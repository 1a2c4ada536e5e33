"""What scaling needs to know of each column of a matrix, in a form that shards can pool."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints


class Moments(NamedTuple):
    """Of the entries that are not 0."""

    n_rows: int
    n_present: Ints
    n_graded: Ints  # those that are not 1
    least: Floats
    most: Floats
    means: Floats
    spreads: Floats  # the sum of squared distances from the mean

    @staticmethod
    def of(matrix: sparse.csr_array) -> "Moments":
        ones = np.broadcast_to(1, matrix.nnz)
        values = matrix.data
        entries = Moments(matrix.shape[0], ones, values != 1, values, values, values, np.zeros(1))
        return entries._by_column(matrix.indices, matrix.shape[1])

    @staticmethod
    def pooled(parts: Sequence["Moments"], columns: Sequence[Ints], width: int) -> "Moments":
        """`columns` says where each part's columns go."""
        n_rows, *fields = zip(*parts, strict=True)
        joined = Moments(sum(n_rows), *map(np.concatenate, fields))
        return joined._by_column(np.concatenate(columns), width)

    def _by_column(self, columns: Ints, width: int) -> "Moments":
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
