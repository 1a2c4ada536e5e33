"""The paper's solver: the mean subgradient over all examples, steps of 1/√t, the last iterate."""

import math
from collections.abc import Iterator

import numpy as np

from skstruct.learning.risk import Risk
from skstruct.learning.solvers.protocol import Defaults, Epoch, Settings, Solver


def _epochs(risk: Risk, settings: Settings) -> Iterator[Epoch]:
    weights = risk.problem.new_weights()
    for epoch in range(1, settings.max_iter + 1):
        loss, gradient = risk.evaluate(weights, settings.seed_for(epoch))
        step = settings.learning_rate / math.sqrt(epoch)
        # However strong the penalty, it pulls a weight to zero and never past it.
        weights *= max(0.0, 1 - 2 * step * settings.l2)
        weights -= step * gradient
        weights -= np.clip(weights, -step * settings.l1, step * settings.l1)
        yield Epoch(loss, weights.copy)


def _defaults(advice: Defaults, n_examples: int) -> Defaults:
    return Defaults(l2=1 / n_examples, learning_rate=1.0, max_iter=100)


SUBGRADIENT = Solver("subgradient", _epochs, _defaults)
