"""The loop over epochs: history, early stopping and progress."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.learning.solvers import Epoch

Record: TypeAlias = dict[str, float]

_REMEDY = "scale the features down, or lower learning_rate"


class Trained(NamedTuple):
    weights: Floats
    history: list[Record]
    best_epoch: int  # the one whose weights these are, counted from 1


def train(
    epochs: Iterator[Epoch],
    *,
    dev_score: Callable[[Floats], float] | None,
    patience: int | None,
    report: Callable[[Record], None],
) -> Trained:
    """Run a solver to its end, or until `patience` epochs fail to raise the development score."""
    started = time.perf_counter()
    history: list[Record] = []
    best_weights, best_score, best_epoch, last_gain = None, -np.inf, 0, 0
    for number, epoch in enumerate(epochs, start=1):
        if not np.isfinite(epoch.loss):
            raise ValueError(f"the loss is not finite in epoch {number}; {_REMEDY}")
        record = {"epoch": number, "loss": float(epoch.loss), **epoch.extras}
        if dev_score is not None:
            weights = epoch.weights()
            record["dev_score"] = float(dev_score(weights))
            if record["dev_score"] > best_score:
                last_gain = number
            # A tie goes to the later epoch: a coarse measure may not show what it learned.
            if record["dev_score"] >= best_score:
                best_weights, best_score, best_epoch = weights, record["dev_score"], number
        record["seconds"] = time.perf_counter() - started
        history.append(record)
        report(dict(record))
        if best_weights is not None and patience is not None and number - last_gain >= patience:
            break
    if best_weights is None:
        best_weights, best_epoch = epoch.weights(), len(history)
    if not np.isfinite(best_weights).all():
        raise ValueError(f"the weights are not finite; {_REMEDY}")
    return Trained(best_weights, history, best_epoch)
