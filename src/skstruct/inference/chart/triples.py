"""Outputs as users give them: a row of three whole numbers for each span or move."""

from collections.abc import Set
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.inference.chart.recurrence import NO_LABEL
from skstruct.inference.shapes import Axes
from skstruct.inference.structure import BuiltIn
from skstruct.validation.checks import describe, require
from skstruct.validation.partial import is_open, named_by


class InTriples(BuiltIn):
    """An output has a row for each place that has a label, in the order of the places."""

    def _vector(self, y: Ints, shape: tuple[int, ...]) -> Ints:
        return self._encode(y, shape, "an output")

    def _by_entry(self, y: Ints, values: Floats) -> Floats:
        return np.extract(y != NO_LABEL, values)

    def _pair_forms(self) -> list[Axes]:
        return []


def read_triples(y: Any, name: str, form: str) -> Ints:
    """(row, 3), without the rows of negative numbers that may pad the end."""
    fault = ValueError(f"{name} must be a list of {form}, all whole numbers, not {describe(y)}")
    try:
        rows = np.asarray(list(y) if isinstance(y, Set) else y)
    except ValueError:
        raise fault from None
    if rows.shape in ((0,), (0, 3)):
        return np.zeros((0, 3), np.int64)
    if rows.shape[1:] != (3,) or rows.dtype.kind not in "iu":
        raise fault
    n_used = np.flatnonzero((rows >= 0).any(axis=1)).max(initial=-1) + 1
    return rows[:n_used].astype(np.int64)


class Annotated(NamedTuple):
    """What a user knows of an output of spans."""

    spans: Ints  # (span, 3): label, start and stop, by start and then by stop
    candidates: dict[tuple[int, int], set[int]]  # by start and stop; `spans` has the label 0 there
    unknown: list[list[int]]  # the start and stop of each range whose other spans are unknown

    def is_partial(self) -> bool:
        return bool(self.candidates or self.unknown)


def read_spans(y: Any, name: str, n: int, width: int, n_labels: int) -> Annotated:
    """Spans that each fit. A label may be `None` or a set, or `...` to mark an unknown range."""
    rows, labels_at = _without_open_labels(y)
    spans = read_triples(rows, name, "(label, start, stop)")
    labels, starts, stops = spans.T
    is_range = np.zeros(len(spans), bool)
    is_range[[index for index, label in labels_at.items() if label is ...]] = True
    for is_wrong, cause in (
        ((starts < 0) | (starts >= stops) | (stops > n), f"it needs 0 <= start < stop <= {n}"),
        ((stops - starts > width) & ~is_range, f"none may be longer than {width}"),
    ):
        for span in spans[is_wrong]:
            raise ValueError(f"{name} has the span {show_span(span)}, but {cause}")
    candidates, are_wrong = {}, np.flatnonzero((labels < 0) | (labels >= n_labels)).tolist()
    for index, label in ({index: int(labels[index]) for index in are_wrong} | labels_at).items():
        if label is not ...:
            own = set(range(n_labels) if label is None else named_by(label))
            fits = own and all(
                isinstance(each, Integral) and each in range(n_labels) for each in own
            )
            fault = f"{name} has the label {describe(label)} at {show_span(spans[index])}"
            require(fits, f"{fault}, but labels are 0 to {n_labels - 1}")
            candidates[int(starts[index]), int(stops[index])] = own
    order = np.lexsort((stops, starts))
    return Annotated(spans[order[~is_range[order]]], candidates, spans[is_range, 1:].tolist())


def _without_open_labels(y: Any) -> tuple[Any, dict[int, Any]]:
    """The rows, with 0 for each label that is no single one; and those labels, by row."""
    y = y.tolist() if isinstance(y, np.ndarray) and y.dtype.hasobject else y
    if not isinstance(y, list | tuple | Set):
        return y, {}
    rows, labels_at = list(y), {}
    for index, row in enumerate(rows):
        if isinstance(row, list | tuple) and row and (row[0] is ... or is_open(row[0])):
            labels_at[index], rows[index] = row[0], (0, *row[1:])
    return rows, labels_at


def show_span(span: Ints) -> str:
    return f"{span[1]}:{span[2]}"
