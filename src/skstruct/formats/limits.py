"""How much of a file a reader holds at once. docs/limits.md states these limits."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from skstruct.formats.errors import FormatError, StrPath

T = TypeVar("T")

MAX_LINE_LENGTH = 10_000_000  # characters
MAX_PASSAGE_LINES = 1_000_000
MAX_PASSAGE_LENGTH = 50_000_000  # characters
MAX_COLUMNS = 1_000_000

_LINE_OVERHEAD = 100  # about what the objects of a line cost, in characters


class Passage:
    """Measures lines that must be held together, such as a sentence, and refuses too many."""

    def __init__(self, path: StrPath, name: str, hint: str) -> None:
        self._path, self._name, self._hint = path, name, hint
        self.restart()

    def restart(self) -> None:
        self._n_lines = self._length = 0

    def add(self, number: int, text: str) -> None:
        self._n_lines += 1
        self._length += len(text)
        if self._n_lines > MAX_PASSAGE_LINES or self._length > MAX_PASSAGE_LENGTH:
            cause = (
                f"the {self._name} that starts here is longer than the limit of "
                f"{MAX_PASSAGE_LINES:,} lines or {MAX_PASSAGE_LENGTH:,} characters; {self._hint}"
            )
            raise FormatError(self._path, cause, number + 1 - self._n_lines)


def weight_in_lines(length: int, n_lines: int = 1) -> float:
    """What text of this length takes in memory, counted in short lines."""
    return n_lines + length / _LINE_OVERHEAD


def in_batches(items: Iterable[T], weigh: Callable[[T], float], enough: float) -> Iterator[list[T]]:
    """Runs of items, each of which ends as soon as it weighs enough."""
    batch: list[T] = []
    weight = 0.0
    for item in items:
        batch.append(item)
        weight += weigh(item)
        if weight >= enough:
            yield batch
            batch, weight = [], 0.0
    if batch:
        yield batch
