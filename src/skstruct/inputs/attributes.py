"""Features given by name: dicts and lists of attributes, by CRFsuite's rules."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import bounds_of
from skstruct.inputs.checks import describe, require_names

_UNKNOWN = -1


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
    def learn(cls, sequences: Iterable[Sequence[Any]]) -> tuple["Attributes", sparse.csr_array]:
        """The attributes of these sequences, and a matrix with a row for each item."""
        columns: dict[str, int] = defaultdict(itertools.count().__next__)
        matrix = _matrix(sequences, lambda names: map(columns.__getitem__, names), columns)
        return cls(list(map(str, columns))), matrix

    def matrix(self, sequences: Iterable[Sequence[Any]]) -> sparse.csr_array:
        """A row for each item. Attributes that training did not see are left out."""
        known, unknown = self._columns, itertools.repeat(_UNKNOWN)
        return _matrix(sequences, lambda names: map(known.get, names, unknown), known)


def _matrix(
    sequences: Iterable[Sequence[Any]],
    to_columns: Callable[[list[str]], Iterator[Any]],
    vocabulary: Mapping[str, int],
) -> sparse.csr_array:
    columns, values, sizes = array("i"), array("d"), []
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
        start = len(values)
        columns.extend(to_columns(names))
        values.extend(array("d", [1.0]) * len(names))
        for place, number in numbers.items():
            values[start + place] = number
    indices = np.frombuffer(columns, np.intc)
    known = indices != _UNKNOWN
    bounds = bounds_of(known)[bounds_of(sizes)]
    entries = np.frombuffer(values)[known], indices[known], bounds
    return sparse.csr_array(entries, shape=(len(sizes), len(vocabulary)))


def _add_item(item: Any, prefix: str, names: list[str], numbers: dict[int, float]) -> None:
    if isinstance(item, dict | Mapping):
        for key, value in item.items():
            if isinstance(value, str):
                names.append(f"{prefix}{key}:{value}")
            else:
                _add_value(f"{prefix}{key}", value, names, numbers)
    elif not isinstance(item, list | tuple | set | frozenset | np.ndarray):
        raise ValueError(f"expected a dict or a list of attributes, not {describe(item)}")
    elif all(map(isinstance, item, itertools.repeat(str))):
        # The order of a set changes from run to run, and with it the order of the columns.
        ordered = sorted(item) if isinstance(item, set | frozenset) else item
        names.extend([prefix + name for name in ordered] if prefix else ordered)
    elif all(isinstance(value, Real | np.bool_) for value in item):
        _add_item(dict(enumerate(item)), prefix, names, numbers)
    else:
        raise ValueError(f"attributes must be all strings or all numbers, not {describe(item)}")


def _add_value(name: str, value: Any, names: list[str], numbers: dict[int, float]) -> None:
    if isinstance(value, float | int | np.bool_ | Real):
        if not -1e38 < value < 1e38:  # type: ignore[operator]
            raise ValueError(f"feature {name!r} is {value}, not a finite number below 1e38")
        if value != 1:
            numbers[len(names)] = float(value)
        names.append(name)
    elif isinstance(value, Mapping | list | tuple | set | frozenset | np.ndarray):
        _add_item(value, f"{name}:", names, numbers)
    else:
        raise ValueError(f"feature {name!r} must be text or a number, not {describe(value)}")
