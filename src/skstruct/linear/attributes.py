"""Features given by name: dicts and lists of attributes, by CRFsuite's rules."""

from __future__ import annotations

import functools
import itertools
import operator
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.validation.checks import describe, require_names

_UNKNOWN = -1
_ONE = array("d", [1.0])
# Unions are slow to build and abstract classes slow to test, so the usual types come first.
_TEXT = str | bytes
_NUMBER = float | int | np.bool_ | Real

Sequences: TypeAlias = Iterable["Sequence[Any] | Items"]
Entries: TypeAlias = tuple[Floats, Ints, Ints]  # values, columns, and where each row starts


@dataclass(slots=True, eq=False)
class Items:
    """The attributes of one sequence's items, end to end."""

    names: list[str]
    values: list[float]  # one for each name, or none if all are 1
    sizes: list[int]  # the number of names of each item

    def __len__(self) -> int:
        return len(self.sizes)


def flatten(items: Sequence[Any] | Items) -> Items:
    """Read each item as a dict or a list of attributes. An error begins with "item N"."""
    if isinstance(items, Items):
        return items
    if _are_all(list, items):  # lists of names need no loop in Python
        names: list[str] = functools.reduce(operator.iadd, items, [])
        if _are_all(str, names):
            return Items(names, [], list(map(len, items)))
    names, sizes = [], []
    values: list[float] = []
    for position, item in enumerate(items):
        before = len(names)
        try:
            _add_item(item, "", names, values)
        except ValueError as error:
            raise ValueError(f"item {position}: {error}") from None
        sizes.append(len(names) - before)
    return Items(names, values, sizes)


@dataclass(frozen=True)
class Attributes:
    """A column for each attribute seen in training, in order of first sight."""

    names: list[str]

    def __post_init__(self) -> None:
        require_names(self.names, "the list of attributes")

    @functools.cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @classmethod
    def learn(cls, sequences: Sequences) -> tuple[Attributes, scipy.sparse.csr_array]:
        """The attributes of these sequences, and a matrix with a row for each item."""
        columns: dict[str, int] = defaultdict(itertools.count().__next__)
        entries = _entries(sequences, lambda names: map(columns.__getitem__, names))
        return cls(list(map(str, columns))), _matrix(entries, len(columns))

    def matrix(self, sequences: Sequences) -> scipy.sparse.csr_array:
        """A row for each item. Attributes that training did not see are left out."""
        return _matrix(self.entries(sequences), len(self.names))

    def entries(self, sequences: Sequences) -> Entries:
        """As `matrix`, without SciPy."""
        known, unknown = self._columns, itertools.repeat(_UNKNOWN)
        return _entries(sequences, lambda names: map(known.get, names, unknown))


def _matrix(entries: Entries, width: int) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array(entries, shape=(len(entries[2]) - 1, width))


def _entries(sequences: Sequences, to_columns: Callable[[list[str]], Iterator[Any]]) -> Entries:
    pieces, values, sizes = [np.empty(0, np.int32)], array("d"), []
    for example, sequence in enumerate(sequences):
        try:
            items = flatten(sequence)
        except ValueError as error:
            raise ValueError(f"example {example}, {error}") from None
        pieces.append(np.fromiter(to_columns(items.names), np.int32, len(items.names)))
        values += array("d", items.values) or _ONE * len(items.names)
        sizes += items.sizes
    data, indices, bounds = np.frombuffer(values), np.concatenate(pieces), bounds_of(sizes)
    if not (known := indices != _UNKNOWN).all():
        bounds -= np.searchsorted(np.flatnonzero(~known), bounds)
        data, indices = data[known], indices[known]
    return data, indices, bounds


def _add_item(item: Any, prefix: str, names: list[str], values: list[float]) -> None:
    if type(item) is dict or (type(item) is not list and isinstance(item, Mapping)):
        _add_dict(item, prefix, names, values)
    elif type(item) is not list and not _is_collection(item):
        raise ValueError(f"expected a dict or a list of attributes, not {describe(item)}")
    elif (texts := _as_texts(item)) is not None:
        names.extend([prefix + text for text in texts] if prefix else texts)
        values.extend([1.0] * len(texts))
    elif all(isinstance(value, _NUMBER) for value in item):
        _add_dict(dict(enumerate(item)), prefix, names, values)
    else:
        raise ValueError(f"attributes must be all strings or all numbers, not {describe(item)}")


def _add_dict(item: Mapping[Any, Any], prefix: str, names: list[str], values: list[float]) -> None:
    for key, value in item.items():
        if type(key) is not str:
            key = as_text(key)
        if type(value) is str:
            names.append(f"{prefix}{key}:{value}")
            values.append(1.0)
        elif type(value) is bool:
            names.append(prefix + key)
            values.append(1.0 if value else 0.0)
        elif type(value) is dict:
            _add_dict(value, f"{prefix}{key}:", names, values)
        elif isinstance(value, _NUMBER):
            names.append(prefix + key)
            if not -1e38 < value < 1e38:  # type: ignore[operator]
                cause = f"is {value}, not a finite number below 1e38"
                raise ValueError(f"feature {names[-1]!r} {cause}")
            values.append(float(value))
        elif _is_collection(value):
            _add_item(value, f"{prefix}{key}:", names, values)
        else:
            _add_dict({key: _as_plain(prefix + key, value)}, prefix, names, values)


def _as_plain(name: str, value: Any) -> str | float:
    if isinstance(value, _TEXT):
        return as_text(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise ValueError(f"feature {name!r} must be text or a number, not {describe(value)}")


def _is_collection(value: Any) -> bool:
    is_scalar = isinstance(value, _TEXT) or getattr(value, "ndim", None) == 0
    return not is_scalar and isinstance(value, Collection)


def _are_all(kind: type, values: Collection[Any]) -> bool:
    return operator.countOf(map(type, values), kind) == len(values)


def _as_texts(values: Collection[Any]) -> Collection[str] | None:
    """The values, if all are text."""
    if type(values) is list and _are_all(str, values):
        return values
    if not all(isinstance(value, _TEXT) for value in values):
        return None
    texts = list(map(as_text, values))
    # The order of a set changes from run to run, and with it the order of the columns.
    return sorted(texts) if isinstance(values, set | frozenset) else texts


def as_text(value: Any) -> str:
    """Bytes are read as UTF-8, and those that are not UTF-8 stay distinct."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
