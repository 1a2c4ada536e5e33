"""JSON values from a file, one on each line or all in one array, and writing them as lines."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from skstruct.escaping import CONTROL_CHARACTER
from skstruct.formats.errors import FormatError, StrPath, warn
from skstruct.formats.limits import SizeLimit
from skstruct.formats.lines import Lines, look_ahead, uncompressed_name, up_to_text
from skstruct.wording import counted

# An object's first key, or the text of one of spaCy's pairs; either may be in an array.
_RECORD = re.compile(r'(\[\s*+)?(\{\s*+"[^"]*+"\s*+:|\[\s*+"([^"\\]|\\.)*+",\s*+\{)')
_SEEN_LENGTH = 100_000
_ARRAY = re.compile(r"\s*+\[\s*+([\[\]{]|$)")
_BETWEEN = re.compile(r"[\s,]*+")


def looks_like_json(path: StrPath, lines: Lines) -> tuple[bool, Lines]:
    """Whether a file begins as JSON records do, and all its lines again."""
    counter = itertools.count(1)
    seen, lines = look_ahead(lines, lambda text: bool(text.strip()) and next(counter) == 5)
    start = "".join(text[:_SEEN_LENGTH] for text in seen).lstrip()
    is_named = uncompressed_name(path).suffix.lower() in (".json", ".jsonl", ".ndjson")
    return bool(_RECORD.match(start)) or (is_named and start[:1] in ("{", "[")), lines


def is_array(lines: Lines) -> tuple[bool, Lines]:
    """Whether the file is one array of records, and all its lines again."""
    seen, lines = up_to_text(lines)
    return bool(seen and _ARRAY.match(seen[-1])), lines


def read_values(path: StrPath, lines: Lines) -> tuple[bool, Iterator[tuple[int, Any]]]:
    """Whether the file is one array, and each record with the line that it begins on."""
    is_one_array, lines = is_array(lines)
    return is_one_array, (values_of_array if is_one_array else values_of_lines)(path, lines)


def parse_line(path: StrPath, number: int, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"this line is not JSON by itself: {getattr(error, 'msg', error)}"
        raise FormatError(path, cause, number) from None


def values_of_lines(path: StrPath, lines: Lines) -> Iterator[tuple[int, Any]]:
    return ((number, parse_line(path, number, text)) for number, text in lines if text.strip())


def values_of_array(path: StrPath, lines: Lines) -> Iterator[tuple[int, Any]]:
    """Each element, with the line that it begins on. The whole text is held in memory."""
    limit, texts = SizeLimit(path, "JSON array", "save it as JSON Lines"), []
    for number, text in lines:
        limit.add(number, text)
        texts.append(text)
    document = "\n".join(texts)
    try:
        n_values = len(json.loads(document))
    except (ValueError, RecursionError) as error:
        cause = f"malformed JSON: {getattr(error, 'msg', error)}"
        raise FormatError(path, cause, getattr(error, "lineno", None)) from None
    line, start, stop = 1, 0, document.index("[") + 1
    for _ in range(n_values):
        gap = _BETWEEN.match(document, stop)
        assert gap
        line, start = line + document.count("\n", start, gap.end()), gap.end()
        value, stop = json.JSONDecoder().raw_decode(document, start)
        yield line, value


def prodigy_refusal(record: dict[str, Any]) -> str | None:
    answer = record.get("answer")
    return "rejected" if answer == "reject" else "ignored" if answer == "ignore" else None


def warn_of_left_out(path: StrPath, reasons: Counter[str]) -> None:
    if reasons:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        warn(path, f"left out {counted(reasons.total(), 'record')}: {counts}")


def json_line(value: object) -> str:
    """One line of JSON, in which letters stay readable and no character can break the line."""
    text = json.dumps(value, ensure_ascii=False)
    return CONTROL_CHARACTER.sub(lambda match: json.dumps(match[0])[1:-1], text) + "\n"
