"""The base of the formats that have a token on each line and a blank line after each sentence."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import SizeLimit, in_batches, size_in_lines
from skstruct.formats.lines import Lines
from skstruct.formats.tag_checks import TagChecker

BLANK = " \t"  # other white space, such as a no-break space, may be a token

_BATCH_LINES = 20_000


class Columns(NamedTuple):
    """The layout of a file. A column is a name, a number from 1, or `None` for the default."""

    tags: str | None = None  # with commas between layers of spans
    token: str | None = None
    sentence: str | None = None  # its value changes where a new sentence begins


@dataclass(slots=True)
class Sentence:
    """Lines up to a blank one or the next sentence. If all are comments, it has no tokens."""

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

    name: ClassVar[str]  # of the format, for messages
    _blank = BLANK  # the characters of a line that ends a sentence

    def __init__(self, path: StrPath, lines: Lines) -> None:
        self.path = path
        self._lines = lines

    def select(self, columns: Columns) -> None:
        """Say where tokens and sentence numbers are, before any sentence is read."""
        for flag, column in ("token", columns.token), ("sentence", columns.sentence):
            if column is not None:
                raise FormatError(self.path, f"--{flag}-column does not apply to {self.name}")

    def __iter__(self) -> Iterator[Sentence]:
        sentence, limit = None, SizeLimit(self.path, "sentence", "a blank line ends a sentence")
        for number, text in self._lines:
            is_blank = not text.strip(self._blank)
            begins = not is_blank and self._begins_sentence(number, text)
            if begins and sentence and sentence.tokens:
                self._check(sentence)
                limit.reset()
                yield sentence
                sentence = None
            limit.add(number, text)
            sentence = sentence or Sentence(number, [])
            sentence.lines.append(text)
            if not is_blank:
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
        self,
        column: str | int | None = None,
        *,
        unknown: str | None = None,
        scheme: str | None = None,
        line_numbers: list[list[int]] | None = None,
    ) -> tuple[list[Any], list[list[Any]]]:
        """Read the inputs and tags of all sentences as ``(X, y)``, for training or scoring.

        `TagChecker` describes `unknown` and `scheme`. If `line_numbers` is given, those of each
        sentence's tokens are appended to it.
        """
        X, (y,) = self.read_layers([column], unknown, scheme, line_numbers)
        return X, y

    def read_layers(
        self,
        columns: Sequence[str | int | None],
        unknown: str | None,
        scheme: str | None,
        line_numbers: list[list[int]] | None,
    ) -> tuple[list[Any], list[list[list[Any]]]]:
        """As `read_annotated`, with a `y` for each of several columns."""
        indices = list(map(self.column_index, columns))
        layers = [TagChecker(self.path, unknown, scheme, self._absent_tag(i)) for i in indices]
        X, first_line = [], None
        for sentence in self:
            if sentence.tokens:
                first_line = first_line or sentence.line_numbers[0]
                for index, layer in zip(indices, layers, strict=True):
                    layer.add(self._tags(sentence, index), sentence.line_numbers)
                X.append(self._inputs(sentence))
                if line_numbers is not None:
                    line_numbers.append(sentence.line_numbers)
        self._check_annotated(X, layers[0].sentences, indices[0], first_line)
        return X, [layer.checked() for layer in layers]

    def render(self, sentence: Sentence, index: int, tags: Sequence[object]) -> str:
        """The sentence's text, with `tags` in the column at `index` and all else as it was."""
        lines, forbidden = sentence.lines.copy(), set(self._separators(index) + "\r\n")
        for number, tag in zip(sentence.line_numbers, map(str, tags), strict=True):
            if not tag or not forbidden.isdisjoint(tag):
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

    def _separators(self, index: int) -> str:
        """The characters that a tag in this column must not hold."""
        return "\t"

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        cells = text.split("\t")
        cells[index : index + 1] = [cell]
        return "\t".join(cells)

    def _begins_sentence(self, number: int, text: str) -> bool:
        """Whether a line begins a sentence even if no blank line comes before it."""
        return False

    def _absent_tag(self, index: int) -> str | None:
        """What this column holds for a token that was given no tag, if it may be given none."""
        return None

    def _inputs(self, sentence: Sentence) -> list[Any]:
        """Strings are interned, since most of a corpus is repeats."""
        return list(map(sys.intern, sentence.tokens))

    def _tags(self, sentence: Sentence, index: int) -> list[str]:
        if index >= (width := len(sentence.rows[0])):
            cause = f"expected tags in column {index + 1}, but a row has {width}; see --column"
            raise FormatError(self.path, cause, sentence.line_numbers[0])
        tags = [sys.intern(cells[index].strip(" ")) for cells in sentence.rows]
        if "" in tags:
            number = sentence.line_numbers[tags.index("")]
            raise FormatError(self.path, f"the tag in column {index + 1} is empty", number)
        return tags

    def _check_annotated(
        self, X: list[Any], y: list[list[str]], index: int, line: int | None
    ) -> None:
        """Raise `FormatError` if there is nothing to learn. `line` is the first token's."""
        if not X:
            raise FormatError(self.path, "there are no sentences")
        if all(tag == "_" for tags in y for tag in tags):
            cause = (
                f"{self._describe(index)} is '_' throughout, so there are no tags; "
                "choose another with --column (column= in Python)"
            )
            raise FormatError(self.path, cause, line)

    def _describe(self, index: int) -> str:
        return f"column {index + 1}"

    @abstractmethod
    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        """Add the line's token to the sentence, if it holds one."""

    def _check(self, sentence: Sentence) -> None:
        """Raise `FormatError` if the complete sentence is not well formed."""
        return


def sentence_batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """Group sentences into batches of bounded memory."""

    def size(sentence: Sentence) -> float:
        return size_in_lines(sum(map(len, sentence.lines)), len(sentence.lines))

    return in_batches(sentences, size, _BATCH_LINES)
