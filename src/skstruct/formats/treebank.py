"""Sentences with their dependency trees, from CoNLL-U."""

from typing import NamedTuple

from skstruct.formats.conllu import UNSPECIFIED, ConlluFile
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.lines import read_lines
from skstruct.formats.sentences import Sentence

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


def read_treebank(
    path: StrPath, *, encoding: str | None = None
) -> tuple[list[list[Word]], list[list[Arc]]]:
    """Read CoNLL-U or CoNLL-X as the sentences and trees that `Parser.fit` takes."""
    sentences, trees = [], []
    for sentence in ConlluFile(path, read_lines(path, encoding=encoding)):
        if sentence.tokens:
            sentences.append(words_of(sentence))
            trees.append(arcs_of(sentence, path))
    if not sentences:
        raise FormatError(path, "there are no sentences")
    return sentences, trees


def words_of(sentence: Sentence) -> list[Word]:
    return [
        Word(
            form,
            "" if upos == UNSPECIFIED else upos,
            "" if feats == UNSPECIFIED else feats,
            "" if lemma == UNSPECIFIED else lemma,
            "" if xpos == UNSPECIFIED else xpos,
        )
        for _, form, lemma, upos, xpos, feats, _, _, _, _ in sentence.rows
    ]


def arcs_of(sentence: Sentence, path: StrPath) -> list[Arc]:
    arcs: list[Arc] = []
    has_root = False
    for (*_, head, relation, _, _), line in zip(sentence.rows, sentence.line_numbers, strict=True):
        if UNSPECIFIED in (head, relation) or not relation:
            missing = "head" if head == UNSPECIFIED else "relation"
            raise FormatError(path, f"the word has no {missing}, and a whole tree is needed", line)
        if head == "0" and has_root:
            raise FormatError(path, "a second word has the head 0, but a tree has one root", line)
        has_root |= head == "0"
        arcs.append(Arc(int(head), relation))
    return arcs
