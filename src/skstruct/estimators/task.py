"""What an estimator learns about its data before it learns weights."""

import dataclasses
import functools
import itertools
import math
import operator
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.formats.limits import MAX_LABELS
from skstruct.inference.kept import KeptSpaces
from skstruct.inference.targets import Masks
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import UNKNOWN_LABEL, distinct_labels, number_labels
from skstruct.validation.partial import Annotation, annotate, count_allowed, has_open


class Tallies(NamedTuple):
    """A measure by example: how much each got right, and out of how much."""

    right: Floats
    totals: Floats
    if_empty: float | None = None  # the measure when nothing counts, if it has one

    @staticmethod
    def of(pairs: Iterable[tuple[float, float]], if_empty: float | None = None) -> "Tallies":
        right, totals = np.array(list(pairs), np.float64).reshape(-1, 2).T
        return Tallies(right, totals, if_empty)

    def share(self, weights: Floats | None = None) -> float:
        """An example of weight 2 counts as two copies of it would."""
        factors = 1.0 if weights is None else weights
        if total := (factors * self.totals).sum():
            return float((factors * self.right).sum() / total)
        if self.if_empty is None:
            cause = " or has the sample_weight 0" * (weights is not None)
            raise ValueError(f"nothing can be scored, since every true entry is unknown{cause}")
        return self.if_empty


class Task(Protocol):
    """Translates between a user's data and the engine's: vocabularies, labels and scaling.

    A task is a frozen dataclass that checks its own fields, since they may come from a file, and
    has a schema in `persistence.schemas`. It does not import scikit-learn. It defines the first
    eight methods; the others have defaults.

    The engine holds the outputs of all examples end to end, in one vector of `sum(sizes)` integers.
    """

    certified_unit: ClassVar[str] = "outputs"  # what certificates compare with the truth
    auto_restarts: ClassVar[int] = 20  # what `predict_restarts="auto"` means
    network: Any = None  # a `neural.network.Network`, if the task reads texts through an encoder

    def problem(self, X: Any) -> Problem:
        """Check and encode inputs."""

    def outputs(self, decoded: Ints, sizes: Ints) -> Any:
        """The engine's outputs in the user's terms, as a loss function is given them."""

    def check_truths(self, y: Any, problem: Problem) -> Any:
        """Check true outputs against their inputs, and give them the form of `outputs`."""

    def encode(self, truths: Any) -> tuple[Ints, Bools]:
        """Checked outputs in the engine's form, and whether each is one that the model can give."""

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> Any:
        """Shape the marginals of parts. Those of example i are `cells[bounds[i]:bounds[i + 1]]`."""

    def tallies(self, problem: Problem, truths: Any, predicted: Any) -> Tallies:
        """How good `outputs` are, by example."""

    def defaults(self, problem: Problem) -> Defaults:
        """The step size, penalties and number of epochs that suit this training set."""

    def weights_shape(self) -> tuple[int, int]:
        """The shape of the table of weights, before padding."""

    @functools.cached_property
    def spaces(self) -> KeptSpaces:
        """If `problem` takes its space from here, small calls reuse their workspaces too."""
        return KeptSpaces()

    def measure(self, problem: Problem, truths: Any, predicted: Any) -> float:
        """How good `outputs` are, for early stopping; higher is better."""
        return self.tallies(problem, truths, predicted).share()

    def masks(self, truths: Any) -> Masks | None:
        """What checked outputs allow, if some are partial. `encode` gives those any values."""
        return None

    def predictions(self, problem: Problem, decoded: Ints, examples: Ints | None = None) -> Any:
        """What `predict` returns: `outputs`, with whatever is decided after the search.

        `examples` names the example of each output, unless there is one output for each.
        """
        return self.outputs(decoded, problem.sizes if examples is None else problem.sizes[examples])

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> Any:
        """`values` has a number for each entry of `decoded`; shape them like the predictions."""
        predictions = self.predictions(problem, decoded)
        if isinstance(predictions, np.ndarray):
            return values.reshape(predictions.shape)
        pieces = by_example(values, problem.sizes)
        return [
            piece.reshape(getattr(output, "shape", len(piece)))
            for piece, output in zip(pieces, predictions, strict=True)
        ]

    def training_problem(self, X: Any, y: Any) -> Problem:
        """Encode training data under this task, which is already learned."""
        return self.with_truths(self.problem(X), y)

    def with_truths(self, problem: Problem, y: Any) -> Problem:
        check_some_examples(int(problem.sizes.sum()))
        truths, is_possible = self.encode(checked := self.check_truths(y, problem))
        for index in np.flatnonzero(~is_possible):
            raise ValueError(
                f"example {index} has labels that this model cannot give; fit without warm_start"
            )
        return self.with_targets(problem, truths, self.masks(checked))

    def with_targets(self, problem: Problem, truths: Ints, masks: Masks | None) -> Problem:
        return problem.with_targets(truths, masks or self.latent(problem, truths))

    def latent(self, problem: Problem, truths: Ints) -> Masks | None:
        """If whole outputs have hidden parts, masks that allow any values of those."""
        return None

    def trivial(self, problem: Problem, truths: Ints) -> tuple[str, Ints] | None:
        """A predictor that ignores its input, to set beside a bound: its name and its outputs."""
        return None

    def check_has_probabilities(self) -> None:
        """Raise if the sum over all outputs cannot be taken for any input."""
        return

    def own_code(self) -> dict[str, str]:
        """The options that hold a user's code, which no model file can, each with a description."""
        return {}


class ThresholdTask(Task):
    """A task in which `thresholds` can trade precision for recall."""

    @abstractmethod
    def with_threshold(self, weights: Floats, threshold: float) -> Floats:
        """A copy of the weights, under which each thing to be found scores this much less."""


class ItemLabelling(Task):
    """A task whose outputs have one of `labels` for each item."""

    labels: list[Any]

    def encode(self, truths: list[Any]) -> tuple[Ints, Bools]:
        is_partial = has_open(truths)
        numbers = self._annotate(truths).known if is_partial else number_labels(truths, self.labels)
        n_unknown = bounds_of(numbers == UNKNOWN_LABEL)[bounds_of(list(map(len, truths)))]
        return np.maximum(numbers, 0), np.diff(n_unknown) == 0

    def masks(self, truths: list[Any]) -> Masks | None:
        return Masks.create(*self._annotate(truths)) if has_open(truths) else None

    def _annotate(self, truths: list[Any]) -> Annotation:
        """A candidate that the model lacks is left out."""
        numbers = {label: number for number, label in enumerate(self.labels)}
        annotation = annotate(truths, lambda label: numbers.get(label, UNKNOWN_LABEL))
        for place, own in annotation.candidates.items():
            annotation.candidates[place] = [number for number in own if number != UNKNOWN_LABEL]
        return annotation

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        spans = itertools.pairwise(bounds.tolist())
        return [cells[start:stop].reshape(-1, len(self.labels)) for start, stop in spans]


def passes_for(n_items: int, *, scale: float, least: int, most: int) -> int:
    """Less data needs more epochs for the same number of updates."""
    return min(max(round(scale / math.sqrt(n_items)), least), most)


def by_example(values: Any, sizes: Ints) -> list[Any]:
    """Cut an array that holds all examples end to end."""
    return np.split(values, bounds_of(sizes)[1:])[:-1]


def fields_of(value: Any) -> dict[str, Any]:
    """What a dataclass was made from, without what it has cached since."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def check_label_count(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise ValueError(
            f"there are {n_labels:,} distinct labels, past the limit of {MAX_LABELS:,}"
        )


def check_labels(labels: list[Any]) -> None:
    require(labels and distinct_labels([labels]) == labels, "labels repeat")
    check_label_count(len(labels))


def check_held_out(task: Task, X: Any, y: Any) -> tuple[Problem, Any]:
    """The encoded inputs, and the checked true outputs, which the model may be unable to give."""
    problem = task.problem(X)
    check_some_examples(int(problem.sizes.sum()))
    return problem, task.check_truths(y, problem)


def items_right(truths: list[list[Any]], predicted: list[list[Any]]) -> Tallies:
    """The accuracy over the items of all examples, but for those whose truth is unknown."""
    if has_open(truths):
        return Tallies.of(map(count_allowed, truths, predicted))
    pairs = zip(truths, predicted, strict=True)
    return Tallies.of((sum(map(operator.eq, true, found)), len(true)) for true, found in pairs)
