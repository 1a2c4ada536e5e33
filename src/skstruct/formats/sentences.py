"""The base of the formats that have a token on each line and a blank line after each sentence."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import SizeLimit, in_batches, size_in_lines
from skstruct.formats.lines import Lines

BLANK = " \t"  # other white space, such as a no-break space, may be a token

_BATCH_LINES = 20_000


@dataclass(slots=True)
class Sentence:
    """Lines up to and including a blank one. If all are comments or blank, it has no tokens."""

    first_line: int
    lines: list[str]
    tokens: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)  # the cells of each token
    line_numbers: list[int] = field(default_factory=list)  # the line of each token

    def add(self, token: str, cells: list[str], line_number: int) -> None:
        self.tokens.append(token)
        self.rows.append(cells)
        self.line_numbers.append(line_number)


class SentenceFile(ABC):
    """An open file of sentences, to be iterated once.

    Every line belongs to a `Sentence`, so rendering them all gives the file back. A subclass says
    how a line is read, and what a whole sentence must satisfy.
    """

    def __init__(self, path: StrPath, lines: Lines) -> None:
        self.path = path
        self._lines = lines

    def __iter__(self) -> Iterator[Sentence]:
        sentence, limit = None, SizeLimit(self.path, "sentence", "a blank line ends a sentence")
        for number, text in self._lines:
            limit.add(number, text)
            sentence = sentence or Sentence(number, [])
            sentence.lines.append(text)
            if text.strip(BLANK):
                self._read_line(sentence, number, text)
            else:
                self._check(sentence)
                if sentence.tokens:  # blank lines and comments count towards the next sentence
                    limit.reset()
                yield sentence
                sentence = None
        if sentence:
            self._check(sentence)
            yield sentence

    def read_annotated(
        self, column: str | int | None = None, *, line_numbers: list[list[int]] | None = None
    ) -> tuple[list[Any], list[list[str]]]:
        """Read the inputs and tags of all sentences as ``(X, y)``, for training or scoring.

        If `line_numbers` is given, those of each sentence's tokens are appended to it.
        """
        index = self.column_index(column)
        X, y, first_line = [], [], None
        for sentence in self:
            if sentence.tokens:
                first_line = first_line or sentence.line_numbers[0]
                inputs, tags = self._example(sentence, index)
                X.append(inputs)
                y.append(tags)
                if line_numbers is not None:
                    line_numbers.append(sentence.line_numbers)
        self._check_annotated(X, y, index, first_line)
        return X, y

    def render(self, sentence: Sentence, index: int, tags: Sequence[object]) -> str:
        """The sentence's text, with `tags` in the column at `index` and all else as it was."""
        lines = sentence.lines.copy()
        for number, tag in zip(sentence.line_numbers, map(str, tags), strict=True):
            if not tag or any(character in tag for character in self._separators + "\r\n"):
                cause = f"the tag {quoted(tag)} cannot be written as one column of this file"
                raise FormatError(self.path, cause, number)
            position = number - sentence.first_line
            lines[position] = self._with_cell(lines[position], index, tag)
        return "\n".join(lines) + "\n"

    @abstractmethod
    def column_index(self, column: str | int | None) -> int:
        """The index in a row of the column with this name or 1-based number, or of the default.

        In a column file it may be one past the last: a column that `render` adds.
        """

    @property
    def _separators(self) -> str:
        return "\t"

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        cells = text.split("\t")
        cells[index : index + 1] = [cell]
        return "\t".join(cells)

    def _example(self, sentence: Sentence, index: int) -> tuple[list[Any], list[str]]:
        """A sentence's inputs and tags. Strings are interned, since most of a corpus is repeats."""
        if index >= (width := len(sentence.rows[0])):
            cause = (
                f"expected tags in column {index + 1}, but tabs or spaces give {width} column(s)"
            )
            raise FormatError(self.path, cause, sentence.line_numbers[0])
        tags = [sys.intern(cells[index].strip(" ")) for cells in sentence.rows]
        if "" in tags:
            number = sentence.line_numbers[tags.index("")]
            raise FormatError(self.path, f"the tag in column {index + 1} is empty", number)
        return list(map(sys.intern, sentence.tokens)), tags

    def _check_annotated(
        self, X: list[Any], y: list[list[str]], index: int, line: int | None
    ) -> None:
        """Raise `FormatError` if there is nothing to learn. `line` is the first token's."""
        if not X:
            raise FormatError(self.path, "there are no sentences")
        if all(tag == "_" for tags in y for tag in tags):
            cause = (
                f"column {index + 1} is '_' throughout, so there are no tags; "
                "choose another with --column (column= in Python)"
            )
            raise FormatError(self.path, cause, line)

    @abstractmethod
    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        """Add the line's token to the sentence, if it holds one."""

    @abstractmethod
    def _check(self, sentence: Sentence) -> None:
        """Raise `FormatError` if the complete sentence is not well formed."""


def sentence_batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Group sentences into batches of bounded memory."""

    def size(sentence: Sentence) -> float:
        return size_in_lines(sum(map(len, sentence.lines)), len(sentence.lines))

    return in_batches(sentences, size, _BATCH_LINES)
