"""Which objective, search and solver go together."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

from skstruct.inference.objectives import OBJECTIVES, Objective
from skstruct.inference.search import SEARCHES, Search, output_counts
from skstruct.inference.space import Ability, Space
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import SOLVERS, Settings, Solver

AUTO = "auto"
_FEW_OUTPUTS = 2048

Piece = TypeVar("Piece")


class Method(NamedTuple):
    objective: Objective
    search: Search
    solver: Solver


def methods_for(problem: Problem, objective: Objective) -> list[Method]:
    """Every combination that works, best first."""
    searches = [
        search
        for search in map(SEARCHES.__getitem__, objective.searches)
        if search.suits(problem.space)
        and (search.covers != "best" or _is_solved(problem, objective))
    ]
    return [
        Method(objective, search, solver)
        for search in searches
        for solver in SOLVERS.values()
        if solver.suits(objective, search, problem)
    ]


def _is_solved(problem: Problem, objective: Objective) -> bool:
    """Whether the space's own algorithms give the objective's maximum, or its sum."""
    abilities = problem.space.abilities()
    if objective.uses_loss:
        return problem.task_loss is None and Ability.COST in abilities
    return not objective.soft or Ability.MARGINALS in abilities


def choose_method(
    problem: Problem, objective: str, search: str, solver: str, needs: Collection[str] = ()
) -> Method:
    """Resolve the names, or explain why they cannot work together and which ones can.

    `needs` has those of "l1", "l2", "warm_start" and "client" that the solver must take.
    """
    methods = methods_for(problem, _look_up("objective", objective, OBJECTIVES))
    subject = "this structure" if problem.task_loss is None else "this structure and loss"
    context = f"objective {objective!r} on {subject}"
    if not methods:
        usable = [name for name, other in OBJECTIVES.items() if methods_for(problem, other)]
        raise ValueError(f"no search serves {context}; use {_either(usable)}")
    if "client" in needs and methods[0].objective.joint:
        raise ValueError(f"objective {objective!r} is no sum over examples, so it takes no client")
    if search != AUTO:
        _pick("search", search, SEARCHES, [method.search.name for method in methods], context)
        methods = [method for method in methods if method.search.name == search]
        context = f"search {search!r} and {context}"
    elif methods[0].objective.soft and problem.satisfies(_is_small):
        methods.sort(key=lambda method: method.search.covers == "nothing")
    able = [method for method in methods if _takes(method.solver).issuperset(needs)]
    if solver != AUTO:
        usable = [method.solver.name for method in able]
        if any(method.solver.name == solver for method in methods) and solver not in usable:
            lacking = min(set(needs) - _takes(SOLVERS[solver]))
            raise ValueError(f"solver {solver!r} takes no {lacking}; use {_either(usable)}")
        _pick("solver", solver, SOLVERS, usable, context)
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
    return all(count <= _FEW_OUTPUTS for _, count in output_counts(problem.space, problem.sizes))


def choose_prediction_search(space: Space, wanted: str, training: str) -> Search:
    """By default prediction follows a search that the user chose for training."""
    usable = [name for name, search in SEARCHES.items() if search.suits(space)]
    usable.sort(key=lambda name: SEARCHES[name].covers != "best")
    if wanted == AUTO and training != AUTO:
        is_complete = _look_up("search", training, SEARCHES).covers != "nothing"
        wanted = training if is_complete else "greedy"
    return _pick("predict_search", wanted, SEARCHES, usable, "this structure")


def _pick(
    option: str, name: str, known: Mapping[str, Piece], usable: list[str], context: str
) -> Piece:
    if name == AUTO:
        return known[usable[0]]
    piece = _look_up(option, name, known)
    if name not in usable:
        raise ValueError(f"{option} {name!r} does not work with {context}; use {_either(usable)}")
    return piece


def _look_up(option: str, name: str, known: Mapping[str, Piece]) -> Piece:
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"unknown {option} {name!r}; use {_either(known)}")
    return known[name]


def _either(names: Collection[str]) -> str:
    *others, last = map(repr, dict.fromkeys(names))
    return f"{', '.join(others)} or {last}" if others else last
