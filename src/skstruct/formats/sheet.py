"""What ARFF and CSV share: named columns of text, and how a cell becomes a number."""

import math
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import in_batches

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
TRUTH_VALUES = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}

Record = tuple[int, Any]  # the number of a line, and the text or the cells that begin there
Values = tuple[NDArray[np.intc], NDArray[np.float64]]  # some rows, and a number for each

_PART_LINES = 10_000
_JOINT = "\0"  # which no text holds


@dataclass(slots=True)
class Column:
    """The cells of a column and the rows they are in. A sparse file omits some rows."""

    name: str
    is_numeric: bool = False  # declared so; otherwise the cells decide
    categories: tuple[str, ...] = ()  # the declared values of a nominal column
    rows: "array[int]" = field(default_factory=lambda: array("i"))
    _runs: list[str] = field(default_factory=list)  # joined, for an object a cell is ten times more

    @property
    def omitted(self) -> str:
        """The value that a sparse row means by leaving this column out."""
        return self.categories[0] if self.categories else "0"

    def cells(self) -> list[str]:
        return _JOINT.join(self._runs).split(_JOINT) if self._runs else []

    def extend(self, rows: Iterable[int], cells: Iterable[str]) -> None:
        """Add one or more cells."""
        self.rows.extend(rows)
        self._runs.append(_JOINT.join(cells))

    def clear(self) -> None:
        del self.rows[:], self._runs[:]


class Sheet(ABC):
    """A table as it was written, before its columns are told apart into features and labels.

    A new sheet has read its header alone. Its rows come once, from `read_whole` or from `parts`.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.columns: dict[str, Column] = {}
        self.row_lines = array("q")  # the line of each row
        self.is_sparse = False
        self.decimal_mark: str | None = None  # once a number has shown it
        self.meka_labels: int | None = None  # n of MEKA's "-C n"
        self.warned_of: set[str] = set()  # the columns whose new categories have been reported
        self._records: Iterator[Record] = iter(())
        self._part: list[Record] = []

    def read_whole(self) -> Self:
        for records in self._batches():
            self._add(records)
        return self

    def parts(self) -> Iterator[Self]:
        """Hold one run of rows after another. A table without rows has one, which is empty."""
        batches = self._batches()
        self._part = next(batches, [])
        while True:
            self._add(self._part)
            yield self
            del self.row_lines[:], self._part[:]
            for column in self.columns.values():
                column.clear()
            self._part = next(batches, [])
            if not self._part:
                return

    @abstractmethod
    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        """Yield the text before the rows, adding the columns of labels that it lacks."""

    @abstractmethod
    def render_part(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        """Yield the text of the part at hand, with these labels filled in."""

    def number(self, cell: str) -> float | None:
        """The value of a cell: NaN if it is missing, None if it is not a finite number."""
        if cell in MISSING:
            return math.nan
        has_commas = self.decimal_mark == ","
        # The point might separate thousands, and Python would read the code 1_2 as 12.
        if (has_commas and "." in cell) or "_" in cell:
            return None
        try:
            value = float(cell.replace(",", ".") if has_commas else cell)
        except ValueError:
            return TRUTH_VALUES.get(cell.lower())
        return value if math.isfinite(value) else None

    def numbers(self, column: Column) -> Values:
        """The values of a column's cells, all of which must be numbers or missing."""
        style = " with a decimal comma, like the others" if self.decimal_mark == "," else ""
        return self.values(column, self.number, f"is not a finite number{style}")

    def values(
        self, column: Column, meaning: Callable[[str], float | None], fault: str = ""
    ) -> Values:
        """What each cell means, which must not be `None`. Rows that are left out mean 0."""
        cells, rows = column.cells(), np.array(column.rows)
        if len(cells) < len(self.row_lines) and meaning(column.omitted) != 0:
            given = dict(zip(column.rows, cells, strict=True))
            rows = np.arange(len(self.row_lines), dtype=np.intc)
            cells = [given.get(row, column.omitted) for row in range(len(rows))]
        meanings = {cell: meaning(cell) for cell in dict.fromkeys(cells)}
        for cell, value in meanings.items():
            if value is None:
                raise self._error(column, cell, fault, rows[cells.index(cell)])
        return rows, np.fromiter(map(meanings.__getitem__, cells), np.float64, len(cells))

    def cell_error(self, column: Column, cell: str, fault: str) -> FormatError:
        """An error at the first place where a column holds this cell."""
        return self._error(column, cell, fault, column.rows[column.cells().index(cell)])

    def _error(self, column: Column, cell: str, fault: str, row: int) -> FormatError:
        cause = f"{quoted(cell)} in column {quoted(column.name)} {fault}"
        return FormatError(self.path, cause, self.row_lines[row])

    def _batches(self) -> Iterator[list[Record]]:
        # Each part costs some time for every column, so a wide table needs longer ones.
        return in_batches(self._records, self._weigh, max(_PART_LINES, len(self.columns)))

    @abstractmethod
    def _weigh(self, record: Record) -> float: ...

    @abstractmethod
    def _add(self, records: list[Record]) -> None:
        """Put the cells of these records in the columns."""


def first_repeated(names: Sequence[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
