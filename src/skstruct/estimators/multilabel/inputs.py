"""Features, and true labels as users give them: rows of 0 and 1, or lists of names."""

import math
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Ints
from skstruct.linear.memory import check_memory
from skstruct.validation.checks import as_plain, check_same_count, describe, require
from skstruct.validation.labels import as_indicators
from skstruct.validation.matrices import (
    Matrix,
    as_dense_or_sparse,
    check_finite,
    column_names,
)


def read_features(X: Any) -> Matrix:
    matrix = as_dense_or_sparse(X, "X")
    check_finite(matrix, "example {}".format, column_names(X))
    return matrix


def label_lists(y: Any, *, allow_empty: bool = False) -> list[Any] | None:
    """`y` as a list, if its examples are collections of names rather than rows of 0 and 1."""
    y = _with_class_names(y)
    if getattr(y, "ndim", 1) != 1 or not isinstance(y, Collection) or isinstance(y, str):
        return None
    if not all(isinstance(own, list | tuple | set | frozenset | np.ndarray) for own in y):
        return None
    names = (name for own in y for name in own)
    if not isinstance(next(names, "" if allow_empty else None), str):
        return None
    for index, own in enumerate(y):
        for name in (name for name in own if not isinstance(name, str)):
            raise ValueError(f"example {index}: a label's name must be text, not {describe(name)}")
    return list(y)


def indicator_rows(lists: list[Any], names: list[str]) -> Ints:
    places = {name: place for place, name in enumerate(names)}
    rows = np.zeros((len(lists), len(names)), np.int8)
    for index, own in enumerate(lists):
        rows[index, [places[name] for name in own if name in places]] = 1
    if new := {name for own in lists for name in own} - places.keys():
        warnings.warn(
            f"labels that training lacked, such as {min(new)!r}, are left out", stacklevel=2
        )
    return rows


def check_truths_fit(shape: tuple[int, ...]) -> None:
    """Training holds three tables with a byte for each label of each example."""
    what = f"{' × '.join(f'{n:,}' for n in shape)} true labels"
    check_memory(3 * math.prod(shape), what, "use fewer examples or labels, or a cluster")


def read_indicator_rows(y: Any, n_examples: int) -> Ints:
    """A matrix with a row for each example and a column for each label. NaN is unknown."""
    rule = "y must have a row of 0 and 1 for each example, or a list of the names of its labels"
    require(y is not None, f"{rule}; MultiLabel requires y to be passed, but the target y is None")
    y = as_plain(y)
    if isinstance(y, list | tuple):
        shapes = {(len(row),) if isinstance(row, list | tuple) else np.shape(row) for row in y}
        is_matrix = len(shapes) <= 1 and () not in shapes
    else:
        is_matrix = len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2
    if not is_matrix:
        raise ValueError(
            f"{rule}; scikit-learn's MultiLabelBinarizer makes rows of one length from lists of "
            "numbers. For one class or one continuous value, use a classifier or a regressor"
        )
    rows = _as_bytes(y)
    rows = as_indicators(y, "y (example, label)", partial=True) if rows is None else rows
    require(rows.ndim == 2 or not len(rows), rule)
    check_same_count(n_examples, len(rows))
    return rows


def _with_class_names(y: Any) -> Any:
    """As `as_plain`, but a `datasets` column that lists `ClassLabel`s gives their names.

    Their numbers could not be told from rows of 0 and 1.
    """
    classes = getattr(getattr(y, "features", None), "feature", None)
    if not hasattr(classes, "int2str"):
        return as_plain(y)
    return [classes.int2str(list(map(int, own))) for own in as_plain(y)]  # type: ignore[union-attr]


def _as_bytes(y: Any) -> Ints | None:
    """A matrix that holds only 0 and 1, in a byte each. It may be too large for wider copies."""
    is_sparse = sparse.issparse(y)
    if is_sparse:
        y = sparse.csr_array(y, copy=True)
        y.sum_duplicates()
    values = y.data if is_sparse else y
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        return None
    if np.count_nonzero(values) != np.count_nonzero(values == 1):
        return None
    rows: Ints = y.astype(np.int8).toarray() if is_sparse else y.astype(np.int8, order="C")
    return rows
