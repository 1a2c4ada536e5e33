"""CRFsuite's training parameters: which algorithm takes which, their defaults and their checks."""

import math
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from skstruct.validation import options

_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_LINE_SEARCHES = "MoreThuente", "Backtracking", "StrongBacktracking"


@dataclass(frozen=True)
class Parameters:
    """The parameters that have an effect. The defaults turn off those an algorithm lacks."""

    algorithm: str
    min_freq: float = 0.0
    all_possible_states: bool = False
    all_possible_transitions: bool = False
    c1: float = 0.0
    c2: float = 0.0
    max_iterations: int = 100
    num_memories: int = 6
    epsilon: float = 0.0
    period: int = 0
    delta: float = 0.0


_DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {"c2": 1.0, "max_iterations": 0, "epsilon": 1e-5, "period": 10, "delta": 1e-5},
    "l2sgd": {"c2": 1.0, "max_iterations": 1000, "period": 10, "delta": 1e-6},
    "ap": {},
    "pa": {},
    "arow": {},
}


def _finite(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def _amount(name: str, value: Any) -> float:
    return options.amount(name, value, zero=True)


def _whole(least: int) -> Callable[[str, Any], int]:
    def check(name: str, value: Any) -> int:
        is_whole = isinstance(value, float) and value.is_integer()
        return options.count(name, int(value) if is_whole else value, least=least)

    return check


def _one_of(*choices: Any) -> Callable[[str, Any], Any]:
    def check(name: str, value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")
        return value

    return check


_flag = _one_of(False, True)

# Each parameter's check, and the algorithms that take it.
_RULES: dict[str, tuple[Callable[[str, Any], Any], list[str]]] = {
    "min_freq": (_finite, [*_DEFAULTS]),
    "all_possible_states": (_flag, [*_DEFAULTS]),
    "all_possible_transitions": (_flag, [*_DEFAULTS]),
    "c1": (_amount, ["lbfgs"]),
    "c2": (_amount, ["lbfgs", "l2sgd"]),
    "max_iterations": (_whole(0), [*_DEFAULTS]),
    "num_memories": (_whole(1), ["lbfgs"]),
    "epsilon": (_amount, ["lbfgs", "ap", "pa", "arow"]),
    "period": (_whole(0), ["lbfgs", "l2sgd"]),
    "delta": (_amount, ["lbfgs", "l2sgd"]),
    "linesearch": (_one_of(*_LINE_SEARCHES), ["lbfgs"]),
    "max_linesearch": (_whole(1), ["lbfgs"]),
    "calibration_eta": (_amount, ["l2sgd"]),
    "calibration_rate": (_amount, ["l2sgd"]),
    "calibration_samples": (_whole(0), ["l2sgd"]),
    "calibration_candidates": (_whole(0), ["l2sgd"]),
    "calibration_max_trials": (_whole(0), ["l2sgd"]),
    "pa_type": (_one_of(0, 1, 2), ["pa"]),
    "c": (_amount, ["pa"]),
    "error_sensitive": (_flag, ["pa"]),
    "averaging": (_flag, ["pa"]),
    "variance": (_amount, ["arow"]),
    "gamma": (_amount, ["arow"]),
    "trainer_cls": (lambda name, value: value, [*_DEFAULTS]),
}
_EFFECTIVE = {field.name for field in fields(Parameters)}


def read_parameters(arguments: Mapping[str, Any]) -> Parameters:
    """Check arguments, fill in those that are missing or `None`, and warn of ignored ones."""
    algorithm = read_algorithm(arguments["algorithm"])
    given = _checked(algorithm, arguments)
    if ignored := [name for name in given if name not in _EFFECTIVE]:
        warnings.warn(f"these arguments have no effect here: {', '.join(ignored)}", stacklevel=3)
    values = _DEFAULTS[algorithm] | {name: given[name] for name in given.keys() & _EFFECTIVE}
    if values.get("max_iterations") == 0:
        if algorithm != "lbfgs":
            raise ValueError(f"max_iterations must be at least 1 for algorithm {algorithm!r}")
        values["max_iterations"] = sys.maxsize
    return Parameters(algorithm, **values)


def takes(algorithm: str, argument: str) -> bool:
    return algorithm in _RULES[argument][1]


def read_algorithm(given: Any) -> str:
    name = "lbfgs" if given is None else str(given).lower()
    return str(_one_of(*_DEFAULTS)("algorithm", _ALIASES.get(name, name)))


def _checked(algorithm: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = {}
    for name, (check, algorithms) in _RULES.items():
        if arguments.get(name) is None:
            continue
        if algorithm not in algorithms:
            raise ValueError(
                f"algorithm {algorithm!r} takes no {name}, which is for {', '.join(algorithms)}"
            )
        given[name] = check(name, arguments[name])
    return given
