"""The transducer's feature templates, and the properties of a position that they conjoin.

A template starts with what it scores: the "graphone", which has the input symbol, or just its
"chunk" or its "edit". Saved models hold their templates, and depend on what the terms mean:

x-1, c-1
    The input symbol at this offset, and whether it is a vowel.
v-1, v1, v2
    The nearest input vowels before and after.
before, after, left
    How many runs of vowels start before and after; and how many symbols are left.
first1, last1
    The input's symbols, counted from its two ends.
y-1, yv-1, g-1
    The latest output symbols, the latest vowels among them, and the last graphone.
"""

import zlib
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.compiled.random import scramble
from skstruct.estimators.transducer.symbols import Strings
from skstruct.inference.transduction import SLOT, SLOT_BITS

_OFFSETS, _VOWEL_OFFSETS, _ENDS = np.arange(-4, 6), np.array([-1, 1, 2]), np.arange(1, 6)
_PROPERTIES = [
    *(f"{kind}{offset}" for kind in "xc" for offset in _OFFSETS),
    *(f"v{offset}" for offset in _VOWEL_OFFSETS),
    *("before", "after", "left"),
    *(f"{kind}{count}" for kind in ("first", "last") for count in _ENDS),
]
_SLOTS = {"y-1": (0, 0), "y-2": (0, 1), "y-3": (0, 2), "g-1": (0, 3)}
_SLOTS |= {"yv-1": (1, 0), "yv-2": (1, 1), "yv-3": (1, 2)}
_SCORED = "graphone", "chunk", "edit"


def _run(kind: str, first: int, last: int) -> str:
    return " ".join(f"{kind}{offset}" for offset in range(first, last + 1) if offset)


def _each(scored: str, *templates: str) -> list[str]:
    return [f"{scored} {template}".strip() for template in templates]


TEMPLATES = [
    *_each("graphone", *(_run("x", a, b) for a in range(-3, 1) for b in range(a + 5))),
    *_each("graphone", *(_run("c", *ends) for ends in [(1, 1), (1, 2), (1, 3), (1, 4)])),
    *_each("graphone", *(_run("c", *ends) for ends in [(-1, 1), (-2, 2), (-1, 3), (-3, 3)])),
    *_each("graphone", "x1 c2", "x1 c2 c3", "x1 x2 c3", "c-1 x1", "x-1 c1", "c-1 x1 c2"),
    *_each("graphone", "c1 x2", "c1 x2 x3", "c1 c2 x3"),
    *_each("graphone", "before", "after", "before after", "v1", "v-1", "v1 v2", "v1 after"),
    *_each("graphone", "v-1 v1"),
    *_each("graphone", *(f"after {_run('last', 1, count)}" for count in range(1, 6))),
    *_each("graphone", *(f"before {_run('first', 1, count)}" for count in range(1, 5))),
    *_each("edit", "", "left", *(f"left {_run('last', 1, count)}" for count in range(1, 5))),
    *_each("edit", "x1", "x1 x2", "x1 x2 x3"),
    *_each("graphone", "g-1", "y-1", "y-1 x1"),
    *_each("graphone", "yv-1", "yv-1 after", "yv-1 x1", "yv-1 v1", "yv-1 yv-2 after"),
    *_each("chunk", "y-1", "y-1 y-2", "y-1 y-2 y-3", "yv-1", "yv-1 yv-2", "yv-1 yv-2 yv-3"),
]


class Templates(NamedTuple):
    """Templates as kernels read them. Those that need no history come first."""

    n_unary: int
    scored: Ints  # (template,): a row of `Graphones.labels`
    bounds: Ints  # (template + 1,): where its columns start
    columns: Ints  # of the table of properties
    masks: Ints  # (template, 2): its bits of a history
    salts: Ints  # (template,)

    @staticmethod
    def create(texts: list[str]) -> "Templates":
        split = sorted(map(str.split, texts), key=lambda terms: bool(_SLOTS.keys() & terms))
        masks, columns = np.zeros((len(split), 2), np.int64), []
        for mask, (_, *terms) in zip(masks, split, strict=True):
            columns.append([_PROPERTIES.index(term) for term in terms if term not in _SLOTS])
            for word, slot in (_SLOTS[term] for term in terms if term in _SLOTS):
                mask[word] |= SLOT << slot * SLOT_BITS
        return Templates(
            int((~masks.any(axis=1)).sum()),
            np.array([_SCORED.index(terms[0]) for terms in split], np.uint64),
            bounds_of(list(map(len, columns))).astype(np.uint64),
            np.array([column for own in columns for column in own], np.uint64),
            masks,
            scramble(np.array([zlib.crc32(" ".join(own).encode()) for own in split], np.uint64)),
        )


def properties(strings: Strings, is_vowel: Bools) -> Ints:
    """(place, property). What would lie outside the place's own string is -1."""
    symbols, places = strings.symbols, np.arange(len(strings.symbols), dtype=np.int32)[:, None]
    start = strings.bounds[:-1].repeat(strings.sizes)[:, None]
    end = strings.bounds[1:].repeat(strings.sizes)[:, None] - 1

    def read(values: Ints | Bools, at: Ints) -> Ints:
        return np.where((start <= at) & (at < end), values.take(at, mode="clip"), np.int32(-1))

    vowels = is_vowel[symbols]
    n_vowels, n_runs = bounds_of(vowels), bounds_of(vowels & ~np.roll(vowels, 1))
    ranks = np.where(_VOWEL_OFFSETS > 0, n_vowels[places + 1], n_vowels[places] + 1)
    nearest = np.concatenate([[-1], np.flatnonzero(vowels), [-1, -1]])[ranks + _VOWEL_OFFSETS]
    columns = [
        read(symbols, places + _OFFSETS),
        read(vowels, places + _OFFSETS),
        read(symbols, nearest),
        *(n_runs[places] - n_runs[start], n_runs[end + 1] - n_runs[places + 1], end - places),
        read(symbols, start - 1 + _ENDS),
        read(symbols, end - _ENDS),
    ]
    return np.hstack(columns, dtype=np.int32)
