"""Column files: a token a line, with its tags, split by tabs, by spaces, or as CSV."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skstruct.formats.csv import csv_line, find_delimiter, unescaped
from skstruct.formats.errors import FormatError, StrPath, quoted, warn
from skstruct.formats.layout_checks import find_misreading, look_like_sentences
from skstruct.formats.lines import Lines, first_lines, look_ahead
from skstruct.formats.sentences import BLANK, Columns, Sentence, SentenceFile
from skstruct.wording import counted

_DOCUMENT_START = "-DOCSTART-"
_SPACED_CELL = re.compile(r"[^ \t]+")
# "# sent_id = 1", "#sent_id = 1", "#id=1", "# newdoc": comments whatever the number of columns.
_METADATA = re.compile(r"# +\w[^\t=]*=|#\w+ = |#\w+=\S*$|# new(doc|par)\b")
_QUOTED = re.compile(r'".+"')
_TOKEN_HEADING = re.compile(r"words?|tokens?|form|text", re.IGNORECASE)
_TAG_HEADING = re.compile(r"(\w+_)?(tags?|labels?)|[ux]?pos|ner", re.IGNORECASE)
_SPREADSHEET_QUOTE = '""""'  # how a spreadsheet saves the token "
_RAW_TEXT = "for raw text, give --text"
_SAMPLE_LINES = 1000


def find_first_row(lines: Lines) -> tuple[str, Lines]:
    """Return the first row of cells ("" if there is none), and all lines from the start."""

    def may_be_row(text: str) -> bool:
        return bool(text.strip(BLANK)) and not (
            text.startswith(_DOCUMENT_START) or _METADATA.match(text)
        )

    seen, lines = look_ahead(lines, lambda text: may_be_row(text) and not text.startswith("#"))
    return next(filter(may_be_row, reversed(seen)), ""), lines


class ColumnFile(SentenceFile):
    """The first row fixes the separator and the number of columns, and may be a header."""

    name = "a column file"

    def __init__(self, path: StrPath, lines: Lines) -> None:
        self._first_row, lines = find_first_row(lines)
        super().__init__(path, lines)
        self._spaced = "\t" not in self._first_row and " " in self._first_row.strip(BLANK)
        self._first_cells = self._split(self._first_row)
        self.width = len(self._first_cells)
        self.is_stated = False  # whether the user has said where the tokens are
        self.new_heading = "tag"  # of a column that `render` adds
        self._header: list[str] = []
        self._header_line: int | None = None
        self._token, self._sentence = 0, -1
        self._sentence_name, self._has_warned = "", False
        if self.width > 1 and all(map(_QUOTED.fullmatch, self._first_cells)):
            raise FormatError(path, "the cells are in quotes; save the file without quoting")

    def select(self, columns: Columns) -> None:
        cells, tags = self._first_cells, (columns.tags or "").split(",")
        names = {name for name in (*tags, *columns[1:]) if name and not name.isdecimal()}
        is_usual = any(map(_TOKEN_HEADING.fullmatch, cells)) and any(
            map(_TAG_HEADING.fullmatch, cells)
        )
        self._header = cells if is_usual or not names.isdisjoint(cells) else []
        self.is_stated |= columns.token is not None
        if self.width == 1:
            return
        if columns.sentence is not None:
            self._sentence = self._index("sentences", columns.sentence, self.width)
        self._token = int(self._sentence == 0)
        if columns.token is not None:
            self._token = self._index("tokens", columns.token, self.width)
        if self._token == self._sentence:
            raise FormatError(self.path, "one column cannot hold both tokens and sentences")

    def lacks_heading(self, column: str) -> bool:
        """Whether the file has a header, and this is a name that is not in it."""
        return bool(self._header) and not column.isdecimal() and column not in self._header

    def column_index(self, column: str | int | None) -> int:
        if self.width == 1:
            return 1
        if column is None:
            later = (i for i in range(self._token + 1, self.width) if i != self._sentence)
            return max(later, default=self.width)
        index = self._index("tags", str(column), self.width + 1)
        if index in (self._token, self._sentence):
            held = "token" if index == self._token else "sentence"
            cause = f"column {index + 1} is read as {held}s, so it holds no tags"
            raise FormatError(self.path, f"{cause}; see --{held}-column")
        return index

    def _index(self, content: str, column: str, limit: int) -> int:
        if column in map(str, range(1, limit + 1)):
            return int(column) - 1
        if column in self._header:
            return self._header.index(column)
        cause = (
            f"there is no column of {content} {quoted(column)}; give a number from 1 to "
            f"{self.width}, or a name in the first row, {quoted(self._first_row)}"
        )
        raise FormatError(self.path, cause)

    def __iter__(self) -> Iterator[Sentence]:
        self._check_layout()
        return super().__iter__()

    def render(self, sentence: Sentence, index: int, tags: Sequence[object]) -> str:
        position = (self._header_line or 0) - sentence.first_line
        if index == self.width and 0 <= position < len(sentence.lines):
            sentence.lines[position] = self._with_cell(self._first_row, index, self.new_heading)
        return super().render(sentence, index, tags)

    def _separators(self, index: int) -> str:
        return BLANK if self._spaced else "\t"

    def _split(self, text: str, number: int | None = None) -> list[str]:
        if self._spaced:
            return _SPACED_CELL.findall(text)
        return [cell.strip(" ") or cell for cell in text.rstrip(BLANK).split("\t")]

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        if not self._spaced:
            return super()._with_cell(text, index, cell)
        if index == self.width:
            return f"{text.rstrip(BLANK)} {cell}"
        start, stop = list(_SPACED_CELL.finditer(text))[index].span()
        return text[:start] + cell + text[stop:]

    def _begins_sentence(self, number: int, text: str) -> bool:
        """A blank cell continues the sentence, since some files name it on its first row alone."""
        if self._sentence < 0 or len(cells := self._split(text, number)) != self.width:
            return False
        previous = self._sentence_name
        self._sentence_name = cells[self._sentence].strip() or previous
        return self._sentence_name != previous

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        if self._header and self._header_line is None and text == self._first_row:
            self._header_line = number
            return
        if text.startswith(_DOCUMENT_START) or (
            text.startswith("#") and self._is_comment(text.rstrip(BLANK), sentence)
        ):
            return
        cells = self._split(text, number)
        if len(cells) != self.width:
            raise FormatError(self.path, self._width_fault(len(cells)), number)
        if not cells[self._token]:
            raise FormatError(self.path, "the token is empty", number)
        sentence.add(cells[self._token], cells, number)

    def _width_fault(self, found: int) -> str:
        separator, hint = ("spaces", f"; {_RAW_TEXT}") if self._spaced else ("tabs", "")
        expected = (
            f"expected {counted(self.width, 'column')} split by {separator}, as in the first row"
        )
        return f"{expected}, but found {found}{hint}"

    def _is_comment(self, text: str, sentence: Sentence) -> bool:
        """Tell a comment from a token such as # or #tag."""
        if _METADATA.match(text):
            return True
        if self.width == 1:
            return " " in text
        is_odd = len(self._split(text)) != self.width
        if self._token > 0:
            return not sentence.tokens and (is_odd or self._first_cells[0].isdecimal())
        return not sentence.tokens and "\t" not in text and is_odd

    def _check(self, sentence: Sentence) -> None:
        if not self._has_warned and _SPREADSHEET_QUOTE in sentence.tokens:
            self._has_warned = True
            line = sentence.line_numbers[sentence.tokens.index(_SPREADSHEET_QUOTE)]
            cause = "a spreadsheet seems to have added quotes, which are read as part of the tokens"
            warn(self.path, cause, line)

    def _check_layout(self) -> None:
        sample = list(self._sample())[bool(self._header) :]
        if not sample:
            return
        (line, first), rows = sample[0], [cells for _, cells in sample]
        if self.width == 1 and look_like_sentences([token for (token,) in rows]):
            warn(self.path, f"each line is read as one token; {_RAW_TEXT}", line)
        if found := find_misreading(rows, self._token):
            cause = f"in rows such as {quoted(' '.join(first))}, {found.cause}"
            if found.is_certain or not self.is_stated:
                raise FormatError(self.path, cause, line)
            warn(self.path, cause, line)

    def _sample(self) -> Iterator[tuple[int, list[str]]]:
        """The first rows that are surely not comments."""
        texts, lines = first_lines(self._lines, _SAMPLE_LINES)
        seen = list(itertools.islice(lines, len(texts)))
        self._lines = itertools.chain(seen, lines)
        for number, text in seen:
            if text.strip(self._blank) and not text.startswith(("#", _DOCUMENT_START)):
                with suppress(FormatError):  # reported when the line is read
                    if len(cells := self._split(text)) == self.width:
                        yield number, cells


class CsvColumnFile(ColumnFile):
    """Cells may be quoted, but stay on one line. A row of empty cells ends a sentence."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        self.path = path
        self._hint, self._delimiter, lines = find_delimiter(lines)
        self._blank = BLANK + self._delimiter
        super().__init__(path, lines)

    def render(self, sentence: Sentence, index: int, tags: Sequence[object]) -> str:
        hint, self._hint = self._hint, ""
        return hint + super().render(sentence, index, tags)

    def _separators(self, index: int) -> str:
        return ""

    def _split(self, text: str, number: int | None = None) -> list[str]:
        rows = csv.reader([text], delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            return list(map(unescaped, next(rows))) or [""]
        except csv.Error as error:
            raise FormatError(self.path, f"malformed CSV: {error}", number) from error

    def _with_cell(self, text: str, index: int, cell: str) -> str:
        cells = self._split(text)
        cells[index : index + 1] = [cell]
        return csv_line(cells, self._delimiter).removesuffix("\n")

    def _width_fault(self, found: int) -> str:
        expected = f"expected {counted(self.width, 'cell')} split by {self._delimiter!r}"
        return f"{expected}, as in the first row, but found {found}"

    def _check(self, sentence: Sentence) -> None:
        """A spreadsheet's quotes have been removed."""
