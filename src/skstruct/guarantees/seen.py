"""Hashes of the inputs that a model has seen, which tell held-out data from used data."""

import math
import operator
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Ints
from skstruct.guarantees.kl import kl_lower_bound
from skstruct.linear.dense import DenseRows
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows

# For the second hash, a negative value is multiplied by this arbitrary number, so that it differs
# from its opposite in more bits than the sign.
_NEGATIVE_FACTOR = -0.7390851
_TOLERATED_RATE = 0.1
_SIGNIFICANCE = 1e-3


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
        """Whether too many of these were seen.

        The rate of repeats in training is no guide to this, because those may be copies.
        """
        return are_too_many(int(self.holds(keys).sum()), len(keys))

    def is_exactly(self, keys: Ints) -> bool:
        return np.array_equal(np.sort(keys), self.keys)


def signed_keys(problem: Problem) -> Ints:
    """A second hash of each example, which tells apart those that differ in two signs.

    The first cannot be mended, since it seeds the searches of saved models.
    """
    features = _with_signs_in_magnitudes(problem.features)
    keys: Ints = (
        problem if features is problem.features else replace(problem, features=features)
    ).examples.keys
    return keys


def _with_signs_in_magnitudes(features: Any) -> Any:
    """The same object, if its rows are sparse and no value is negative."""
    if isinstance(features, DenseRows):
        return features._replace(negative_factor=_NEGATIVE_FACTOR)
    if isinstance(features, Rows) and (is_negative := features.values < 0).any():
        moved = np.where(
            is_negative, features.values * np.float32(_NEGATIVE_FACTOR), features.values
        )
        return features._replace(values=moved)
    if not (isinstance(features, tuple) and hasattr(features, "_make")):
        return features
    fields = list(map(_with_signs_in_magnitudes, features))
    return features if all(map(operator.is_, fields, features)) else features._make(fields)


def count_duplicates(keys: Ints) -> int:
    """How many are the same as an earlier one."""
    return len(keys) - len(np.unique(keys))


def are_too_many(n_repeats: int, n_examples: int) -> bool:
    """Whether repeats are the majority, or significantly above the tolerated rate."""
    share, budget = n_repeats / n_examples, -math.log(_SIGNIFICANCE) / n_examples
    return share > 0.5 or kl_lower_bound(share, budget) > _TOLERATED_RATE
