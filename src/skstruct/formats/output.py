"""Writing a file so that it is either complete or untouched."""

import atexit
import errno
import io
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.lines import compression_of

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TEMPORARY_NAME = ".skstruct-{}.tmp"


def check_output(path: StrPath, *, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output path that cannot or must not be written, before work is spent on it."""
    try:
        cause = _why_unwritable(path, inputs)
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
        with Path(path).open("wb") if is_stream(path) else _replacing(target) as stream:
            yield stream
    except OSError as error:
        if error.errno in _DISK_FULL:
            error.filename = os.fspath(path)
        raise


@contextmanager
def atomic_text(path: StrPath) -> Iterator[TextIO]:
    """Like `atomic_bytes`, for UTF-8 text. A name such as ``out.gz`` is compressed."""
    format = compression_of(path)
    with (
        atomic_bytes(path) as file,
        xopen(file, "wb", 6, threads=0, format=format) if format else nullcontext(file) as stream,
    ):
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        try:
            yield text
        finally:
            text.detach()  # flushes, but leaves the file open to be synced


def _why_unwritable(path: StrPath, inputs: Iterable[StrPath]) -> str | None:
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


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file beside `target`, which replaces it if the block ends without error.

    The file is locked for as long as its writer lives. So one that is not locked was left by a
    killed process, and the next writer in that folder removes it.
    """
    for other in target.parent.glob(_TEMPORARY_NAME.format("[0-9a-f]" * 32)):
        with suppress(OSError):
            _remove_if_abandoned(other)
    path = target.with_name(_TEMPORARY_NAME.format(uuid.uuid4().hex))

    def remove() -> None:
        path.unlink(missing_ok=True)

    atexit.register(remove)  # the command line may have to end without unwinding
    try:
        with _create_locked(path) as stream:
            with suppress(FileNotFoundError):
                path.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if sys.platform == "win32":
                stream.close()  # Windows does not rename an open file
            path.replace(target)
    finally:
        remove()
        atexit.unregister(remove)


def _create_locked(path: Path) -> BinaryIO:
    while True:
        stream = path.open("xb")
        with suppress(OSError):  # where there are no locks, nothing is removed either
            _lock(stream, blocking=True)
        if path.exists():  # until it was locked, another writer may have removed it
            return stream
        stream.close()


def _remove_if_abandoned(path: Path) -> None:
    if sys.platform == "win32":
        path.unlink()  # fails if the file is open
    elif path.is_file():
        with path.open("r+b") as stream:
            if _lock(stream, blocking=False):
                path.unlink()


def _lock(stream: BinaryIO, *, blocking: bool) -> bool:
    from filelock import lock_descriptor  # slow to import, and only writers need it

    return lock_descriptor(stream.fileno(), blocking=blocking)
