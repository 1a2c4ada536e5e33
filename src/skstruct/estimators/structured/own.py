"""What the tasks of a user's own structures share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import Task
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import SEARCHES
from skstruct.inference.space import Ability
from skstruct.linear.gradient import flush_into
from skstruct.linear.problem import Problem
from skstruct.linear.risks import CandidateRisk
from skstruct.linear.solvers import Defaults

_SAMPLE = 30


@dataclass(frozen=True)
class OwnTask(Task):
    structure: Any

    auto_restarts = 20

    def own_code(self) -> dict[str, str]:
        return {"structure": repr(self.structure)}

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> Any:
        raise ValueError("a structure of your own has no marginals; use predict_confidence")

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.typical(_typical_difference)
        l2 = 0.003 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1.5 / norm, passes=10)


def _typical_difference(problem: Problem) -> float:
    """The length of φ(x, y) − φ(x, truth) for a random y, since features may be of any size."""
    search = SEARCHES["uniform" if Ability.DRAW in problem.space.abilities() else "greedy"]
    risk = CandidateRisk(problem, OBJECTIVES["margin"], search, Threads(1))
    weights, rng, squares = problem.new_weights(np.float32), np.random.default_rng(0), []
    for example in range(0, len(problem), max(len(problem) // _SAMPLE, 1)):
        weights[:] = rng.standard_normal(weights.shape)
        candidates = next(risk.candidates(np.array([example]), weights, 0))
        risk.credit(candidates, np.ones((1, 1)), risk.gradient)
        squares.append(np.square(risk.gradient.packed()[1]).sum())
        flush_into(risk.gradient, 0.0, weights)
    return float(np.sqrt(np.mean(squares))) or 1.0
