"""The training loss and its gradient: all that a solver sees of the data."""

import functools

from skstruct.compiled.threads import Threads
from skstruct.learning.objectives import Objective
from skstruct.learning.problem import Problem
from skstruct.learning.risks.base import Risk
from skstruct.learning.risks.joint import JointRisk
from skstruct.learning.risks.marginal import MarginalRisk
from skstruct.learning.risks.rival import RivalRisk
from skstruct.learning.risks.sharded import ShardedRisk
from skstruct.learning.sharded import ShardedProblem
from skstruct.search import Search
from skstruct.search.exhaustive import TooManyOutputsError, check_listable

__all__ = ["Risk", "make_risk"]


def make_risk(
    problem: Problem, objective: Objective, search: Search, restarts: int, threads: Threads
) -> Risk:
    if isinstance(problem, ShardedProblem):
        make = functools.partial(make_risk, objective=objective, search=search, restarts=restarts)
        return ShardedRisk(problem, objective, search, threads, make)
    if objective.joint and search.covers == "all":
        _check_listable(problem, objective)
    risk: Risk
    if objective.soft and search.covers == "best":
        risk = MarginalRisk(problem, objective, search, threads)
    else:
        risk = RivalRisk(problem, objective, search, threads, restarts)
    return JointRisk(risk) if objective.joint else risk


def _check_listable(problem: Problem, objective: Objective) -> None:
    try:
        check_listable(problem.space, problem.sizes)
    except TooManyOutputsError as error:
        raise ValueError(
            f"{error}, and objective {objective.name!r} sums over them all; "
            "score no pairs, or choose another objective"
        ) from None
