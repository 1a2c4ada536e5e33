"""Sentences that await their trees: CoNLL-U, or tokens alone, which become CoNLL-U."""

import re
from collections.abc import Iterable, Iterator

from skstruct.formats.columns import ColumnFile
from skstruct.formats.conllu import UNSPECIFIED
from skstruct.formats.detection import detect_format
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.lines import read_lines
from skstruct.formats.sentences import Sentence
from skstruct.formats.treebank import TreebankFile, check_length

_METADATA = re.compile(r"# *(\w+) *= *(.*)")


def read_unparsed(path: StrPath, *, encoding: str | None = None) -> Iterable[Sentence]:
    """Sentences of CoNLL-U, one at a time. Whatever HEAD and DEPREL hold is ignored."""
    name, lines = detect_format(path, read_lines(path, encoding=encoding), usual="columns")
    if name == "conllu":
        return _UncheckedTreebank(path, lines)
    return _as_conllu(_TokenFile(path, lines))


class _UncheckedTreebank(TreebankFile):
    def _check(self, sentence: Sentence) -> None:
        pass


class _TokenFile(ColumnFile):
    def _read_line(self, sentence: Sentence, number: int, text: str) -> None:
        super()._read_line(sentence, number, text)
        if sentence.tokens and self.width > 1:
            cause = (
                "a parser reads CoNLL-U, or one token a line, "
                f"but tabs or spaces give {self.width} columns"
            )
            raise FormatError(self.path, cause, number)
        check_length(sentence, self.path)


def _as_conllu(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """CoNLL-U has comments only at the start of a sentence, so that is where they go."""
    comments: list[str] = []
    count = 0
    for sentence in sentences:
        rows = set(sentence.line_numbers)
        lines = enumerate(sentence.lines, sentence.first_line)
        comments += (text for number, text in lines if number not in rows and text.startswith("#"))
        if sentence.tokens:
            count += 1
            yield _converted(sentence, comments, count)
            comments = []


def _converted(sentence: Sentence, comments: list[str], count: int) -> Sentence:
    given = {match[1]: match[2] for match in map(_METADATA.match, comments) if match}
    required = {"sent_id": str(count), "text": " ".join(sentence.tokens)}
    added = [f"# {key} = {value}" for key, value in required.items() if key not in given]
    spacing = _spacing(sentence.tokens, given.get("text", ""))
    rows = [
        [str(word), token, *[UNSPECIFIED] * 7, misc]
        for word, (token, misc) in enumerate(zip(sentence.tokens, spacing, strict=True), start=1)
    ]
    lines = [*comments, *added, *map("\t".join, rows)]
    start = sentence.line_numbers[0]  # the first word keeps its line, for messages and records
    numbers = list(range(start, start + len(rows)))
    return Sentence(start + len(rows) - len(lines), lines, sentence.tokens, rows, numbers)


def _spacing(tokens: list[str], text: str) -> Iterator[str]:
    """Each token's MISC, which must say where the text has no space."""
    end = 0
    for token in tokens:
        start = text.find(token, end)
        end = len(text) if start < 0 else start + len(token)
        yield "SpaceAfter=No" if text[end : end + 1].strip() else UNSPECIFIED
