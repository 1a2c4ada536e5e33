"""The estimator of label sets."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.base import read_only
from skstruct.estimators.costs import costs_by_label, label_cost
from skstruct.estimators.encoders import TextEstimator
from skstruct.estimators.multilabel import encoded
from skstruct.estimators.multilabel.task import Labelling, read_features
from skstruct.linear.attributes import Attributes
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import UNKNOWN_LABEL, check_set_size, read_indicator_rows
from skstruct.validation.matrices import column_names, well_formed

_SOFT_PENALTY = 0.05  # good probabilities need a stronger penalty than good decisions


@dataclass(kw_only=True, repr=False, eq=False)
class MultiLabel(ClassifierMixin, TextEstimator[Labelling]):  # type: ignore[misc]
    """Chooses a set of labels for each row of a matrix, scoring labels and pairs of labels.

    `X` is a dense or sparse matrix or a data frame; the model scales it. With an `encoder`, it is a
    list of texts. `y` has a row of 0 and 1 for each example, with NaN for an unknown label.

    cardinality
        The number of labels of every example, or `(least, most)`, where `most` may be `None`.
    miss_cost
        The cost of missing a true label; a wrong one costs 1. Use 1 for the least Hamming loss.
    label_costs
        Multiplies the cost of mistakes on a label: `{label: factor}`, by column name or number.
    pairs
        Whether pairs of labels have weights.
    """

    cardinality: int | tuple[int, int | None] | None = None
    miss_cost: float = 3.0
    label_costs: Mapping[Any, float] | None = None
    pairs: bool = True

    def _learn_task(self, X: Any, y: Any) -> tuple[Labelling, Problem]:
        if isinstance(X, list | tuple):
            check_some_examples(len(X))
            fault = "X holds texts, which need an encoder; without one, X must be numbers"
            require(not isinstance(X[0], str), fault)
        matrix = read_features(X)
        check_some_examples(matrix.shape[0])
        truths = read_indicator_rows(well_formed(y, "y"), matrix.shape[0])
        for label in np.flatnonzero((truths == UNKNOWN_LABEL).all(axis=0)):
            warnings.warn(f"label {label} is unknown in every example", stacklevel=2)
        task = Labelling(
            Scaler.learn(matrix),
            n_labels=truths.shape[1],
            cardinality=options.size_range(self.cardinality),
            pairs=bool(self.pairs) if isinstance(self.pairs, np.bool_) else self.pairs,
            feature_names=column_names(X),
            label_names=column_names(y),
        )
        chosen, is_possible = task.encode(truths)
        for index in np.flatnonzero(~is_possible):
            check_set_size(int((truths[index] == 1).sum()), task.cardinality, f"example {index}")
        return task, task.assemble(matrix).with_targets(chosen, task.masks(truths))

    def _learn_encoded_task(self, X: Any, y: Any) -> Labelling:
        check_some_examples(len(texts := encoded.read_texts(X)))
        words, matrix = Attributes.learn(encoded.bags_of_words(texts))
        task = replace(self._learn_task(matrix, y)[0], feature_names=words.names)
        network = self._new_network("scores", texts, n_outputs=task.n_labels, **encoded.HEAD_SIZES)
        return encoded.EncodedLabelling(**vars(task), network=network)

    def _for_training(self, task: Labelling, problem: Problem) -> Problem:
        factors = np.ones(task.n_labels)
        labels = [*range(task.n_labels), *(task.label_names or [])]
        for place, factor in costs_by_label(self.label_costs, labels):
            factors[place % task.n_labels] = label_cost(factor)
        miss_cost = options.amount("miss_cost", self.miss_cost)
        costs = np.outer([1.0, miss_cost], factors)
        if not self._uses_loss():
            return problem
        if (masks := problem.masks) is not None:
            truths = problem.examples.truths.reshape(-1, task.n_labels)
            masks = masks._replace(weights=np.take_along_axis(costs, truths, axis=0).ravel())
        return replace(problem, space=task.space(costs), masks=masks)

    def _defaults(self, task: Labelling, problem: Problem, method: Method) -> Defaults:
        defaults = super()._defaults(task, problem, method)
        if not method.objective.soft:
            return defaults
        l2 = _SOFT_PENALTY * problem.features.typical_norm() ** 2 / len(problem)
        return replace(defaults, l2=l2, online_l2=l2)

    def _changed_options(self, task: Labelling) -> list[str]:
        present = {"cardinality": options.size_range(self.cardinality), "pairs": self.pairs}
        changed = [name for name, value in present.items() if value != getattr(task, name)]
        return super()._changed_options(task) + changed

    def decision_function(self, X: Any) -> Floats:
        """(example, label): what each label adds to the score, given the others predicted.

        Without a cardinality, it is positive for the labels that `predict` gives.
        """
        task = self._fitted_task()
        problem = task.problem(X)
        rows = problem.features.nodes.to_matrix().astype(float)  # type: ignore[attr-defined]
        scores: Floats = rows @ self._weights[: task.n_columns, : task.n_labels]
        return (
            scores + self._predictor().predict_encoded(problem) @ self.pair_coef_
            if task.pairs
            else scores
        )

    def score(self, X: Any, y: Any) -> float:
        """The F1 of each example's labels, averaged over examples. Unknown labels are left out."""
        return self._predictor().measure(X, y)

    @property
    def classes_(self) -> Ints:
        return np.arange(self._learned("classes_").n_labels)

    @property
    def n_features_in_(self) -> int:
        return self._learned("n_features_in_").n_features

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the features, as they are after scaling."""
        task = self._learned("coef_")
        return read_only(self._weights[: task.n_features, : task.n_labels].T)

    @property
    def intercept_(self) -> Floats:
        task = self._learned("intercept_")
        return read_only(self._weights[task.n_features, : task.n_labels])

    @property
    def pair_coef_(self) -> Floats:
        """(label, label): symmetric, with a zero diagonal."""
        task = self._learned("pair_coef_")
        upper = np.zeros((task.n_labels, task.n_labels))
        if task.pairs:
            upper = np.triu(self._weights[task.n_columns :, : task.n_labels], 1)
        return read_only(upper + upper.T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs, reads_texts = tags.input_tags, self.encoder is not None
        inputs.sparse, inputs.two_d_array, inputs.string = (
            not reads_texts,
            not reads_texts,
            reads_texts,
        )
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags
