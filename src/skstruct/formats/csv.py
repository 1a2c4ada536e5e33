"""CSV with a header row, split by commas, semicolons or tabs."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Self

from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import MAX_COLUMNS, SizeLimit, size_in_lines
from skstruct.formats.lines import Lines, first_lines, up_to_text
from skstruct.formats.table_file import Column, Record, TableFile, first_repeated
from skstruct.wording import counted

_QUOTED = re.compile(r'"[^"]*"')
_EXCEL_HINT = re.compile(r'"?sep=([,;\t|])"?')
_FRACTION = re.compile(r"[-+]?\d*+[,.]\d++([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
# A spreadsheet runs a cell that begins so, unless an apostrophe comes first.
_FORMULA = re.compile(r"\s*+(?![-+][\d.,]*+([eE][-+]?\d++)?\s*+$)[-+=@－＋＝＠]")
_SAMPLE_LINES = 50


class CsvFile(TableFile):
    """A column without a name, such as the index that pandas writes, is kept but never used."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        self._hint, self._delimiter, lines = find_delimiter(lines)
        self._records = self._read_records(lines)
        header_line, header = next(filter(_has_text, self._records), None) or (1, [])
        self._header: list[str] = header
        if len(self._header) > MAX_COLUMNS:
            cause = f"there are more columns than the limit of {MAX_COLUMNS:,}"
            raise FormatError(path, cause, header_line)
        self._names = [unescaped(name) for name in self._header]
        self._check_names(header_line)
        self.columns = {name: Column(name) for name in self._names if name}
        self._spellings: list[tuple[str, str]] = []
        # A row of empty cells is how pandas writes missing values, so it gets its prediction.
        self._records = (
            row for row in self._records if len(row[1]) == len(header) or _has_text(row)
        )

    def read_whole(self) -> Self:
        """A row of empty cells has nothing to learn from or to score, so here it is skipped."""
        self._records = filter(_has_text, self._records)
        return super().read_whole()

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        yield self._hint + csv_line(self._header + self._absent(label_names), self._delimiter)

    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        # Once for the file, so that all chunks agree.
        self._spellings = self._spellings or list(map(self._spelling, label_names))
        words = ([pair[int(y)] for pair, y in zip(self._spellings, row, strict=True)] for row in Y)
        return self._render(label_names, words)

    def render_lists(self, lists: Iterable[str]) -> Iterator[str]:
        return self._render([self.list_column or ""], ([cell] for cell in lists))

    def _render(self, names: Sequence[str], rows: Iterable[list[str]]) -> Iterator[str]:
        added = self._absent(names)
        positions = {name: index for index, name in enumerate(self._names + added)}
        for (_, row), new in zip(self._chunk, rows, strict=True):
            cells = row + [""] * len(added)
            for name, cell in zip(names, new, strict=True):
                cells[positions[name]] = cell
            yield csv_line(cells, self._delimiter)

    def _read_records(self, lines: Lines) -> Iterator[Record]:
        """Yield each record but the empty lines, with the line it begins on."""
        first, limit = next(lines, (1, "")), SizeLimit(self.path, "row", "is a quote not closed?")

        def texts() -> Iterator[str]:
            for number, text in chain([first], lines):
                limit.add(number, text)
                yield text + "\n"

        reader = csv.reader(texts(), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = first[0]
        try:
            for cells in reader:
                if cells:
                    yield line, cells
                line = first[0] + reader.line_num
                limit.reset()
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

    def _size(self, record: Record) -> float:
        return size_in_lines(len(",".join(record[1])))

    def _add(self, records: list[Record]) -> None:
        for line, cells in records:
            if len(cells) != len(self._header):
                cause = (
                    f"the row has {counted(len(cells), 'cell')} split by {self._delimiter!r}, "
                    f"but the first row, which must name the columns, has {len(self._header)}"
                )
                raise FormatError(self.path, cause, line)
        rows = range(len(self.row_lines), len(self.row_lines) + len(records))
        self.row_lines.extend(line for line, _ in records)
        by_column = zip(*(cells for _, cells in records), strict=True)
        fractions: dict[str, Column] = {}
        for name, written in zip(self._names, by_column, strict=False):
            if name:
                cells = list(map(unescaped if "'" in "".join(written) else str.strip, written))
                self.columns[name].extend(rows, cells)
                if self.decimal_mark is None and name != self.list_column:
                    found = filter(_FRACTION.fullmatch, dict.fromkeys(cells))
                    fractions |= dict.fromkeys(found, self.columns[name])
        self.decimal_mark = self.decimal_mark or self._detect_decimal_mark(fractions)

    def _detect_decimal_mark(self, fractions: dict[str, Column]) -> str | None:
        """1,234 may be thousands, except in a file split by semicolons, where 1.234 may be."""
        has_semicolons = self._delimiter == ";"
        certain = [cell for cell in fractions if not _THOUSANDS.fullmatch(cell)]
        if any("," in cell for cell in (fractions if has_semicolons else certain)):
            return ","
        if has_semicolons and fractions and not certain:
            cell, column = next(iter(fractions.items()))
            fault = "is read as a fraction; if the point separates thousands, remove it"
            self.warn_of_cell(column, cell, fault)
        return "." if any("." in cell for cell in fractions) else None

    def _spelling(self, name: str) -> tuple[str, str]:
        """How this label column writes 0 and 1."""
        cells = set(self.columns[name].cells()) if name in self.columns else set()
        styles = (str.lower, str.title, str.upper)
        words = (("false", "true"), ("no", "yes"))
        pairs = ((style(off), style(on)) for off, on in words for style in styles)
        return next((pair for pair in pairs if cells.intersection(pair)), ("0", "1"))


def csv_line(cells: Iterable[str], delimiter: str = ",") -> str:
    """One row of CSV, with cells escaped so that a spreadsheet does not run them as formulas."""
    line = io.StringIO()
    writer = csv.writer(line, delimiter=delimiter)  # its own CRLF makes it quote a CR as well
    writer.writerow("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def find_delimiter(lines: Lines) -> tuple[str, str, Lines]:
    """The line of Excel's hint, if there is one; the delimiter; and the lines after the hint."""
    seen, lines = up_to_text(lines)
    if seen and (hint := _EXCEL_HINT.fullmatch(seen[0])):
        next(lines)
        return seen[0] + "\n", hint[1], lines
    header = _QUOTED.sub("", seen[-1].strip()) if seen else ""
    marks = [mark for mark in "\t;," if mark in header] or [","]
    if len(marks) == 1:
        return "", marks[0], lines
    # The others are part of a name, so the rows do not have as many of them as the header has.
    first = list(islice(lines, len(seen) - 1))
    sample, lines = first_lines(lines, _SAMPLE_LINES)
    top, *rows = _QUOTED.sub("", "\n".join(sample)).split("\n")
    best = max(marks, key=lambda mark: sum(row.count(mark) == top.count(mark) for row in rows))
    return "", best, chain(first, lines)


def _has_text(record: Record) -> bool:
    return any(map(str.strip, record[1]))


def unescaped(cell: str) -> str:
    """The cell without padding, or the apostrophe that keeps it from being a formula."""
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell).strip()
