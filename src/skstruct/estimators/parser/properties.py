"""The properties of words that a parser's templates use, such as "tag" or "lemma-1".

None is particular to one language. Saved models depend on every definition here.
"""

import functools
import itertools
import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of, select_pieces
from skstruct.compiled.random import scramble
from skstruct.estimators.parser.syntax import N_CLASSES, Words
from skstruct.estimators.tagger.words import number_values
from skstruct.formats.treebank import Word
from skstruct.linear.hashing import View

_OWN = ("word", "lemma", "suffix", "tag", "fine", "xtag", "feats", "key")
_NAME = re.compile(rf"({'|'.join(_OWN)}|before|after)([+-][1-9])?")

# The first three are `VERBS`, `PUNCTUATION` and `CONJUNCTIONS`.
_CLASSES = (
    *("VERB", "PUNCT", "CCONJ", "ADP", "SCONJ", "PART", "AUX", "DET", "PRON"),
    *("ADJ", "ADV", "INTJ", "NOUN", "NUM", "PROPN", "SYM", "X", "<root>"),
)
_CLOSED = frozenset(_CLASSES[1:9])
_LANDMARKS = 7  # the classes, from the first, that "before" and "after" look for
# The features that most affect where a word attaches, in the languages that have them.
_SYNTACTIC_FEATURES = ("Case=", "VerbForm=")
_MOST_FEATURES = 16  # of one word; an arc has a feature for each pair of them

_ROOT, _NOBODY = Word("<root>", "<root>"), Word("<nobody>", "<nobody>")


def is_property(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


@functools.lru_cache(maxsize=8192)
def syntactic_features(feats: str) -> str:
    """Those of the features that belong to a word's fine tag."""
    return "|".join(
        sorted(item for item in feats.split("|") if item.startswith(_SYNTACTIC_FEATURES))
    )


def _hash(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass"))


class _Analysis(NamedTuple):
    """A word's class, and the hashes of what its tag and features say."""

    kind: int
    tag: int
    fine: int
    feats: int
    each_feature: tuple[int, ...]


@functools.lru_cache(maxsize=8192)
def _analyse(upos: str, feats: str) -> _Analysis:
    items = sorted(feats.split("|")) if feats else []
    kind = _CLASSES.index(upos) if upos in _CLASSES else _hash(upos) % N_CLASSES
    fine, whole = f"{upos}\t{syntactic_features(feats)}", "\t".join([upos, "|".join(items)])
    each = tuple(map(_hash, items[:_MOST_FEATURES]))
    return _Analysis(kind, _hash(upos), _hash(fine), _hash(whole), each)


def _is_rich(word: Word, analysis: _Analysis) -> bool:
    return bool(word.lemma or word.xpos) or analysis.fine != analysis.feats


def _own_properties(word: Word, analysis: _Analysis) -> tuple[int, ...]:
    text = unicodedata.normalize("NFC", word.form).lower()
    _, tag, fine, feats, _ = analysis
    form = _hash(text)
    lemma = _hash(unicodedata.normalize("NFC", word.lemma).lower()) if word.lemma else form
    xtag = _hash(word.xpos) if word.xpos else fine
    key = form ^ tag if word.upos in _CLOSED else fine
    return form, lemma, _hash(text[-3:]), tag, fine, xtag, feats, key


class WordProperties:
    """A column of hashes for each property, with the rows of `Words`."""

    def __init__(self, sentences: Sequence[Sequence[Word]]) -> None:
        rooted = itertools.chain.from_iterable((_ROOT, *sentence) for sentence in sentences)
        distinct, tokens = number_values(itertools.chain([_NOBODY], rooted))
        bounds = 1 + bounds_of([len(sentence) + 1 for sentence in sentences])
        analyses = [_analyse(word.upos, word.feats) for word in distinct]
        hashes = itertools.chain.from_iterable(map(_own_properties, distinct, analyses))
        of_types = np.fromiter(hashes, np.uint32).reshape(len(distinct), -1)
        classes = np.array([analysis.kind for analysis in analyses], np.uint8)[tokens]
        self._bounds, self._rows = bounds, np.arange(len(tokens))
        sizes = np.diff(bounds, prepend=0)
        self._starts, self._stops = np.repeat(bounds - sizes, sizes), np.repeat(bounds, sizes)
        self._columns = {name: of_types[tokens, at] for at, name in enumerate(_OWN)}
        is_rich = np.array(list(map(_is_rich, distinct, analyses)))[tokens]
        self._is_bare = np.repeat(~np.logical_or.reduceat(is_rich, bounds - sizes), sizes)
        self._add_landmarks(np.flatnonzero(classes < _LANDMARKS))
        seen = np.zeros((len(tokens) + 1, N_CLASSES), np.uint16)
        seen[self._rows + 1, classes] = 1
        np.cumsum(seen, axis=0, out=seen)
        self._shared = classes, seen, *_morphology(analyses, tokens), self._sentence_keys()

    def words(self, views: Sequence[View], *, bare_apart: bool = False) -> Words:
        """With `bare_apart`, bare sentences share no feature with the others.

        A sentence is bare if it has no more annotation than the parser's own tagger would give.
        """
        table = np.empty((len(views), len(self._rows)), np.uint32)
        for column, view in zip(table, views, strict=True):
            column[:] = self._view(view) + (self._is_bare & bare_apart)
        return Words(self._bounds, np.ascontiguousarray(table.T), *self._shared)

    def _add_landmarks(self, marks: Ints) -> None:
        """The nearest verb, punctuation or function word to each side, as its key."""
        before = np.searchsorted(marks, self._rows, "left")
        after = np.searchsorted(marks, self._rows, "right") + 1
        for name, places in (("before", before), ("after", after)):
            self._columns[name] = self._within_sentence(
                self._columns["key"], np.pad(marks, 1)[places]
            )

    def _view(self, properties: View) -> Ints:
        digest = np.zeros(len(self._rows), np.uint64)
        for name in properties:
            digest = (digest + self._column(name)) * np.uint64(0x9E3779B97F4A7C15)
        return digest >> np.uint64(32)

    def _sentence_keys(self) -> Ints:
        placed = (self._rows - self._starts).astype(np.uint64) << np.uint64(32)
        sums = np.cumsum(scramble(placed | self._columns["word"]))
        return np.asarray(np.diff(sums[self._bounds - 1]))

    def _column(self, name: str) -> Ints:
        if name not in self._columns:
            own = self._columns[name[:-2]]
            self._columns[name] = self._within_sentence(own, self._rows + int(name[-2:]))
        return np.asarray(self._columns[name])

    def _within_sentence(self, column: Ints, rows: Ints) -> Ints:
        is_inside = (self._starts <= rows) & (rows < self._stops)
        return np.asarray(column[np.where(is_inside, rows, 0)])


def _morphology(analyses: list[_Analysis], tokens: Ints) -> tuple[Ints, Ints]:
    lists = [analysis.each_feature for analysis in analyses]
    starts = bounds_of(list(map(len, lists)))
    hashes = scramble(np.fromiter(itertools.chain.from_iterable(lists), np.uint64))
    bounds, places = select_pieces(starts, tokens)
    return bounds, hashes[places]
