"""The paper's solver: the mean subgradient over all examples, steps of 1/√t, the last iterate."""

import math

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.flat import FlatRisk
from skstruct.linear.solvers.protocol import Epoch, Run, Settings, Solver, State, alike


class _Subgradient(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._flat = FlatRisk.of(risk)
        self._weights, self._gradient = self._flat.vector_of(start), self._flat.new_vector()

    def advance(self, number: int) -> Epoch:
        settings, weights, gradient = self.settings, self._weights, self._gradient
        loss = self._flat.evaluate(weights, settings.seed_for(number), gradient)
        step = settings.learning_rate / math.sqrt(number)
        # However strong the penalty, it pulls a weight to zero and never past it.
        weights *= max(0.0, 1 - 2 * step * settings.l2)
        weights -= step * gradient
        weights -= np.clip(weights, -step * settings.l1, step * settings.l1)
        return Epoch(loss)

    def weights(self) -> Floats:
        return self._flat.weights_of(self._weights)

    def state(self) -> State:
        return {"weights": self.weights()}

    def restore(self, state: State) -> None:
        self._weights = self._flat.vector_of(alike(state["weights"], self.weights()))


SUBGRADIENT = Solver(
    "subgradient",
    _Subgradient,
    defaults=lambda defaults, n_examples: Settings(l2=1 / n_examples),
    distributes=True,
    bytes_per_weight=lambda settings: 24,  # the weights, their gradient, and the step
)
