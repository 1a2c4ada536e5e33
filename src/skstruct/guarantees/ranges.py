"""Checks on the numbers that bounds are computed from."""

import math
from numbers import Real
from typing import Any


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
