"""The record of training, with the names that python-crfsuite gives its figures."""

import operator
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, compress
from typing import Any, NamedTuple

from skstruct.compat.data import Sequences
from skstruct.metrics.reports import precision_recall_f1

Iteration = dict[str, Any]

_SHOWN = "time", "loss", "active_features", "feature_norm", "avg_f1", "item_accuracy_float"


class LabelScore(NamedTuple):
    match: int
    model: int
    ref: int
    precision: float
    recall: float
    f1: float


@dataclass
class TrainingLog:
    """What `CRF.training_log_` holds."""

    featgen_num_features: int
    featgen_seconds: float
    training_seconds: float = 0.0
    iterations: list[Iteration] = field(default_factory=list, repr=False)

    @property
    def last_iteration(self) -> Iteration:
        return self.iterations[-1]


def print_progress(log: TrainingLog) -> None:
    """A line for the last iteration, if there is one."""
    for iteration in log.iterations[-1:]:
        figures = (f"{key}={round(iteration[key], 3)}" for key in _SHOWN if key in iteration)
        print(f"Iter {iteration['num']:<3} {' '.join(figures)}")


def dev_figures(truths: Sequences, predicted: Sequences, labels: list[Any]) -> Iteration:
    """The scores on development data. As in CRFsuite, a label that is never true averages as 0."""
    true, found = list(chain(*truths)), list(chain(*predicted))
    matches = Counter(compress(true, map(operator.eq, true, found)))
    n_true, n_found = Counter(true), Counter(found)
    scores = {
        label: _label_score(matches[label], n_found[label], n_true[label])
        for label in chain(labels, n_true)
    }
    figures: Iteration = {"scores": scores}
    for name in ("precision", "recall", "f1"):
        total = sum(getattr(score, name) for score in scores.values())
        figures[f"avg_{name}"] = total / len(scores)
    for name, accuracy in (
        ("item_accuracy", Fraction(matches.total(), len(true))),
        ("instance_accuracy", Fraction(sum(map(operator.eq, truths, predicted)), len(truths))),
    ):
        figures |= {name: accuracy, f"{name}_float": float(accuracy)}
    return figures


def _label_score(match: int, model: int, ref: int) -> LabelScore:
    ratios = precision_recall_f1(correct=match, true=ref, predicted=model)
    return LabelScore(match, model, ref, ratios["precision"], ratios["recall"], ratios["f1"])
