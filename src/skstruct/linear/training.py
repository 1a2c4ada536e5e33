"""The one loop over epochs: history, early stopping and progress."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.linear.solvers import Run
from skstruct.linear.sparse_weights import stored_values
from skstruct.progress import bar

Record: TypeAlias = dict[str, float]

_REMEDY = "scale the features down, or lower learning_rate"


class Trained(NamedTuple):
    weights: Floats
    history: list[Record]
    best_epoch: int  # the one whose weights these are, counted from 1


@dataclass
class Progress:
    """All that the loop knows between epochs. With the solver's state, it is enough to go on."""

    history: list[Record] = field(default_factory=list)
    best_weights: Floats | None = None  # by the development score; without one, the last
    best_epoch: int = 0
    is_finished: bool = False

    def dev_scores(self) -> list[float]:
        return [record["dev_score"] for record in self.history if "dev_score" in record]

    def has_stalled(self, patience: int | None) -> bool:
        """Whether so many epochs have failed to raise the development score."""
        scores = self.dev_scores()
        if patience is None or not scores:
            return False
        return len(scores) - 1 - scores.index(max(scores)) >= patience


def train(
    run: Run,
    progress: Progress | None = None,
    *,
    dev_score: Callable[[Floats], float] | None = None,
    should_stop: Callable[[Record], bool] = lambda record: False,
    report: Callable[[Record], None] = lambda record: None,
) -> Trained:
    """Run epochs until the solver converges, `max_iter` is reached, or training is stopped early.

    `progress` is where an earlier run stood, and is updated in place. `dev_score` rates a table of
    weights: the best table is returned, and `patience` epochs without a better one end training.
    After each epoch, its record goes to `should_stop` and then to `report`, during which the run
    and `progress` can be saved.
    """
    progress = progress or Progress()
    history, settings = progress.history, run.settings
    started = time.perf_counter() - (history[-1]["seconds"] if history else 0.0)
    with closing(run), bar("training", settings.max_iter, "epochs", done=len(history)) as epochs:
        while not progress.is_finished:
            number = len(history) + 1
            epoch = run.advance(number)
            if not np.isfinite(epoch.loss):
                raise ValueError(f"the loss is not finite in epoch {number}; {_REMEDY}")
            record = {"epoch": number, "loss": float(epoch.loss), **epoch.extras}
            if dev_score is not None:
                weights = run.weights()
                record["dev_score"] = float(dev_score(weights))
                # A tie goes to the later epoch: a coarse measure may not show what it learned.
                if record["dev_score"] >= max(progress.dev_scores(), default=-np.inf):
                    progress.best_weights, progress.best_epoch = weights, number
            record["seconds"] = time.perf_counter() - started
            history.append(record)
            is_last = should_stop(record) or epoch.has_converged or number >= settings.max_iter
            progress.is_finished = is_last or progress.has_stalled(settings.patience)
            if progress.is_finished and progress.best_weights is None:
                progress.best_weights, progress.best_epoch = run.weights(), number
            epochs.advance(note=describe_epoch(record))
            report(dict(record))
    assert progress.best_weights is not None
    if not np.isfinite(stored_values(progress.best_weights)).all():
        raise ValueError(f"the weights are not finite; {_REMEDY}")
    return Trained(progress.best_weights, history, progress.best_epoch)


def describe_epoch(record: Record) -> str:
    figures = (f"{key} {value:.4g}" for key, value in record.items() if key != "epoch")
    return f"epoch {record['epoch']}: {', '.join(figures)}"
