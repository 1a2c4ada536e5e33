"""The built-in features of tokens. Strings are handled once for each distinct word.

Saved models depend on the views, on the templates and on their order.
"""

import functools
import itertools
import operator
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.lookup import HashTable, Texts, put_texts
from skstruct.estimators.tagger import word_columns
from skstruct.linear.rows import Rows
from skstruct.validation.checks import require, require_array, require_names

# A view is a function of a word. None is particular to a language or a script.
_PREFIXES = range(1, word_columns.N_PREFIXES + 1)
_SUFFIXES = range(1, word_columns.N_SUFFIXES + 1)

VIEWS = (
    "word",
    "shape",
    *(f"prefix{length}" for length in _PREFIXES),
    *(f"suffix{length}" for length in _SUFFIXES),
)

# A template is a view of the word at an offset, or the pair of that view there and at offset 0.
_SINGLES = {0: VIEWS, -1: ("word", "suffix3"), 1: ("word", "suffix3")}
_FAR_SINGLES = {-2: ("word",), 2: ("word",)}
_PAIRS = (("word", -1), ("word", 1), ("shape", -1), ("shape", 1))

# The first codes of every view. Values and pairs seen just once share the code for the unknown,
# whose weights then serve for values that training never saw. Words themselves are all kept.
_UNKNOWN, _OUTSIDE = 0, word_columns.OUTSIDE
_RESERVED = ["<rare>", "<edge>"]
LEAST_COUNT = 2

_NO_TEXTS, _NO_VALUES = Texts.of([]), np.zeros(0, np.float32)


@dataclass(frozen=True)
class WordFeatures:
    words: list[str]  # those of training, so that prediction can skip their strings
    codes: Ints  # (word, view): the code of its value
    values: list[list[str]]  # for each view, the values that have a code
    pair_keys: list[Ints]  # for each pair template, the sorted pairs of codes that have a column
    is_wide: bool = False  # whether the words two places away count too

    UNKNOWN = _UNKNOWN

    def __post_init__(self) -> None:
        require(isinstance(self.is_wide, bool), "the width of the window is not valid")
        require_names(self.words, "the list of words")
        require(len(self.values) == len(VIEWS), "the views of words are incomplete")
        for values in self.values:
            require_names(values, "a view of words")
        require_array(self.codes, "the codes of words", "i", [len(self.words), len(VIEWS)])
        limits = [self._n_codes(view) for view in VIEWS]
        require(((self.codes >= 0) & (self.codes < limits)).all(), "a word's code is out of range")
        for (view, _), keys in zip(_PAIRS, self.pair_keys, strict=True):
            require_array(keys, "the pairs of words", "i", [len(keys)])
            ends = [-1], keys, [self._n_codes(view) ** 2]
            require((np.diff(np.concatenate(ends)) > 0).all(), "a pair of words is out of range")

    @classmethod
    def learn(
        cls, sentences: Sequence[Sequence[str]], is_wide: bool = False
    ) -> tuple["WordFeatures", Rows]:
        """The features of these sentences, and a row of them for each token."""
        words, tokens = number_values(itertools.chain.from_iterable(sentences))
        near = neighbours_of(tokens, sentences, len(words))
        pairs = {offset: (near[offset], tokens) for offset in (-1, 1)}
        features = cls.of(list(map(str, words)), np.bincount(tokens), pairs, is_wide)
        return features, features._rows(sentences, tokens, _NO_TEXTS)

    @classmethod
    def of(
        cls, words: list[str], counts: Any, pairs: dict[int, tuple[Ints, Ints]], is_wide: bool
    ) -> "WordFeatures":
        """`pairs` has, for each offset, the words that were seen there and the words at 0."""
        codes, kept_values = np.empty((len(words), len(VIEWS)), np.int32), []
        for index, view_values in enumerate(_views_of(words)):
            values, numbers = number_values(view_values)
            kept = np.bincount(numbers, counts) >= (1 if VIEWS[index] == "word" else LEAST_COUNT)
            code_of = np.where(kept, np.cumsum(kept) - 1 + len(_RESERVED), _UNKNOWN)
            codes[:, index] = code_of[numbers]
            kept_values.append(list(itertools.compress(values, kept)))
        pair_keys: list[Ints] = []
        for view, offset in _PAIRS:
            n_codes = len(kept_values[VIEWS.index(view)]) + len(_RESERVED)
            own = np.append(codes[:, VIEWS.index(view)], _OUTSIDE).astype(np.int64)
            others, centres = pairs[offset]
            keys, key_counts = np.unique(own[others] * n_codes + own[centres], return_counts=True)
            pair_keys.append(keys[key_counts >= LEAST_COUNT])
        return cls(words, codes, kept_values, pair_keys, is_wide)

    def rows(self, sentences: Sequence[Sequence[str]]) -> Rows:
        tokens: Sequence[str] = functools.reduce(operator.iadd, sentences, [])
        numbers = map(self._word_numbers.get, tokens, itertools.repeat(-1))
        words = np.fromiter(numbers, np.intp, len(tokens))
        if not (new := [tokens[place] for place in (words < 0).nonzero()[0].tolist()]):
            return self._rows(sentences, words, _NO_TEXTS)
        lowered, shapes = _lowered_and_shapes(new)
        return self._rows(sentences, words, Texts.of(lowered + shapes))

    def _rows(self, sentences: Sequence[Sequence[str]], words: Ints, new: Texts) -> Rows:
        lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        columns = word_columns.columns_of(self._vocabulary, lengths, words, new)
        bounds = np.arange(0, columns.size + 1, columns.shape[1])
        return Rows(bounds, columns.ravel(), _NO_VALUES, self.n_columns)

    @functools.cached_property
    def n_columns(self) -> int:
        return int(self._starts[-1])

    def columns_of(self, view: str, offset: int = 0) -> slice:
        """The columns of a single template, in the order of its codes."""
        singles = [(name, at) for at, views in self._singles.items() for name in views]
        template = singles.index((view, offset))
        return slice(int(self._starts[template]), int(self._starts[template + 1]))

    def edge_columns(self) -> tuple[int, int]:
        first, last = (self.columns_of("word", offset).start + _OUTSIDE for offset in (-1, 1))
        return first, last

    def names(self) -> list[str]:
        """What each column stands for."""
        names = []
        for offset, views in self._singles.items():
            for view in views:
                names += [f"{_at(view, offset)}={value}" for value in self._texts(view)]
        for (view, offset), keys in zip(_PAIRS, self.pair_keys, strict=True):
            texts, template = self._texts(view), f"{_at(view, offset)},{view}"
            names.append(f"{template}={_RESERVED[_UNKNOWN]}")
            pairs = (divmod(key, len(texts)) for key in keys.tolist())
            names += [f"{template}={texts[other]},{texts[own]}" for other, own in pairs]
        return names

    @property
    def _singles(self) -> dict[int, tuple[str, ...]]:
        return _SINGLES | _FAR_SINGLES if self.is_wide else _SINGLES

    def _texts(self, view: str) -> list[str]:
        return _RESERVED + self.values[VIEWS.index(view)]

    def _n_codes(self, view: str) -> int:
        return len(_RESERVED) + len(self.values[VIEWS.index(view)])

    @functools.cached_property
    def _starts(self) -> Ints:
        """The first column of each template."""
        singles = [self._n_codes(view) for views in self._singles.values() for view in views]
        return bounds_of(singles + [len(keys) + 1 for keys in self.pair_keys]).astype(np.int32)

    @functools.cached_property
    def _word_numbers(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def _vocabulary(self) -> word_columns.Vocabulary:
        table = HashTable.create(sum(map(len, self.values)) + sum(map(len, self.pair_keys)))
        for index, values in enumerate(self.values):
            put_texts(table, Texts.of(values), index, len(_RESERVED))
        templates = [(view, at, 0) for at, views in self._singles.items() for view in views]
        for (view, at), keys in zip(_PAIRS, self.pair_keys, strict=True):
            word_columns.put_pairs(table, len(templates), np.array(keys, np.int64))
            templates.append((view, at, self._n_codes(view)))
        rows = [
            (at, VIEWS.index(view), start, n_codes)
            for (view, at, n_codes), start in zip(templates, self._starts[:-1], strict=True)
        ]
        codes = np.require(self.codes, np.int32, ["C", "W"])
        return word_columns.Vocabulary(codes, table, np.array(rows, np.int64))


def _views_of(words: Sequence[str]) -> Iterator[list[str]]:
    """For each of `VIEWS`, its value for every word. One at a time, for they may be large."""
    lowered, shapes = _lowered_and_shapes(words)
    yield from (lowered, shapes)
    yield from ([word[:length] for word in lowered] for length in _PREFIXES)
    yield from ([word[-length:] for word in lowered] for length in _SUFFIXES)


def _lowered_and_shapes(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Joining the words makes it several times quicker. No rule of Unicode reaches across NUL."""
    text = unicodedata.normalize("NFC", "\0".join(words))
    if len(lowered := text.lower().split("\0")) == len(words):
        return lowered, list(map(_without_repeats, text.translate(_CHARACTER_KINDS).split("\0")))
    composed = [unicodedata.normalize("NFC", word) for word in words]
    return list(map(str.lower, composed)), list(map(shape_of, composed))


def shape_of(word: str) -> str:
    return _without_repeats(word.translate(_CHARACTER_KINDS))


class _CharacterKinds(dict[int, str]):
    """X, x and o for upper-case, lower-case and caseless letters, d for digits, * for emoji."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        kinds = {"Lu": "X", "Lt": "X", "Ll": "x", "So": "*", "L": "o", "N": "d", "M": ""}
        self[code] = kinds.get(category, kinds.get(category[0], chr(code)))
        return self[code]


_CHARACTER_KINDS = _CharacterKinds()


@functools.lru_cache(maxsize=4096)
def _without_repeats(kinds: str) -> str:
    return "".join(kind for kind, _ in itertools.groupby(kinds))


def neighbours_of(tokens: Ints, sentences: Sequence[Sequence[str]], edge: int) -> dict[int, Ints]:
    """For the offsets -1 and 1, the word there from each token, or `edge` outside its sentence."""
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    bounds = bounds_of(lengths[lengths > 0])
    before, after = np.roll(tokens, 1), np.roll(tokens, -1)
    before[bounds[:-1]] = after[bounds[1:] - 1] = edge
    return {-1: before, 1: after}


def number_values(values: Iterable[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order of first sight, and each value's place among them."""
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    numbered = np.fromiter(map(numbers.__getitem__, values), np.intp)
    return list(numbers), numbered


def _at(view: str, offset: int) -> str:
    return f"{view}[{offset:+d}]" if offset else view
