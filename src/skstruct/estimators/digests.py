"""Hashes of options and of data, by which a checkpoint knows its own fit."""

import dataclasses
import functools
import inspect
import pickle
import re
from collections.abc import Mapping, Set
from numbers import Real
from types import CodeType
from typing import Any

import joblib
import numpy as np

from skstruct.estimators.task import fields_of
from skstruct.linear.problem import Problem
from skstruct.structures.adapter import Adapter
from skstruct.structures.own import CompiledStructure, Structure
from skstruct.structures.plain import Box

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def digest(value: Any) -> str:
    """A hash of data or options that is the same in every process."""
    return str(joblib.hash(_canonical(value), "sha1"))


def _canonical(value: Any) -> Any:
    """Rewrite what `joblib.hash` cannot pickle, or would wrongly tell apart.

    A user's function or structure counts by its code, and not by whatever it has stored.
    """
    if isinstance(value, str | Real | None):
        # 1, 1.0 and NumPy's 1 are alike, as are Python's text and NumPy's.
        return repr(str(value)) if isinstance(value, str) else str(value).removesuffix(".0")
    if isinstance(value, np.ndarray):
        return _canonical(value.tolist()) if value.dtype.hasobject else np.ascontiguousarray(value)
    if isinstance(value, Mapping | Set):
        return sorted(map(digest, value.items() if isinstance(value, Mapping) else value))
    if (parts := _parts(value)) is not None:
        return list(map(_canonical, parts))
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, AttributeError, RecursionError, TypeError):
        return _ADDRESS.sub("", repr(value))


def _parts(value: Any) -> Any:
    """What identifies a container, a piece of code or one of our objects; otherwise `None`."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Box):
        return [value.value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if hasattr(value, "__code__"):
        return value.__code__, value.__defaults__
    if isinstance(value, Structure | CompiledStructure) or callable(value):
        return _ADDRESS.sub("", repr(value)), inspect.getmembers(type(value), inspect.isfunction)
    if hasattr(value, "get_params"):
        return type(value).__name__, value.get_params()
    return _our_fields(value)


def _our_fields(value: Any) -> list[Any] | None:
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("skstruct."):
        return list(fields_of(value).values())
    return None


def content_of(problem: Problem) -> Any:
    """What `digest` should see of a problem."""
    # A network's outputs may round differently in another process, so only its texts are hashed.
    features = problem.features if problem.texts is None else problem.features.weights_shape()
    masks = () if problem.masks is None else (problem.masks,)
    return features, problem.examples, _arrays_in(problem.space), *masks


def _arrays_in(space: Any) -> list[Any]:
    """What a space holds of each example, such as its restrictions."""
    if isinstance(space, Adapter):
        return [space.shapes]  # a user's scratch memory may hold anything
    if isinstance(space, np.ndarray):
        return [space]
    return list(map(_arrays_in, space if isinstance(space, tuple) else _our_fields(space) or []))
