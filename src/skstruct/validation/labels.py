"""True outputs: sequences of labels, which may be any hashable values, and rows of 0 and 1."""

import itertools
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Ints
from skstruct.validation.checks import as_examples, as_plain, check_same_count, describe, require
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
        sequences[index] = labels.tolist() if hasattr(labels, "detach") else list(labels)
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
        raise ValueError(f"{name} must be {size} numbers of labels, not {describe(y)}")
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


def read_indicator_rows(y: Any, n_examples: int) -> Ints:
    """A matrix with a row for each example and a column for each label. NaN is unknown."""
    rule = "y must have a row of 0 and 1 for each example, or a list of the names of its labels"
    require(y is not None, f"{rule}; MultiLabel requires y to be passed, but the target y is None")
    y = as_plain(y)
    if isinstance(y, list | tuple):
        shapes = {(len(row),) if isinstance(row, list | tuple) else np.shape(row) for row in y}
        is_matrix = len(shapes) <= 1 and () not in shapes
    else:
        is_matrix = len(y.shape if hasattr(y, "shape") else np.asarray(y).shape) == 2
    if not is_matrix:
        raise ValueError(
            f"{rule}; scikit-learn's MultiLabelBinarizer makes rows of one length from lists of "
            "numbers. For one class or one continuous value, use a classifier or a regressor"
        )
    rows = _as_bytes(y)
    rows = as_indicators(y, "y (example, label)", partial=True) if rows is None else rows
    require(rows.ndim == 2 or not len(rows), rule)
    check_same_count(n_examples, len(rows))
    return rows


def with_class_names(y: Any) -> Any:
    """As `as_plain`, but a `datasets` column that lists `ClassLabel`s gives their names.

    Their numbers could not be told from rows of 0 and 1.
    """
    classes = getattr(getattr(y, "features", None), "feature", None)
    if not hasattr(classes, "int2str"):
        return as_plain(y)
    return [classes.int2str(list(map(int, own))) for own in as_plain(y)]  # type: ignore[union-attr]


def _as_bytes(y: Any) -> Ints | None:
    """A matrix that holds only 0 and 1, in a byte each. It may be too large for wider copies."""
    is_sparse = scipy.sparse.issparse(y)
    if is_sparse:
        y = scipy.sparse.csr_array(y, copy=True)
        y.sum_duplicates()
    values = y.data if is_sparse else y
    if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
        return None
    if np.count_nonzero(values) != np.count_nonzero(values == 1):
        return None
    rows: Ints = y.astype(np.int8).toarray() if is_sparse else y.astype(np.int8, order="C")
    return rows


def check_set_size(size: int, cardinality: tuple[int, int | None], name: str) -> None:
    least, most = cardinality
    if size < least or (most is not None and size > most):
        bound = f"at least {least}" if size < least else f"at most {most}"
        raise ValueError(f"{name} has {size} chosen, but the cardinality allows {bound}")
