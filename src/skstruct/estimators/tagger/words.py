"""The built-in features of tokens. Strings are handled once for each distinct word.

Saved models depend on the views, on the templates and on their order.
"""

import functools
import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.linear.rows import Rows
from skstruct.validation.checks import require, require_array, require_names

# A view is a function of a word. None is particular to a language or a script.
_PREFIXES = (1, 2, 3, 4)
_SUFFIXES = (1, 2, 3, 4, 5)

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
_UNKNOWN, _OUTSIDE = 0, 1
_RESERVED = ["<rare>", "<edge>"]
LEAST_COUNT = 2

_GATHERED_ROWS = 2**14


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
        near = neighbours_of(tokens, sentences, len(words), is_wide)
        pairs = {offset: (near[offset], tokens) for offset in (-1, 1)}
        features = cls.of(list(map(str, words)), np.bincount(tokens), pairs, is_wide)
        return features, features._rows(_Window(features.codes, near))

    @classmethod
    def of(
        cls, words: list[str], counts: Any, pairs: dict[int, tuple[Ints, Ints]], is_wide: bool
    ) -> "WordFeatures":
        """`pairs` has, for each offset, the words that were seen there and the words at 0."""
        codes, kept_values = np.empty((len(words), len(VIEWS)), np.int32), []
        for index, view_values in enumerate(_views_of(words)):
            values, numbers = number_values(view_values)
            kept = np.bincount(numbers, counts) >= (1 if VIEWS[index] == "word" else LEAST_COUNT)
            codes[:, index] = np.where(kept, np.cumsum(kept) - 1 + len(_RESERVED), _UNKNOWN)[
                numbers
            ]
            kept_values.append(list(itertools.compress(values, kept)))
        window = _Window(codes, {})
        pair_keys = []
        for view, offset in _PAIRS:
            n_codes = len(kept_values[VIEWS.index(view)]) + len(_RESERVED)
            seen = window.pairs(view, *pairs[offset], n_codes)
            keys, key_counts = np.unique(seen, return_counts=True)
            pair_keys.append(keys[key_counts >= LEAST_COUNT])
        return cls(words, codes, kept_values, pair_keys, is_wide)

    def rows(self, sentences: Sequence[Sequence[str]]) -> Rows:
        words, tokens = number_values(itertools.chain.from_iterable(sentences))
        known = _look_up(words, self._word_numbers, -1)
        codes = self.codes[known]
        new = np.flatnonzero(known < 0)
        for index, values in enumerate(_views_of([words[word] for word in new.tolist()])):
            codes[new, index] = _look_up(values, self._value_codes[index], _UNKNOWN)
        return self._rows(
            _Window(codes, neighbours_of(tokens, sentences, len(codes), self.is_wide))
        )

    def _rows(self, window: "_Window") -> Rows:
        n_singles = sum(map(len, self._singles.values()))
        columns = np.empty((len(window.words[0]), n_singles + len(_PAIRS)), np.int32)
        first = 0
        for offset, views in self._singles.items():
            block = slice(first, first + len(views))
            table = window.codes[:, list(map(VIEWS.index, views))] + self._starts[block]
            _gather(np.ascontiguousarray(table), window.words[offset], columns[:, block])
            first = block.stop
        for template, (view, offset) in enumerate(_PAIRS, start=n_singles):
            keys = window.pairs(view, window.words[offset], window.words[0], self._n_codes(view))
            places = _places(keys, self.pair_keys[template - n_singles])
            columns[:, template] = self._starts[template] + places
        bounds = np.arange(len(columns) + 1) * columns.shape[1]
        return Rows(bounds, columns.ravel(), np.zeros(0, np.float32), self.n_columns)

    @property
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
    def _value_codes(self) -> list[dict[str, int]]:
        return [dict(zip(values, itertools.count(len(_RESERVED)))) for values in self.values]


def _views_of(words: Sequence[str]) -> Iterator[list[str]]:
    """For each of `VIEWS`, its value for every word. One at a time, for they may be large."""
    composed = [unicodedata.normalize("NFC", word) for word in words]
    lowered = [word.lower() for word in composed]
    yield lowered
    yield list(map(shape_of, composed))
    yield from ([word[:length] for word in lowered] for length in _PREFIXES)
    yield from ([word[-length:] for word in lowered] for length in _SUFFIXES)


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


class _Window:
    """For each token, the word at each offset from it, as a row of `codes`."""

    def __init__(self, codes: Ints, words: dict[int, Ints]) -> None:
        self.codes = np.vstack([codes, np.full(len(VIEWS), _OUTSIDE, codes.dtype)])
        self.words = words

    def pairs(self, view: str, others: Ints, words: Ints, n_codes: int) -> Ints:
        codes = self.codes[:, VIEWS.index(view)].astype(np.int64)
        keys: Ints = codes[others] * n_codes + codes[words]
        return keys


def neighbours_of(
    tokens: Ints, sentences: Sequence[Sequence[str]], edge: int, is_wide: bool = False
) -> dict[int, Ints]:
    """By offset, the word there from each token, or `edge` outside its sentence."""
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    bounds = bounds_of(lengths[lengths > 0])
    before, after = np.append(tokens[-1:], tokens[:-1]), np.append(tokens[1:], tokens[:1])
    words = {-1: before, 0: tokens, 1: after}
    words[-1][bounds[:-1]] = words[1][bounds[1:] - 1] = edge
    for step in (-1, 1) if is_wide else ():
        words[2 * step] = np.where(words[step] == edge, edge, np.roll(words[step], -step))
    return words


def number_values(values: Iterable[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order of first sight, and each value's place among them."""
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    numbered = np.fromiter(map(numbers.__getitem__, values), np.intp)
    return list(numbers), numbered


def _gather(table: Ints, rows: Ints, into: Ints) -> None:
    """Copy these rows of a table, a few at a time, so that no second copy of them all is made."""
    for start in range(0, len(rows), _GATHERED_ROWS):
        part = slice(start, start + _GATHERED_ROWS)
        into[part] = table.take(rows[part], axis=0)


def _look_up(values: Sequence[str], table: dict[str, int], default: int) -> Ints:
    return np.fromiter(map(table.get, values, itertools.repeat(default)), np.intp, len(values))


def _places(keys: Ints, known: Ints) -> Ints:
    """Each key's place among the sorted `known` ones, counted from 1, or 0."""
    if len(keys) and keys.max() < 4 * len(keys):  # so few kinds that a table of them is quicker
        table = np.full(keys.max() + 1, _UNKNOWN)
        within = known[known < len(table)]
        table[within] = 1 + np.arange(len(within))
        return table[keys]
    order, places = np.argsort(keys), np.empty(len(keys), np.intp)
    places[order] = np.searchsorted(known, keys[order], side="right")  # much faster in order
    return np.where(np.concatenate([[-1], known])[places] == keys, places, _UNKNOWN)


def _at(view: str, offset: int) -> str:
    return f"{view}[{offset:+d}]" if offset else view
