"""Hashes of data and options that are the same in every process."""

import dataclasses
import functools
import hashlib
import inspect
import pickle
import re
from collections.abc import Iterator, Mapping, Set
from numbers import Real
from types import CodeType
from typing import Any

import joblib
import numpy as np

from skstruct.structures.adapter import Adapter
from skstruct.structures.objects import Box
from skstruct.structures.own import CompiledStructure, Structure

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(value: Any) -> str:
    """A user's function or structure counts by its code, and not by whatever it has stored."""
    hashed = hashlib.sha256()
    for piece in _pieces(value):
        hashed.update(piece)
    return hashed.hexdigest()


def arrays_in(space: Any) -> list[Any]:
    """What a space holds of each example, such as its restrictions."""
    if isinstance(space, Adapter):
        return [space.shapes]  # a user's scratch memory may hold anything
    if isinstance(space, tuple) or _is_our_dataclass(space):
        return list(map(arrays_in, space if isinstance(space, tuple) else _fields(space)))
    return [space] if isinstance(space, np.ndarray) else []


def _is_our_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and type(value).__module__.startswith("skstruct.")


def _fields(value: Any) -> list[Any]:
    return [getattr(value, field.name) for field in dataclasses.fields(value)]


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    if isinstance(value, str | Real | None):
        # 1, 1.0 and NumPy's 1 are alike, as are Python's text and NumPy's.
        text = repr(str(value)) if isinstance(value, str) else str(value).removesuffix(".0")
        yield f"{text},".encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype.str}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif (parts := _parts(value)) is not None:
        yield b"["
        for part in parts:
            yield from _pieces(part)
        yield b"]"
    else:
        yield _pickled(value).encode()


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, np.ndarray):
        return [value.tolist()]
    if isinstance(value, Mapping):
        return sorted(map(digest, value.items()))
    if isinstance(value, Set):
        return sorted(map(digest, value))
    if isinstance(value, Box):
        return [value.value]
    if isinstance(value, Structure | CompiledStructure | CodeType) or callable(value):
        return _code(value)
    if hasattr(value, "get_params"):
        return type(value).__name__, value.get_params()
    if _is_our_dataclass(value):
        return _fields(value)
    return None


def _code(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if hasattr(value, "__code__"):
        return value.__code__, value.__defaults__
    return _shown(value), inspect.getmembers(type(value), inspect.isfunction)


def _pickled(value: Any) -> str:
    try:
        return str(joblib.hash(value))
    except (pickle.PicklingError, AttributeError, RecursionError, TypeError):
        return _shown(value)


def _shown(value: Any) -> str:
    return _ADDRESS.sub("", repr(value))
