"""The interface of a solver: what it needs, its settings, and a run of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.arrays import Floats
from skstruct.inference.objectives import Objective
from skstruct.inference.search import Search
from skstruct.inference.space import Ability
from skstruct.linear.problem import Problem
from skstruct.linear.risks import Risk

State: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Defaults:
    """The settings that an estimator suggests for its training set, under `margin`."""

    l2: float  # for a solver that runs to the optimum
    online_l2: float  # few passes and averaging hold the weights back too
    learning_rate: float
    passes: int
    online_l1: float = 0.0

    def for_objective(self, objective: Objective, problem: Problem) -> "Defaults":
        """The same, rescaled for the size of another objective's weights and gradients."""
        shrinkage = objective.weight_factor**2
        if objective.needs_distances and problem.task_loss is None:
            shrinkage *= problem.typical(Problem.typical_worst_loss)  # which divides the distortion
        return Defaults(
            self.l2 / shrinkage,
            self.online_l2 / shrinkage,
            self.learning_rate * objective.rate_factor,
            self.passes * objective.passes_factor,
            self.online_l1 / math.sqrt(shrinkage),
        )


@dataclass(frozen=True)
class Settings:
    """The numeric options of one run, with every "auto" resolved."""

    l1: float = 0.0
    l2: float = 0.0
    learning_rate: float = 1.0
    max_iter: int = 100
    tol: float = 0.0
    patience: int | None = 20
    seed: int = 0

    def seed_for(self, epoch: int) -> int:
        """Each pass over the data draws its own candidates."""
        return int(np.random.default_rng([self.seed, epoch]).integers(2**63))

    def order_for(self, epoch: int, n_examples: int) -> np.ndarray:
        return np.random.default_rng(self.seed_for(epoch)).permutation(n_examples)


@dataclass(frozen=True)
class Epoch:
    """What one pass over the data gave."""

    loss: float  # the mean loss, without the penalties
    extras: dict[str, float] = field(default_factory=dict)
    has_converged: bool = False


class Run:
    """A solver at work. All that it carries from one epoch to the next is in `state()`."""

    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        """`start` holds the first weights, and may be changed."""
        self.risk, self.settings = risk, settings

    def advance(self, number: int) -> Epoch:
        """Make the pass with this number, counted from 1."""
        raise NotImplementedError

    def weights(self) -> Floats:
        """A copy of the answer so far."""
        raise NotImplementedError

    def state(self) -> State:
        """Valid until the next pass."""
        raise NotImplementedError

    def restore(self, state: State) -> None:
        """Take up the state of a run that began as this one did.

        As written, this serves a run whose `state()` gives the very arrays that it works on.
        """
        for name, own in self.state().items():
            own[...] = alike(state[name], own)

    def close(self) -> None:
        """Let go of whatever the run holds in other processes."""


def alike(stored: NDArray[Any], own: NDArray[Any]) -> NDArray[Any]:
    """A stored array, once it is known that compiled code can use it in place of `own`."""
    if (type(stored), stored.dtype, stored.shape) != (type(own), own.dtype, own.shape):
        raise ValueError("an array has a wrong type or shape")
    return stored


class Need(Flag):
    """What a solver may need of the objective, the search and the problem."""

    NOTHING = 0
    SEPARABLE = auto()  # the objective is a sum over examples
    SMOOTH = auto()  # it has a soft maximum
    PIECEWISE_LINEAR = auto()  # it has a hard one
    NONZERO_OPTIMUM = auto()  # weights of 0 do not minimise it, as they do the perceptron's
    EXACT_SEARCH = auto()  # it is the same function from one evaluation to the next
    MARGINALS = auto()  # expectations over all outputs can be computed
    CLOSED_FORM = auto()  # the problem has a formula for the weights
    WHOLE_TARGETS = auto()  # none is partial, so the objective is convex

    @classmethod
    def met_by(cls, objective: Objective, search: Search, problem: Problem) -> "Need":
        has_formula = objective.joint and search.kind == "exact" and problem.estimate is not None
        is_met = {
            cls.SEPARABLE: not objective.joint,
            cls.SMOOTH: objective.soft,
            cls.PIECEWISE_LINEAR: not objective.soft,
            cls.NONZERO_OPTIMUM: objective.soft or objective.uses_loss,
            cls.EXACT_SEARCH: search.kind != "randomized",
            cls.MARGINALS: search.kind == "exhaustive"
            or Ability.MARGINALS in problem.space.abilities(),
            cls.CLOSED_FORM: has_formula,
            cls.WHOLE_TARGETS: problem.masks is None,
        }
        return cls(sum(need.value for need in is_met if is_met[need]))


@dataclass(frozen=True)
class Solver:
    """A way to minimise the objective, with what it needs and what it supports."""

    name: str
    begin: Callable[[Risk, Settings, Floats], Run]  # from the weights to start at
    defaults: Callable[[Defaults, int], Settings]  # what "auto" is, for this many examples
    needs: Need = Need.NOTHING
    warm_starts: bool = True  # whether it can start from weights other than 0
    distributes: bool = False  # whether it works on a cluster
    # The least that it writes for each cell of the table of weights. The usual is two tables.
    bytes_per_weight: Callable[[Settings], int] = lambda settings: 16
    # The penalties that it takes, each with whether it must be positive.
    penalties: dict[str, bool] = field(default_factory=lambda: {"l1": False, "l2": False})

    def suits(self, objective: Objective, search: Search, problem: Problem) -> bool:
        return self.needs in Need.met_by(objective, search, problem)
