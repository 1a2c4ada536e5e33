"""True outputs: sequences of labels, which may be any hashable values, and rows of 0 and 1."""

import itertools
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Ints
from skstruct.validation.checks import as_examples, check_same_count, describe
from skstruct.validation.partial import has_open, named_by
from skstruct.wording import counted

UNKNOWN_LABEL = -1


class ExampleError(ValueError):
    """A fault of one example, which the command line can trace to a line of a file."""

    def __init__(self, cause: str, example: int, item: int | None = None) -> None:
        self.cause, self.example, self.item = cause, example, item
        super().__init__(cause, example, item)  # pickle calls the class with these

    def __str__(self) -> str:
        item = "" if self.item is None else f", item {self.item}"
        return f"example {self.example}{item}: {self.cause}"


def read_label_sequences(y: Any, lengths: Ints) -> list[list[Any]]:
    """A list of labels for each example, as many as it has items."""
    sequences = as_examples(y, "y")
    for index, labels in enumerate(sequences):
        if type(labels) is list:
            continue
        if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
            raise ValueError(
                f"example {index}: y must hold a list of labels for each example, "
                f"not {describe(labels)}"
            )
        # The entries of a tensor are tensors, which are unequal as keys.
        is_tensor = hasattr(labels, "detach")
        sequences[index] = sequences[index].tolist() if is_tensor else list(labels)
    check_same_count(len(lengths), len(sequences))
    for index in np.flatnonzero(lengths != list(map(len, sequences))).tolist():
        raise ValueError(
            f"example {index} has {counted(lengths[index], 'item')} "
            f"but {counted(len(sequences[index]), 'label')}"
        )
    return sequences


def distinct_labels(sequences: Sequence[Sequence[Any]], *, partial: bool = False) -> list[Any]:
    """The labels that occur, in order of first sight. With `partial`, entries may be open."""
    if partial and has_open(sequences):
        return _named_labels(sequences)
    with suppress(TypeError):
        labels = list(dict.fromkeys(itertools.chain.from_iterable(sequences)))
        if all(map(_is_label, labels)):
            return labels
    index, position, value = next(
        (index, position, value)
        for index, values in enumerate(sequences)
        for position, value in enumerate(values)
        if not _is_label(value)
    )
    raise ValueError(f"example {index}, item {position}: {_no_label(value, partial)}")


def _no_label(value: Any, partial: bool) -> str:
    hint = "; None marks an unknown label, and a set lists candidates"
    return f"{describe(value)} cannot be a label" + hint * partial


def _named_labels(sequences: Sequence[Sequence[Any]]) -> list[Any]:
    labels: dict[Any, None] = {}
    for index, entries in enumerate(sequences):
        for position, entry in enumerate(entries):
            for value in named_by(entry):
                if not _is_label(value):
                    raise ExampleError(_no_label(value, True), index, position)
                labels[value] = None
            if type(entry) is set and not entry:
                raise ExampleError("the set of candidates is empty", index, position)
    return list(labels)


def ordered_labels(sequences: Sequence[Sequence[Any]], *, partial: bool = False) -> list[Any]:
    """The labels that occur, sorted unless they are of types that have no order."""
    labels = distinct_labels(sequences, partial=partial)
    with suppress(TypeError):
        labels = sorted(labels)
    return labels


def number_labels(sequences: Sequence[Sequence[Any]], labels: Sequence[Any]) -> Ints:
    """Each label's place in `labels`, or `UNKNOWN_LABEL`, with the sequences end to end."""
    numbers = {label: number for number, label in enumerate(labels)}
    flat = itertools.chain.from_iterable(sequences)
    return np.fromiter(map(numbers.get, flat, itertools.repeat(UNKNOWN_LABEL)), np.int32)


def label_array(labels: Sequence[Any]) -> Any:
    """An array of objects, so that labels keep their types and tuples stay whole."""
    return np.fromiter(labels, object, len(labels))


def _is_label(value: Any) -> bool:
    """Missing values are not: `None`, and those that differ from themselves."""
    try:
        hash(value)
        return value is not None and bool(value == value)
    except TypeError:
        return False


def as_label_numbers(y: Any, size: int, n_labels: int, *, name: str) -> Ints:
    """(size,): whole numbers from 0 to `n_labels` − 1."""
    try:
        numbers = np.asarray(y)
    except ValueError:
        numbers = np.array(None)
    if numbers.shape != (size,) or numbers.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be {counted(size, 'number')} of labels, not {describe(y)}")
    for place in np.flatnonzero(~((numbers >= 0) & (numbers < n_labels) & (numbers % 1 == 0))):
        known = f"labels are 0 to {n_labels - 1}"
        raise ValueError(f"{name} has {numbers[place]} at place {place}, but {known}")
    return numbers.astype(np.int32)


def as_indicators(values: Any, name: str, *, partial: bool = False) -> Ints:
    """An array of 0 and 1 of any shape. With `partial`, NaN becomes `UNKNOWN_LABEL`."""
    try:
        array = np.asarray(
            values.toarray() if scipy.sparse.issparse(values) else values, np.float64
        )
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of 0 and 1, with rows of one length") from None
    is_unknown = np.isnan(array) & partial
    for place in np.argwhere((array != 0) & (array != 1) & ~is_unknown):
        where = place.tolist()
        raise ValueError(f"{name} must hold only 0 and 1, but has {array[*place]:g} at {where}")
    return np.where(is_unknown, UNKNOWN_LABEL, array).astype(np.int32)


def check_set_size(size: int, cardinality: tuple[int, int | None], name: str) -> None:
    least, most = cardinality
    if size < least or (most is not None and size > most):
        bound = f"at least {least}" if size < least else f"at most {most}"
        raise ValueError(f"{name} has {size} chosen, but the cardinality allows {bound}")
