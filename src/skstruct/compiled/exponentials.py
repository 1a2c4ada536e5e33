"""Sums of exponentials that cannot overflow, and the exponential of a vector."""

import math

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
    high, low = max(first, second), min(first, second)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@inline
def share(log_part: float, log_whole: float) -> float:
    """exp(log_part - log_whole), and 0 if `log_part` is −∞, even where both are."""
    return 0.0 if log_part == -math.inf else math.exp(log_part - log_whole)


@inline
def softmax(values: Floats) -> float:
    """Turn log weights into probabilities in place, and return the log of their sum."""
    highest, norm = -math.inf, 0.0
    for value in values:
        highest = max(highest, value)
    for index in range(len(values)):
        values[index] = share(values[index], highest)
        norm += values[index]
    for index in range(len(values) if norm else 0):
        values[index] /= norm
    return highest + math.log(norm) if norm else -math.inf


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
