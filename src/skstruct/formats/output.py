"""Writing a file so that it is either complete or untouched."""

import errno
import gzip
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TextIO

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.temporary import replacement_for

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: StrPath, *, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output path that cannot or must not be written, before work is spent on it."""
    try:
        cause = _objection(path, inputs)
    except OSError as error:
        cause = error.strerror
    if cause:
        raise FormatError(path, f"cannot be written: {cause}")


@contextmanager
def atomic_bytes(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a binary stream whose content replaces `path` once the block ends without error."""
    check_output(path)
    target = Path(os.path.realpath(path))  # write through a symbolic link, not over it
    try:
        with Path(path).open("wb") if is_stream(path) else replacement_for(target) as stream:
            yield stream
    except OSError as error:
        if error.errno in _OUT_OF_ROOM:
            error.filename = os.fspath(path)
        raise


@contextmanager
def atomic_text(path: StrPath, *, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Like `atomic_bytes`, for text. A name that ends in ``.gz`` is compressed."""
    compress = Path(path).suffix.lower() == ".gz"
    with (
        atomic_bytes(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if compress else nullcontext(file) as stream,
    ):
        text = io.TextIOWrapper(stream, encoding=encoding, newline="")
        try:
            yield text
        finally:
            text.detach()  # flushes, but leaves the file open to be synced


def _objection(path: StrPath, inputs: Iterable[StrPath]) -> str | None:
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        return "it names a folder"
    if is_stream(target):
        return None
    if target.exists():
        if any(_is_same_file(target, source) for source in inputs):
            return "it is also an input"
        if not os.access(target, os.W_OK):
            return "it is read-only"
    folder = Path(os.path.realpath(target)).parent
    if not folder.is_dir():
        return f"there is no folder {folder}"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"the folder {folder} is not writable"
    return None


def is_stream(path: StrPath) -> bool:
    """Whether this is a device or a pipe, which a rename would destroy."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def _is_same_file(target: Path, source: StrPath) -> bool:
    try:
        status = os.fstat(0) if source == STANDARD_STREAM else Path(source).stat()
    except OSError:
        return False  # its reader reports a missing input
    return os.path.samestat(target.stat(), status)
