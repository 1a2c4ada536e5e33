"""Checks on the containers that users pass, and on the arrays that a model file holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np


def as_examples(values: Any, name: str) -> list[Any]:
    """A list with one entry for each example."""
    if getattr(values, "ndim", None) == 2 and hasattr(values, "to_numpy"):
        values = values.to_numpy()  # iterating a data frame would give its column names
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list of examples, not {describe(values)}")
    return list(values)


def check_same_count(n_inputs: int, n_outputs: int) -> None:
    if n_inputs != n_outputs:
        raise ValueError(f"X has {n_inputs} examples but y has {n_outputs}")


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
