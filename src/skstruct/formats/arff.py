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
from skstruct.wording import counted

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
        self._relation_at: int | None = None  # its place in the header
        self._attributes_at = -1  # that of the first attribute
        self._read_header(lines)
        self._records = lines

    def render_header(self, label_names: Sequence[str]) -> Iterator[str]:
        added, header = self._absent(label_names), self._header.copy()
        kind = "{0,1}" if self.list_column is None else "string"
        if added and self.meka_labels and self.list_column is None:
            self._recount_labels(header, label_names)
        at = self._attributes_at if self._adds_first else -1
        header[at:at] = [f"@attribute {_quote(name)} {kind}" for name in added]
        return (text + "\n" for text in header)

    def render_chunk(self, label_names: Sequence[str], Y: Iterable[NDArray[Any]]) -> Iterator[str]:
        spellings = [self._spelling(self.find(name) or Column(name)) for name in label_names]
        words = ([pair[int(y)] for pair, y in zip(spellings, row, strict=True)] for row in Y)
        return self._render(label_names, words)

    def render_lists(self, lists: Iterable[str]) -> Iterator[str]:
        name = self.list_column or ""
        if name in self.columns and not self.columns[name].is_string:
            cause = f"the list of labels {quoted(name)} must be declared as string"
            raise FormatError(self.path, cause)
        return self._render([name], ([_quote(cell)] for cell in lists))

    @property
    def _adds_first(self) -> bool:
        """Whether absent labels go before the other attributes, as MEKA's "-C n" may say."""
        return (self.meka_labels or 0) > 0

    def _positions(self, label_names: Sequence[str]) -> dict[str, int]:
        """The place of each attribute in the output."""
        added, own = self._absent(label_names), list(self.columns)
        return {
            name: at for at, name in enumerate(added + own if self._adds_first else own + added)
        }

    def _recount_labels(self, header: list[str], label_names: Sequence[str]) -> None:
        """Make "-C n" count the labels that are written, if they stand together."""
        names, n = list(self._positions(label_names)), len(label_names)
        if set(names[:n] if self._adds_first else names[-n:]) == set(label_names):
            at, count = self._relation_at or 0, str(n if self._adds_first else -n)
            header[at] = _MEKA_OPTION.sub(lambda old: old[0].replace(old[1], count), header[at], 1)

    def _render(self, names: Sequence[str], rows: Iterable[list[str]]) -> Iterator[str]:
        positions = self._positions(names)
        targets = [positions[name] for name in names]
        shift = len(positions) - len(self.columns) if self._adds_first else 0
        defaults = (_quote((self.find(name) or Column(name)).omitted) for name in names)
        omitted = dict(zip(targets, defaults, strict=True)) if self.list_column is None else {}
        predictions = dict(zip(self.row_lines, rows, strict=True))
        for number, text in self._chunk:
            if number in predictions:
                labels = dict(zip(targets, predictions[number], strict=True))
                text = self._with_labels(text, labels, omitted, shift)
            yield text + "\n"

    def _read_header(self, lines: Lines) -> None:
        limit = SizeLimit(self.path, "header", "@data ends it")
        for number, text in lines:
            limit.add(number, text)
            self._header.append(text)
            try:
                content = _split_comment(text)[0]
                has_relation = self._relation_at is not None
                if has_relation and content.lower() == "@data":
                    return
                if content:
                    (self._read_attribute if has_relation else self._read_relation)(content)
            except ValueError as error:
                raise FormatError(self.path, str(error), number) from None
        raise FormatError(self.path, "there is no @data line")

    def _read_relation(self, content: str) -> None:
        if not content.lower().startswith("@relation"):
            raise ValueError(f"ARFF begins with @relation, not {quoted(content)}")
        self._relation_at = len(self._header) - 1
        if option := _MEKA_OPTION.search(content):
            self.meka_labels = int(option[1])

    def _read_attribute(self, content: str) -> None:
        column = _parse_attribute(content)
        if column.name in self.columns:
            raise ValueError(f"two attributes are named {quoted(column.name)}")
        if not self.columns:
            self._attributes_at = len(self._header) - 1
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

    def _with_labels(
        self, text: str, labels: dict[int, str], omitted: dict[int, str], shift: int
    ) -> str:
        content, comment = _split_comment(text)
        given = _parse_row(content, len(self.columns))
        values = sorted(({index + shift: value for index, value in given.items()} | labels).items())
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
    if keyword == "date":
        return Column(name, date_format=_unquote(declared[len(keyword) :].strip()))
    return Column(name, is_numeric=keyword != "string", is_string=keyword == "string")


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
        raise ValueError(
            f"the row has {counted(len(values), 'value')}, "
            f"but the header has {counted(width, 'attribute')}"
        )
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
