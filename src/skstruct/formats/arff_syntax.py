"""The syntax of single ARFF lines. A fault raises ValueError, to which the caller adds a place."""

import re

from skstruct.formats.errors import quoted
from skstruct.formats.sheet import Column

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]++)*+""")
_FIELD = re.compile(rf"""(?:^|,)((?:{_QUOTED}|[^,'"]++)*+)""")
_SPACED = re.compile(rf"{_QUOTED}|[^ ]++")
_TABBED = re.compile(rf"{_QUOTED}|[^\t ]++(?: ++[^\t ]++)*+")
_ATTRIBUTE = re.compile(rf"""@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)""", re.IGNORECASE)
_SPECIAL = re.compile(r"""[%'"]""")
_ESCAPE = re.compile(r"\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPES = str.maketrans(
    {"\\": "\\\\", "'": "\\'"} | {control: "\\" + letter for letter, control in _CONTROLS.items()}
)


def split_comment(line: str) -> tuple[str, str]:
    """Return a line's content without padding, and the % comment that follows it."""
    match = _BEFORE_COMMENT.match(line) if _SPECIAL.search(line) else None
    end = match.end() if match else len(line)
    if line[end:].startswith(("'", '"')):
        raise ValueError("a quotation mark is not closed")
    return line[:end].strip(), line[end:]


def parse_attribute(content: str) -> Column:
    match = _ATTRIBUTE.fullmatch(content)
    if not match:
        raise ValueError(f"expected '@attribute NAME TYPE' or '@data', not {quoted(content)}")
    name, kind = unquote(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        categories = dict.fromkeys(map(unquote, filter(None, _values(kind[1:-1]))))
        return Column(name, is_numeric=False, categories=tuple(categories))
    keyword = kind.split()[0].lower()
    if keyword not in ("numeric", "real", "integer", "string", "date"):
        raise ValueError(f"the attribute type {quoted(kind)} is not supported")
    return Column(name, is_numeric=keyword not in ("string", "date"))


def parse_row(content: str, width: int) -> dict[int, str]:
    """The values of a dense or sparse row by column, still in their quotes."""
    if content.endswith("}") and content.rfind("{") > max(
        content.rfind("'"), content.rfind('"'), 0
    ):
        raise ValueError("instance weights are not supported")
    if content.startswith("{"):
        return _parse_sparse_row(content, width)
    values = _values(content)
    if values[width:] == [""]:
        values.pop()  # to Weka, a last comma is only white space
    if len(values) != width:
        raise ValueError(f"the row has {len(values)} value(s), but there are {width} attributes")
    return dict(enumerate(values))


def unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), value[1:-1])


def quote(value: str) -> str:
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
