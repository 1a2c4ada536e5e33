"""Hashes of data and options that are the same in every process."""

import functools
import hashlib
import re
from collections.abc import Iterator, Mapping, Set
from numbers import Real
from types import CodeType
from typing import Any

import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(value: Any) -> str:
    """A function counts by its code, and an object of an unknown kind by its `repr`."""
    hashed = hashlib.sha256()
    for piece in _pieces(value):
        hashed.update(piece)
    return hashed.hexdigest()


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif (parts := _parts(value)) is not None:
        yield b"["
        for part in parts:
            yield from _pieces(part)
        yield b"]"
    else:
        yield f"{_text(value)},".encode("utf-8", "surrogatepass")


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return value
    if isinstance(value, Mapping):
        return sorted(map(digest, value.items()))
    if isinstance(value, Set):
        return sorted(map(digest, value))
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if hasattr(value, "__code__"):
        return value.__code__, value.__defaults__
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__, value.get_params()
    return None


def _text(value: Any) -> str:
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, Real):  # so that 1, 1.0 and NumPy's 1 are alike
        return str(value).removesuffix(".0")
    return _ADDRESS.sub("", repr(value))
