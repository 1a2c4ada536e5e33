"""Turning a file of tokens alone into CoNLL-U."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

from skstruct.formats.conllu import UNSPECIFIED
from skstruct.formats.errors import warn
from skstruct.formats.sentences import Sentence, SentenceFile

_METADATA = re.compile(r"# *(\w+) *= *(.*)")


def as_conllu(file: SentenceFile) -> Iterator[Sentence]:
    """Convert sentences of tokens. Comments move to the start of a sentence, as CoNLL-U asks."""
    comments: list[str] = []
    ids, reported = _SentenceIds(), set[str]()
    for sentence in file:
        rows = set(sentence.line_numbers)
        lines = enumerate(sentence.lines, sentence.first_line)
        comments += (text for number, text in lines if number not in rows and text.startswith("#"))
        if sentence.tokens:
            given = {m[1]: m[2].strip() for m in map(_METADATA.match, comments) if m}
            for fault in sorted(set(_faults(sentence.tokens, comments, given, ids)) - reported):
                reported.add(fault)
                cause = f"{fault}, so the output is not valid CoNLL-U; later cases are not reported"
                warn(file.path, cause, sentence.line_numbers[0])
            yield _converted(sentence, comments, given, ids.add(given.get("sent_id")))
            comments = []


class _SentenceIds:
    """Numbers the sentences that have no `sent_id`, avoiding the ids that others were given."""

    def __init__(self) -> None:
        self._given: set[str] = set()
        self._is_added = bytearray(1)  # by number. A set of all ids would grow with the file

    def __contains__(self, name: str) -> bool:
        is_number = re.fullmatch(r"[1-9][0-9]{0,17}", name) and int(name) < len(self._is_added)
        return name in self._given or bool(is_number and self._is_added[int(name)])

    def add(self, given: str | None) -> str:
        name = str(len(self._is_added))
        self._is_added.append(given is None and name not in self._given)
        if not self._is_added[-1]:
            spare = (f"{name}-{count}" for count in itertools.count(2))
            name = next(itertools.filterfalse(self.__contains__, spare)) if given is None else given
            self._given.add(name)
        return name


def _faults(
    tokens: list[str], comments: list[str], given: dict[str, str], ids: _SentenceIds
) -> Iterator[str]:
    """What the official validator would refuse, and only a change to the user's text could mend."""
    if given.get("sent_id", "") in ids:
        yield "an earlier sentence has this sent_id"
    if "text" in given and "".join(given["text"].split()) != "".join("".join(tokens).split()):
        yield "the tokens do not spell this sentence's '# text'"
    if not unicodedata.is_normalized("NFC", "\n".join(comments + tokens)):
        yield "this sentence is not in Unicode's normal form NFC"


def _converted(
    sentence: Sentence, comments: list[str], given: dict[str, str], sent_id: str
) -> Sentence:
    required = {"sent_id": sent_id, "text": " ".join(sentence.tokens)}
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
