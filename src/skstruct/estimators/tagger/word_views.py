"""The ways of looking at a word. None is particular to a language or a script.

Saved models depend on these definitions and on their order.
"""

import functools
import itertools
import unicodedata
from collections.abc import Iterator, Sequence

_PREFIXES = (1, 2, 3, 4)
_SUFFIXES = (1, 2, 3, 4, 5)

VIEWS = (
    "word",
    "shape",
    *(f"prefix{length}" for length in _PREFIXES),
    *(f"suffix{length}" for length in _SUFFIXES),
)


def views_of(words: Sequence[str]) -> Iterator[list[str]]:
    """For each of `VIEWS`, its value for every word. One at a time, for they may be large."""
    composed = [unicodedata.normalize("NFC", word) for word in words]
    lowered = [word.lower() for word in composed]
    yield lowered
    yield [_without_repeats(word.translate(_CHARACTER_KINDS)) for word in composed]
    yield from ([word[:length] for word in lowered] for length in _PREFIXES)
    yield from ([word[-length:] for word in lowered] for length in _SUFFIXES)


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
