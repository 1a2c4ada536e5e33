"""Column files: a token a line, then its tags, split by tabs or by spaces."""

import re

from skstruct.formats.errors import FormatError, StrPath, warn
from skstruct.formats.lines import Lines, look_ahead
from skstruct.formats.sentences import BLANK, Sentence, SentenceFile

_DOCUMENT_START = "-DOCSTART-"
_SPACED_CELL = re.compile(r"[^ \t]+")
# "# sent_id = 1", "#sent_id = 1", "#id=1", "# newdoc": comments whatever the number of columns.
_METADATA = re.compile(r"# +\w[^\t=]*=|#\w+ = |#\w+=\S*$|# new(doc|par)\b")
_QUOTED = re.compile(r'".+"')
_HEADINGS = re.compile(
    r"(words?|tokens?|form|text) (.* )?(tags?|labels?|[ux]?pos|ner)", re.IGNORECASE
)
_ROW_NUMBERS = ["1", "2", "3"]
_SPREADSHEET_QUOTE = '""""'  # how a spreadsheet saves the token "


def find_first_row(lines: Lines) -> tuple[str, Lines]:
    """Return the first row of cells ("" if there is none), and all lines from the start."""

    def may_be_row(text: str) -> bool:
        return bool(text.strip(BLANK)) and not (
            text.startswith(_DOCUMENT_START) or _METADATA.match(text)
        )

    seen, lines = look_ahead(lines, lambda text: may_be_row(text) and not text.startswith("#"))
    return next(filter(may_be_row, reversed(seen)), ""), lines


class ColumnFile(SentenceFile):
    """The first row fixes the separator and the number of columns."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        first_row, lines = find_first_row(lines)
        super().__init__(path, lines)
        self._spaced = "\t" not in first_row and " " in first_row.strip(BLANK)
        cells = self._split(first_row)
        self.width = len(cells)
        self._may_be_numbered, self._has_warned = self.width > 2, False
        if self.width > 1 and all(map(_QUOTED.fullmatch, cells)):
            raise FormatError(path, "the cells are in quotes; save the file without quoting")
        if self.width > 1 and _HEADINGS.fullmatch(" ".join(cells)):
            warn(path, "the first row looks like a header, but is read as a token")

    def column_index(self, column: str | int | None) -> int:
        if self.width == 1:
            return 1
        if column is None:
            return self.width - 1
        if str(column) not in map(str, range(2, self.width + 2)):
            cause = f"there is no column of tags {column!r}; give a number from 2 to {self.width}"
            raise FormatError(self.path, cause)
        return int(column) - 1

    @property
    def _separators(self) -> str:
        return BLANK if self._spaced else "\t"

    def _split(self, text: str) -> list[str]:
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

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        if text.startswith(_DOCUMENT_START) or (
            text.startswith("#") and self._is_comment(text.rstrip(BLANK), sentence)
        ):
            return
        cells = self._split(text)
        if len(cells) != self.width:
            separator = "spaces" if self._spaced else "tabs"
            cause = (
                f"expected {self.width} column(s) split by {separator}, as in the first row, "
                f"but found {len(cells)}"
            )
            raise FormatError(self.path, cause, number)
        if not cells[0]:
            raise FormatError(self.path, "the token is empty", number)
        sentence.add(cells[0], cells, number)

    def _is_comment(self, text: str, sentence: Sentence) -> bool:
        """Tell a comment from a token such as # or #tag."""
        if _METADATA.match(text):
            return True
        if self.width == 1:
            return " " in text
        return not sentence.tokens and "\t" not in text and len(self._split(text)) != self.width

    def _check(self, sentence: Sentence) -> None:
        self._check_numbering(sentence)
        if not self._has_warned and _SPREADSHEET_QUOTE in sentence.tokens:
            self._has_warned = True
            line = sentence.line_numbers[sentence.tokens.index(_SPREADSHEET_QUOTE)]
            cause = "a spreadsheet seems to have added quotes, which are read as part of the tokens"
            warn(self.path, cause, line)

    def _check_numbering(self, sentence: Sentence) -> None:
        """Refuse a first column of row numbers, which a tagger would learn from as words."""
        start = sentence.tokens[:3]
        self._may_be_numbered &= start == _ROW_NUMBERS[: len(start)]
        if self._may_be_numbered and start == _ROW_NUMBERS:
            cause = "the first column numbers the tokens, but it must hold the tokens themselves"
            raise FormatError(self.path, cause, sentence.line_numbers[0])
