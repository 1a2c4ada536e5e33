"""Where in a file each example lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.sentences import Sentence, SentenceFile
from skstruct.validation.labels import ExampleError


@dataclass
class Places:
    path: StrPath
    lines: list[list[int]] = field(default_factory=list)  # by example and item
    following: "Places | None" = None  # of the next file, whose examples are numbered on

    def append(self, other: "Places") -> None:
        last = self
        while last.following:
            last = last.following
        last.following = other

    def blame(self, error: ExampleError) -> FormatError:
        if self.following and (later := error.example - len(self.lines)) >= 0:
            return self.following.blame(ExampleError(error.cause, later, error.item))
        return FormatError(self.path, error.cause, self.lines[error.example][error.item or 0])

    def noting(self, file: SentenceFile) -> "_Noting":
        """A stand-in for a file, which adds the lines of each sentence that is read from it."""
        return _Noting(file, self.lines)


@dataclass
class ExamplePlaces:
    """Of the examples that a model was last given, and of those that it is trained on."""

    latest: Places | None = None
    training: Places | None = None

    def extend_training(self) -> None:
        if self.training and self.latest:
            self.training.append(self.latest)

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Turn the number of an example that breaks a constraint into its file and line."""
        try:
            yield
        except ValueError as error:
            if isinstance(error, ExampleError) and (own := self.training or self.latest):
                raise own.blame(error) from error
            if isinstance(error.__context__, ExampleError) and self.latest:  # development data
                raise self.latest.blame(error.__context__) from error
            raise


@dataclass
class _Noting:
    file: SentenceFile
    lines: list[list[int]]

    def __iter__(self) -> Iterator[Sentence]:
        for sentence in self.file:
            if sentence.tokens:
                self.lines.append(sentence.line_numbers)
            yield sentence

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)
