"""Checks of the paper's Assumptions A, B and C, for one set of weights."""

import math
from dataclasses import dataclass

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.guarantees.kl import kl_lower_bound, kl_upper_bound
from skstruct.guarantees.proposals import Proposal
from skstruct.validation.options import check_beta, number

_RESCALINGS = 2.0**-4, 2.0**4  # powers of two, which change no rounding


@dataclass(frozen=True, kw_only=True)
class Check:
    """A quantity that an assumption limits, on the example where it is largest.

    With probability 1 − δ it is from `low` to `high`. The first of the `conditions` compares it
    with `limit`, and is `None` if the limit is between.
    """

    estimate: float
    low: float
    high: float
    limit: float
    conditions: dict[str, bool | None]

    @property
    def holds(self) -> bool | None:
        """Whether every condition holds, or `None` if none fails but one is undecided."""
        verdicts = self.conditions.values()
        return None if None in verdicts and False not in verdicts else all(verdicts)


def change_of_measure(beta: float, total_variation: float) -> float:
    """The β of any proposal within `total_variation` of one that has `beta` (Claim i)."""
    changed = check_beta(beta) + number("total_variation", total_variation, high=1)
    if changed >= 1:
        raise ValueError(f"beta and total_variation must add up to less than 1, not {changed:g}")
    return changed


def check_maximal_distortion(
    proposal: Proposal, weights: Floats, beta: float | None, delta: float
) -> Check:
    limit = 1.0 if beta is None else check_beta(beta)
    shares = [
        (proposal.distortions(candidates)[np.isfinite(candidates.margins)] < 1).mean()
        for candidates in proposal.draws(weights)
    ]
    share = float(max(shares))
    low, high = _interval(proposal, share, delta)
    if beta is None:
        conditions = {"P[d < 1] < 1": _is_at_most(low, high, math.nextafter(1, 0))}
    else:
        conditions = {"P[d < 1] ≤ β": _is_at_most(low, high, limit)}
    return Check(estimate=share, low=low, high=high, limit=limit, conditions=conditions)


def check_low_norm(proposal: Proposal, weights: Floats, delta: float) -> Check:
    largest, n = 0.0, proposal.n_examples
    for candidates in proposal.draws(weights):
        divisors = candidates.distances * np.isfinite(candidates.margins).sum()
        amounts = np.divide(1, divisors, out=np.zeros_like(divisors), where=divisors > 0)
        largest = max(largest, float(np.linalg.norm(proposal.difference(candidates, amounts)[1])))
    # McDiarmid's inequality, for a mean of vectors in the unit ball.
    error = (1 + math.sqrt(2 * math.log(n / delta))) / math.sqrt(proposal.n_draws)
    error = 0.0 if proposal.is_exact else error
    low, high = max(largest - error, 0.0), min(largest + error, 1.0)
    limit = 1 / (2 * math.sqrt(n))
    conditions = {
        "‖E μ‖₂ ≤ 1/(2√n)": _is_at_most(low, high, limit),
        "‖w‖² ≤ n": bool(np.square(weights, dtype=float).sum() <= n),
    }
    return Check(estimate=largest, low=low, high=high, limit=limit, conditions=conditions)


def check_ordering(proposal: Proposal, weights: Floats, sizes: Ints, delta: float) -> Check:
    """Rescaling keeps every ordering, so with the same random numbers it must keep every draw."""

    def outputs(factor: float) -> list[Ints]:
        draws = zip(proposal.draws(weights * factor), sizes, strict=True)
        return [
            candidates.outputs[0, np.isfinite(candidates.margins[0]), :size]
            for candidates, size in draws
        ]

    pairs = zip(*map(outputs, _RESCALINGS), strict=True)
    share = max(float((small != large).any(axis=1).mean()) for small, large in pairs)
    low, high = _interval(proposal, share, delta)
    conditions = {"rescaling changes no draw": _is_at_most(low, high, 0.0)}
    return Check(estimate=share, low=low, high=high, limit=0.0, conditions=conditions)


def _interval(proposal: Proposal, share: float, delta: float) -> tuple[float, float]:
    """For the largest of the examples' chances, given the largest share seen."""
    if proposal.is_exact:
        return share, share
    budget = math.log(2 * proposal.n_examples / delta) / proposal.n_draws
    return kl_lower_bound(share, budget), kl_upper_bound(share, budget)


def _is_at_most(low: float, high: float, limit: float) -> bool | None:
    return None if low <= limit < high else high <= limit
