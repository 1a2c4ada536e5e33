"""What ARFF and CSV share: named columns of text, and how a cell becomes a number."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
TRUTH_VALUES = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}


@dataclass(frozen=True, slots=True)
class Column:
    """The cells of a column and the rows they are in. A row that a sparse file omits holds 0."""

    name: str
    cells: Sequence[str]
    rows: Sequence[int]
    is_numeric: bool = False  # declared so; otherwise the cells decide
    categories: tuple[str, ...] = ()  # the declared values of a nominal column


class Sheet(ABC):
    """A table as it was written, before its columns are told apart into features and labels."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.columns: dict[str, Column] = {}
        self.row_lines: list[int] = []  # the line of each row
        self.is_sparse = False
        self.has_decimal_comma = False
        self.meka_labels: int | None = None  # n of MEKA's "-C n"

    @abstractmethod
    def render(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        """Yield the file's text with these labels filled in, adding the columns that it lacks."""

    def number(self, cell: str) -> float | None:
        """The value of a cell: NaN if it is missing, None if it is not a finite number."""
        if cell in MISSING:
            return math.nan
        if self.has_decimal_comma and "." in cell:
            return None  # it might separate thousands
        try:
            value = float(cell.replace(",", ".") if self.has_decimal_comma else cell)
        except ValueError:
            return TRUTH_VALUES.get(cell.lower())
        return value if math.isfinite(value) else None

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """The values of a column's cells, all of which must be numbers or missing."""
        values = {cell: self.number(cell) for cell in dict.fromkeys(column.cells)}
        for cell, value in values.items():
            if value is None:
                style = " with a decimal comma, like the others" if self.has_decimal_comma else ""
                raise self.cell_error(column, cell, f"is not a finite number{style}")
        return np.array([values[cell] for cell in column.cells], dtype=np.float64)

    def cell_error(self, column: Column, cell: str, fault: str) -> FormatError:
        """An error at the first place where a column holds this cell."""
        line = self.row_lines[column.rows[column.cells.index(cell)]]
        cause = f"{quoted(cell)} in column {quoted(column.name)} {fault}"
        return FormatError(self.path, cause, line)


def first_repeated(names: Sequence[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
