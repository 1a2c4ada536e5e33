"""Sequence labelling."""

import itertools
import math
import operator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.estimators.base import Estimator
from skstruct.estimators.task import check_label_count
from skstruct.features.nodes import NodeFeatures
from skstruct.features.rows import Rows
from skstruct.inputs import options
from skstruct.inputs.checks import check_some_examples, require
from skstruct.inputs.labels import distinct_labels, label_array, number_labels, read_label_sequences
from skstruct.inputs.sequences import ItemFeatures, read_sequences
from skstruct.learning.problem import Problem
from skstruct.learning.solvers import Defaults
from skstruct.metrics import Span, entity_spans, tagging_report
from skstruct.metrics.entities import are_entity_tags
from skstruct.spaces.chain import Chain

_ENTITY_MISS_COST = 3.0


@dataclass(frozen=True)
class Tagging:
    items: ItemFeatures
    labels: list[Any]
    miss_cost: float

    def __post_init__(self) -> None:
        require(self.labels and distinct_labels([self.labels]) == self.labels, "labels repeat")
        check_label_count(len(self.labels))
        options.amount("miss_cost", self.miss_cost)

    def problem(self, X: Any) -> Problem:
        sequences = read_sequences(X)
        return self.assemble(self.items.rows(sequences), sequences.lengths)

    def assemble(self, rows: Rows, lengths: Ints) -> Problem:
        costs = 1.0 - np.eye(len(self.labels))
        if "O" in self.labels:
            costs[:, self.labels.index("O")] *= self.miss_cost
        space = Chain.create(costs, int(lengths.max(initial=0)))
        return Problem(space, NodeFeatures(rows, bounds_of(lengths), len(self.labels)), lengths)

    def outputs(self, decoded: Ints, sizes: Ints) -> list[list[Any]]:
        labels = label_array(self.labels)[decoded].tolist()
        return [labels[start:stop] for start, stop in itertools.pairwise(bounds_of(sizes).tolist())]

    def check_truths(self, y: Any, problem: Problem) -> list[list[Any]]:
        truths = read_label_sequences(y, problem.sizes)
        distinct_labels(truths)
        return truths

    def measure(self, truths: list[list[Any]], predicted: list[list[Any]]) -> float:
        """Entity F1 where there are entities, for accuracy would reward finding none."""
        if are_entity_tags(self.labels):
            with suppress(KeyError):
                return float(tagging_report(truths, predicted)["entity_f1"])
        return _accuracy(truths, predicted)

    def advice(self, problem: Problem) -> Defaults:
        # Fewer items take more passes to make as many steps.
        passes = min(max(round(2000 / math.sqrt(problem.sizes.sum())), 5), 30)
        return Defaults(0.0, learning_rate=0.35 / problem.features.typical_norm(), max_iter=passes)

    def weights_shape(self) -> tuple[int, int]:
        return self.items.n_columns + len(self.labels), len(self.labels)


@dataclass(kw_only=True, repr=False, eq=False)
class Tagger(Estimator[Tagging]):
    """Gives a label to each item of a sequence, scoring items and neighbouring labels.

    One `x` is a list of tokens, which get built-in features; a list of feature dicts or of
    attribute lists; a list of `(token, attributes)` pairs, which get both; or a dense or sparse
    matrix with a row for each item. One `y` is a list of labels.

    miss_cost
        The cost of predicting "O" where another label is true; any other mistake costs 1. Higher
        values find more entities. By default 3 for entity tags, and otherwise 1.

    >>> tagger = Tagger().fit([["Dogs", "bark"], ["Cats", "sleep"]], [["N", "V"], ["N", "V"]])
    >>> tagger.predict([["Cats", "bark"]])
    [['N', 'V']]
    """

    miss_cost: float | str = "auto"

    @staticmethod
    def _restore_task(state: dict[str, Any]) -> Tagging:
        return Tagging(**{**state, "items": ItemFeatures.restore(state["items"])})

    def _learn_task(self, X: Any, y: Any) -> tuple[Tagging, Problem]:
        sequences = read_sequences(X)
        truths = read_label_sequences(y, sequences.lengths)
        check_some_examples(len(truths))
        require(sequences.lengths.any(), "every sequence is empty")
        labels = distinct_labels(truths)
        with suppress(TypeError):  # labels of mixed types have no order
            labels = sorted(labels)
        check_label_count(len(labels))
        usual_cost = _ENTITY_MISS_COST if are_entity_tags(labels) else 1.0
        miss_cost = options.amount("miss_cost", self.miss_cost, auto=usual_cost)
        items, rows = ItemFeatures.learn(sequences)
        task = Tagging(items, labels, miss_cost)
        problem = task.assemble(rows, sequences.lengths[sequences.lengths > 0])
        return task, replace(problem, truths=number_labels(truths, labels))

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """The entities that the predicted tags of each sequence mark."""
        return [entity_spans(tags) for tags in self.predict(X)]

    def score(self, X: Any, y: Any) -> float:
        """The share of items whose label is right."""
        return _accuracy(*self._truths_and_predictions(X, y))

    @property
    def classes_(self) -> Any:
        return label_array(self._learned("classes_").labels)

    @property
    def feature_names_(self) -> list[str]:
        return self._learned("feature_names_").items.names()

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the features, as they are after scaling."""
        task = self._learned("coef_")
        return self._weights[: task.items.n_columns, : len(task.labels)].T.copy()

    @property
    def transitions_(self) -> Floats:
        """(previous label, label)."""
        task = self._learned("transitions_")
        return self._weights[task.items.n_columns :, : len(task.labels)].copy()


def _accuracy(truths: list[list[Any]], predicted: list[list[Any]]) -> float:
    flatten = itertools.chain.from_iterable
    return float(sum(map(operator.eq, flatten(truths), flatten(predicted))) / sum(map(len, truths)))
