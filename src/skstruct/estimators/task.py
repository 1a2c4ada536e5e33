"""What an estimator learns about its data before it learns weights."""

import itertools
import operator
from typing import Any, Protocol

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import check_some_examples
from skstruct.validation.labels import UNKNOWN_LABEL, number_labels

# Every pair of labels has a weight, so memory and time grow with the square of their number.
MAX_LABELS = 5000


def check_label_count(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise ValueError(
            f"there are {n_labels:,} distinct labels, past the limit of {MAX_LABELS:,}"
        )


class Task(Protocol):
    """Translates between a user's data and the engine's. Its dataclass fields are saved."""

    def problem(self, X: Any) -> Problem:
        """Check and encode inputs for prediction."""

    def outputs(self, decoded: Ints, sizes: Ints) -> Any:
        """The engine's outputs, given end to end, in the user's terms."""

    def check_truths(self, y: Any, problem: Problem) -> Any:
        """Check true outputs against their inputs, and give them the form of `outputs`."""

    def encode(self, truths: Any) -> tuple[Ints, Bools]:
        """Checked outputs in the engine's form, and whether each is one that the model can give."""

    def marginals(self, cells: Floats, bounds: Ints) -> Any:
        """The flat tables of part marginals, given end to end, in the shapes that users expect."""

    def measure(self, truths: Any, predicted: Any) -> float:
        """How good predictions are, for early stopping; higher is better."""

    def advice(self, problem: Problem) -> Defaults:
        """Settings that suit this training set."""

    def weights_shape(self) -> tuple[int, int]: ...


class LabelsItems:
    """What tasks share whose outputs have one of `labels` for each item."""

    labels: list[Any]

    def encode(self, truths: list[Any]) -> tuple[Ints, Bools]:
        numbers = number_labels(truths, self.labels)
        n_unknown = bounds_of(numbers == UNKNOWN_LABEL)[bounds_of(list(map(len, truths)))]
        return np.maximum(numbers, 0), np.diff(n_unknown) == 0

    def marginals(self, cells: Floats, bounds: Ints) -> list[Floats]:
        spans = itertools.pairwise(bounds.tolist())
        return [cells[start:stop].reshape(-1, len(self.labels)) for start, stop in spans]


def check_held_out(task: Task, X: Any, y: Any) -> tuple[Problem, Any]:
    problem = task.problem(X)
    check_some_examples(int(problem.sizes.sum()))
    return problem, task.check_truths(y, problem)


def share_right(truths: list[list[Any]], predicted: list[list[Any]]) -> float:
    """Over the items of all examples."""
    flatten = itertools.chain.from_iterable
    return float(sum(map(operator.eq, flatten(truths), flatten(predicted))) / sum(map(len, truths)))


def shape_like_outputs(values: Floats, outputs: Any, sizes: Ints) -> Any:
    """Values given end to end, as an array for each output: of its shape, if it is an array."""
    if isinstance(outputs, np.ndarray):
        return values.reshape(outputs.shape)
    pieces = np.split(values, bounds_of(sizes)[1:])[:-1]
    return [
        piece.reshape(getattr(output, "shape", len(piece)))
        for piece, output in zip(pieces, outputs, strict=True)
    ]
