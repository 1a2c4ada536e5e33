"""What training asks of a solver."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.arrays import Floats
from skstruct.inference.objectives import Objective
from skstruct.inference.search import Search
from skstruct.linear.problem import Problem
from skstruct.linear.risks import Risk

State: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Defaults:
    """What suits a training set, for `margin`."""

    l2: float  # for a solver that runs to the optimum
    online_l2: float  # few passes and averaging hold the weights back too
    learning_rate: float
    passes: int
    online_l1: float = 0.0

    def for_objective(self, objective: Objective, problem: Problem) -> "Defaults":
        shrinkage = objective.reach**2
        if objective.needs_distances and problem.task_loss is None:
            shrinkage *= problem.typical(Problem.typical_worst_loss)  # which divides the distortion
        return Defaults(
            self.l2 / shrinkage,
            self.online_l2 / shrinkage,
            self.learning_rate * objective.pace,
            self.passes * objective.slowness,
            self.online_l1 / math.sqrt(shrinkage),
        )


@dataclass(frozen=True)
class Settings:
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

    def epochs(self) -> Iterator[Epoch]:
        """Every pass, for those who need none of what `learning.training.train` adds."""
        for number in range(1, self.settings.max_iter + 1):
            yield (epoch := self.advance(number))
            if epoch.has_converged:
                return


def alike(stored: NDArray[Any], own: NDArray[Any]) -> NDArray[Any]:
    """A stored array, once it is known that compiled code can use it in place of `own`."""
    if (stored.dtype, stored.shape) != (own.dtype, own.shape):
        raise ValueError("an array has a wrong type or shape")
    return stored


@dataclass(frozen=True)
class Solver:
    name: str
    begin: Callable[[Risk, Settings, Floats], Run]  # from the weights to start at
    defaults: Callable[[Defaults, int], Settings]  # what "auto" is, for this many examples
    suits: Callable[[Objective, Search, Problem], bool]
    warm_starts: bool = True  # whether it can start from weights other than 0
    distributes: bool = False  # whether it works on a cluster
    # The penalties that it takes, each with whether it must be positive.
    penalties: dict[str, bool] = field(default_factory=lambda: {"l1": False, "l2": False})
