"""The paper's solver: the mean subgradient over all examples, steps of 1/√t, the last iterate."""

import math

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.protocol import Epoch, Run, Settings, Solver, State


class _Subgradient(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._weights = start

    def advance(self, number: int) -> Epoch:
        settings, weights = self.settings, self._weights
        gradient = self.risk.problem.new_weights()
        loss = self.risk.evaluate(weights, settings.seed_for(number), gradient)
        step = settings.learning_rate / math.sqrt(number)
        # However strong the penalty, it pulls a weight to zero and never past it.
        weights *= max(0.0, 1 - 2 * step * settings.l2)
        weights -= step * gradient
        weights -= np.clip(weights, -step * settings.l1, step * settings.l1)
        return Epoch(loss)

    def weights(self) -> Floats:
        return self._weights.copy()

    def state(self) -> State:
        return {"weights": self._weights}


SUBGRADIENT = Solver(
    "subgradient",
    _Subgradient,
    defaults=lambda defaults, n_examples: Settings(l2=1 / n_examples),
    distributes=True,
)
