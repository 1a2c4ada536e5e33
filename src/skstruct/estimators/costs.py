"""The cost of mistakes: by example, by label, or as a function."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.task import Tallies, Task
from skstruct.inference.chain.costs import Costs
from skstruct.validation import options
from skstruct.validation.checks import as_plain, describe, require
from skstruct.wording import counted

UNSAVED_LOSS = "<not saved>"  # what a model file holds in place of a function


def read_sample_weight(sample_weight: Any, n_examples: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(as_plain(sample_weight), np.float64)
    except (OverflowError, TypeError, ValueError):
        raise ValueError(f"sample_weight must be numbers, not {describe(sample_weight)}") from None
    fits = weights.shape == (n_examples,)
    require(
        fits, f"sample_weight must have one number for each of {counted(n_examples, 'example')}"
    )
    for index in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))):
        raise ValueError(f"example {index} has the sample_weight {weights[index]}, not 0 or more")
    fault = "sample_weight is all 0, but some weight must be above zero"
    require(weights.any() or not n_examples, fault)
    return weights


def weighted_share(tallies: Tallies, sample_weight: Any) -> float:
    return tallies.share(read_sample_weight(sample_weight, len(tallies.totals)))


def costs_by_label(label_costs: Any, labels: Sequence[Any]) -> list[tuple[int, Any]]:
    """The entries of a mapping from labels, with each label as its place in `labels`."""
    if label_costs is None:
        return []
    if not isinstance(label_costs, Mapping):
        raise ValueError(f"label_costs must be a dict by label, not {describe(label_costs)}")
    for label in label_costs:
        require(label in labels, f"label_costs names {label!r}, which is not a label of y")
    return [(labels.index(label), cost) for label, cost in label_costs.items()]


def label_cost(cost: Any) -> float:
    return options.amount("each of label_costs", cost, zero=True)


def read_label_costs(label_costs: Any, labels: Sequence[Any]) -> Costs:
    """From `{true: factor}` or `{true: {predicted: factor}}`."""
    given = costs_by_label(label_costs, labels)
    costs, row_of = np.ones((len(given) + 1, len(labels))), np.zeros(len(labels), int)
    for row, (true, cost) in enumerate(given, start=1):
        row_of[true] = row
        if isinstance(cost, Mapping):
            for predicted, factor in costs_by_label(cost, labels):
                costs[row, predicted] *= label_cost(factor)
        else:
            costs[row] *= label_cost(cost)
    return Costs.create(costs, row_of)


@dataclass(frozen=True)
class TaskLoss:
    """A user's loss, applied to the engine's outputs."""

    function: Callable[[Any, Any], float]
    task: Task

    def __post_init__(self) -> None:
        if isinstance(self.function, str) and self.function == UNSAVED_LOSS:
            raise ValueError("a model file does not hold the loss function; set loss again")
        if not callable(self.function):
            shown = describe(self.function)
            raise ValueError(f"loss must be a function of (y_true, y_predicted), not {shown}")

    def __call__(self, truth: Ints, outputs: Ints) -> Floats:
        together = np.concatenate([truth, outputs.ravel()])
        true, *candidates = self.task.outputs(together, np.full(len(outputs) + 1, len(truth)))
        losses = np.zeros(len(outputs))
        for place in np.flatnonzero((outputs != truth).any(axis=1)).tolist():
            losses[place] = self._between(true, candidates[place])
        return losses

    def mean(self, truths: Any, predicted: Any) -> float:
        """Over outputs in the user's terms."""
        pairs = [(a, b) for a, b in zip(truths, predicted, strict=True) if np.any(a != b)]
        return sum(self._between(*pair) for pair in pairs) / len(truths)

    def _between(self, true: Any, other: Any) -> float:
        loss = self.function(true, other)
        if not isinstance(loss, Real | np.bool_) or not 0 <= float(loss) < math.inf:
            raise ValueError(
                f"loss must give a finite number of at least 0, but gave {describe(loss)} for "
                f"{describe(other)} against {describe(true)}"
            )
        return float(loss)
