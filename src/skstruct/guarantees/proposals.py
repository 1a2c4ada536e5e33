"""Outputs from the paper's proposal distribution R(w, x), measured against the true ones."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import pour
from skstruct.guarantees.distortion import distortion_of
from skstruct.learning.objectives import OBJECTIVES
from skstruct.learning.problem import Problem
from skstruct.learning.risks.rival import RivalRisk
from skstruct.learning.rivals import Rivals
from skstruct.search import SEARCHES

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
        self._risk = RivalRisk(problem, _MEASURING, SEARCHES[name], threads, n_draws)
        self._scratch = problem.new_weights()

    def draws(self, weights: Floats) -> Iterator[Rivals]:
        """A batch of one example at a time, each valid until the next is asked for."""
        for rivals in self._risk.rivals(np.arange(self.n_examples), weights, self._seed):
            for slot in range(len(rivals.examples)):
                yield Rivals._make(field[slot : slot + 1] for field in rivals)

    def distortions(self, rivals: Rivals) -> Floats:
        return distortion_of(rivals.losses, rivals.worst_losses, self._measure)

    def difference(self, rivals: Rivals, amounts: Floats) -> tuple[Ints, Floats]:
        """The sum of `amounts` times φ(x, rival) − φ(x, truth): some rows, and their values."""
        gradient = self._risk.gradient
        self._risk.credit(rivals, amounts, gradient)
        rows, values = copy.deepcopy(gradient.packed())
        pour(gradient, 0.0, self._scratch)
        return rows, values

    def max_loss(self, weights: Floats) -> float:
        """The mean over examples of the largest d · 1(H − m ≥ 0), as in eqs. 6 and 9."""
        losses = []
        for rivals in self.draws(weights):
            # A tie counts, so rounding must not break it.
            is_close = rivals.margins <= rivals.distances * (1 + 1e-9) + 1e-9
            losses.append((self.distortions(rivals) * is_close).max())
        return float(np.mean(losses))
