"""How much of a file a reader holds at once. docs/limits.md states these limits."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from skstruct.formats.errors import FormatError, StrPath

T = TypeVar("T")

MAX_LINE_LENGTH = 10_000_000  # characters
MAX_SENTENCE_LINES = 1_000_000  # also of an ARFF header and of a CSV row
MAX_SENTENCE_LENGTH = 50_000_000  # characters
MAX_COLUMNS = 1_000_000
# Every pair of labels has a weight, so memory and time grow with the square of their number.
MAX_LABELS = 5000
# Gzip shrinks text 3 to 20 times, and a table of zeros with a few ones up to 300 times.
MAX_EXPANSION = 500

_LINE_OVERHEAD = 100  # about the memory that a line's objects take, in characters


class SizeLimit:
    """Counts lines that are held together, such as a sentence's, and raises past the limit."""

    def __init__(self, path: StrPath, name: str, hint: str) -> None:
        self._path, self._name, self._hint = path, name, hint
        self.reset()

    def reset(self) -> None:
        self._n_lines = self._length = 0

    def add(self, number: int, text: str) -> None:
        self._n_lines += 1
        self._length += len(text)
        if self._n_lines > MAX_SENTENCE_LINES or self._length > MAX_SENTENCE_LENGTH:
            cause = (
                f"the {self._name} that starts here is longer than the limit of "
                f"{MAX_SENTENCE_LINES:,} lines or {MAX_SENTENCE_LENGTH:,} characters; {self._hint}"
            )
            raise FormatError(self._path, cause, number + 1 - self._n_lines)


def size_in_lines(length: int, n_lines: int = 1) -> float:
    """The memory that text of this length takes, in units of one short line."""
    return n_lines + length / _LINE_OVERHEAD


def in_batches(items: Iterable[T], size: Callable[[T], float], limit: float) -> Iterator[list[T]]:
    """Group items into batches, ending each as soon as its total `size` reaches `limit`."""
    batch: list[T] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= limit:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch
