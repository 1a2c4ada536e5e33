"""Weka's ARFF, dense or sparse."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from skstruct.formats import arff_syntax as syntax
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import Passage, weight_in_lines
from skstruct.formats.lines import Lines
from skstruct.formats.sheet import Column, Record, Sheet

# Weka adds the options of filters and classifiers to the name, and theirs may be "-C 1.0".
_MEKA_OPTION = re.compile(r"""[\s:'"]-[Cc]\s+(-?[0-9]{1,9})\b(?!\.[0-9])""")


class ArffSheet(Sheet):
    """Its records are all the lines, so that writing them back changes the labels alone."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        self._header: list[str] = []
        self._has_relation = False
        self._read_header(lines)
        self._records = lines

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        added = (name for name in label_names if name not in self.columns)
        declarations = [f"@attribute {syntax.quote(name)} {{0,1}}" for name in added]
        return (text + "\n" for text in self._header[:-1] + declarations + self._header[-1:])

    def render_part(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        added = {name: Column(name) for name in label_names if name not in self.columns}
        columns = self.columns | added
        positions = {name: index for index, name in enumerate(columns)}
        targets = [(positions[name], self._spelling(columns[name])) for name in label_names]
        omitted = {positions[name]: syntax.quote(columns[name].omitted) for name in label_names}
        predictions = dict(zip(self.row_lines, Y, strict=True))
        for number, text in self._part:
            if number in predictions:
                pairs = zip(targets, predictions[number], strict=True)
                labels = {index: spelling[int(label)] for (index, spelling), label in pairs}
                text = self._with_labels(text, labels, omitted)
            yield text + "\n"

    def _read_header(self, lines: Lines) -> None:
        passage = Passage(self.path, "header", "@data ends it")
        for number, text in lines:
            passage.add(number, text)
            self._header.append(text)
            try:
                content = syntax.split_comment(text)[0]
                if self._has_relation and content.lower() == "@data":
                    return
                if content:
                    (self._read_attribute if self._has_relation else self._read_relation)(content)
            except ValueError as error:
                raise FormatError(self.path, str(error), number) from None
        raise FormatError(self.path, "there is no @data line")

    def _read_relation(self, content: str) -> None:
        if not content.lower().startswith("@relation"):
            raise ValueError(f"ARFF begins with @relation, not {quoted(content)}")
        self._has_relation = True
        if option := _MEKA_OPTION.search(content):
            self.meka_labels = int(option[1])

    def _read_attribute(self, content: str) -> None:
        column = syntax.parse_attribute(content)
        if column.name in self.columns:
            raise ValueError(f"two attributes are named {quoted(column.name)}")
        self.columns[column.name] = column

    def _weigh(self, record: Record) -> float:
        return weight_in_lines(len(record[1]))

    def _add(self, records: list[Record]) -> None:
        by_column: dict[int, dict[int, str]] = defaultdict(dict)
        for number, text in records:
            try:
                if content := syntax.split_comment(text)[0]:
                    row = len(self.row_lines)
                    for index, value in syntax.parse_row(content, len(self.columns)).items():
                        by_column[index][row] = value
                    self.row_lines.append(number)
                    self.is_sparse |= content.startswith("{")
            except ValueError as error:
                raise FormatError(self.path, str(error), number) from None
        columns = list(self.columns.values())
        for index, by_row in by_column.items():
            self._extend(columns[index], by_row)

    def _extend(self, column: Column, by_row: dict[int, str]) -> None:
        cells = {value: syntax.unquote(value) for value in dict.fromkeys(by_row.values())}
        if "?" in column.categories:
            cells["?"] = ""  # only in quotes is it that category
        column.extend(by_row, map(cells.__getitem__, by_row.values()))
        allowed = {"?", "", *column.categories}
        for cell in cells.values() if column.categories else ():
            if cell not in allowed:
                raise self.cell_error(column, cell, "is not one of its declared values")

    def _spelling(self, column: Column) -> tuple[str, str]:
        """How this label attribute writes 0 and 1."""
        words = {self.number(word): syntax.quote(word) for word in column.categories or "01"}
        if 0 not in words or 1 not in words:
            cause = f"the label {quoted(column.name)} must be declared as {{0,1}}"
            raise FormatError(self.path, cause)
        return words[0], words[1]

    def _with_labels(self, text: str, labels: dict[int, str], omitted: dict[int, str]) -> str:
        content, comment = syntax.split_comment(text)
        values = sorted((syntax.parse_row(content, len(self.columns)) | labels).items())
        if content.startswith("{"):
            kept = (f"{index} {value}" for index, value in values if value != omitted.get(index))
            content = "{" + ",".join(kept) + "}"
        else:
            content = ",".join(value for _, value in values)
        return f"{content} {comment}" if comment else content
