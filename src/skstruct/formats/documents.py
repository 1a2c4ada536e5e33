"""Whole annotated documents: their sentences, tokens and white space, in and out of CoNLL-U."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from skstruct.formats.conllu import COLUMNS, UNSPECIFIED
from skstruct.formats.errors import FormatError, StrPath, quoted
from skstruct.formats.lines import read_lines
from skstruct.formats.output import atomic_text
from skstruct.formats.sentences import BLANK, Sentence
from skstruct.formats.treebank import Arc, TreebankFile, Word, arcs_of, words_of
from skstruct.validation.checks import describe, require
from skstruct.wording import counted

PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\u2029")

_FORM, _MISC = map(COLUMNS.index, ("form", "misc"))
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}
_UNESCAPES = {code: space for space, code in _ESCAPES.items()}
_ESCAPE = re.compile(r"\\[strn]|\\u[0-9a-fA-F]{4}")
_NEW = re.compile(r"# *new(doc|par)\b")
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_BREAKS_A_ROW = re.compile(r"[\t\r\n]")


class Token(NamedTuple):
    """A piece of the text. A multiword token, such as "don't", stands for several words."""

    form: str
    n_words: int = 1
    space_after: str = " "
    space_before: str = ""  # only at the start of a document


@dataclass
class AnnotatedSentence:
    """Words, their tree, and the tokens that they are written as: by default, one for each."""

    words: list[Word]
    arcs: list[Arc]
    tokens: list[Token] = field(default_factory=list)

    def __post_init__(self) -> None:
        n_words = len(self.words)
        require(n_words, "a sentence needs a word")
        for word in self.words:
            if not isinstance(word, Word):
                raise ValueError(f"a sentence holds Word objects, not {describe(word)}")
        self.tokens = self.tokens or [Token(word.form) for word in self.words]
        require(
            len(self.arcs) == n_words,
            f"a sentence of {counted(n_words, 'word')} has {counted(len(self.arcs), 'arc')}",
        )
        n_covered = sum(token.n_words for token in self.tokens)
        require(
            n_covered == n_words,
            f"the tokens stand for {counted(n_covered, 'word')}, not {n_words}",
        )

    @property
    def text(self) -> str:
        """With the white space around it, so that a document is its sentences' texts joined."""
        return "".join(token.space_before + token.form + token.space_after for token in self.tokens)

    def words_by_token(self) -> list[list[Word]]:
        words = iter(self.words)
        return [list(itertools.islice(words, token.n_words)) for token in self.tokens]


Document = list[AnnotatedSentence]


def text_of(document: Document) -> str:
    return "".join(sentence.text for sentence in document)


def read_documents(
    path: StrPath, *, encoding: str | None = None
) -> tuple[list[str], list[Document]]:
    """Read CoNLL-U as the texts and documents that `Annotator.fit` takes.

    `# newdoc` begins a document, and `# newpar` puts a blank line in its text. `path` may be
    compressed, or ``"-"`` for standard input. A malformed file raises `FormatError`.
    """
    documents: list[Document] = []
    begun: set[str] = set()
    for sentence in TreebankFile(path, read_lines(path, encoding=encoding)):
        begun.update(match[1] for match in map(_NEW.match, sentence.lines) if match)
        if not sentence.tokens:
            continue
        if "doc" in begun or not documents:
            documents.append([])
        elif begun:
            _end_paragraph(documents[-1][-1].tokens)
        begun.clear()
        tokens = list(_tokens(sentence, path))
        documents[-1].append(AnnotatedSentence(words_of(sentence), arcs_of(sentence), tokens))
    if not documents:
        raise FormatError(path, "there are no sentences")
    return list(map(text_of, documents)), documents


def write_conllu(path: StrPath, documents: Iterable[Iterable[AnnotatedSentence]]) -> None:
    """Write documents, each a list of sentences, as CoNLL-U that records all white space."""
    with atomic_text(path) as stream:
        stream.writelines(conllu_sentences(documents))


def conllu_sentences(documents: Iterable[Iterable[AnnotatedSentence]]) -> Iterator[str]:
    numbers = itertools.count(1)
    for document in documents:
        fault = "expected documents, each a list of sentences; put a lone document in a list"
        require(not isinstance(document, AnnotatedSentence), fault)
        begins = ["# newdoc", "# newpar"]
        for sentence, following in itertools.pairwise(itertools.chain(document, [None])):
            if not isinstance(sentence, AnnotatedSentence):
                raise ValueError(f"expected an AnnotatedSentence, not {describe(sentence)}")
            tokens, number = sentence.tokens, next(numbers)
            if following is None and not tokens[-1].space_after:
                # CoNLL-U forbids SpaceAfter=No before a new document.
                tokens = [*tokens[:-1], tokens[-1]._replace(space_after=" ")]
            text = "".join(token.form + " " * bool(token.space_after) for token in tokens)
            comments = *begins, f"# sent_id = {number}", f"# text = {text.rstrip(' ')}"
            rows = (_row(cells, number) for cells in _cells(sentence, tokens))
            yield "\n".join([*comments, *rows, "\n"])
            begins = ["# newpar"] if PARAGRAPH_BREAK.search(tokens[-1].space_after) else []


def _tokens(sentence: Sentence, path: StrPath) -> Iterator[Token]:
    n_covered = n_read = 0
    for number, line in enumerate(sentence.lines, sentence.first_line):
        cells = line.strip(BLANK).split("\t")
        if span := _RANGE.fullmatch(cells[0]):
            first, last = map(int, span.groups())
            if not (first == n_read + 1 == n_covered + 1 and first < last <= len(sentence.rows)):
                cause = f"the range {cells[0]} does not fit the words that follow it"
                raise FormatError(path, cause, number)
            n_words = last - n_read
        elif cells[0] == str(n_read + 1):
            n_read += 1
            if n_read <= n_covered:
                continue
            n_words = 1
        else:
            continue
        if cells[_FORM].isspace():
            raise FormatError(path, "the form is only white space", number)
        n_covered += n_words
        misc = dict(item.partition("=")[::2] for item in cells[_MISC].split("|"))
        before, after = (_unescaped(misc.get(key, "")) for key in ("SpacesBefore", "SpacesAfter"))
        usual = "" if misc.get("SpaceAfter") == "No" else " "
        yield Token(cells[_FORM], n_words, after or usual, before)


def _end_paragraph(tokens: list[Token]) -> None:
    if not PARAGRAPH_BREAK.search(tokens[-1].space_after):
        tokens[-1] = tokens[-1]._replace(space_after="\n\n")


def _cells(sentence: AnnotatedSentence, tokens: list[Token]) -> Iterator[list[str]]:
    words = enumerate(zip(sentence.words, sentence.arcs, strict=True), 1)
    for token in tokens:
        misc = _misc(token)
        for index, (number, (word, arc)) in enumerate(itertools.islice(words, token.n_words)):
            if token.n_words > 1 and index == 0:
                yield [f"{number}-{number + token.n_words - 1}", token.form, *[""] * 7, misc]
                misc = ""
            tags = word.lemma, word.upos, word.xpos, word.feats
            yield [str(number), word.form, *tags, str(arc[0]), arc[1], "", misc]


def _row(cells: list[str], sentence: int) -> str:
    if _BREAKS_A_ROW.search("".join(cells)):
        cell = quoted(next(filter(_BREAKS_A_ROW.search, cells)))
        raise ValueError(f"sentence {sentence}: {cell} cannot be written as one column")
    return "\t".join([cell or UNSPECIFIED for cell in cells])


def _misc(token: Token) -> str:
    items = [] if token.space_after else ["SpaceAfter=No"]
    if token.space_after not in ("", " "):
        items.append(f"SpacesAfter={_escaped(token.space_after)}")
    if token.space_before:
        items.append(f"SpacesBefore={_escaped(token.space_before)}")
    return "|".join(items)


def _escaped(spaces: str) -> str:
    return "".join(_ESCAPES.get(space) or f"\\u{ord(space):04X}" for space in spaces)


def _unescaped(code: str) -> str:
    """Only the white space counts, since other text belongs to no token."""
    text = _ESCAPE.sub(lambda match: _UNESCAPES.get(match[0]) or chr(int(match[0][2:], 16)), code)
    return "".join(filter(str.isspace, text))
