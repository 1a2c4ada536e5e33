"""Outputs from the paper's proposal distribution R(w, x), measured against the true ones."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.guarantees.distortion import distortion_of
from skstruct.inference.candidates import Candidates
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import SEARCHES
from skstruct.linear.gradient import flush_into
from skstruct.linear.problem import Problem
from skstruct.linear.risks import CandidateRisk

_PROPOSALS = ("uniform", "greedy", "augmented", "exhaustive")
# Under `margin`, every climb of "augmented" gives the cost the same weight.
_MEASURING = replace(OBJECTIVES["margin"], needs_distances=True)


class Proposal:
    """Independent draws of a search. "exhaustive" lists what "uniform" draws from."""

    def __init__(
        self, problem: Problem, name: str, n_draws: int, measure: str, threads: Threads, seed: int
    ) -> None:
        if not isinstance(name, str) or name not in _PROPOSALS:
            raise ValueError(f"proposal must be one of {', '.join(_PROPOSALS)}, not {name!r}")
        if not SEARCHES[name].suits(problem.space):
            raise ValueError(f"this structure does not allow the proposal {name!r}; use 'greedy'")
        self.n_examples, self.n_draws = len(problem), n_draws
        self.is_exact = SEARCHES[name].covers == "all"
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
        self._risk.credit(candidates, amounts, gradient)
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
