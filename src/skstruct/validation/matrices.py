"""Numeric features, dense or sparse."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import scipy

from skstruct.validation.checks import as_plain
from skstruct.wording import are, counted

Matrix: TypeAlias = Any  # a contiguous array of floats, or a canonical `csr_array`

_LARGEST = float(np.finfo(np.float32).max)


def as_matrix(values: Any, name: str) -> scipy.sparse.csr_array:
    """A canonical sparse copy in double precision, so that the container makes no difference."""
    try:
        values = _checked_copy(values) if scipy.sparse.issparse(values) else _as_array(values)
        if values.dtype.kind == "c":
            raise TypeError("Complex data not supported")  # in scikit-learn's words
        if values.dtype.kind not in "biufO":
            raise TypeError(f"its values are of type {values.dtype}")
        values = values.astype(np.float64, copy=False)
        matrix = scipy.sparse.csr_array(values) if values.ndim == 2 else None
        if matrix is not None:
            matrix.check_format(full_check=True)
    except (OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not a matrix of numbers: {error}") from None
    if matrix is None:
        advice = ". Reshape your data into rows of features" * (values.ndim == 1)
        raise ValueError(f"{name} must be a matrix, but its shape is {values.shape}{advice}")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def as_dense_or_sparse(values: Any, name: str) -> Matrix:
    """As `as_matrix`, but dense numbers stay dense, and are copied only if they must be."""
    if not scipy.sparse.issparse(values):
        with suppress(OverflowError, TypeError, ValueError):  # which `as_matrix` explains
            array = values if type(values) is np.ndarray else _as_array(values)
            if array.ndim == 2 and array.dtype.kind in "biuf":
                is_exact = np.can_cast(array.dtype, np.float32)
                return np.ascontiguousarray(array, np.float32 if is_exact else np.float64)
    return as_matrix(values, name)


def stacked(matrices: Sequence[Matrix]) -> scipy.sparse.csr_array:
    """What `as_dense_or_sparse` gave, one below another, in the form that `as_matrix` gives."""
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        matrices = [np.concatenate(matrices)] if len(matrices) > 1 else matrices
    blocks = [scipy.sparse.csr_array(matrix, dtype=np.float64) for matrix in matrices]
    return blocks[0] if len(blocks) == 1 else scipy.sparse.vstack(blocks, format="csr")


def well_formed(values: Any, name: str) -> Any:
    """The same values, once a sparse matrix is known to be safe to convert."""
    try:
        return _checked_copy(values) if scipy.sparse.issparse(values) else values
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None


def _checked_copy(matrix: Any) -> Any:
    """SciPy's conversions trust the indices. Copying checks those of coordinates."""
    copy = matrix.copy()
    if hasattr(copy, "check_format"):
        copy.check_format(full_check=True)
    return copy


def _as_array(values: Any) -> Any:
    array = np.asarray(values := as_plain(values))
    if array.dtype == object and hasattr(values, "isna"):  # NumPy cannot convert pandas' NA
        return np.where(values.isna(), np.nan, array)
    return array


def column_names(table: Any) -> list[str] | None:
    """The names of a data frame's columns, if they are distinct strings."""
    names = list(getattr(table, "columns", []))
    is_named = names and all(isinstance(name, str) for name in names)
    return list(map(str, names)) if is_named and len(set(names)) == len(names) else None


def in_column_order(table: Any, expected: list[str] | None, name: str) -> Any:
    """The table with its columns as they were in training, where both have names."""
    given = column_names(table)
    if expected is None or given is None:
        return table
    for missing in sorted(set(expected) - set(given)):
        raise ValueError(f"{name} lacks the column {missing!r}")
    for extra in sorted(set(given) - set(expected)):
        raise ValueError(f"{name} has the column {extra!r}, which training did not")
    return table[expected]


def check_finite(
    matrix: Matrix, place: Callable[[int], str], names: Sequence[Any] | None = None
) -> None:
    """Refuse values that single precision cannot hold. `place` says where a row came from."""
    if isinstance(matrix, np.ndarray):
        if matrix.min(initial=0) >= -_LARGEST and matrix.max(initial=0) <= _LARGEST:
            return
        matrix = stacked([matrix])
    bad = np.flatnonzero(~(np.abs(matrix.data) <= _LARGEST))
    if len(bad):
        row = int(np.searchsorted(matrix.indptr, bad[0], side="right")) - 1
        column, value = int(matrix.indices[bad[0]]), matrix.data[bad[0]]
        fault = "too large" if np.isfinite(value) else "not a finite number"
        fault += "; impute NaN first" * bool(np.isnan(value))
        feature = column if names is None else names[column]
        raise ValueError(f"{place(row)}: feature {feature!r} is {value}, which is {fault}")


def check_width(matrix: Matrix, expected: int, name: str) -> None:
    if matrix.shape[1] != expected:
        raise ValueError(
            f"{name} has {counted(matrix.shape[1], 'feature')}, but {are(expected)} expected"
        )
