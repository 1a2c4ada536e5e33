"""Hashes of the inputs that a model has seen, which tell held-out data from used data."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from skstruct.compiled.arrays import Bools, Ints
from skstruct.guarantees.kl import kl_lower_bound
from skstruct.learning.problem import Problem

# Data counts as used if, of the inputs that should be new, more than this share are not...
_TOLERANCE = 0.1
# ...and a fresh sample would repeat so many less often than this.
_FALSE_ALARMS = 1e-3


@dataclass(frozen=True, eq=False)
class Seen:
    """A hash for each example, sorted."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.uint64))

    def __post_init__(self) -> None:
        keys = self.keys
        is_hashes = isinstance(keys, np.ndarray) and keys.dtype == np.uint64 and keys.ndim == 1
        if not is_hashes or (keys[1:] < keys[:-1]).any():
            raise ValueError("the hashes of examples are not a sorted list")

    @staticmethod
    def of(problem: Problem) -> "Seen":
        return Seen(np.sort(problem.examples.keys[problem.sizes > 0]))

    def adding(self, keys: Ints) -> "Seen":
        """Examples that come again, as in a warm start, are not counted again."""
        merged = Counter(self.keys.tolist()) | Counter(keys.tolist())
        return Seen(np.sort(np.fromiter(merged.elements(), np.uint64)))

    def holds(self, keys: Ints) -> Bools:
        return np.isin(keys, self.keys)

    def covers(self, keys: Ints) -> bool:
        """Whether these are the seen examples, or repeat more of them than chance explains."""
        if not len(self.keys):
            return False
        if np.array_equal(np.sort(keys), self.keys):
            return True
        share, natural = float(self.holds(keys).mean()), self._natural_share()
        budget = -math.log(_FALSE_ALARMS) * (1 / len(keys) + 1 / len(self.keys))
        is_many = share - natural > _TOLERANCE * (1 - natural)
        return is_many and kl_lower_bound(share, budget) >= natural

    def _natural_share(self) -> float:
        """The Good-Turing estimate of the chance that a fresh input is one of those seen."""
        _, counts = np.unique(self.keys, return_counts=True)
        counts //= np.gcd.reduce(counts)  # copies of a whole data set are no evidence
        return float(counts[counts > 1].sum() / counts.sum())
