"""What training asks of a solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.learning.risk import Risk


@dataclass(frozen=True)
class Defaults:
    """What "auto" stands for."""

    l2: float
    learning_rate: float
    max_iter: int


@dataclass(frozen=True)
class Settings:
    l1: float
    l2: float
    learning_rate: float
    max_iter: int
    seed: int

    def seed_for(self, epoch: int) -> int:
        """Each pass over the data draws its own rivals."""
        return int(np.random.default_rng([self.seed, epoch]).integers(2**63))


@dataclass(frozen=True)
class Epoch:
    """The state after one pass over the data."""

    loss: float  # the mean loss, without the penalties
    weights: Callable[[], Floats]  # a copy, made only if it is wanted before the next pass
    extras: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Solver:
    name: str
    epochs: Callable[[Risk, Settings], Iterator[Epoch]]
    # From an estimator's advice, which is meant for online steps, and the number of examples.
    defaults: Callable[[Defaults, int], Defaults]
