"""Which objective, search and solver go together."""

from collections.abc import Collection
from typing import NamedTuple

from skstruct.inference.objectives import OBJECTIVES, Objective
from skstruct.inference.search import (
    FEW_OUTPUTS,
    SEARCHES,
    Search,
    either,
    look_up,
    output_counts,
    pick,
    prediction_searches,
)
from skstruct.inference.space import Ability, Space
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import SOLVERS, Settings, Solver

AUTO = "auto"


class Method(NamedTuple):
    objective: Objective
    search: Search
    solver: Solver


def methods_for(problem: Problem, objective: Objective) -> list[Method]:
    """Every combination that works, best first."""
    return [
        Method(objective, search, solver)
        for search in objective.searches_for(problem.space, problem.task_loss is not None)
        for solver in SOLVERS.values()
        if solver.suits(objective, search, problem)
        and not (objective.joint and problem.masks is not None)
    ]


def choose_method(
    problem: Problem, objective: str, search: str, solver: str, needs: Collection[str] = ()
) -> Method:
    """Resolve the names, or explain why they cannot work together and which ones can.

    `needs` has those of "l1", "l2", "warm_start" and "client" that the solver must take.
    """
    methods = methods_for(problem, look_up("objective", objective, OBJECTIVES))
    subject = "this structure" if problem.task_loss is None else "this structure and loss"
    subject = subject if problem.masks is None else "partial outputs"
    context = f"objective {objective!r} on {subject}"
    if not methods:
        usable = [name for name, other in OBJECTIVES.items() if methods_for(problem, other)]
        raise ValueError(f"no search serves {context}; use {either(usable)}")
    if "client" in needs and methods[0].objective.joint:
        raise ValueError(f"objective {objective!r} is no sum over examples, so it takes no client")
    if search != AUTO:
        pick("search", search, SEARCHES, [method.search.name for method in methods], context)
        methods = [method for method in methods if method.search.name == search]
        context = f"search {search!r} and {context}"
    elif methods[0].objective.soft and problem.satisfies(_is_small):
        methods.sort(key=lambda method: method.search.kind == "randomized")
    able = [method for method in methods if _takes(method.solver).issuperset(needs)]
    if solver != AUTO:
        usable = [method.solver.name for method in able]
        if any(method.solver.name == solver for method in methods) and solver not in usable:
            lacking = min(set(needs) - _takes(SOLVERS[solver]))
            raise ValueError(f"solver {solver!r} takes no {lacking}; use {either(usable)}")
        pick("solver", solver, SOLVERS, usable, context)
    return next(method for method in able if solver in (AUTO, method.solver.name))


def check_penalties(solver: Solver, settings: Settings) -> None:
    for name, must_be_positive in solver.penalties.items():
        if must_be_positive and not getattr(settings, name):
            raise ValueError(f"solver {solver.name!r} needs {name} above 0")


def _takes(solver: Solver) -> set[str]:
    return {
        *solver.penalties,
        *["warm_start"] * solver.warm_starts,
        *["client"] * solver.distributes,
    }


def _is_small(problem: Problem) -> bool:
    """Whether listing every output, which makes a sum exact, costs little."""
    if len(problem) == 0 or Ability.LIST not in problem.space.abilities():
        return False
    return all(count <= FEW_OUTPUTS for _, count in output_counts(problem.space, problem.sizes))


def choose_prediction_search(space: Space, wanted: str, training: str) -> Search:
    """By default prediction follows a search that the user chose for training."""
    usable = [search.name for search in prediction_searches(space)]
    if wanted == AUTO and training != AUTO:
        is_complete = look_up("search", training, SEARCHES).kind != "randomized"
        wanted = training if is_complete or training == "beam" else "greedy"
    return pick("predict_search", wanted, SEARCHES, usable, "this structure")
