"""Weka's ARFF, dense or sparse.

The functions that parse one line raise `ValueError`, to which `ArffFile` adds the file and line.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import SizeLimit, size_in_lines
from skstruct.formats.lines import Lines
from skstruct.formats.table_file import Column, Record, TableFile

# Weka adds the options of filters and classifiers to the name, and theirs may be "-C 1.0".
_MEKA_OPTION = re.compile(r"""[\s:'"]-[Cc]\s+(-?[0-9]{1,9})\b(?!\.[0-9])""")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]++)*+""")
_FIELD = re.compile(rf"""(?:^|,)((?:{_QUOTED}|[^,'"]++)*+)""")
_SPACED = re.compile(rf"{_QUOTED}|[^ ]++")
_TABBED = re.compile(rf"{_QUOTED}|[^\t ](?:[^\t]*[^\t ])?")
_ATTRIBUTE = re.compile(rf"""@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)""", re.IGNORECASE)
_SPECIAL = re.compile(r"""[%'"]""")
_ESCAPE = re.compile(r"\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPES = str.maketrans(
    {"\\": "\\\\", "'": "\\'"} | {control: "\\" + letter for letter, control in _CONTROLS.items()}
)


class ArffFile(TableFile):
    """Its records are all the lines, so that writing them back changes the labels alone."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path)
        self._header: list[str] = []
        self._has_relation = False
        self._read_header(lines)
        self._records = lines

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        added = (name for name in label_names if name not in self.columns)
        declarations = [f"@attribute {_quote(name)} {{0,1}}" for name in added]
        return (text + "\n" for text in self._header[:-1] + declarations + self._header[-1:])

    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        added = {name: Column(name) for name in label_names if name not in self.columns}
        columns = self.columns | added
        positions = {name: index for index, name in enumerate(columns)}
        targets = [(positions[name], self._spelling(columns[name])) for name in label_names]
        omitted = {positions[name]: _quote(columns[name].omitted) for name in label_names}
        predictions = dict(zip(self.row_lines, Y, strict=True))
        for number, text in self._chunk:
            if number in predictions:
                pairs = zip(targets, predictions[number], strict=True)
                labels = {index: spelling[int(label)] for (index, spelling), label in pairs}
                text = self._with_labels(text, labels, omitted)
            yield text + "\n"

    def _read_header(self, lines: Lines) -> None:
        limit = SizeLimit(self.path, "header", "@data ends it")
        for number, text in lines:
            limit.add(number, text)
            self._header.append(text)
            try:
                content = _split_comment(text)[0]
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
        column = _parse_attribute(content)
        if column.name in self.columns:
            raise ValueError(f"two attributes are named {quoted(column.name)}")
        self.columns[column.name] = column

    def _size(self, record: Record) -> float:
        return size_in_lines(len(record[1]))

    def _add(self, records: list[Record]) -> None:
        by_column: dict[int, dict[int, str]] = defaultdict(dict)
        for number, text in records:
            try:
                if content := _split_comment(text)[0]:
                    row = len(self.row_lines)
                    for index, value in _parse_row(content, len(self.columns)).items():
                        by_column[index][row] = value
                    self.row_lines.append(number)
                    self.is_sparse |= content.startswith("{")
            except ValueError as error:
                raise FormatError(self.path, str(error), number) from None
        columns = list(self.columns.values())
        for index, by_row in by_column.items():
            self._extend(columns[index], by_row)

    def _extend(self, column: Column, by_row: dict[int, str]) -> None:
        cells = {value: _unquote(value) for value in dict.fromkeys(by_row.values())}
        if "?" in column.categories:
            cells["?"] = ""  # only in quotes is it that category
        column.extend(by_row, map(cells.__getitem__, by_row.values()))
        allowed = {"?", "", *column.categories}
        for cell in cells.values() if column.categories else ():
            if cell not in allowed:
                fault = "is not one of its declared values"
                raise self.cell_error(column, cell, fault)

    def _spelling(self, column: Column) -> tuple[str, str]:
        """How this label attribute writes 0 and 1."""
        words = {self.number(word): _quote(word) for word in column.categories or "01"}
        if 0 not in words or 1 not in words:
            cause = f"the label {quoted(column.name)} must be declared as {{0,1}}"
            raise FormatError(self.path, cause)
        return words[0], words[1]

    def _with_labels(self, text: str, labels: dict[int, str], omitted: dict[int, str]) -> str:
        content, comment = _split_comment(text)
        values = sorted((_parse_row(content, len(self.columns)) | labels).items())
        if content.startswith("{"):
            kept = (f"{index} {value}" for index, value in values if value != omitted.get(index))
            content = "{" + ",".join(kept) + "}"
        else:
            content = ",".join(value for _, value in values)
        return f"{content} {comment}" if comment else content


def _split_comment(line: str) -> tuple[str, str]:
    """Return a line's content without padding, and the % comment that follows it."""
    match = _BEFORE_COMMENT.match(line) if _SPECIAL.search(line) else None
    end = match.end() if match else len(line)
    if line[end:].startswith(("'", '"')):
        raise ValueError("a quotation mark is not closed")
    return line[:end].strip(), line[end:]


def _parse_attribute(content: str) -> Column:
    match = _ATTRIBUTE.fullmatch(content)
    if not match:
        raise ValueError(f"expected '@attribute NAME TYPE' or '@data', not {quoted(content)}")
    name, declared = _unquote(match[1]), match[2]
    if declared.startswith("{") and declared.endswith("}"):
        categories = dict.fromkeys(map(_unquote, filter(None, _values(declared[1:-1]))))
        return Column(name, is_numeric=False, categories=tuple(categories))
    keyword = declared.split()[0].lower()
    if keyword not in ("numeric", "real", "integer", "string", "date"):
        raise ValueError(f"the attribute type {quoted(declared)} is not supported")
    return Column(name, is_numeric=keyword not in ("string", "date"))


def _parse_row(content: str, width: int) -> dict[int, str]:
    """The values of a dense or sparse row by column, still in their quotes."""
    last_quote = max(content.rfind("'"), content.rfind('"'), 0)
    if content.endswith("}") and content.rfind("{") > last_quote:
        raise ValueError("instance weights are not supported")
    if content.startswith("{"):
        return _parse_sparse_row(content, width)
    values = _values(content)
    if values[width:] == [""]:
        values.pop()  # to Weka, a last comma is only white space
    if len(values) != width:
        raise ValueError(f"the row has {len(values)} value(s), but there are {width} attributes")
    return dict(enumerate(values))


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), value[1:-1])


def _quote(value: str) -> str:
    return value if re.fullmatch(r"[\w.-]+", value) else f"'{value.translate(_ESCAPES)}'"


def _fields(text: str) -> list[str]:
    fields = _FIELD.findall(" " + text) if _SPECIAL.search(text) else text.split(",")
    return [field.strip() for field in fields]


def _values(text: str) -> list[str]:
    """Weka allows tabs or spaces in place of commas."""
    fields = _fields(text)
    if len(fields) > 1:
        return fields
    return (_TABBED if "\t" in text else _SPACED).findall(text)


def _parse_sparse_row(content: str, width: int) -> dict[int, str]:
    if not content.endswith("}"):
        raise ValueError("the sparse row does not end with '}'")
    values: dict[int, str] = {}
    for field in filter(None, _fields(content[1:-1])):
        pair = field.split(None, 1)
        if len(pair) != 2 or not pair[0].isdecimal():
            raise ValueError(f"expected 'INDEX VALUE' in a sparse row, not {quoted(field)}")
        index = int(pair[0])
        if index >= width:
            raise ValueError(f"the index {index} is out of range 0 to {width - 1}")
        if index in values:
            raise ValueError(f"the index {index} occurs twice")
        values[index] = pair[1]
    return values
