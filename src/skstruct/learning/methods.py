"""Which objective, search and solver go together."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

from skstruct.learning.objectives import OBJECTIVES, Objective
from skstruct.learning.solvers import SOLVERS, Solver
from skstruct.search import SEARCHES, Search
from skstruct.spaces.protocol import Space

AUTO = "auto"

Piece = TypeVar("Piece")


class Method(NamedTuple):
    objective: Objective
    search: Search
    solver: Solver


def choose_method(space: Space, objective: str, search: str, solver: str) -> Method:
    """Resolve the names, or explain why they cannot work together and which ones can."""
    the_objective = _look_up("objective", objective, OBJECTIVES)
    searches = [name for name in the_objective.searches if SEARCHES[name].suits(space)]
    context = f"objective {objective!r} on this structure"
    the_search = _pick("search", search, SEARCHES, searches, context)
    the_solver = _pick("solver", solver, SOLVERS, list(SOLVERS), context)
    return Method(the_objective, the_search, the_solver)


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
    *others, last = map(repr, names)
    return f"{', '.join(others)} or {last}" if others else last
