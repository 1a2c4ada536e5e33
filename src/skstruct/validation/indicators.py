"""Sets, given as rows of 0 and 1."""

from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Ints
from skstruct.validation.checks import check_same_count


def as_indicators(values: Any, name: str) -> Ints:
    """An array of 0 and 1 of any shape."""
    try:
        array = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of 0 and 1, with rows of one length") from None
    for place in np.argwhere((array != 0) & (array != 1)):
        where = place.tolist()
        raise ValueError(f"{name} must hold only 0 and 1, but has {array[*place]:g} at {where}")
    return array.astype(np.int32)


def read_indicator_rows(y: Any, n_examples: int) -> Ints:
    """A matrix with a row for each example and a column for each label."""
    # Of a list, only the first row is looked at here: uneven rows have a message of their own.
    if np.ndim((y[:1] or [[]]) if isinstance(y, list | tuple) else y) != 2:
        raise ValueError(
            "y must have a row of 0 and 1 for each example; scikit-learn's MultiLabelBinarizer "
            "makes such rows from lists of labels"
        )
    rows = as_indicators(y, "y (example, label)")
    check_same_count(n_examples, len(rows))
    return rows


def check_set_size(size: int, cardinality: tuple[int, int | None], name: str) -> None:
    least, most = cardinality
    if size < least or (most is not None and size > most):
        bound = f"at least {least}" if size < least else f"at most {most}"
        raise ValueError(f"{name} has {size} chosen, but the cardinality allows {bound}")
