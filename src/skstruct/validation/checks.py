"""Checks on the containers that users pass, and on the arrays that a model file holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from skstruct.wording import counted


def as_examples(values: Any, name: str) -> list[Any]:
    """A list with one entry for each example."""
    if type(values) is list:
        return values.copy()
    values = as_plain(values)
    if is_frame(values):
        values = values.to_numpy()  # iterating it would give its columns
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list of examples, not {describe(values)}")
    return list(values)


def as_plain(values: Any) -> Any:
    """A column of pandas, Polars, Arrow or `datasets` as a list, and anything else as it is.

    Columns are known by their methods, so that none of these packages is imported.
    """
    kind = type(values)
    if hasattr(kind, "num_columns"):  # a whole table of Arrow or `datasets`
        return values
    if hasattr(kind, "to_pylist"):  # Arrow
        return values.to_pylist()
    if hasattr(kind, "to_list"):  # pandas and Polars
        return list(map(_unnested, values.to_list()))
    if kind.__module__.startswith("datasets.") and hasattr(values, "column_name"):
        # A slice is read at once, which is far quicker than by rows. A stream has no slices.
        return list(map(_unformatted, values[:] if isinstance(values, Sequence) else values))
    return values


def _unnested(cell: Any) -> Any:
    """Arrow hands NumPy a list of lists as an array of objects, each an array."""
    is_objects = isinstance(cell, np.ndarray) and cell.dtype == object and cell.ndim == 1
    is_nested = is_objects and len(cell) and isinstance(cell[0], np.ndarray)
    return list(map(_unnested, cell)) if is_nested else cell


def _unformatted(cell: Any) -> Any:
    """Undo `with_format`, but for arrays of features, which are smaller as they are."""
    if isinstance(cell, np.ndarray) and cell.dtype.kind == "f" and cell.ndim:
        return cell
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict):
        return {key: _unformatted(value) for key, value in cell.items()}
    is_flat = not isinstance(cell, list) or not cell or isinstance(cell[0], str | int | float)
    return cell if is_flat else list(map(_unformatted, cell))


def is_frame(values: Any) -> bool:
    return hasattr(values, "to_numpy") and len(getattr(values, "shape", ())) == 2


def check_same_count(n_inputs: int, n_outputs: int) -> None:
    if n_inputs != n_outputs:
        raise ValueError(f"X has {counted(n_inputs, 'example')} but y has {n_outputs}")


def check_some_examples(count: int) -> None:
    if count == 0:
        raise ValueError("there are no examples")


def describe(value: Any) -> str:
    """A value as a message shows it: its type, and enough of it to recognise."""
    text = " ".join(repr(value).split())
    return f"the {type(value).__name__} {text if len(text) <= 40 else text[:37] + '...'}"


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def require_array(array: Any, name: str, kind: str, shape: Sequence[int]) -> None:
    """`kind` is NumPy's letter: "i" for integers, "f" for floats, which must be finite."""
    require(isinstance(array, np.ndarray) and array.dtype.kind == kind, f"{name} has a wrong type")
    require(array.shape == tuple(shape), f"{name} has a wrong shape")
    require(np.isfinite(array).all(), f"{name} has values that are not finite")


def require_names(names: Any, name: str) -> None:
    is_text = isinstance(names, list) and set(map(type, names)) <= {str}
    require(is_text and len(set(names)) == len(names), f"{name} is not a list of distinct names")
