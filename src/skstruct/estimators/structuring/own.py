"""What the tasks of a user's own structures share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import pour
from skstruct.learning.objectives import OBJECTIVES
from skstruct.learning.problem import Problem
from skstruct.learning.risks.rival import RivalRisk
from skstruct.learning.solvers import Advice
from skstruct.search import SEARCHES
from skstruct.spaces.protocol import Ability

_SAMPLE = 30


@dataclass(frozen=True)
class OwnTask:
    structure: Any

    def own_code(self) -> dict[str, str]:
        return {"structure": repr(self.structure)}

    def marginals(self, cells: Floats, bounds: Ints) -> Any:
        raise ValueError("a structure of your own has no marginals; use predict_confidence")

    def advice(self, problem: Problem) -> Advice:
        norm = problem.typical(_typical_difference)
        l2 = 0.003 * norm**2 / len(problem)
        return Advice(l2, online_l2=l2, learning_rate=1.5 / norm, passes=10)


def _typical_difference(problem: Problem) -> float:
    """The length of φ(x, y) − φ(x, truth) for a random y, since features may be of any size."""
    search = SEARCHES["uniform" if Ability.DRAW in problem.space.abilities() else "greedy"]
    risk = RivalRisk(problem, OBJECTIVES["margin"], search, Threads(1))
    weights, rng, squares = problem.new_weights(np.float32), np.random.default_rng(0), []
    for example in range(0, len(problem), max(len(problem) // _SAMPLE, 1)):
        weights[:] = rng.standard_normal(weights.shape)
        rivals = next(risk.rivals(np.array([example]), weights, 0))
        risk.credit(rivals, np.ones((1, 1)), risk.gradient)
        squares.append(np.square(risk.gradient.packed()[1]).sum())
        pour(risk.gradient, 0.0, weights)
    return float(np.sqrt(np.mean(squares))) or 1.0
