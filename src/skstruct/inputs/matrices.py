"""Numeric features, dense or sparse, and their scaling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats
from skstruct.inputs.checks import require, require_array

_LARGEST = float(np.finfo(np.float32).max)


def as_matrix(values: Any, name: str) -> sparse.csr_array:
    """A canonical sparse copy in double precision, so that the container makes no difference."""
    try:
        if not sparse.issparse(values):
            values = _as_array(values)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {values.dtype}")
        values = values.astype(np.float64)
        matrix = sparse.csr_array(values) if values.ndim == 2 else None
        if matrix is not None:
            matrix.check_format(full_check=True)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a matrix of numbers: {error}") from None
    if matrix is None:
        raise ValueError(f"{name} must be a matrix, but its shape is {values.shape}")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _as_array(values: Any) -> Any:
    array = np.asarray(values)
    if array.dtype == object and hasattr(values, "isna"):  # NumPy cannot convert pandas' NA
        return np.where(values.isna(), np.nan, array)
    return array


def check_finite(
    matrix: sparse.csr_array, place: Callable[[int], str], names: Sequence[Any] | None = None
) -> None:
    """Refuse values that single precision cannot hold. `place` says where a row came from."""
    bad = np.flatnonzero(~(np.abs(matrix.data) <= _LARGEST))
    if len(bad):
        row = int(np.searchsorted(matrix.indptr, bad[0], side="right")) - 1
        column, value = int(matrix.indices[bad[0]]), matrix.data[bad[0]]
        fault = "too large" if np.isfinite(value) else "not a finite number"
        feature = column if names is None else names[column]
        raise ValueError(f"{place(row)}: feature {feature!r} is {value}, which is {fault}")


def check_width(matrix: sparse.csr_array, expected: int, name: str) -> None:
    if matrix.shape[1] != expected:
        raise ValueError(f"{name} has {matrix.shape[1]} features, but {expected} are expected")


@dataclass(frozen=True)
class Scaler:
    """Brings features to a common size, so that one step size and one penalty suit them all.

    A feature that is mostly zero, or only ever 0 or 1, is divided by its largest magnitude and
    stays sparse. Any other is centred and divided by `_DEVIATIONS` standard deviations.
    """

    shifts: Floats
    scales: Floats

    _DEVIATIONS = 2.0  # which gives it the spread of an evenly split indicator

    def __post_init__(self) -> None:
        require_array(self.shifts, "shifts", "f", [len(self.shifts)])
        require_array(self.scales, "scales", "f", [len(self.shifts)])
        require((self.scales > 0).all(), "a feature's scale is not positive")

    @classmethod
    def learn(cls, matrix: sparse.csr_array) -> "Scaler":
        n_rows, width = matrix.shape
        shifts, scales = np.zeros(width), np.zeros(width)
        np.maximum.at(scales, matrix.indices, np.abs(matrix.data))
        n_graded = np.bincount(matrix.indices[matrix.data != 1], minlength=width)
        n_present = np.bincount(matrix.indices, minlength=width)
        dense = np.flatnonzero((n_present > n_rows / 2) & (n_graded > 0))
        values = matrix[:, dense].toarray()
        varies = values.max(axis=0) > values.min(axis=0)
        shifts[dense[varies]] = values.mean(axis=0)[varies]
        scales[dense[varies]] = cls._DEVIATIONS * values.std(axis=0)[varies]
        return cls(shifts, np.where(scales > 0, scales, 1.0))

    def apply(self, matrix: sparse.csr_array) -> sparse.csr_array:
        if self.shifts.any():
            ones = sparse.csr_array(np.ones((matrix.shape[0], 1)))
            matrix = (matrix - ones @ sparse.csr_array(self.shifts[None])).sorted_indices()
        values = np.clip(matrix.data / self.scales[matrix.indices], -_LARGEST, _LARGEST)
        return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
