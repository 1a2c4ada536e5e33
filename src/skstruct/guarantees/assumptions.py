"""The paper's proposal distribution R(w, x), and checks of its Assumptions A, B and C."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.guarantees.distortion import distortion_of
from skstruct.guarantees.kl import kl_lower_bound, kl_upper_bound
from skstruct.inference.candidates import Candidates
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import SEARCHES
from skstruct.linear.gradient import flush_into
from skstruct.linear.problem import Problem
from skstruct.linear.risks import CandidateRisk
from skstruct.validation.options import check_beta, number

_RESCALINGS = 2.0**-4, 2.0**4  # powers of two, which change no rounding
_PROPOSALS = ("uniform", "greedy", "augmented", "proposal", "exhaustive")
# Under `margin`, every local search of "augmented" gives the cost the same weight.
_MEASURING = replace(OBJECTIVES["margin"], needs_distances=True)


class Proposal:
    """Independent draws of a search, each measured against the true output.

    "exhaustive" lists the outputs that "uniform" draws from.
    """

    def __init__(
        self, problem: Problem, name: str, n_draws: int, measure: str, threads: Threads, seed: int
    ) -> None:
        if not isinstance(name, str) or name not in _PROPOSALS:
            raise ValueError(f"proposal must be one of {', '.join(_PROPOSALS)}, not {name!r}")
        if not SEARCHES[name].suits(problem.space):
            raise ValueError(f"this structure does not allow the proposal {name!r}; use 'greedy'")
        self.n_examples, self.n_draws = len(problem), n_draws
        self.is_exact = SEARCHES[name].kind == "exhaustive"
        self._measure, self._seed = measure, seed
        problem = replace(problem, patience=0)  # every draw must be made
        self._risk = CandidateRisk(problem, _MEASURING, SEARCHES[name], threads, n_draws)
        self._scratch = problem.new_weights()

    def draws(self, weights: Floats) -> Iterator[Candidates]:
        """A batch of one example at a time, each valid until the next is asked for."""
        for candidates in self._risk.candidates(np.arange(self.n_examples), weights, self._seed):
            for slot in range(len(candidates.examples)):
                yield Candidates._make(field[slot : slot + 1] for field in candidates)

    def distortions(self, candidates: Candidates) -> Floats:
        return distortion_of(candidates.losses, candidates.worst_losses, self._measure)

    def difference(self, candidates: Candidates, amounts: Floats) -> tuple[Ints, Floats]:
        """The sum of `amounts` times φ(x, candidate) − φ(x, truth): some rows, and their values."""
        gradient = self._risk.gradient
        self._risk.add_differences(candidates, amounts, gradient)
        rows, values = copy.deepcopy(gradient.packed())
        flush_into(gradient, 0.0, self._scratch)
        return rows, values

    def max_loss(self, weights: Floats) -> float:
        """The mean over examples of the largest d · 1(H − m ≥ 0), as in eqs. 6 and 9."""
        losses = []
        for candidates in self.draws(weights):
            # A tie counts, so rounding must not break it.
            is_close = candidates.margins <= candidates.distances * (1 + 1e-9) + 1e-9
            losses.append((self.distortions(candidates) * is_close).max())
        return float(np.mean(losses))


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


def check_a(proposal: Proposal, weights: Floats, beta: float | None, delta: float) -> Check:
    """Assumption A: the chance of a draw with distortion below 1."""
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


def check_b(proposal: Proposal, weights: Floats, delta: float) -> Check:
    """Assumption B: the norm of the mean of the draws' L1-normalised feature differences."""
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


def check_c(proposal: Proposal, weights: Floats, sizes: Ints, delta: float) -> Check:
    """Assumption C: rescaled weights order outputs alike, so must give the same seeded draws."""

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
    """A confidence interval for the largest of the examples' chances, from the largest share."""
    if proposal.is_exact:
        return share, share
    budget = math.log(2 * proposal.n_examples / delta) / proposal.n_draws
    return kl_lower_bound(share, budget), kl_upper_bound(share, budget)


def _is_at_most(low: float, high: float, limit: float) -> bool | None:
    return None if low <= limit < high else high <= limit
