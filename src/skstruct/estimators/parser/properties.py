"""The properties of words that a parser's templates use, such as "tag" or "lemma-1".

None is particular to one language. Saved models depend on every definition here.
"""

import functools
import itertools
import re
import struct
import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.random import scramble
from skstruct.estimators.parser.syntax import MOST_FEATURES, N_CLASSES, Words
from skstruct.formats.treebank import Word
from skstruct.linear.hashing import View

_OWN = ("word", "lemma", "suffix", "tag", "fine", "xtag", "feats", "key")
_COLUMNS = (*_OWN, "before", "after")
_NAME = re.compile(rf"({'|'.join(_COLUMNS)})([+-][1-9])?")
_WORD, _KEY, _BEFORE, _AFTER = map(_COLUMNS.index, ("word", "key", "before", "after"))
# A word's record holds its own properties, then these, and then the hash of each feature.
_CLASS, _IS_RICH, _N_FEATURES, _FEATURES = range(len(_OWN), len(_OWN) + 4)
_RECORD = struct.Struct(f"{_FEATURES}I")
_END = -1  # of a view's terms
_MIXER = np.uint64(0x9E3779B97F4A7C15)

# The first three are `VERBS`, `PUNCTUATION` and `CONJUNCTIONS`.
_CLASSES = (
    *("VERB", "PUNCT", "CCONJ", "ADP", "SCONJ", "PART", "AUX", "DET", "PRON"),
    *("ADJ", "ADV", "INTJ", "NOUN", "NUM", "PROPN", "SYM", "X", "<root>"),
)
_CLOSED = frozenset(_CLASSES[1:9])
_LANDMARKS = 7  # the classes, from the first, that "before" and "after" look for
# The features that most affect where a word attaches, in the languages that have them.
_SYNTACTIC_FEATURES = ("Case=", "VerbForm=")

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
    n_features: int
    each_feature: bytes


@functools.lru_cache(maxsize=8192)
def _analyse(upos: str, feats: str) -> _Analysis:
    items = sorted(feats.split("|")) if feats else []
    kind = _CLASSES.index(upos) if upos in _CLASSES else _hash(upos) % N_CLASSES
    fine, whole = f"{upos}\t{syntactic_features(feats)}", "\t".join([upos, "|".join(items)])
    each = np.fromiter(map(_hash, items[:MOST_FEATURES]), np.uint32)
    return _Analysis(kind, _hash(upos), _hash(fine), _hash(whole), len(each), each.tobytes())


@functools.lru_cache(maxsize=2**15)  # most of a text is repeats
def _record(word: Word) -> bytes:
    text = unicodedata.normalize("NFC", word.form).lower()
    kind, tag, fine, feats, n_features, each_feature = _analyse(word.upos, word.feats)
    form = _hash(text)
    lemma = _hash(unicodedata.normalize("NFC", word.lemma).lower()) if word.lemma else form
    xtag = _hash(word.xpos) if word.xpos else fine
    key = form ^ tag if word.upos in _CLOSED else fine
    own = form, lemma, _hash(text[-3:]), tag, fine, xtag, feats, key
    is_rich = bool(word.lemma or word.xpos) or fine != feats
    return _RECORD.pack(*own, kind, is_rich, n_features) + each_feature


class Views(NamedTuple):
    """Views, as compiled code reads them."""

    terms: Ints  # (term, 2): the column and offset of each property of a view, and then `_END`
    n_views: int

    @staticmethod
    def of(views: Sequence[View]) -> "Views":
        terms = []
        for view in views:
            for match in filter(None, map(_NAME.fullmatch, view)):
                terms.append((_COLUMNS.index(match[1]), int(match[2] or 0)))
            terms.append((_END, 0))
        return Views(np.array(terms, np.int64), len(views))


class WordProperties:
    """A column of hashes for each property, with the rows of `Words`."""

    def __init__(self, sentences: Sequence[Sequence[Word]]) -> None:
        rooted = itertools.chain.from_iterable((_ROOT, *sentence) for sentence in sentences)
        joined = bytearray().join(map(_record, itertools.chain([_NOBODY], rooted)))
        records = np.frombuffer(joined, np.uint32)
        ends = itertools.accumulate((len(x) + 1 for x in sentences), initial=1)
        self._cuts = np.array([0, *ends])  # row 0 is like a sentence of its own
        n_rows = int(self._cuts[-1])
        self._columns = np.empty((n_rows, len(_COLUMNS)), np.uint32)
        self._is_bare = np.empty(len(sentences) + 1, bool)
        keys = np.empty(len(sentences) + 1, np.uint64)
        by_row = np.empty(n_rows, np.uint8), np.zeros((n_rows + 1, N_CLASSES), np.uint16)
        features = np.empty(len(records) - n_rows * _FEATURES, np.uint64)
        shared = *by_row, np.zeros(n_rows + 1, np.int64), features
        _read_records(records, self._cuts, self._columns, self._is_bare, keys, *shared)
        self._shared = *shared, keys[1:]

    def words(self, views: Views, *, bare_apart: bool = False) -> Words:
        """With `bare_apart`, bare sentences share no feature with the others.

        A sentence is bare if it has no more annotation than the parser's own tagger would give.
        """
        table = np.empty((len(self._columns), views.n_views), np.uint32)
        _hash_views(self._cuts, self._columns, self._is_bare, bare_apart, views.terms, table)
        return Words(self._cuts[1:], table, *self._shared)


@kernel
def _read_records(
    records: Ints,
    cuts: Ints,
    columns: Ints,
    is_bare: Bools,
    keys: Ints,
    classes: Ints,
    seen: Ints,
    morphology_bounds: Ints,
    morphology: Ints,
) -> None:
    at = 0
    for sentence in range(len(cuts) - 1):
        start, stop = cuts[sentence], cuts[sentence + 1]
        is_bare[sentence], keys[sentence] = True, 0
        for row in range(start, stop):
            for column in range(_CLASS):
                columns[row, column] = records[at + column]
            classes[row] = records[at + _CLASS]
            for kind in range(N_CLASSES):
                seen[row + 1, kind] = seen[row, kind] + (kind == classes[row])
            is_bare[sentence] &= records[at + _IS_RICH] == 0
            placed = np.uint64(row - start) << np.uint64(32)
            keys[sentence] += scramble(placed | np.uint64(columns[row, _WORD]))
            morphology_bounds[row + 1] = morphology_bounds[row] + records[at + _N_FEATURES]
            at += _FEATURES
            for place in range(morphology_bounds[row], morphology_bounds[row + 1]):
                morphology[place] = scramble(np.uint64(records[at]))
                at += 1
        # The nearest verb, punctuation or function word to each side, as its key.
        before = after = 0
        for row in range(start, stop):
            mirrored = start + stop - 1 - row
            columns[row, _BEFORE] = columns[before, _KEY]
            columns[mirrored, _AFTER] = columns[after, _KEY]
            before = row if classes[row] < _LANDMARKS else before
            after = mirrored if classes[mirrored] < _LANDMARKS else after


@kernel
def _hash_views(
    cuts: Ints, columns: Ints, is_bare: Bools, bare_apart: bool, terms: Ints, into: Ints
) -> None:
    for sentence in range(len(cuts) - 1):
        start, stop = cuts[sentence], cuts[sentence + 1]
        apart = np.uint64(bare_apart and is_bare[sentence])
        for row in range(start, stop):
            view, digest = 0, np.uint64(0)
            for term in range(len(terms)):
                column, other = terms[term, 0], row + terms[term, 1]
                if column == _END:
                    into[row, view] = np.uint32((digest >> np.uint64(32)) + apart)
                    view, digest = view + 1, np.uint64(0)
                else:
                    value = columns[other if start <= other < stop else 0, column]
                    digest = (digest + np.uint64(value)) * _MIXER
