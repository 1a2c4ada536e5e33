"""Temporary files that do not pile up, even when their writers are killed.

A writer locks its file, and the system drops the lock when the process ends. So whoever next writes
in that folder can tell what was abandoned. Windows needs no lock: it will not remove an open file.
"""

import atexit
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_NAME = ".skstruct-{}.tmp"


@contextmanager
def replacement_for(target: Path) -> Iterator[BinaryIO]:
    """Yield a new file beside `target`, which takes its place if the block ends without error."""
    for other in target.parent.glob(_NAME.format("[0-9a-f]" * 32)):
        _remove_if_abandoned(other)
    path = target.with_name(_NAME.format(uuid.uuid4().hex))

    def remove() -> None:
        path.unlink(missing_ok=True)

    atexit.register(remove)  # the command line may have to end without unwinding
    try:
        with _create(path) as stream:
            with suppress(FileNotFoundError):
                path.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if sys.platform == "win32":
                stream.close()  # nor will it rename one
            path.replace(target)
    finally:
        remove()
        atexit.unregister(remove)


def _create(path: Path) -> BinaryIO:
    while True:
        stream = path.open("xb")
        if sys.platform != "win32":
            with suppress(OSError):  # where there are no locks, nothing is removed either
                fcntl.flock(stream, fcntl.LOCK_EX)
        if path.exists():  # until it was locked, it looked abandoned
            return stream
        stream.close()


def _remove_if_abandoned(path: Path) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            path.unlink()
        elif path.is_file():
            with path.open("rb") as stream:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
