"""Errors and warnings that name a file and a line."""

import os
import warnings

StrPath = str | os.PathLike[str]

STANDARD_STREAM = "-"


class FormatError(ValueError):
    """A file cannot be read or written. The message is one line, ``FILE:LINE: cause``."""

    def __init__(self, path: StrPath, cause: str, line: int | None = None) -> None:
        self.path = os.fspath(path)
        self.cause = cause
        self.line = line
        # Pickle rebuilds an exception by calling its class with these arguments.
        super().__init__(self.path, cause, line)

    def __str__(self) -> str:
        return " ".join(f"{location(self.path, self.line)}: {self.cause}".splitlines())


def warn(path: StrPath, cause: str, line: int | None = None) -> None:
    """Give a warning in the form of a `FormatError`."""
    warnings.warn(f"{location(path, line)}: {cause}", stacklevel=2)


def location(path: StrPath, line: int | None = None) -> str:
    """``FILE`` or ``FILE:LINE``, to begin a message."""
    name = "<stdin>" if path == STANDARD_STREAM else os.fspath(path)
    return name if line is None else f"{name}:{line}"


def quoted(text: str) -> str:
    """Show a user's text in a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
