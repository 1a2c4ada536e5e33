"""Finding tokens and sentences, as tagging of the boundaries between small units of text.

Saved models depend on the units, the labels and the attributes.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from skstruct.estimators.span_tagger.inputs import UNSPACED
from skstruct.estimators.tagger.fitted import FittedTagger
from skstruct.estimators.tagger.words import shape_of
from skstruct.formats.documents import PARAGRAPH_BREAK, Document, Token
from skstruct.formats.limits import in_batches

MAX_TOKENS = 400  # in a predicted sentence, since parsing takes time by the square of its length

# A unit is a run of letters, a run of digits, or any other character with its marks.
_UNIT = regex.compile(rf"(?:(?![{UNSPACED}])(?=\p{{L}})\X)+|(?:(?=\p{{N}})\X)+|\X")
_CHUNK = re.compile(r"(\S+)(\s*)")
_ADDRESS = re.compile(r"://|www\.|\w@\w|\w\.(?:com|org|net)\b")
# The label of a unit names what ends with it, if anything.
_NOTHING, _TOKEN, _MULTIWORD, _SENTENCE = "-", "token", "multiword", "+sentence"
_PIECE = 40  # units in a sequence; the attributes see past its ends
_BATCH = 1000  # sequences
_REACH = 12  # characters on each side of a boundary


class Unit(NamedTuple):
    text: str
    lower: str
    shape: str
    left: str  # the text from the last white space to the end of this unit
    right: str  # from its start to the next white space
    is_in_address: bool
    space_after: str = ""


_EDGE = Unit("", "", "", "", "", is_in_address=False)


def training_examples(
    texts: list[str], documents: list[Document]
) -> tuple[list[list[list[str]]], list[list[str]]]:
    """The `X` and `y` of the tagger. A boundary inside a unit cannot be learned."""
    X: list[list[list[str]]] = []
    y: list[list[str]] = []
    for text, document in zip(texts, documents, strict=True):
        labels, place = {}, 0
        for sentence in document:
            for token in sentence.tokens:
                place += len("".join(token.form.split()))
                labels[place] = _MULTIWORD if token.n_words > 1 else _TOKEN
            labels[place] += _SENTENCE
        units = _units(text)
        ends = itertools.accumulate(len(unit.text) for unit in units)
        X += in_batches(_attributes(units), _one, _PIECE)
        y += in_batches((labels.get(end, _NOTHING) for end in ends), _one, _PIECE)
    return X, y


def segment(tagger: FittedTagger, texts: list[str]) -> list[list[list[Token]]]:
    """The sentences of each text. A multiword token has `n_words` 2, until it is split."""
    units = list(map(_units, texts))
    pieces = (piece for own in units for piece in in_batches(_attributes(own), _one, _PIECE))
    tagged = (tags for batch in in_batches(pieces, _one, _BATCH) for tags in tagger.predict(batch))
    labels = itertools.chain.from_iterable(tagged)
    documents = [list(_sentences(own, labels)) for own in units]
    for text, sentences in zip(texts, documents, strict=True):
        if sentences and text[0].isspace():
            before = text[: len(text) - len(text.lstrip())]
            sentences[0][0] = sentences[0][0]._replace(space_before=before)
    return documents


def _sentences(units: list[Unit], labels: Iterator[str]) -> Iterator[list[Token]]:
    tokens, form = [], ""
    for index, (unit, label) in enumerate(zip(units, labels, strict=False), 1):
        form, space = form + unit.text, unit.space_after
        is_last = index == len(units) or _ends_paragraph(space)
        if label == _NOTHING and space in ("", " ") and not is_last:
            form += space
            continue
        tokens.append(Token(form, 1 + label.startswith(_MULTIWORD), space))
        form = ""
        if is_last or label.endswith(_SENTENCE) or len(tokens) == MAX_TOKENS:
            yield tokens
            tokens = []


def _units(text: str) -> list[Unit]:
    units: list[Unit] = []
    for chunk, space in _CHUNK.findall(text):
        units += _units_of_chunk(chunk, space)
    return units


@functools.lru_cache(maxsize=2**15)
def _units_of_chunk(chunk: str, space: str) -> list[Unit]:
    units, is_address = [], bool(_ADDRESS.search(chunk))
    for match in _UNIT.finditer(chunk):
        text, (start, end) = match[0], match.span()
        sides = chunk[max(end - _REACH, 0) : end].lower(), chunk[start : start + _REACH].lower()
        after = space if end == len(chunk) else ""
        units.append(Unit(text, text.lower(), shape_of(text), *sides, is_address, after))
    return units


def _attributes(units: list[Unit]) -> Iterator[list[str]]:
    """For the boundary after each unit `a`, which has `p` before it and `b` and `n` after it."""
    padded = [_EDGE, *units, _EDGE, _EDGE]
    for p, a, b, n in zip(padded, units, padded[2:], padded[3:], strict=False):
        if _ends_paragraph(a.space_after):
            b = n = _EDGE
        elif _ends_paragraph(b.space_after):
            n = _EDGE
        if _ends_paragraph(p.space_after):
            p = _EDGE
        gap = "_" if a.space_after or b is _EDGE else ""
        before, after = "_" if p.space_after else "", "_" if b.space_after else ""
        shapes = f"{a.shape} {gap} {b.shape}"
        yield [
            f"shapes {shapes}",
            f"shapes before {p.shape} {before} {shapes}",
            f"shapes after {shapes} {after} {n.shape}",
            f"shapes around {p.shape} {before} {shapes} {after} {n.shape}",
            f"address {a.is_in_address} {shapes} {after}",
            f"a {a.lower} {gap}",
            f"b {gap} {b.text}",
            f"ab {a.lower} {gap} {b.lower}",
            f"a and shape {a.lower} {gap} {b.shape}",
            f"pa {p.lower} {before} {a.lower} {gap}",
            f"bn {gap} {b.text} {after} {n.lower}",
            f"left {a.left} {gap}",
            f"right {a.shape} {gap} {b.right}",
            f"ending {a.left[-3:]} {gap}",
            f"length {min(len(p.text), 5)} {before} {p.shape} {a.shape} {gap} {b.shape}",
        ]


def _ends_paragraph(space: str) -> bool:
    return space not in ("", " ") and bool(PARAGRAPH_BREAK.search(space))


def _one(item: object) -> int:
    return 1
