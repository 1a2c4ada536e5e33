"""Objectives. Each one's gradient is a weighted sum of φ(x, y) − φ(x, truth) over rivals y.

They differ only in those weights, so an objective is a function from measured rivals to each
example's loss and each rival's weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import kernel
from skstruct.learning.rivals import Rivals

Weighing: TypeAlias = tuple[Floats, Floats]  # (batch,) losses and (batch, rival) weights


@dataclass(frozen=True)
class Objective:
    name: str
    weigh: Callable[[Rivals], Weighing]
    # The searches that serve it, best first. Only here may "exact" be listed: it must find the
    # maximiser of this objective's loss.
    searches: tuple[str, ...]
    # Whether its loss is the maximum of score plus task loss, which exact search must then find.
    adds_cost: bool = False
    needs_distances: bool = False
    # How many times the passes that `margin` needs it takes to learn as much.
    slowness: int = 1


def _weigh_margin(rivals: Rivals) -> Weighing:
    """max over y of l(y) − m(y): the margin must be as large as the loss (M3N)."""
    return _take_worst(rivals.losses - rivals.margins, np.ones_like(rivals.losses))


def _weigh_max_loss(rivals: Rivals) -> Weighing:
    """max over y of d(y) · max(0, 1 + H(y) − m(y)): the paper's eqs. 6 and 9, with a hinge."""
    distortions = rivals.losses / np.maximum(rivals.worst_losses, 1e-300)[:, None]
    hinges = np.maximum(0.0, 1.0 + rivals.distances - rivals.margins)
    return _take_worst(distortions * hinges, distortions)


def _take_worst(violations: Floats, slopes: Floats) -> Weighing:
    losses = np.empty(len(violations))
    _keep_worst(violations, slopes, losses)
    return losses, slopes


@kernel
def _keep_worst(violations: Floats, slopes: Floats, losses: Floats) -> None:
    """Zero every slope but the worst rival's. The true output competes too, with no violation."""
    for slot in range(len(violations)):
        losses[slot], worst = 0.0, -1
        for rival in range(violations.shape[1]):
            if violations[slot, rival] > losses[slot]:
                losses[slot], worst = violations[slot, rival], rival
        for rival in range(violations.shape[1]):
            if rival != worst:
                slopes[slot, rival] = 0.0


_UNGUIDED = ("greedy", "uniform", "exhaustive")

OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("margin", _weigh_margin, ("exact", "augmented", *_UNGUIDED), adds_cost=True),
        Objective(
            "max-loss", _weigh_max_loss, ("augmented", *_UNGUIDED), needs_distances=True, slowness=2
        ),
    )
}
