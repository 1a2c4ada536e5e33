"""What the dual solvers share.

Give each example a distribution α over its outputs. The weights are the sum over examples and
outputs of α · slope · (φ(truth) − φ(y)), divided by 2 · l2 · n. The dual objective is the mean of
Σ α · offset (under a soft maximum, plus the entropy of α), less l2‖w‖². It never exceeds the
optimum.
"""

from collections.abc import Callable, Iterator

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.learning.risks import Risk
from skstruct.learning.solvers.protocol import Advice, Epoch, Settings

DUAL_PENALTIES = {"l2": True}


def dual_defaults(advice: Advice, n_examples: int) -> Settings:
    return Settings(l2=advice.l2, max_iter=10 * advice.passes, tol=1e-3)


def ascend(
    risk: Risk,
    settings: Settings,
    weights: Floats,
    values: Floats,
    update: Callable[[int, int], float],
) -> Iterator[Epoch]:
    """Visit examples in random order until the duality gap is `tol` times the objective.

    `update(example, seed)` changes `weights` and the example's term of the dual in `values`, and
    returns the loss that it saw. An approximate search bounds nothing, so it has no gap.
    """
    n = len(risk.problem)
    for epoch in range(1, settings.max_iter + 1):
        seed = settings.seed_for(epoch)
        loss = sum(update(example, seed) for example in settings.order_for(epoch, n).tolist()) / n
        if risk.search.covers == "nothing":
            yield Epoch(loss, weights.copy)
            continue
        loss = float((risk.importances * risk.losses(weights, seed)).mean())
        penalty = settings.l2 * float(np.square(weights).sum())
        gap = max(loss + 2 * penalty - float(values.mean()), 0.0)
        yield Epoch(loss, weights.copy, {"objective": loss + penalty, "duality_gap": gap})
        if gap <= settings.tol * (loss + penalty):
            return
