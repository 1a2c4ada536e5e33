"""Strings of symbols: reading them, numbering them, and telling vowels from consonants."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.validation.checks import as_examples, describe, require, require_array
from skstruct.validation.labels import distinct_labels, ordered_labels

# The numbers before an alphabet's own. Every input is followed by END, and chunks are padded by it.
END, UNSEEN, FIRST_SYMBOL = range(3)

_N_ITERATIONS = 100


def read_strings(values: Any, name: str) -> list[list[Any]]:
    """A list of symbols for each example. Those of a `str` are its characters."""
    strings = as_examples(values, name)
    for index, string in enumerate(strings):
        if isinstance(string, str | list):
            strings[index] = list(string)
            continue
        is_scalar = not isinstance(string, Iterable) or getattr(string, "ndim", 1) == 0
        if is_scalar or isinstance(string, bytes | Mapping | Set):
            raise ValueError(
                f"example {index}: {name} must hold a string or a list of symbols for each "
                f"example, not {describe(string)}"
            )
        strings[index] = string.tolist() if isinstance(string, np.ndarray) else list(string)
    try:
        distinct_labels(strings)
    except ValueError as error:
        raise ValueError(f"in {name}, {error}".removesuffix("label") + "symbol") from None
    return strings


class Strings(NamedTuple):
    """Numbered symbols, with an `END` after each string."""

    symbols: Ints
    bounds: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    def padded(self, examples: Ints, width: int) -> Ints:
        """(example, width), padded with `END`."""
        places = self.bounds[examples, None] + np.arange(width)
        rows: Ints = self.symbols[np.minimum(places, self.bounds[examples + 1, None] - 1)]
        return rows


@dataclass(frozen=True)
class Alphabet:
    symbols: list[Any]
    is_vowel: Bools  # by number

    def __post_init__(self) -> None:
        require(distinct_labels([self.symbols]) == self.symbols, "symbols repeat")
        require_array(self.is_vowel, "the list of vowels", "b", [len(self)])

    def __len__(self) -> int:
        return FIRST_SYMBOL + len(self.symbols)

    @classmethod
    def learn(cls, strings: list[list[Any]]) -> "Alphabet":
        symbols = ordered_labels(strings)
        blank = cls(symbols, np.zeros(FIRST_SYMBOL + len(symbols), bool))
        return cls(symbols, _find_vowels(blank.encode(strings).symbols, len(blank)))

    @cached_property
    def numbers(self) -> dict[Any, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols, FIRST_SYMBOL)}

    def encode(self, strings: list[list[Any]], unseen: int = UNSEEN) -> Strings:
        numbers: list[int] = []
        for string in strings:
            numbers += [self.numbers.get(symbol, unseen) for symbol in string]
            numbers.append(END)
        return Strings(np.array(numbers, np.int32), bounds_of([len(own) + 1 for own in strings]))


def _find_vowels(symbols: Ints, count: int) -> Bools:
    """The rarer of two classes that tend to alternate. In most alphabets, those are the vowels.

    The classes are the signs of the lowest eigenvector of the graph of neighbours.
    """
    before, after = symbols[:-1], symbols[1:]
    kept = (before != after) & (before != END) & (after != END)
    graph = scipy.sparse.csr_array(
        (np.ones(kept.sum()), (before[kept], after[kept])), (count, count)
    )
    graph = graph + graph.T
    degrees = graph.sum(axis=1)
    scales = 1 / np.sqrt(degrees + degrees.mean() / 10 + 1)  # so that rare symbols do not lead
    vector = np.random.default_rng(0).normal(size=count) * degrees
    for _ in range(_N_ITERATIONS):
        vector -= scales * (graph @ (scales * vector))
        vector /= np.abs(vector).max() or 1.0
    classes: list[Bools] = [vector > 0, vector < 0]
    return min(classes, key=lambda own: float(degrees[own].sum()))
