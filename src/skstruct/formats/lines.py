"""The one place where a path, or "-" for standard input, becomes numbered lines of text."""

import codecs
import io
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from xopen import xopen

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.limits import MAX_EXPANSION, MAX_LINE_LENGTH, in_batches, size_in_lines
from skstruct.progress import Bar, reading

Lines = Iterator[tuple[int, str]]

_LOOK_AHEAD_LINES = 100_000
_BLOCK_SIZE = 2**24  # the decompressed bytes over which expansion is measured
_READ_SIZE = 2**12  # small, so that a decompressor's read-ahead does not distort that measure
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or a workbook",
    rb"\xd0\xcf\x11\xe0": "a workbook or a document",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed twice",
}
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

    Compression is recognised by content. A byte-order mark decides the encoding; otherwise it is
    `encoding`, or UTF-8. Only LF, CRLF and CR end a line.
    """
    is_piped = path == STANDARD_STREAM
    with (
        nullcontext(sys.stdin.buffer) if is_piped else Path(path).open("rb") as stream,
        reading(stream, "the input" if is_piped else Path(path).name) as bar,
    ):
        try:
            yield from _numbered(path, _open_text(path, stream, encoding, bar))
        except UnicodeError as error:
            raise FormatError(path, f"cannot be read as {encoding}: {error}") from error


def look_ahead(lines: Lines, is_last: Callable[[str], bool]) -> tuple[list[str], Lines]:
    """Read up to the first line that `is_last` accepts, or at most about 100,000 lines.

    Returns their texts, and an iterator that starts again from the first of them.
    """

    def size(line: tuple[int, str]) -> float:
        return _LOOK_AHEAD_LINES if is_last(line[1]) else size_in_lines(len(line[1]))

    seen = next(in_batches(lines, size, _LOOK_AHEAD_LINES), [])
    return [text for _, text in seen], itertools.chain(seen, lines)


def first_lines(lines: Lines, count: int) -> tuple[list[str], Lines]:
    """As `look_ahead`, for this many lines."""
    numbers = itertools.count(1)
    return look_ahead(lines, lambda _: next(numbers) == count)


def up_to_text(lines: Lines) -> tuple[list[str], Lines]:
    """As `look_ahead`, up to the first line that is not blank."""
    return look_ahead(lines, lambda text: bool(text.strip()))


def compression_of(path: StrPath) -> str | None:
    """The compression that a file's name asks for, in `xopen`'s terms."""
    suffix = Path(path).suffix.lower()[1:]
    return suffix if suffix in ("gz", "bz2", "xz", "zst") else None


def uncompressed_name(path: StrPath) -> Path:
    return Path(path).with_suffix("") if compression_of(path) else Path(path)


class _Peekable(io.RawIOBase):
    """A stream that shows its first bytes, even if it is a pipe, and counts the bytes read."""

    def __init__(self, stream: Any) -> None:
        self._head: bytes = stream.read(8)
        self._unread, self.n_bytes = io.BytesIO(self._head), 0
        # Decompressors need full reads, but on a terminal those would need a second Ctrl-D.
        self._readinto = stream.readinto1 if stream.isatty() else stream.readinto
        self.after_read: Callable[[int], None] = lambda n_bytes: None

    def peek(self, size: int = 0) -> bytes:
        return self._head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = memoryview(buffer)[:_READ_SIZE]
        n_bytes: int = self._unread.readinto(start) or self._readinto(start)
        self.n_bytes += n_bytes
        self.after_read(n_bytes)
        return n_bytes


class _BombGuard(io.RawIOBase):
    """Decompresses a block ahead, and refuses a decompression bomb before its lines are read."""

    def __init__(self, path: StrPath, source: _Peekable, decompressed: Any) -> None:
        self._path, self._source, self._decompressed = path, source, decompressed
        self._block = io.BytesIO()
        self.ratio = 0.0  # compressed bytes for each byte of this block

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if n_bytes := self._block.readinto(buffer):
            return n_bytes
        self._block.close()  # frees it before the next is made
        self._block = io.BytesIO(self._next_block())
        return self._block.readinto(buffer)

    def _next_block(self) -> bytes:
        before = self._source.n_bytes
        name = "gzip" if self._source.peek().startswith(b"\x1f\x8b") else "compressed"
        try:
            block: bytes = self._decompressed.read(_BLOCK_SIZE)
        except Exception as error:  # each decompressor has its own exception classes
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise FormatError(self._path, f"the {name} data is truncated or damaged") from error
        if len(block) == _BLOCK_SIZE > MAX_EXPANSION * (self._source.n_bytes - before):
            cause = (
                f"the {name} data expands past the limit of {MAX_EXPANSION} times its size; "
                "if that is meant, unpack it first"
            )
            raise FormatError(self._path, cause)
        self.ratio = (self._source.n_bytes - before) / max(len(block), 1)
        return block


def _open_text(path: StrPath, stream: Any, encoding: str | None, bar: Bar) -> io.TextIOWrapper:
    # Given a stream with no name, xopen goes by content. With threads=0 it starts no process.
    raw: Any = _Peekable(stream)
    opened: Any = xopen(raw, "rb", threads=0)
    if opened is raw:
        raw.after_read = bar.advance
    else:
        raw = _Peekable(guard := _BombGuard(path, raw, opened))
        raw.after_read = lambda n_bytes: bar.advance(n_bytes * guard.ratio)
    for signature, content in _NOT_TEXT.items():
        if re.match(signature, raw.peek()):
            raise FormatError(path, f"this is {content}; unpack it or save it as text")
    marked = (name for mark, name in _BYTE_ORDER_MARKS if raw.peek().startswith(mark))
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
