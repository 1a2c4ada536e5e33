"""The one place where a path, or "-" for standard input, becomes numbered lines of text."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.limits import MAX_LINE_LENGTH, in_batches, weight_in_lines
from skstruct.formats.streams import unpacked

Lines = Iterator[tuple[int, str]]

_LOOK_AHEAD_LINES = 100_000
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it begins with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)

# Text is decoded a block ahead of the line being read. So a bad byte is not raised at once, but
# marked with NUL, which no text holds, and reported when its line comes up.
_MARK_WITH_NUL = "skstruct.mark_with_nul"
codecs.register_error(_MARK_WITH_NUL, lambda error: ("\0", error.end))


def read_lines(path: StrPath, *, encoding: str | None = None) -> Lines:
    """Yield ``(number, text)`` for each line, from 1 and without its line ending.

    Gzip is recognised by content. A byte-order mark decides the encoding; otherwise it is
    `encoding`, or UTF-8. Only LF, CRLF and CR end a line.
    """
    is_piped = path == STANDARD_STREAM
    with nullcontext(sys.stdin.buffer) if is_piped else Path(path).open("rb") as stream:
        try:
            yield from _numbered(path, _decoded(path, stream, encoding))
        except UnicodeError as error:
            raise FormatError(path, f"cannot be read as {encoding}: {error}") from error


def look_ahead(lines: Lines, wanted: Callable[[str], bool]) -> tuple[list[str], Lines]:
    """Return the lines up to the first wanted one, or else very many; and all lines afresh."""

    def weigh(line: tuple[int, str]) -> float:
        return _LOOK_AHEAD_LINES if wanted(line[1]) else weight_in_lines(len(line[1]))

    seen = next(in_batches(lines, weigh, _LOOK_AHEAD_LINES), [])
    return [text for _, text in seen], chain(seen, lines)


def plain_name(path: StrPath) -> Path:
    """The path without a final ``.gz``."""
    name = Path(path)
    return name.with_suffix("") if name.suffix.lower() == ".gz" else name


def _decoded(path: StrPath, stream: Any, encoding: str | None) -> io.TextIOWrapper:
    raw = unpacked(path, stream)
    marked = (name for mark, name in _BYTE_ORDER_MARKS if raw.head.startswith(mark))
    encoding = next(marked, encoding or "utf-8")
    try:
        return io.TextIOWrapper(io.BufferedReader(raw), encoding, _MARK_WITH_NUL, newline="")
    except (LookupError, ValueError):
        raise FormatError(path, f"there is no text encoding named {encoding!r}") from None


def _numbered(path: StrPath, stream: io.TextIOWrapper) -> Lines:
    number, previous = 0, ""
    while line := stream.readline(MAX_LINE_LENGTH + len("\r\n")):
        # CR CR LF is one line ending, translated twice on Windows.
        is_rest_of_ending = line == "\r\n" and previous.endswith("\r")
        previous = line
        if is_rest_of_ending:
            continue
        number += 1
        text = line.rstrip("\r\n")
        if "\0" in text:
            cause = (
                f"not {stream.encoding} text; name the encoding with --encoding "
                "(encoding= in Python), such as cp1252, latin-1 or utf-16-le"
            )
            raise FormatError(path, cause, number)
        if text.startswith("\ufeff") and text[1:2].strip():
            text = text[1:]  # the mark of a second file, joined to the first; alone, it is a token
        if len(text) > MAX_LINE_LENGTH:
            cause = f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
            raise FormatError(path, cause, number)
        yield number, text
