"""Outputs as users give them: a row of three whole numbers for each span or move."""

from collections.abc import Set
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.inference.shapes import Axes
from skstruct.inference.structure import BuiltIn
from skstruct.validation.checks import describe


class InTriples(BuiltIn):
    def _vector(self, y: Ints, shape: tuple[int, ...]) -> Ints:
        return self._encode(y, shape, "an output")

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


def read_spans(y: Any, name: str, n: int, width: int, n_labels: int) -> Ints:
    """(span, 3): the label, start and stop of spans that each fit, by start and then by stop."""
    spans = read_triples(y, name, "(label, start, stop)")
    labels, starts, stops = spans.T
    for is_wrong, cause in (
        ((labels < 0) | (labels >= n_labels), f"labels are 0 to {n_labels - 1}"),
        ((starts < 0) | (starts >= stops) | (stops > n), f"it needs 0 <= start < stop <= {n}"),
        (stops - starts > width, f"none may be longer than {width}"),
    ):
        for span in spans[is_wrong]:
            raise ValueError(f"{name} has the span {show(span)}, but {cause}")
    return spans[np.lexsort((stops, starts))]


def show(row: Ints) -> str:
    return str(tuple(row.tolist()))
