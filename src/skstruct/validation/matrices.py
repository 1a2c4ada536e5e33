"""Numeric features, dense or sparse, and their scaling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints
from skstruct.linear.moments import Moments
from skstruct.validation.checks import require, require_array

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
        return cls.of(Moments.of(matrix))

    @classmethod
    def of(cls, moments: Moments) -> "Scaler":
        means, deviations = moments.mean_and_deviation()
        varies = (moments.most > moments.least) | (moments.n_present < moments.n_rows)
        is_dense = (moments.n_present > moments.n_rows / 2) & (moments.n_graded > 0) & varies
        largest = np.maximum(moments.most, -moments.least)
        scales = np.where(is_dense, cls._DEVIATIONS * deviations, largest)
        scaler = cls(np.where(is_dense, means, 0.0), np.where(scales > 0, scales, 1.0))
        vars(scaler)["moments"] = moments  # for pooling; no field, since it is not saved
        return scaler

    @classmethod
    def pooled(cls, scalers: Sequence["Scaler"], columns: Sequence[Ints] | None = None) -> "Scaler":
        """The scaler of all their data. `columns` says where each one's go, if they differ."""
        if columns is None:
            widths = sorted({len(scaler.scales) for scaler in scalers})
            require(len(widths) == 1, f"the shards of the data have {widths} features")
            columns = [np.arange(widths[0])] * len(scalers)
        width = max(int(own.max(initial=-1)) for own in columns) + 1
        return cls.of(Moments.pooled([vars(each)["moments"] for each in scalers], columns, width))

    def apply(self, matrix: sparse.csr_array) -> sparse.csr_array:
        if self.shifts.any():
            ones = sparse.csr_array(np.ones((matrix.shape[0], 1)))
            matrix = (matrix - ones @ sparse.csr_array(self.shifts[None])).sorted_indices()
        values = np.clip(matrix.data / self.scales[matrix.indices], -_LARGEST, _LARGEST)
        return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
