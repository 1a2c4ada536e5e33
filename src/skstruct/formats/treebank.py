"""Sentences with their dependency trees, in CoNLL-U."""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skstruct.formats.conllu import COLUMNS, UNSPECIFIED, ConlluFile
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import read_lines
from skstruct.formats.sentences import BLANK, Sentence

MAX_WORDS = 2000  # in one sentence


class Word(NamedTuple):
    """A word with what is known of it. What is not known is empty."""

    form: str
    upos: str = ""
    feats: str = ""  # as in CoNLL-U: "Case=Nom|Number=Sing"
    lemma: str = ""
    xpos: str = ""


class Arc(NamedTuple):
    """A word's place in a tree. Words count from 1, and the head 0 is the root."""

    head: int
    relation: str


_UPOS, _HEAD, _DEPREL, _DEPS = map(COLUMNS.index, ("upos", "head", "deprel", "deps"))
_WORD_CELLS = operator.itemgetter(*map(COLUMNS.index, Word._fields))


class TreebankFile(ConlluFile):
    """CoNLL-U whose sentences are short enough to parse."""

    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        super()._read_line(sentence, number, text)
        check_length(sentence, self.path)


def read_treebank(
    path: StrPath, *, encoding: str | None = None
) -> tuple[list[list[Word]], list[list[Arc]]]:
    """Read CoNLL-U or CoNLL-X as the sentences and trees that `Parser.fit` takes.

    `path` may be gzipped, or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    sentences, trees = [], []
    for sentence in TreebankFile(path, read_lines(path, encoding=encoding)):
        if sentence.tokens:
            sentences.append(words_of(sentence))
            trees.append(_arcs_of(sentence, path))
    if not sentences:
        raise FormatError(path, "there are no sentences")
    return sentences, trees


def check_length(sentence: Sentence, path: StrPath) -> None:
    if len(sentence.tokens) > MAX_WORDS:
        cause = (
            f"the sentence that starts here is longer than the limit of {MAX_WORDS:,} words; "
            "a blank line ends a sentence"
        )
        raise FormatError(path, cause, sentence.line_numbers[0])


def words_of(sentence: Sentence) -> list[Word]:
    return list(itertools.starmap(_word, map(_WORD_CELLS, sentence.rows)))


def has_enhanced_graph(sentence: Sentence) -> bool:
    return any(cells[_DEPS] != UNSPECIFIED for cells in sentence.rows)


def with_tree(sentence: Sentence, words: Sequence[Word], arcs: Sequence[Arc]) -> str:
    """The sentence's text with these tags and arcs, and one blank line after it."""
    lines = sentence.lines.copy()
    for cells, number, word, arc in zip(
        sentence.rows, sentence.line_numbers, words, arcs, strict=True
    ):
        row = cells.copy()
        row[_UPOS] = word.upos or UNSPECIFIED
        row[_HEAD], row[_DEPREL] = str(arc.head), arc.relation or UNSPECIFIED
        lines[number - sentence.first_line] = "\t".join(row)
    if not lines[-1].strip(BLANK):
        lines.pop()
    return "\n".join(lines) + "\n\n" if lines else ""


def check_writable(labels: Iterable[str], path: StrPath) -> None:
    """A model that was trained in Python may have labels that would break a row."""
    for label in labels:
        if any(character in label for character in "\t\r\n"):
            cause = f"the label {quoted(label)} cannot be written as one column of CoNLL-U"
            raise FormatError(path, cause)


@functools.lru_cache(maxsize=2**15)  # most of a text is repeats, which can share one object
def _word(form: str, *others: str) -> Word:
    return Word(form, *map(_known, others))


def _known(cell: str) -> str:
    value = cell.strip(" ")
    return "" if value == UNSPECIFIED else value


def _arcs_of(sentence: Sentence, path: StrPath) -> list[Arc]:
    arcs: list[Arc] = []
    has_root = False
    for cells, line in zip(sentence.rows, sentence.line_numbers, strict=True):
        head, relation = cells[_HEAD], _known(cells[_DEPREL])
        if head == UNSPECIFIED or not relation:
            missing = "head" if head == UNSPECIFIED else "relation"
            raise FormatError(path, f"the word has no {missing}, and a whole tree is needed", line)
        if head == "0" and has_root:
            raise FormatError(path, "a second word has the head 0, but a tree has one root", line)
        has_root |= head == "0"
        arcs.append(Arc(int(head), relation))
    return arcs
