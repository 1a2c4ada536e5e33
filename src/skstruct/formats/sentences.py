"""What the formats of one token a line share: sentences that remember their lines."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.limits import Passage
from skstruct.formats.lines import Lines

BLANK = " \t"  # other white space, such as a no-break space, may be a token


@dataclass(slots=True)
class Sentence:
    """A run of lines with the blank line that ends it. It has no tokens if none of them is one."""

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
    """An open file of sentences, to be iterated once. Their lines together are the whole file."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        self.path = path
        self._lines = lines

    def __iter__(self) -> Iterator[Sentence]:
        sentence, passage = None, Passage(self.path, "sentence", "a blank line ends a sentence")
        for number, text in self._lines:
            passage.add(number, text)
            sentence = sentence or Sentence(number, [])
            sentence.lines.append(text)
            if text.strip(BLANK):
                self._read_line(sentence, number, text)
            else:
                self._check(sentence)
                if sentence.tokens:  # blank lines and comments count towards the next sentence
                    passage.restart()
                yield sentence
                sentence = None
        if sentence:
            self._check(sentence)
            yield sentence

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

    @abstractmethod
    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        """Add the line's token to the sentence, if it holds one."""

    @abstractmethod
    def _check(self, sentence: Sentence) -> None:
        """Raise `FormatError` if the complete sentence is not well formed."""
