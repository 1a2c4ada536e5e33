"""Replacing missing values (NaN) in a dense or CSR matrix by the means of its columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def column_means(X: Any) -> NDArray[np.float64]:
    """The mean of each column's known values, and 0 where none is known."""
    n_rows, n_columns = X.shape
    if isinstance(X, np.ndarray):
        n_missing = np.isnan(X).sum(axis=0)
    else:
        n_missing = np.bincount(X.indices[np.isnan(X.data)], minlength=n_columns)
    totals = fill_missing(X, np.zeros(n_columns)).sum(axis=0)
    return np.asarray(totals / np.maximum(n_rows - n_missing, 1), dtype=np.float64)


def fill_missing(X: Any, means: NDArray[np.float64]) -> Any:
    """A copy of `X` with each NaN replaced by the mean given for its column."""
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), means, X)
    filled = X.copy()
    filled.data = np.where(np.isnan(X.data), means[X.indices], X.data)
    return filled
