"""CSV with a header row, split by commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import Lines, look_ahead
from skstruct.formats.sheet import Column, Sheet, first_repeated

_QUOTED = re.compile(r'"[^"]*"')
_EXCEL_HINT = re.compile(r"sep=[,;\t]")
_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# A spreadsheet runs a cell that begins so, unless an apostrophe comes first.
_FORMULA = re.compile(r"\s*(?![-+][\d.,]*([eE][-+]?\d+)?\s*$)[-+=@]")


class CsvSheet(Sheet):
    """A column without a name, such as the index that pandas writes, is kept but never used."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        lines = (line for line in lines if not (line[0] == 1 and _EXCEL_HINT.fullmatch(line[1])))
        seen, lines = look_ahead(lines, lambda text: bool(text.strip()))
        header = _QUOTED.sub("", seen[-1].strip()) if seen else ""
        self._delimiter = next((mark for mark in "\t;" if mark in header), ",")
        records = self._records(lines)
        header_line, self._header = next(records, (1, []))
        self._names = [_plain(name) for name in self._header]
        self._check_names(header_line)
        self._rows = [self._checked_row(line, cells) for line, cells in records]
        for index, name in enumerate(self._names):
            if name:
                cells = [_plain(row[index]) for row in self._rows]
                self.columns[name] = Column(name, cells, range(len(cells)))
        self.has_decimal_comma = self._shows_decimal_comma()

    def render(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        added = [name for name in label_names if name not in self.columns]
        positions = {name: index for index, name in enumerate(self._names + added)}
        spellings = [self._spelling(name) for name in label_names]
        yield csv_line(self._header + added, self._delimiter)
        for row, labels in zip(self._rows, Y, strict=True):
            cells = row + [""] * len(added)
            for name, spelling, label in zip(label_names, spellings, labels, strict=True):
                cells[positions[name]] = spelling[int(label)]
            yield csv_line(cells, self._delimiter)

    def _records(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """Yield each record that is not blank, with the line it begins on."""
        first = next(lines, (1, ""))
        texts = (text + "\n" for _, text in chain([first], lines))
        reader = csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = first[0]
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = first[0] + reader.line_num
        except csv.Error as error:
            raise FormatError(self.path, f"malformed CSV: {error}", line) from error

    def _check_names(self, line: int) -> None:
        names = list(filter(None, self._names))
        is_data = names and all(self.number(name.replace(",", ".")) is not None for name in names)
        # pandas numbers the columns of an array from 0.
        is_numbered = names == [str(index) for index in range(len(names))]
        is_title = len(names) == 1 and len(self._header) > 2
        if is_title or (is_data and not is_numbered):
            raise FormatError(self.path, "the first row must name the columns", line)
        if repeated := first_repeated(names):
            raise FormatError(self.path, f"two columns are named {quoted(repeated)}", line)

    def _checked_row(self, line: int, cells: list[str]) -> list[str]:
        if len(cells) != len(self._header):
            cause = f"the row has {len(cells)} cell(s), but the header has {len(self._header)}"
            raise FormatError(self.path, cause, line)
        self.row_lines.append(line)
        return cells

    def _shows_decimal_comma(self) -> bool:
        """1,234 could be either a fraction or thousands, except in a file split by semicolons."""
        return any(
            _COMMA_NUMBER.fullmatch(cell)
            and (self._delimiter == ";" or not _THOUSANDS.fullmatch(cell))
            for column in self.columns.values()
            for cell in column.cells
            if "," in cell
        )

    def _spelling(self, name: str) -> tuple[str, str]:
        """How this label column writes 0 and 1."""
        cells = set(self.columns[name].cells) if name in self.columns else set()
        styles = (str.lower, str.title, str.upper)
        words = (("false", "true"), ("no", "yes"))
        pairs = ((style(off), style(on)) for off, on in words for style in styles)
        return next((pair for pair in pairs if cells.intersection(pair)), ("0", "1"))


def csv_line(cells: Iterable[str], delimiter: str = ",") -> str:
    """One row of CSV, none of whose cells a spreadsheet would run."""
    line = io.StringIO()
    writer = csv.writer(line, delimiter=delimiter, lineterminator="\n")
    writer.writerow("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
    return line.getvalue()


def _plain(cell: str) -> str:
    """The cell without padding, or the apostrophe that keeps it from being a formula."""
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell).strip()
