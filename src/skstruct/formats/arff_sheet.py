"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from skstruct.formats import arff_syntax as syntax
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import Lines
from skstruct.formats.sheet import Column, Sheet

_MEKA_OPTION = re.compile(r"""[\s:'"]-[Cc]\s+(-?[0-9]{1,9})\b""")


class ArffSheet(Sheet):
    """Keeps every line, so that writing it back changes the labels alone."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        self._lines: list[str] = []
        self._attributes: dict[str, syntax.Attribute] = {}
        self._cells: list[tuple[list[int], list[str]]] = []  # rows and values, for each attribute
        self._has_relation = False
        self._data_line = 0
        for number, text in lines:
            self._lines.append(text)
            try:
                self._read_line(number, syntax.split_comment(text)[0])
            except ValueError as error:
                raise FormatError(path, str(error), number) from None
        if not self._data_line:
            raise FormatError(path, "there is no @data line")
        for attribute, (rows, values) in zip(self._attributes.values(), self._cells, strict=True):
            self.columns[attribute.name] = self._column(attribute, rows, values)

    def render(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        added = [name for name in label_names if name not in self._attributes]
        attributes = self._attributes | {
            name: syntax.Attribute(name, is_numeric=False, categories=("0", "1")) for name in added
        }
        positions = {name: index for index, name in enumerate(attributes)}
        targets = [(positions[name], self._spelling(attributes[name])) for name in label_names]
        omitted = [syntax.quote(attribute.omitted) for attribute in attributes.values()]
        predictions = dict(zip(self.row_lines, Y, strict=True))
        for number, text in enumerate(self._lines, 1):
            if number == self._data_line:
                yield from (f"@attribute {syntax.quote(name)} {{0,1}}\n" for name in added)
            if number in predictions:
                pairs = zip(targets, predictions[number], strict=True)
                labels = {index: spelling[int(label)] for (index, spelling), label in pairs}
                text = self._with_labels(text, labels, omitted)
            yield text + "\n"

    def _read_line(self, number: int, content: str) -> None:
        if not content:
            return
        if self._data_line:
            self._read_row(number, content)
        elif not self._has_relation:
            self._read_relation(content)
        elif content.lower() == "@data":
            self._data_line = number
        else:
            attribute = syntax.parse_attribute(content)
            if attribute.name in self._attributes:
                raise ValueError(f"two attributes are named {quoted(attribute.name)}")
            self._attributes[attribute.name] = attribute
            self._cells.append(([], []))

    def _read_relation(self, content: str) -> None:
        if not content.lower().startswith("@relation"):
            raise ValueError(f"ARFF begins with @relation, not {quoted(content)}")
        self._has_relation = True
        if option := _MEKA_OPTION.search(content):
            self.meka_labels = int(option[1])

    def _read_row(self, number: int, content: str) -> None:
        row = len(self.row_lines)
        self.row_lines.append(number)
        self.is_sparse |= content.startswith("{")
        for index, value in syntax.parse_row(content, len(self._cells)).items():
            rows, values = self._cells[index]
            rows.append(row)
            values.append(value)

    def _column(
        self, attribute: syntax.Attribute, rows: Sequence[int], values: list[str]
    ) -> Column:
        values[:] = map(syntax.unquote, values)
        if not attribute.is_numeric and attribute.categories != ("0", "1"):
            # An omitted value is the first category, which need not stand for the number 0.
            given = dict(zip(rows, values, strict=True))
            rows = range(len(self.row_lines))
            values = [given.get(row, attribute.omitted) for row in rows]
        column = Column(attribute.name, values, rows, attribute.is_numeric, attribute.categories)
        if attribute.categories and (unknown := set(values) - {"?", "", *attribute.categories}):
            cell = next(value for value in values if value in unknown)
            raise self.cell_error(column, cell, "is not one of its declared values")
        return column

    def _spelling(self, attribute: syntax.Attribute) -> tuple[str, str]:
        """How this label attribute writes 0 and 1."""
        words = {self.number(word): syntax.quote(word) for word in attribute.categories or "01"}
        if 0 not in words or 1 not in words:
            cause = f"the label {quoted(attribute.name)} must be declared as {{0,1}}"
            raise FormatError(self.path, cause)
        return words[0], words[1]

    def _with_labels(self, text: str, labels: dict[int, str], omitted: list[str]) -> str:
        content, comment = syntax.split_comment(text)
        values = sorted((syntax.parse_row(content, len(self._attributes)) | labels).items())
        if content.startswith("{"):
            kept = (f"{i} {value}" for i, value in values if i not in labels or value != omitted[i])
            content = "{" + ",".join(kept) + "}"
        else:
            content = ",".join(value for _, value in values)
        return f"{content} {comment}" if comment else content
