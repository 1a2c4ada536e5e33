"""Features given by name: dicts and lists of attributes, by CRFsuite's rules."""

from __future__ import annotations

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, SupportsFloat

import numpy as np
import scipy

from skstruct.compiled.arrays import bounds_of
from skstruct.validation.checks import describe, require_names

_UNKNOWN = -1
# Unions are slow to build and abstract classes slow to test, so the usual types come first.
_TEXT = str | bytes
_NUMBER = float | int | np.bool_ | Real


@dataclass(frozen=True)
class Attributes:
    """A column for each attribute seen in training, in order of first sight."""

    names: list[str]

    def __post_init__(self) -> None:
        require_names(self.names, "the list of attributes")

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @classmethod
    def learn(cls, sequences: Iterable[Sequence[Any]]) -> tuple[Attributes, scipy.sparse.csr_array]:
        """The attributes of these sequences, and a matrix with a row for each item."""
        columns: dict[str, int] = defaultdict(itertools.count().__next__)
        matrix = _matrix(sequences, lambda names: map(columns.__getitem__, names), columns)
        return cls(list(map(str, columns))), matrix

    def matrix(self, sequences: Iterable[Sequence[Any]]) -> scipy.sparse.csr_array:
        """A row for each item. Attributes that training did not see are left out."""
        known, unknown = self._columns, itertools.repeat(_UNKNOWN)
        return _matrix(sequences, lambda names: map(known.get, names, unknown), known)


def _matrix(
    sequences: Iterable[Sequence[Any]],
    to_columns: Callable[[list[str]], Iterator[Any]],
    vocabulary: Mapping[str, int],
) -> scipy.sparse.csr_array:
    pieces, sizes, n_entries = [np.empty(0, np.int32)], [], 0
    places, values = array("q"), array("d")
    for example, items in enumerate(sequences):
        names: list[str] = []
        numbers: dict[int, float] = {}  # by place in `names`; most values are 1 and are left out
        for position, item in enumerate(items):
            before = len(names)
            try:
                _add_item(item, "", names, numbers)
            except ValueError as error:
                raise ValueError(f"example {example}, item {position}: {error}") from None
            sizes.append(len(names) - before)
        pieces.append(np.fromiter(to_columns(names), np.int32, len(names)))
        places.fromlist([n_entries + place for place in numbers])
        values.fromlist(list(numbers.values()))
        n_entries += len(names)
    indices, data = np.concatenate(pieces), np.ones(n_entries)
    data[np.frombuffer(places, np.int64)] = values
    known, bounds = indices != _UNKNOWN, bounds_of(sizes)
    bounds -= np.searchsorted(np.flatnonzero(~known), bounds)
    entries = data[known], indices[known], bounds
    return scipy.sparse.csr_array(entries, shape=(len(sizes), len(vocabulary)))


def _add_item(item: Any, prefix: str, names: list[str], numbers: dict[int, float]) -> None:
    if type(item) is dict or (type(item) is not list and isinstance(item, Mapping)):
        _add_dict(item, prefix, names, numbers)
    elif type(item) is not list and not _is_collection(item):
        raise ValueError(f"expected a dict or a list of attributes, not {describe(item)}")
    elif (texts := _as_texts(item)) is not None:
        names.extend([prefix + text for text in texts] if prefix else texts)
    elif all(isinstance(value, _NUMBER) for value in item):
        _add_dict(dict(enumerate(item)), prefix, names, numbers)
    else:
        raise ValueError(f"attributes must be all strings or all numbers, not {describe(item)}")


def _add_dict(
    item: Mapping[Any, Any], prefix: str, names: list[str], numbers: dict[int, float]
) -> None:
    for key, value in item.items():
        name = key if type(key) is str and not prefix else prefix + as_text(key)
        if type(value) is str:
            names.append(f"{name}:{value}")
        elif isinstance(value, _NUMBER):
            if value != 1:
                if not -1e38 < value < 1e38:  # type: ignore[operator]
                    raise ValueError(f"feature {name!r} is {value}, not a finite number below 1e38")
                numbers[len(names)] = float(value)
            names.append(name)
        elif _is_collection(value):
            _add_item(value, f"{name}:", names, numbers)
        else:
            _add_dict({name: _as_plain(name, value)}, "", names, numbers)


def _as_plain(name: str, value: Any) -> str | float:
    if isinstance(value, _TEXT):
        return as_text(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise ValueError(f"feature {name!r} must be text or a number, not {describe(value)}")


def _is_collection(value: Any) -> bool:
    is_scalar = isinstance(value, _TEXT) or getattr(value, "ndim", None) == 0
    return not is_scalar and isinstance(value, Collection)


def _as_texts(values: Collection[Any]) -> Collection[str] | None:
    """The values, if all are text."""
    if type(values) is list and set(map(type, values)) == {str}:
        return values
    if not all(isinstance(value, _TEXT) for value in values):
        return None
    texts = list(map(as_text, values))
    # The order of a set changes from run to run, and with it the order of the columns.
    return sorted(texts) if isinstance(values, set | frozenset) else texts


def as_text(value: Any) -> str:
    """Bytes are read as UTF-8, and those that are not UTF-8 stay distinct."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
