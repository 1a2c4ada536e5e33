"""The paper's solver: the mean subgradient over all examples, steps of 1/√t, the last iterate."""

import math
from collections.abc import Iterator

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.learning.risks import Risk
from skstruct.learning.solvers.protocol import Epoch, Settings, Solver


def _epochs(risk: Risk, settings: Settings, weights: Floats) -> Iterator[Epoch]:
    for epoch in range(1, settings.max_iter + 1):
        gradient = risk.problem.new_weights()
        loss = risk.evaluate(weights, settings.seed_for(epoch), gradient)
        step = settings.learning_rate / math.sqrt(epoch)
        # However strong the penalty, it pulls a weight to zero and never past it.
        weights *= max(0.0, 1 - 2 * step * settings.l2)
        weights -= step * gradient
        weights -= np.clip(weights, -step * settings.l1, step * settings.l1)
        yield Epoch(loss, weights.copy)


SUBGRADIENT = Solver(
    "subgradient",
    _epochs,
    defaults=lambda advice, n_examples: Settings(l2=1 / n_examples),
    suits=lambda objective, search, problem: True,
)
