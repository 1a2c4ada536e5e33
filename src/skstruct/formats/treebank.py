"""Reading sentences for a parser, with or without their trees, and writing trees as CoNLL-U."""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from skstruct.formats.columns import ColumnFile
from skstruct.formats.conllu import COLUMNS, SECOND_ROOT, UNSPECIFIED, ConlluFile
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import Lines, read_lines
from skstruct.formats.sentences import BLANK, Sentence
from skstruct.formats.tagged import detect_format
from skstruct.formats.token_lists import as_conllu

MAX_WORDS = 2000  # in one sentence


class Word(NamedTuple):
    """A word and its annotation. A field that is not known is empty."""

    form: str
    upos: str = ""
    feats: str = ""  # as in CoNLL-U: "Case=Nom|Number=Sing"
    lemma: str = ""
    xpos: str = ""


class Arc(NamedTuple):
    """A word's head and relation. Words count from 1, and the head 0 is the root."""

    head: int
    relation: str


_HEAD, _DEPREL, _DEPS = map(COLUMNS.index, ("head", "deprel", "deps"))
_WORD_CELLS = operator.itemgetter(*map(COLUMNS.index, Word._fields))


def read_treebank(
    path: StrPath, *, encoding: str | None = None, partial: bool = False
) -> tuple[list[list[Word]], list[list[Arc]]]:
    """Read CoNLL-U or CoNLL-X as the sentences and trees that `Parser.fit` takes.

    `path` may be compressed, or ``"-"`` for standard input. A malformed file raises `FormatError`.
    With `partial`, a HEAD or DEPREL may be `_`, which is read as `None`, for unknown.
    """
    sentences, trees = [], []
    lines = read_lines(path, encoding=encoding)
    for sentence in _PartialFile(path, lines) if partial else TreebankFile(path, lines):
        if sentence.tokens:
            sentences.append(words_of(sentence))
            trees.append(arcs_of(sentence))
    if not sentences:
        raise FormatError(path, "there are no sentences")
    return sentences, trees


def read_unparsed(path: StrPath, *, encoding: str | None = None) -> Iterable[Sentence]:
    """Stream sentences to be parsed, from CoNLL-U or from a file of tokens, as CoNLL-U."""
    name, lines = detect_format(path, read_lines(path, encoding=encoding), expected="columns")
    return UnparsedFile(path, lines) if name == "conllu" else as_conllu(_TokenFile(path, lines))


def words_of(sentence: Sentence) -> list[Word]:
    return list(itertools.starmap(_word, map(_WORD_CELLS, sentence.rows)))


def arcs_of(sentence: Sentence) -> list[Arc]:
    return list(map(_arc, sentence.rows))


def has_enhanced_graph(sentence: Sentence) -> bool:
    return any(cells[_DEPS] != UNSPECIFIED for cells in sentence.rows)


def with_tree(
    sentence: Sentence,
    words: Sequence[Word],
    arcs: Sequence[Arc],
    fields: Sequence[str] = ("upos",),
) -> str:
    """The sentence's text with these arcs and fields of words, and one blank line after it."""
    lines, first = sentence.lines.copy(), sentence.first_line
    places = [(COLUMNS.index(name), Word._fields.index(name)) for name in fields]
    for cells, number, word, arc in zip(
        sentence.rows, sentence.line_numbers, words, arcs, strict=True
    ):
        row = cells.copy()
        for column, field in places:
            row[column] = word[field] or UNSPECIFIED
        row[_HEAD], row[_DEPREL] = str(arc.head), arc.relation or UNSPECIFIED
        lines[number - first] = "\t".join(row)
    if not lines[-1].strip(BLANK):
        lines.pop()
    return "\n".join(lines) + "\n\n" if lines else ""


def check_writable(labels: Iterable[str], path: StrPath) -> None:
    """Refuse labels that would break a row, as a model trained in Python may have."""
    for label in labels:
        if any(character in label for character in "\t\r\n"):
            cause = f"the label {quoted(label)} cannot be written as one column"
            raise FormatError(path, cause)


@functools.lru_cache(maxsize=2**15)  # most of a text is repeats, which can share one object
def _word(form: str, *others: str) -> Word:
    return Word(form, *map(_known, others))


def _arc(cells: list[str]) -> Arc:
    head: Any = None if cells[_HEAD] == UNSPECIFIED else int(cells[_HEAD])
    relation: Any = _known(cells[_DEPREL]) or None
    return Arc(head, relation)


def _known(cell: str) -> str:
    value = cell.strip(" ")
    return "" if value == UNSPECIFIED else value


class UnparsedFile(ConlluFile):
    """CoNLL-U whose sentences are short enough to parse."""

    def __init__(self, path: StrPath, lines: Lines) -> None:
        super().__init__(path, lines)
        if self.names[:_DEPS] != COLUMNS[:_DEPS] or len(self.names) < len(COLUMNS):
            cause = "this is CoNLL-U Plus with other columns; trees need the usual ten first"
            raise FormatError(path, cause, 1)

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        super()._read_line(sentence, number, text)
        _check_length(sentence, self.path)

    def _check(self, sentence: Sentence) -> None:
        """HEAD and DEPREL are to be replaced, so they may hold anything."""


class TreebankFile(UnparsedFile):
    def _check(self, sentence: Sentence) -> None:
        for cells, line in zip(sentence.rows, sentence.line_numbers, strict=True):
            if cells[_HEAD] == UNSPECIFIED or not _known(cells[_DEPREL]):
                missing = "head" if cells[_HEAD] == UNSPECIFIED else "relation"
                cause = f"the word has no {missing}, and a whole tree is needed"
                cause += "; for partial trees, use --unknown _ or partial=True"
                raise FormatError(self.path, cause, line)
        self._check_tree(sentence, root="single")


class _PartialFile(UnparsedFile):
    def _check(self, sentence: Sentence) -> None:
        self._check_tree(sentence, root="fixed")
        words = zip(sentence.rows, sentence.line_numbers, strict=True)
        for line in [line for cells, line in words if cells[_HEAD] == "0"][1:]:
            raise FormatError(self.path, SECOND_ROOT, line)


class _TokenFile(ColumnFile):
    def _check_layout(self) -> None:
        """There is only one layout, and `_read_line` checks it."""

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        super()._read_line(sentence, number, text)
        if sentence.tokens and self.width > 1:
            cause = (
                "a parser reads CoNLL-U, or one token a line, "
                f"but tabs or spaces give {self.width} columns"
            )
            raise FormatError(self.path, cause, number)
        _check_length(sentence, self.path)


def _check_length(sentence: Sentence, path: StrPath) -> None:
    if len(sentence.tokens) > MAX_WORDS:
        cause = (
            f"the sentence that starts here is longer than the limit of {MAX_WORDS:,} words; "
            "a blank line ends a sentence"
        )
        raise FormatError(path, cause, sentence.line_numbers[0])
