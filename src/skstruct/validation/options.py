"""Checks on options: counts, amounts, seeds, and the numbers that bounds are computed from."""

import functools
import math
from numbers import Integral, Real
from typing import Any

import numpy as np

# Each thread has its own buffers, so a huge `n_jobs` is capped.
_MOST_THREADS_A_CORE = 4


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def count(name: str, value: Any, *, auto: int | None = None, least: int = 1) -> int:
    """A whole number of at least `least`. If `auto` is given, "auto" stands for it."""
    if auto is not None and is_auto(value):
        return auto
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) >= 2**63:
        raise ValueError(f"{name} is too large")
    return int(value)


def amount(name: str, value: Any, *, auto: float | None = None, zero: bool = False) -> float:
    """A finite number above 0, or with `zero`, of at least 0."""
    if auto is not None and is_auto(value):
        return float(auto)
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or (value == 0 and not zero):
        raise ValueError(
            f"{name} must be a number {'of at least' if zero else 'above'} 0, not {value!r}"
        )
    return float(value)


def size_range(cardinality: Any) -> tuple[int, int | None]:
    """The least and the most elements of a set, from `None`, a number or a pair."""
    if cardinality is None:
        return 0, None
    if not isinstance(cardinality, tuple | list):
        cardinality = cardinality, cardinality
    if len(cardinality) != 2:
        raise ValueError(f"cardinality must be a number or (least, most), not {cardinality!r}")
    least = count("cardinality", cardinality[0], least=0)
    if cardinality[1] is None:
        return least, None
    return least, count("cardinality", cardinality[1], least=max(least, 1))


def n_threads(n_jobs: Any) -> int:
    """As in scikit-learn: `None` is one, and -1 is every core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    if n_jobs == 1:
        return 1
    import joblib  # which takes longer than the first prediction

    jobs, cores = int(n_jobs), int(joblib.cpu_count())
    return min(jobs, _MOST_THREADS_A_CORE * cores) if jobs > 0 else max(1, cores + 1 + jobs)


def seed(random_state: Any) -> int:
    """A seed drawn from `random_state`. As in scikit-learn, `None` is NumPy's global generator."""
    generator = np.random if random_state is None else random_state
    if isinstance(generator, Integral) and 0 <= int(generator) < 2**32:
        return _seed_of(int(generator))
    if isinstance(generator, np.random.Generator):
        return int(generator.integers(2**31 - 1))
    if generator is not np.random and not isinstance(generator, np.random.RandomState):
        raise ValueError(
            "random_state must be a whole number from 0 to 2**32 - 1, a Generator, a RandomState "
            f"or None, not {random_state!r}"
        )
    return int(generator.randint(2**31 - 1))


@functools.lru_cache
def _seed_of(number: int) -> int:
    """Making the generator takes longer than a small batch does."""
    return seed(np.random.RandomState(number))


def number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and math.isfinite(value)):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a number {span}, not {value!r}")
    return float(value)


def check_delta(delta: Any, name: str = "delta") -> float:
    """The chance that a bound is allowed to fail."""
    if not isinstance(delta, Real) or not 0 < float(delta) < 1:
        raise ValueError(f"{name} must be a number above 0 and below 1, not {delta!r}")
    return float(delta)


def check_beta(beta: Any) -> float:
    """The constant of the paper's Assumption A."""
    if not isinstance(beta, Real) or not 0 <= float(beta) < 1:
        raise ValueError(f"beta must be a number of at least 0 and below 1, not {beta!r}")
    return float(beta)
