"""Nested values as JSON and named arrays, and back. Nothing here can import or run code."""

import math
from typing import Any

import numpy as np

from skstruct.constraints import Forbid
from skstruct.estimators.persistence.schemas import FORBID, built_in_structures, dump_structure
from skstruct.validation.checks import describe, require

_TAG = "$"
_LARGE = 2**12  # past this many numbers, zeros are left out of a file
_MOST_AXES = 32
_JSON_SCALARS = {str, int, float, bool, type(None)}
_NUMPY_SCALARS = {
    kind.__name__: kind
    for kind in (
        np.dtype(code).type
        for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "U"]
    )
}
_BUILDERS: dict[str, Any] = {"tuple": tuple, "dict": dict, **_NUMPY_SCALARS}


def to_plain(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON for `value`, whose arrays are put in `arrays`."""
    kind = type(value)
    if kind in _JSON_SCALARS:
        return value
    if kind is list:
        is_flat = set(map(type, value)) <= _JSON_SCALARS
        return value if is_flat else [to_plain(item, arrays) for item in value]
    if kind is tuple:
        return {_TAG: "tuple", "value": to_plain(list(value), arrays)}
    if kind is dict:
        if set(map(type, value)) <= {str} and _TAG not in value:
            return {key: to_plain(item, arrays) for key, item in value.items()}
        return {_TAG: "dict", "value": to_plain(list(map(list, value.items())), arrays)}
    if kind is np.ndarray and value.dtype.kind in "biuf":
        if value.size > _LARGE and value.dtype.kind == "f" and np.mean(value != 0) < 0.8:
            pieces = [list(value.shape), np.packbits(value != 0), value[value != 0]]
            return {_TAG: "sparse", "value": to_plain(pieces, arrays)}
        arrays[name := str(len(arrays))] = value
        return {_TAG: "array", "value": name}
    if kind in _NUMPY_SCALARS.values():
        return {_TAG: kind.__name__, "value": value.item()}
    if kind is Forbid:
        return to_plain(FORBID.dump(value), arrays)
    if kind in built_in_structures().values():
        return {_TAG: kind.__name__, "value": to_plain(dump_structure(value), arrays)}
    raise ValueError(
        f"a model file cannot hold {describe(value)}; use text, numbers or tuples of them, "
        "or pickle the model"
    )


def from_plain(plain: Any, arrays: dict[str, Any]) -> Any:
    """Each array may be used once, so that a small file cannot ask for many large ones."""
    return _rebuild(plain, dict(arrays))


def _rebuild(plain: Any, unused: dict[str, Any]) -> Any:
    if isinstance(plain, list):
        is_flat = set(map(type, plain)) <= _JSON_SCALARS
        return plain if is_flat else [_rebuild(item, unused) for item in plain]
    if not isinstance(plain, dict):
        return plain
    if _TAG not in plain:
        return {key: _rebuild(item, unused) for key, item in plain.items()}
    tag, value = plain[_TAG], _rebuild(plain["value"], unused)
    if tag == "array":
        require(value in unused, "an array is missing or used twice")
        return unused.pop(value)
    if tag == "sparse":
        return _unpack(*value)
    return _BUILDERS[tag](value) if tag in _BUILDERS else built_in_structures()[tag](**value)


def _unpack(shape: list[int], mask: Any, values: Any) -> Any:
    """The mask has a bit for each number, so a small file cannot ask for a huge array."""
    fault = "a sparse array has a wrong shape or type"
    require(len(shape) <= _MOST_AXES and set(map(type, shape)) == {int}, fault)
    require(mask.dtype == np.uint8 and values.dtype.kind == "f", fault)  # so masks cannot be nested
    size = math.prod(shape)
    require(0 <= size <= 8 * len(mask) and mask.ndim == values.ndim == 1, fault)
    array = np.zeros(size, values.dtype)
    array[np.unpackbits(mask, count=size).view(bool)] = values
    return array.reshape(shape)
