"""The estimator of label sets."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin

from skstruct.compiled.arrays import Floats
from skstruct.estimators.base import names_in, read_only
from skstruct.estimators.costs import costs_by_label, label_cost, weighted_share
from skstruct.estimators.data import rereadable
from skstruct.estimators.encoders import TextEstimator
from skstruct.estimators.fitting import TrainingSet
from skstruct.estimators.multilabel import encoded, texts
from skstruct.estimators.multilabel.fitted import KNOTS, FittedMultiLabel, label_scores
from skstruct.estimators.multilabel.inputs import (
    check_truths_fit,
    indicator_rows,
    label_lists,
    read_features,
    read_indicator_rows,
)
from skstruct.estimators.multilabel.task import Labelling, shortlist_for
from skstruct.estimators.predictor import Fitted
from skstruct.estimators.task import Tallies, check_held_out, check_label_count, fields_of
from skstruct.estimators.thresholds import HeldOut, Trial, with_best_threshold
from skstruct.guarantees.platt import platt_curve
from skstruct.linear.attributes import Attributes
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.linear.sparse_weights import MANY_LABELS
from skstruct.metrics.reports import f1_by_example
from skstruct.validation import options
from skstruct.validation.checks import as_plain, check_same_count, check_some_examples, require
from skstruct.validation.labels import UNKNOWN_LABEL, check_set_size
from skstruct.validation.matrices import column_names, well_formed

_MISS_COST = 3.0
_HELD_OUT = 1000  # examples, on which to choose a threshold
_SOFT_PENALTY = 0.05  # good probabilities need a stronger penalty than good decisions


@dataclass(kw_only=True, repr=False, eq=False)
class MultiLabel(ClassifierMixin, FittedMultiLabel, TextEstimator[Labelling]):  # type: ignore[misc]
    """Chooses a set of labels for each text or row of a matrix, scoring labels and pairs of labels.

    `X` is a list of texts, or a dense or sparse matrix or a data frame, which the model scales.
    `y` has a row of 0 and 1 for each example, with NaN for an unknown label, or else a list of the
    names of its labels. Predictions have the form that `y` had.

    cardinality
        The number of labels of every example, or `(least, most)`, where `most` may be `None`.
    miss_cost
        The cost of missing a true label; a wrong one costs 1. Use 1 for the least Hamming loss.
        "auto" trains at 3, and then lets held-out data choose the threshold of the best F1.
    label_costs
        Multiplies the cost of mistakes on a label: `{label: factor}`, by column name or number.
    pairs
        Whether pairs of labels have weights.
    """

    cardinality: int | tuple[int, int | None] | None = None
    miss_cost: float | str = "auto"
    label_costs: Mapping[Any, float] | None = None
    pairs: bool = True

    def _learn_task(self, X: Any, y: Any) -> tuple[Labelling, Problem]:
        X = as_plain(X)
        if isinstance(X, list | tuple):
            check_some_examples(len(X))
        if not texts.holds_texts(X):
            matrix = read_features(X)
            return self._learn_labelling(matrix, Scaler.learn(matrix), column_names(X), y)
        terms, idf = texts.learn_terms(strings := texts.read_strings(X))
        as_is = Scaler(np.zeros(len(idf)), np.ones(len(idf)))
        task, problem = self._learn_labelling(
            texts.tf_idf(strings, terms, idf), as_is, terms.names, y
        )
        return texts.TextLabelling(**fields_of(task), idf=idf), problem

    def _learn_labelling(
        self, matrix: Any, scaler: Scaler, feature_names: list[str] | None, y: Any
    ) -> tuple[Labelling, Problem]:
        check_some_examples(matrix.shape[0])
        fault = f"X has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required."
        require(matrix.shape[1], fault)  # in scikit-learn's words
        label_names = column_names(y)
        if lists := label_lists(y):
            label_names = sorted({str(name) for own in lists for name in own})
            check_label_count(len(label_names))
            check_truths_fit((len(lists), len(label_names)))
            y = indicator_rows(lists, label_names)
        elif sparse.issparse(y):
            check_truths_fit(y.shape)
        truths = read_indicator_rows(well_formed(y, "y"), matrix.shape[0])
        require(not truths.size or (truths != UNKNOWN_LABEL).any(), "no label is known")
        for label in np.flatnonzero((truths == UNKNOWN_LABEL).all(axis=0)):
            warnings.warn(f"label {label} is unknown in every example", stacklevel=2)
        task = Labelling(
            scaler,
            n_labels=truths.shape[1],
            cardinality=options.size_range(self.cardinality),
            pairs=bool(self.pairs) if isinstance(self.pairs, np.bool_) else self.pairs,
            feature_names=feature_names,
            label_names=label_names,
            gives_lists=True if lists else None,
            shortlist=shortlist_for(truths),
        )
        chosen, is_possible = task.encode(truths)
        for index in np.flatnonzero(~is_possible):
            check_set_size(int((truths[index] == 1).sum()), task.cardinality, f"example {index}")
        return task, task.assemble(matrix).with_targets(chosen, task.masks(truths))

    def _learn_encoded_task(self, X: Any, y: Any) -> Labelling:
        check_some_examples(len(items := encoded.read_texts(X)))
        words, matrix = Attributes.learn(encoded.bags_of_words(items))
        task = replace(self._learn_task(matrix, y)[0], feature_names=words.names)
        network = self._new_network("scores", items, n_outputs=task.n_labels, **encoded.HEAD_SIZES)
        return encoded.EncodedLabelling(**fields_of(task), network=network)

    def _for_training(self, task: Labelling, problem: Problem) -> Problem:
        factors = np.ones(task.n_labels)
        labels = [*range(task.n_labels), *(task.label_names or [])]
        for place, factor in costs_by_label(self.label_costs, labels):
            factors[place % task.n_labels] = label_cost(factor)
        miss_cost = options.amount("miss_cost", self.miss_cost, auto=_MISS_COST)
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

    def _read_training(
        self, X: Any, y: Any, client: Any, task: Labelling | None
    ) -> tuple[Labelling, TrainingSet]:
        is_free = self.cardinality is None and options.is_auto(self.miss_cost)
        if task and is_free and task.cardinality == (1, None):  # as the earlier data chose
            task = replace(task, cardinality=(0, None))
        return super()._read_training(X, y, client, task)

    def _with_choices(self, fitted: Fitted, problem: Problem, held_out: HeldOut) -> Fitted:
        """A curve of probabilities, a threshold, and at least one label if all examples had one."""
        if not options.is_auto(self.miss_cost) or self.encoder is not None:
            return fitted
        model, task, threshold = self._unfitted(), fitted.task, 0.0
        model.miss_cost = _MISS_COST
        is_wide = task.n_labels > MANY_LABELS  # trials hold a score for each label of each example
        if not (trials := held_out.trials(model, fitted, _HELD_OUT, thin=is_wide)):
            return fitted
        if self._uses_loss() and not (self.loss or self.label_costs) and problem.masks is None:
            truths = problem.examples.truths.reshape(-1, task.n_labels)
            if self.cardinality is None and truths.any(axis=1).all():
                fitted = fitted._replace(task=replace(task, cardinality=(1, None)))
                trials = list(map(_with_a_label, trials))
            fitted = with_best_threshold(fitted, trials)
            threshold = fitted.settings["threshold"]
        curve = _curve([trial._replace(model=trial.at(threshold)) for trial in trials])
        return fitted._replace(guarantees=replace(fitted.guarantees, curve=curve))

    def calibrate(self, X: Any, y: Any, *, allow_repeats: bool = False) -> Self:
        """Fit `predict_proba` and `predict_confidence` to examples that training did not use."""
        X, y = rereadable(X), rereadable(y)
        model = super().calibrate(X, y, allow_repeats=allow_repeats)._predictor()
        curve = _curve([Trial(model, *check_held_out(model.task, X, y))])
        self._evidence = replace(self._evidence, curve=curve)
        return self

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The F1 of each example's labels, averaged over examples. Unknown labels are left out.

        A listed label that training lacked counts as missed.
        """
        if (known := self._fitted_task().label_names) and (lists := label_lists(y)):
            names = known + sorted({name for own in lists for name in own}.difference(known))
            predicted = self._fitted_task().as_rows(self.predict(X))
            check_same_count(len(predicted), len(lists))
            padded = np.pad(predicted, [(0, 0), (0, len(names) - len(known))])
            f1s = f1_by_example(indicator_rows(lists, names), padded)
            return weighted_share(Tallies(f1s, np.ones(len(f1s))), sample_weight)
        return self._score(X, y, sample_weight)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns, if `X` was a data frame of features."""
        task = self._learned("feature_names_in_")
        return names_in(None if task.reads_texts else task.feature_names)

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
        return read_only(self._learned("pair_coef_").pair_weights(self._weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = self.encoder is None
        tags.input_tags.string = True
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


def _curve(trials: list[Trial]) -> list[float]:
    scores = np.concatenate([label_scores(own.model, own.problem).ravel() for own in trials])
    truths = np.concatenate([own.truths.ravel() for own in trials])
    return platt_curve(scores[truths != UNKNOWN_LABEL], truths[truths != UNKNOWN_LABEL], KNOTS)


def _with_a_label(trial: Trial) -> Trial:
    task = replace(trial.model.task, cardinality=(1, None))
    problem = replace(trial.problem, space=task.space(np.ones((2, task.n_labels))))
    return Trial(replace(trial.model, task=task), problem, trial.truths)
