"""Partial outputs. An *open* entry is `None`, which is unknown, or a `set` of candidates."""

import itertools
import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Ints
from skstruct.validation.checks import describe, require

_OPEN_TYPES = {type(None), set}


class Annotation(NamedTuple):
    """Outputs as numbers, end to end."""

    known: Ints  # (place,): 0 where unknown, and otherwise the value or the highest candidate
    is_unknown: Bools  # (place,)
    candidates: dict[int, list[int]]  # by place


def is_open(entry: Any) -> bool:
    return type(entry) in _OPEN_TYPES


def has_open(outputs: Iterable[Iterable[Any]]) -> bool:
    objects = (
        y for y in outputs if type(y) is list or getattr(y, "dtype", np.dtype(object)).hasobject
    )
    return not _OPEN_TYPES.isdisjoint(map(type, itertools.chain.from_iterable(objects)))


def named_by(entry: Any) -> list[Any]:
    """The values that an entry names, in an order that is the same in every process."""
    return sorted(entry or (), key=repr) if is_open(entry) else [entry]


def allows(entry: Any, value: Any) -> bool:
    return entry is None or (value in entry if type(entry) is set else bool(value == entry))


def annotate(outputs: Iterable[Iterable[Any]], number: Callable[[Any], int] = int) -> Annotation:
    entries = list(itertools.chain.from_iterable(outputs))
    known, is_unknown = np.zeros(len(entries), np.int32), np.zeros(len(entries), bool)
    candidates = {}
    for place, entry in enumerate(entries):
        if entry is None:
            is_unknown[place] = True
        elif type(entry) is set:
            candidates[place] = list(map(number, entry))
            known[place] = max(candidates[place])
        else:
            known[place] = number(entry)
    return Annotation(known, is_unknown, candidates)


def count_allowed(truth: Iterable[Any], predicted: Iterable[Any]) -> tuple[int, int]:
    """How many entries are right, and how many are not unknown. Any candidate is right."""
    pairs = zip(truth, predicted, strict=True)
    verdicts = [allows(entry, value) for entry, value in pairs if entry is not None]
    return sum(verdicts), len(verdicts)


def is_mask(y: Any, shape: tuple[int, ...]) -> bool:
    return isinstance(y, np.ndarray) and y.dtype == bool and y.shape == shape


def read_entries(y: Any, shape: tuple[int, ...], values: range, name: str) -> Any:
    """A partial output of numbers as a checked, flat array of objects; or `None` if it is not one.

    NaN is unknown too, since an array of numbers cannot hold `None`.
    """
    if isinstance(y, np.ndarray) and y.dtype.kind not in "fO":
        return None
    try:
        array = np.array(y, object)
    except ValueError:
        return None
    entries = array.ravel()
    entries[list(map(_is_nan, entries))] = None
    if not array.ndim or not has_open([entries]):
        return None
    require(array.shape == shape, f"{name} must have the shape {shape}, not {array.shape}")
    for place, entry in enumerate(entries):
        are_values = [isinstance(each, Real) and each in values for each in named_by(entry)]
        if entry is not None and not (are_values and all(are_values)):
            where = ", ".join(map(str, np.unravel_index(place, shape)))
            raise ValueError(
                f"{name} has {describe(entry)} at place {where}, but an entry is a number from "
                f"{values[0]} to {values[-1]}, a set of some such, or None"
            )
    return entries


def _is_nan(entry: Any) -> bool:
    return isinstance(entry, float | np.floating) and math.isnan(entry)
