"""Hashing and a counter-based random stream (SplitMix64).

A stream's state is one 64-bit word, so starting one for each example costs nothing, and results
cannot depend on which thread took the example or on what came before it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.jit import compiled_methods, inline

Hash: TypeAlias = Any  # an unsigned 64-bit integer, whose arithmetic wraps around

_STEP = np.uint64(0x9E3779B97F4A7C15)


@inline
def scramble(word: Hash) -> Hash:
    """A bijection of 64-bit words in which every bit affects every other."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def combine(digest: Hash, value: Hash) -> Hash:
    """The hash of a sequence, given the hash of all but its last `value`."""
    return scramble(np.uint64(digest) * _STEP + np.uint64(value) + _STEP)


@compiled_methods
class Stream(NamedTuple):
    """A source of random numbers for one thread."""

    state: NDArray[np.uint64]

    @staticmethod
    def create(seed: int = 0) -> "Stream":
        return Stream(np.array([seed], np.uint64))

    def restart(self, seed: Hash, key: Hash) -> None:
        self.state[0] = combine(scramble(np.uint64(seed)), key)

    def uniform(self) -> float:
        """A number in [0, 1)."""
        self.state[0] += _STEP
        return float(scramble(self.state[0]) >> np.uint64(11)) * 2.0**-53

    def below(self, stop: int) -> int:
        """An integer in [0, stop)."""
        return int(self.uniform() * stop)

    def choose(self, weights: NDArray[Any]) -> int:
        """An index, with probability proportional to its weight."""
        remaining = 0.0
        for weight in weights:
            remaining += weight
        remaining *= self.uniform()
        chosen = 0
        for index in range(len(weights)):
            if weights[index] > 0:
                chosen = index
                remaining -= weights[index]
                if remaining < 0:
                    break
        return chosen

    def shuffle(self, items: NDArray[Any], count: int) -> None:
        """Bring a uniform choice of `count` items, in uniform order, to the front."""
        for place in range(count):
            other = place + self.below(len(items) - place)
            items[place], items[other] = items[other], items[place]
