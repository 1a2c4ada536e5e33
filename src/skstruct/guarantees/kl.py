"""Confidence bounds on the mean of independent numbers in [0, 1]."""

import math

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats
from skstruct.validation.options import number


def kl_upper_bound(mean: float, budget: float) -> float:
    """The largest p with kl(mean‖p) ≤ budget, where kl is the Bernoulli divergence.

    With a budget of log(1/δ)/n, it exceeds the expectation of a mean of n independent numbers in
    [0, 1] with probability at least 1 − δ.

    >>> round(kl_upper_bound(0.05, math.log(1 / 0.05) / 2000), 4)
    0.0628
    """
    mean, budget = number("mean", mean, high=1), number("budget", budget)

    def excess(p: float) -> float:
        return (
            float(scipy.special.rel_entr(mean, p) + scipy.special.rel_entr(1 - mean, 1 - p))
            - budget
        )

    nearly_one = math.nextafter(1, 0)
    if mean >= nearly_one or excess(nearly_one) <= 0:
        return 1.0
    return float(scipy.optimize.brentq(excess, mean, nearly_one))


def kl_lower_bound(mean: float, budget: float) -> float:
    """The least p with kl(mean‖p) ≤ budget."""
    return 1 - kl_upper_bound(1 - mean, budget)


def monte_carlo_bound(draws: Floats, delta: float) -> float:
    """An upper bound on the common expectation μ of independent draws, at confidence 1 − δ.

    The kl bound must allow for draws of 0 and 1. Where they hardly vary, Markov's inequality on
    the product of (1 − draw)/(1 − μ), whose expectation is 1, is far tighter. Each gets half of δ.
    """
    budget = math.log(2 / delta) / len(draws)
    with np.errstate(divide="ignore"):
        by_product = -math.expm1(np.log1p(-draws).mean() - budget)
    return min(kl_upper_bound(float(draws.mean()), budget), by_product)
