"""Texts with labelled spans: JSON Lines as doccano writes them, or columns of entity tags."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import Lines, look_ahead, read_lines
from skstruct.formats.sentences import SentenceFile
from skstruct.formats.tagged import FORMATS, detect_format

SPANS_KEY = "label"


class Record(NamedTuple):
    line: int
    fields: dict[str, Any]  # as JSON Lines has them
    layers: tuple[list[str], ...] = ()  # the columns of tags, if it came from those

    @property
    def input(self) -> Any:
        return self.fields.get("tokens", self.fields.get("text"))


def read_records(
    path: StrPath, *, columns: str | None, has_spans: bool, encoding: str | None
) -> Iterator[Record]:
    """`columns` names those of a file of tags, with commas between them."""
    seen, lines = look_ahead(read_lines(path, encoding=encoding), lambda text: bool(text.strip()))
    is_named_json = not {".json", ".jsonl"}.isdisjoint(Path(path).suffixes)
    if is_named_json or (seen and "".join(seen[-1].split()).startswith(('{"', '[{"'))):
        return _json_records(path, lines, has_spans)
    name, lines = detect_format(path, lines, expected="columns")
    if name == "crfsuite":
        raise FormatError(path, "spans are found in tokens, which CRFsuite's format lacks")
    file = FORMATS[name](path, lines)
    names = columns.split(",") if columns else [None]
    return _tag_records(file, list(map(file.column_index, names)) if has_spans else [])


def _tag_records(file: SentenceFile, indices: list[int]) -> Iterator[Record]:
    for sentence in file:
        if sentence.tokens:
            line, width = sentence.line_numbers[0], len(sentence.rows[0])
            if max(indices, default=0) >= width:
                raise FormatError(file.path, f"expected tags in column {max(indices) + 1}", line)
            layers = tuple([cells[index] for cells in sentence.rows] for index in indices)
            yield Record(line, {"tokens": sentence.tokens}, layers)


def _json_records(path: StrPath, lines: Lines, has_spans: bool) -> Iterator[Record]:
    for number, text in lines:
        if text.strip():
            try:
                fields = json.loads(text)
            except (ValueError, RecursionError) as error:
                cause = f"this line is not JSON by itself: {getattr(error, 'msg', error)}"
                raise FormatError(path, cause, number) from None
            if fault := _fault(fields, has_spans):
                raise FormatError(path, fault, number)
            yield Record(number, fields)


def _fault(fields: Any, has_spans: bool) -> str | None:
    if not isinstance(fields, dict) or not isinstance(
        Record(0, fields).input, list if "tokens" in fields else str
    ):
        return 'expected an object with a string under "text", or a list under "tokens"'
    form = "[start, stop, label]"
    if has_spans and not isinstance(fields.get(SPANS_KEY), list):
        return f'expected a list of {form} under "{SPANS_KEY}"'
    for span in fields[SPANS_KEY] if has_spans else ():
        if not isinstance(span, list) or list(map(type, span)) != [int, int, str]:
            return f"a span must be {form}, not {quoted(json.dumps(span))}"
    return None
