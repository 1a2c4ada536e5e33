"""LIBSVM's multi-label format: ``0,2 1:0.5 7:1``, the labels and then the features by index."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import MAX_COLUMNS, size_in_lines
from skstruct.formats.lines import Lines
from skstruct.formats.table_file import Column, Record, TableFile

_LABELS = "labels"
_LABEL = re.compile(r"[^\s:,#|;]+")
_INDEX = re.compile(r"[0-9]{1,18}")
# The Extreme Classification Repository begins with the numbers of rows, features and labels.
_COUNTS = re.compile(r"[0-9]+ [0-9]+ [0-9]+")
_VALUE = re.compile(r"[0-9]++:[-+.0-9eE]++")


def is_libsvm(line: str) -> bool:
    """Whether a file that begins with this line, after any comments, is in this format."""
    _, features, _ = _split(line)
    pairs = features.split()
    return bool(_COUNTS.fullmatch(line.strip()) or (pairs and all(map(_VALUE.fullmatch, pairs))))


class LibsvmFile(TableFile):
    """A feature's column is named by its index. It exists even if no row mentions it."""

    writes_own_lists = True

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        self.is_sparse, self.list_column = True, _LABELS
        self.columns[_LABELS] = Column(_LABELS)
        self._records = lines
        self._has_begun = False

    def find(self, name: str) -> Column | None:
        return self.columns.get(name) or (Column(name) if _INDEX.fullmatch(name) else None)

    def feature_columns(self, label_names: Sequence[str]) -> list[Column]:
        return sorted(super().feature_columns(label_names), key=lambda column: int(column.name))

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        return iter(())

    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        for name in label_names:
            if not _LABEL.fullmatch(name):
                raise FormatError(self.path, f"LIBSVM cannot hold the label {quoted(name)}")
        return self.render_lists(
            ",".join(name for name, label in zip(label_names, row, strict=True) if label)
            for row in Y
        )

    def render_lists(self, lists: Iterable[str]) -> Iterator[str]:
        predictions = dict(zip(self.row_lines, lists, strict=True))
        for number, text in self._chunk:
            if number in predictions:
                _, features, comment = _split(text)
                text = f"{predictions[number]} {features}{comment}"
            yield text + "\n"

    def _size(self, record: Record) -> float:
        return size_in_lines(len(record[1]))

    def _add(self, records: list[Record]) -> None:
        by_column: dict[str, dict[int, str]] = defaultdict(dict)
        for number, text in records:
            content = text.partition("#")[0].strip()
            # A row without labels or features is written as one space.
            if not content and text != " ":
                continue
            is_header = not self._has_begun and _COUNTS.fullmatch(content)
            self._has_begun = True
            if not is_header:
                for name, cell in self._parse_row(number, content).items():
                    by_column[name][len(self.row_lines)] = cell
                    if name not in self.columns:
                        self._add_column(name, number)
                self.row_lines.append(number)
        for name, by_row in by_column.items():
            self.columns[name].extend(by_row, by_row.values())

    def _add_column(self, name: str, line: int) -> None:
        if len(self.columns) > MAX_COLUMNS:
            cause = f"there are more features than the limit of {MAX_COLUMNS:,}"
            raise FormatError(self.path, cause, line)
        self.columns[name] = Column(name, is_numeric=True)

    def _parse_row(self, line: int, content: str) -> dict[str, str]:
        labels, features, _ = _split(content)
        cells = {_LABELS: labels}
        for pair in features.split():
            index, _, value = pair.partition(":")
            if not value or not _INDEX.fullmatch(index):
                raise FormatError(self.path, f"expected INDEX:VALUE, not {quoted(pair)}", line)
            if (name := str(int(index))) in cells:
                raise FormatError(self.path, f"the index {name} occurs twice", line)
            cells[name] = value
        return cells


def _split(line: str) -> tuple[str, str, str]:
    """A line's labels, its features, and its comment."""
    content, mark, comment = line.partition("#")
    first, *rest = content.split(None, 1) or [""]
    if ":" in first:
        return "", content.lstrip(), mark + comment
    return first, "".join(rest), mark + comment
