"""Checking the outputs that a user gives for a compiled structure."""

import copy
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.inference.space import Ability
from skstruct.structures.own import CompiledStructure, defines
from skstruct.validation import options
from skstruct.validation.checks import describe, require
from skstruct.validation.partial import named_by, read_entries

_LEAST_VALUES = 2**16  # that an entry of a partial output may take


class Example:
    """One example, as the user's methods in Python see it. `space` is its `Adapter`."""

    def __init__(self, structure: CompiledStructure, space: Any) -> None:
        self.space, self.shape, self.structure = space, space.shape, structure
        if defines(structure, "size") or defines(structure, "is_valid"):
            self.structure = copy.copy(structure)
            for name in {"x", "shape"}.intersection(space.own._fields):
                vars(self.structure).setdefault(name, getattr(space.own, name))
        self.size = self.structure.size(self.shape)
        if type(self.size) is not int or self.size < 1:
            self.size = options.count(f"the size of y for example {space.example}", self.size)

    def describe_shape(self) -> str:
        return str(self.shape._asdict() if hasattr(self.shape, "_fields") else self.shape)

    def read_whole(self, y: Any, name: str) -> NDArray[np.int32]:
        """A true output, which must be valid and have parts that exist."""
        output = read_vector(y, self.size, name)
        if not self.structure.is_valid(output, self.shape):
            raise ValueError(f"{name} is not valid: {describe(y)}")
        try:
            self.space.tally(output, 0)
        except IndexError:
            method = "parts" if self.space.own.hook_has_parts() else "count_parts"
            raise ValueError(
                f"{name} takes {method} out of the shape {self.describe_shape()}: {describe(y)}"
            ) from None
        return output

    def read(self, y: Any, name: str) -> Any:
        """The same, or for a partial output, a vector of objects that are its entries."""
        size, space = self.size, self.space
        values = range(-1, max(size, space.n_parts, _LEAST_VALUES))
        if _are_ints(y) or (entries := read_entries(y, (size,), values, name)) is None:
            return self.read_whole(y, name)
        remedy = "favour" if space.own.hook_has_argmax() else "moves or favour"
        fault = f"{name} is partial, so {type(self.structure).__name__} must define {remedy}"
        require(Ability.FAVOUR in space.abilities(), fault)
        if space.own.hook_has_favour():
            self._check_favoured(entries, name)
        return entries

    def _check_favoured(self, entries: Any, name: str) -> None:
        (scores,) = self.space.own.hook_tables(np.zeros(self.space.n_parts), self.space.shape)
        for place, entry in enumerate(entries):
            try:
                for value in named_by(entry):
                    self.space.own.hook_favour(place, int(value), 1.0, scores)
            except IndexError:
                where = f"out of the shape {self.describe_shape()}"
                raise ValueError(f"{name} takes favour {where}: {entry} at place {place}") from None


def _are_ints(y: Any) -> bool:
    """The usual case, told without a loop in Python."""
    if isinstance(y, np.ndarray):
        return y.ndim == 1 and y.dtype.kind in "iu"
    return isinstance(y, list | tuple) and set(map(type, y)) == {int}


def read_vector(y: Any, size: int, name: str) -> NDArray[np.int32]:
    if _are_ints(y) and len(y) == size and -(2**31) < min(y) <= max(y) < 2**31:
        return np.array(y, np.int32)
    values = np.asarray(y, object)
    is_whole = all(
        isinstance(v, Real | np.bool_) and abs(float(v)) < 2**31 and v % 1 == 0 for v in values.flat
    )
    if not is_whole or values.shape != (size,):
        raise ValueError(f"{name} must be {size} whole numbers, not {describe(y)}")
    return values.astype(np.int32)
