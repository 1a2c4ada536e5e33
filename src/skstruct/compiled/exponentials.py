"""Sums of exponentials that cannot overflow, and the exponential of a vector.

The scalar functions compare real parts alone, so that `inference.curvature` can give them complex
numbers.
"""

import math

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import inline
from skstruct.compiled.lanes import ROUNDER, maximum, power_of_two, splat

_UNDERFLOW = -709.1  # about log(2⁻¹⁰²³), for which `power_of_two` gives 0
# log 2 in two parts, the first with so few bits that its multiples are exact.
_LOG_2_HIGH = 0.693145751953125
_LOG_2_LOW = 1.4286068203094173e-06
_SERIES = tuple(1 / math.factorial(degree) for degree in range(12, -1, -1))


@inline
def log_add(first: float, second: float) -> float:
    """log(exp(first) + exp(second)), where either may be −∞."""
    high, low = (first, second) if first.real > second.real else (second, first)
    return high if low.real == -math.inf else high + np.log1p(np.exp(low - high))


@inline
def share(log_part: float, log_whole: float) -> float:
    """exp(log_part - log_whole), and 0 if `log_part` is −∞, even where both are."""
    return 0.0 if log_part.real == -math.inf else np.exp(log_part - log_whole)


@inline
def softmax(values: Floats) -> float:
    """Turn log weights into probabilities in place, and return the log of their sum."""
    highest, norm = -math.inf, 0.0
    for value in values:
        highest = value if value.real > highest.real else highest
    for index in range(len(values)):
        values[index] = share(values[index], highest)
        norm += values[index]
    for index in range(len(values) if norm.real else 0):
        values[index] /= norm
    return highest + np.log(norm) if norm.real else -math.inf


@inline
def as_probability(value: float) -> float:
    """Rounding may have left it just outside 0 to 1."""
    return value - min(value.real, 0.0) - max(value.real - 1.0, 0.0)


@inline
def exp_lanes(vector: Floats) -> Floats:
    """exp of each lane, to about 1e-16, for values that are not positive."""
    vector = maximum(vector, splat(_UNDERFLOW))
    rounded = vector * splat(1 / math.log(2)) + splat(ROUNDER)
    exponent = rounded - splat(ROUNDER)
    rest = vector - exponent * splat(_LOG_2_HIGH) - exponent * splat(_LOG_2_LOW)
    series = splat(0.0)
    for coefficient in _SERIES:
        series = series * rest + splat(coefficient)
    return series * power_of_two(rounded)
