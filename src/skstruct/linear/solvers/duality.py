"""What the dual solvers share.

Give each example a distribution α over its outputs. The weights are the sum over examples and
outputs of α · slope · (φ(truth) − φ(y)), divided by 2 · l2 · n. The dual objective is the mean of
Σ α · offset (under a soft maximum, plus the entropy of α), less l2‖w‖². It never exceeds the
optimum.
"""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.protocol import Defaults, Epoch, Run, Settings, State

DUAL_PENALTIES = {"l2": True}


def dual_defaults(advice: Defaults, n_examples: int) -> Settings:
    return Settings(l2=advice.l2, max_iter=10 * advice.passes, tol=1e-3)


class DualAscent(Run):
    """Visits examples in random order until the duality gap is `tol` times the objective.

    An approximate search bounds nothing, so it has no gap.
    """

    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._weights = start
        self._values = np.zeros(len(risk.problem))  # each example's term of the dual
        self._scale = -1 / (2 * settings.l2 * len(risk.problem))  # from gradients to weights

    def update(self, example: int, seed: int) -> float:
        """Change the weights and the example's term of the dual; return the loss that it saw."""
        raise NotImplementedError

    def advance(self, number: int) -> Epoch:
        risk, settings, n = self.risk, self.settings, len(self._values)
        seed, order = settings.seed_for(number), settings.order_for(number, n)
        loss = sum(self.update(example, seed) for example in order.tolist()) / n
        if risk.search.covers == "nothing":
            return Epoch(loss)
        loss = float((risk.importances * risk.losses(self._weights, seed)).mean())
        penalty = settings.l2 * float(np.square(self._weights).sum())
        gap = max(loss + 2 * penalty - float(self._values.mean()), 0.0)
        extras = {"objective": loss + penalty, "duality_gap": gap}
        return Epoch(loss, extras, gap <= settings.tol * (loss + penalty))

    def weights(self) -> Floats:
        return self._weights.copy()

    def state(self) -> State:
        return {"weights": self._weights, "values": self._values}
