"""The generative objective in closed form, for problems that have one."""

from collections.abc import Iterator

from skstruct.compiled.arrays import Floats
from skstruct.learning.probabilities import scores_of
from skstruct.learning.risks import Risk
from skstruct.learning.solvers.protocol import Epoch, Settings, Solver


def _epochs(risk: Risk, settings: Settings, start: Floats) -> Iterator[Epoch]:
    problem = risk.problem
    assert problem.estimate is not None
    weights = problem.estimate(problem)
    log_probabilities = scores_of(problem, weights, problem.examples.truths)
    yield Epoch(-float((risk.importances * log_probabilities).mean()), weights.copy)


COUNTING = Solver(
    "counting",
    _epochs,
    defaults=lambda advice, n_examples: Settings(max_iter=1),
    suits=lambda objective, search, problem: (
        objective.joint and search.covers == "best" and problem.estimate is not None
    ),
    resumes=False,
    penalties={},
)
