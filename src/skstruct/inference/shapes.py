"""The shapes of the tables of a batch, and reading tables that are padded to one shape."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.validation.checks import describe, require

Axes: TypeAlias = tuple[str, ...]  # a name for each axis of a table; equal names, equal lengths

STEPS = "n - 1"  # from each position of the axis "n" to the next
LABELS, LENGTH, MOVES = _UNPADDED = "labels", "length", "moves"  # the same for all of a batch
_ONE_MORE = " + 1"  # ends the name of an axis of boundaries, which has one entry more than items
LARGEST_SCORE = 1e100  # so that no sum overflows


@dataclass(frozen=True)
class Shapes:
    """For each example, the length of each named axis.

    The axes of the unary table are given. `STEPS` follows from "n", and "edges" from `edges`.
    """

    lengths: dict[str, Ints]
    pair_axes: Axes = ()  # none if pairs are not scored
    edges: list[Ints] = field(default_factory=list)  # for each example, (edge, 2)
    pair_names: tuple[str, ...] = ()  # of the tables of pairs that `given` has

    def __len__(self) -> int:
        return len(next(iter(self.lengths.values())))

    def __getitem__(self, axis: str) -> Ints:
        if axis == "edges" and axis not in self.lengths:
            return np.array(list(map(len, self.edges)), np.int64)
        if axis == STEPS:
            return np.maximum(self["n"] - 1, 0)
        return self.lengths[axis]

    def of(self, axes: Axes) -> Ints:
        """(example, axis): the shape of a table."""
        return np.array([self[axis] for axis in axes], np.int64).reshape(len(axes), len(self)).T

    def tuples(self, axes: Axes) -> list[tuple[int, ...]]:
        return list(map(tuple, self.of(axes).tolist()))

    def most(self, axis: str) -> int:
        """The greatest length of an axis, and at least 1."""
        return int(self[axis].max(initial=1))


class Padding(NamedTuple):
    """Which entries of a padded table belong to an example. The others may hold anything."""

    is_used: Bools  # (example, *axes), without the last axes that are never padded
    full_shape: tuple[int, ...]  # (example, *axes), with a single example if the table is shared
    shape: tuple[int, ...]  # as the user gave it
    is_shared: bool = False  # whether one table without a batch axis serves all examples

    @staticmethod
    def create(padded: tuple[int, ...], shapes: Ints) -> "Padding":
        """From the table's shape and each example's, (example, axis)."""
        if len(padded) == shapes.shape[1]:
            return Padding(np.ones(1, bool), (1, *padded), padded, is_shared=True)
        short_axes = (shapes < padded[1:]).nonzero()[1]
        is_used: Bools = np.ones(len(shapes), bool)
        for axis in range(short_axes.max(initial=-1) + 1):
            lengths = shapes[:, axis].reshape(-1, *[1] * (axis + 1))
            is_used = is_used[..., None] & (np.arange(padded[axis + 1]) < lengths)
        return Padding(is_used, padded, padded)

    def strip(self, table: Floats) -> Floats:
        """The entries of all examples, end to end."""
        if self.is_used.ndim == 1:
            return table.astype(float, order="C").ravel()
        return table.reshape(self.full_shape)[self.is_used].astype(float, copy=False).ravel()

    def check(self, scores: Floats, name: str) -> None:
        """Each of those entries must be a finite number or −∞."""
        if scores.min(initial=0) >= -LARGEST_SCORE and scores.max(initial=0) <= LARGEST_SCORE:
            return
        for entry in np.flatnonzero(~(np.abs(scores) <= LARGEST_SCORE) & (scores != -np.inf)):
            example, index = self.locate(int(entry))
            place = f"{name}{index}" if self.is_shared else f"example {example}: {name}{index}"
            raise ValueError(
                f"{place} is {scores[entry]}; a score must be a number from "
                f"{-LARGEST_SCORE} to {LARGEST_SCORE}, or -inf to forbid the part"
            )

    def locate(self, entry: int) -> tuple[int, list[int]]:
        """The example of one of `strip`'s entries, and its index in that example's table."""
        rest = self.full_shape[self.is_used.ndim :]
        block, place = divmod(entry, math.prod(rest))
        example, *index = np.argwhere(self.is_used)[block].tolist()
        return example, [*index, *map(int, np.unravel_index(place, rest))]

    def pad(self, entries: Floats, dtype: DTypeLike = float) -> Floats:
        """The reverse of `strip`, with zeros as padding. A shared table sums the examples."""
        if self.is_shared:
            return np.asarray(entries.reshape(-1, *self.shape).sum(axis=0), dtype)
        if self.is_used.ndim == 1:
            return entries.astype(dtype).reshape(self.shape)
        table = np.zeros(self.full_shape, dtype)
        if len(entries):
            table[self.is_used] = entries.reshape(-1, *self.full_shape[self.is_used.ndim :])
        return table.reshape(self.shape)


def is_tensor(values: Any) -> bool:
    """Told without importing PyTorch."""
    return hasattr(values, "requires_grad")


def without_tensors(values: Any) -> Any:
    """With a tensor, or each tensor in a list, as an array."""
    if isinstance(values, list | tuple) and any(map(is_tensor, values)):
        return list(map(without_tensors, values))
    if not is_tensor(values):
        return values
    is_narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
    return (values.detach().float() if is_narrow else values).numpy(force=True)


def read_scores(values: Any, name: str) -> Floats:
    table = read_table(values, name)
    if table.dtype == bool or np.ma.is_masked(values):
        fault = "is True or False" if table.dtype == bool else "has a mask"
        raise ValueError(f"{name} {fault}, but must be scores; to forbid a part, score it -inf")
    return table


def read_table(values: Any, name: str) -> Floats:
    try:
        table = np.asarray(without_tensors(values))
    except ValueError:
        shapes = [np.asarray(own, object).shape for own in values]
        other = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
        cause = "it has rows of different lengths"
        if other is not None:
            cause = f"example 0 has the shape {shapes[0]}, and example {other} has {shapes[other]}"
        raise ValueError(f"{name} is not one array: {cause}; pad them, and give lengths") from None
    if table.dtype.kind not in "biuf":
        given = f"of type {table.dtype}" if table.ndim else describe(values)
        raise ValueError(f"{name} must be an array of numbers, not {given}")
    return table


def named_lengths(axes: Axes, shape: tuple[int, ...]) -> dict[str, int] | None:
    """The length of each name, if the shape fits the axes."""
    lengths = dict(zip(axes, shape, strict=False))
    items = _item_counts(lengths)
    fits = len(axes) == len(shape) and min(items.values(), default=0) >= 0
    return lengths if fits and tuple(_length_of(axis, items) for axis in axes) == shape else None


def _item_counts(lengths: dict[str, int]) -> dict[str, int]:
    """With each axis of boundaries replaced by that of the items between them."""
    return {a.removesuffix(_ONE_MORE): n - a.endswith(_ONE_MORE) for a, n in lengths.items()}


def _length_of(axis: str, items: dict[str, Any]) -> Any:
    return items[axis.removesuffix(_ONE_MORE)] + axis.endswith(_ONE_MORE)


def read_lengths(lengths: Any, n_examples: int, padded: dict[str, int]) -> dict[str, Ints]:
    """Each example's length on each axis, from one number for each example or a row of them."""
    items = _read_item_counts(lengths, n_examples, _item_counts(padded))
    return {axis: _length_of(axis, items) for axis in padded}


def _read_item_counts(lengths: Any, n_examples: int, padded: dict[str, int]) -> dict[str, Ints]:
    full: dict[str, Ints] = {axis: np.full(n_examples, n) for axis, n in padded.items()}
    if lengths is None:
        return full
    axes, given = [axis for axis in padded if axis not in _UNPADDED], read_table(lengths, "lengths")
    expected = [(n_examples,), (n_examples, len(axes))] if len(axes) > 1 else [(n_examples,)]
    if given.shape not in expected or (given.dtype.kind not in "iu" and given.size):
        fault = f"lengths must be whole numbers of the shape {' or '.join(map(str, expected))}"
        remedy = "; for a mask, give mask.sum(axis=1)" if given.ndim == 2 else ""
        require(given.shape in expected, f"{fault}, not {given.shape}{remedy}")
        raise ValueError(f"{fault}, not of type {given.dtype}")
    for axis, own in zip(axes, given.T if given.ndim == 2 else [given] * len(axes), strict=True):
        for example in np.flatnonzero((own < 0) | (own > padded[axis])):
            raise ValueError(
                f"example {example} has the length {own[example]}, "
                f"but the scores have room for 0 to {padded[axis]}"
            )
        full[axis] = own.astype(np.int64)
    return full


def show_shape(*axes: object) -> str:
    return f"({', '.join(map(str, axes))})"
