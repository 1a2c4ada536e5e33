"""The base of the formats of tables: named columns of text, and how a cell becomes a number."""

import math
import warnings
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

_CHUNK_LINES = 10_000
_SEPARATOR = "\0"  # no line holds it


@dataclass(slots=True)
class Column:
    """The cells of a column and the rows they are in. A sparse file omits some rows."""

    name: str
    is_numeric: bool = False  # declared so; otherwise the cells decide
    categories: tuple[str, ...] = ()  # the declared values of a nominal column
    is_string: bool = False  # declared so; then digits are text too
    date_format: str | None = None  # declared in Java's notation, or empty for ISO 8601
    rows: "array[int]" = field(default_factory=lambda: array("i"))
    # Cells are stored joined, since a string for each would take ten times the memory.
    _joined: list[str] = field(default_factory=list)

    @property
    def omitted(self) -> str:
        """The value that a sparse row means by leaving this column out."""
        return self.categories[0] if self.categories else "0"

    def cells(self) -> list[str]:
        return _SEPARATOR.join(self._joined).split(_SEPARATOR) if self._joined else []

    def distinct(self) -> list[str]:
        """The cells that are not missing, once each."""
        return [cell for cell in dict.fromkeys(self.cells()) if cell not in MISSING]

    def extend(self, rows: Iterable[int], cells: Iterable[str]) -> None:
        """Add one or more cells."""
        self.rows.extend(rows)
        self._joined.append(_SEPARATOR.join(cells))

    def clear(self) -> None:
        del self.rows[:], self._joined[:]


class TableFile(ABC):
    """An open table, as columns of text that are not yet split into features and labels.

    Opening reads the header. The rows can be read once, by `read_whole` or by `chunks`.
    """

    writes_own_lists = False  # whether `render_chunk` fills `list_column`, or else `render_lists`

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.columns: dict[str, Column] = {}
        self.row_lines = array("q")  # the line of each row
        self.is_sparse = False
        self.decimal_mark: str | None = None  # detected from the first fraction
        self.meka_labels: int | None = None  # n of MEKA's "-C n"
        self.list_column: str | None = None  # the column that lists each row's labels, if any
        self.usual_list_column: str | None = None  # which it is, unless the user says otherwise
        self.text_column: str | None = None  # the one input, if the format says so
        self.parents: dict[str, str] = {}  # of the labels that Mulan's XML nests in others
        self.warned_of: set[str] = set()  # the columns whose new categories have been reported
        self._records: Iterator[Record] = iter(())
        self._chunk: list[Record] = []

    def find(self, name: str) -> Column | None:
        return self.columns.get(name)

    def feature_columns(self, label_names: Sequence[str]) -> list[Column]:
        labels = set(label_names) if self.list_column is None else {self.list_column}
        return [column for name, column in self.columns.items() if name not in labels]

    def read_whole(self) -> Self:
        for records in self._batches():
            self._add(records)
        return self

    def chunks(self) -> Iterator[Self]:
        """Yield this table with each chunk of rows in turn, or once if it has no rows."""
        batches = self._batches()
        self._chunk = next(batches, [])
        while True:
            self._add(self._chunk)
            yield self
            del self.row_lines[:], self._chunk[:]
            for column in self.columns.values():
                column.clear()
            self._chunk = next(batches, [])
            if not self._chunk:
                return

    @abstractmethod
    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        """Yield the text before the rows, adding the columns of labels that it lacks."""

    @abstractmethod
    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        """Yield the text of the current chunk, with these labels filled in."""

    def render_lists(self, lists: Iterable[str]) -> Iterator[str]:
        """Yield the text of the current chunk, with these cells in `list_column`."""
        raise NotImplementedError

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
        self, column: Column, parse: Callable[[str], float | None], fault: str = ""
    ) -> Values:
        """Convert a column's cells with `parse`, and raise with `fault` where it gives `None`.

        Returns row indices and their values. Rows that are not listed have the value 0.
        """
        cells, rows = column.cells(), np.array(column.rows)
        if len(cells) < len(self.row_lines) and parse(column.omitted) != 0:
            given = dict(zip(column.rows, cells, strict=True))
            rows = np.arange(len(self.row_lines), dtype=np.intc)
            cells = [given.get(row, column.omitted) for row in range(len(rows))]
        parsed = {cell: parse(cell) for cell in dict.fromkeys(cells)}
        for cell, value in parsed.items():
            if value is None:
                raise self.cell_error(column, cell, fault, rows[cells.index(cell)])
        return rows, np.fromiter(map(parsed.__getitem__, cells), np.float64, len(cells))

    def cell_error(self, column: Column, cell: str, fault: str, row: int = -1) -> FormatError:
        """An error about a cell, at `row` or else at the first row where the column holds it."""
        line = self.row_lines[column.rows[column.cells().index(cell)] if row < 0 else row]
        cause = f"{quoted(cell)} in column {quoted(column.name)} {fault}"
        return FormatError(self.path, cause, line)

    def warn_of_cell(self, column: Column, cell: str, fault: str) -> None:
        warnings.warn(str(self.cell_error(column, cell, fault)), stacklevel=2)

    def _absent(self, label_names: Sequence[str]) -> list[str]:
        """The columns that writing these labels adds."""
        names = label_names if self.list_column is None else [self.list_column]
        return [name for name in names if name not in self.columns]

    def _batches(self) -> Iterator[list[Record]]:
        # Each chunk costs some time for every column, so a wide table needs longer ones.
        return in_batches(self._records, self._size, max(_CHUNK_LINES, len(self.columns)))

    @abstractmethod
    def _size(self, record: Record) -> float: ...

    @abstractmethod
    def _add(self, records: list[Record]) -> None:
        """Put the cells of these records in the columns."""


def first_repeated(names: Sequence[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
