"""Checks on the options of estimators."""

import math
from numbers import Integral, Real
from typing import Any

import joblib
from sklearn.utils import check_random_state

# Each thread has a workspace, so an absurd `n_jobs` must not be taken at its word.
_MOST_THREADS_A_CORE = 4


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def count(name: str, value: Any, *, auto: int | None = None, least: int = 1) -> int:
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
    jobs, cores = int(n_jobs), int(joblib.cpu_count())
    return min(jobs, _MOST_THREADS_A_CORE * cores) if jobs > 0 else max(1, cores + 1 + jobs)


def seed(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError:
        raise ValueError(
            "random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
            f"not {random_state!r}"
        ) from None
