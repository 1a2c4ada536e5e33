"""The estimator of label sequences."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.constraints import Restricted
from skstruct.estimators.base import names_in, read_only
from skstruct.estimators.costs import read_label_costs
from skstruct.estimators.encoders import TextEstimator
from skstruct.estimators.predictor import Fitted
from skstruct.estimators.tagger import constraints as constraining
from skstruct.estimators.tagger.constraints import unwrap
from skstruct.estimators.tagger.encoded import HEAD_SIZES, EncodedTagging, texts_of
from skstruct.estimators.tagger.fitted import FittedTagger
from skstruct.estimators.tagger.functions import Input, feature_values
from skstruct.estimators.tagger.hmm import estimate_hmm
from skstruct.estimators.tagger.problem import ConstrainedProblem
from skstruct.estimators.tagger.sequences import ItemFeatures, Sequences, read_sequences
from skstruct.estimators.tagger.task import Tagging
from skstruct.estimators.task import check_label_count, fields_of
from skstruct.estimators.thresholds import LEAST_EXAMPLES, HeldOut, with_best_threshold
from skstruct.guarantees.analysis import Analysis
from skstruct.inference.chain.costs import Costs
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.space import Ability
from skstruct.linear.methods import Method
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.metrics.entities import OUTSIDE, are_entity_tags
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import (
    number_labels,
    ordered_labels,
    read_label_sequences,
)
from skstruct.validation.partial import has_open, named_by

_ENTITY_MISS_COST = 3.0
_IGNORED = "-100"  # the label that PyTorch's losses leave out
_LONG_SEQUENCE = 10_000  # items; ten sequences of this length train as well as their pieces
_PIECE = 25


@dataclass(kw_only=True, repr=False, eq=False)
class Tagger(FittedTagger, TextEstimator[Tagging]):
    """Gives a label to each item of a sequence, scoring items and neighbouring labels.

    One `x` is a list of tokens, which get built-in features; a list of feature dicts or of
    attribute lists; a list of `(token, attributes)` pairs, which get both; or a dense or sparse
    matrix with a row for each item. One `y` is a list of labels, in which `None` is an unknown
    label and a `set` lists candidates.

    miss_cost
        The cost of predicting "O" where another label is true; any other mistake costs 1. Higher
        values find more entities. "auto" is 1, but for entity tags it trains at 3, and then
        lets held-out data choose the threshold of the best F1.
    label_costs
        Multiplies the cost of mistakes: `{true: factor}`, or `{true: {predicted: factor}}`.
    constraints
        What every output must obey, or a list of such: "bio" or "iob1" for valid entity tags;
        "contiguous" for at most one segment of each label; a `skstruct.constraints.Forbid`; or a
        function of `(x, y)` that says whether `y` is valid. It may be changed after `fit`.
        To restrict the labels of one input, wrap it in `skstruct.constraints.Restricted`.
    output_features
        A function of `(x, y)` that gives a number or a list of numbers, each of which gets a
        weight; or a list of such functions.

    >>> tagger = Tagger().fit([["Dogs", "bark"], ["Cats", "sleep"]], [["N", "V"], ["N", "V"]])
    >>> tagger.predict([["Cats", "bark"]])
    [['N', 'V']]
    """

    miss_cost: float | str = "auto"
    label_costs: Mapping[Any, Any] | None = None
    constraints: Any = None
    output_features: Any = None

    def _learn_task(self, X: Any, y: Any) -> tuple[Tagging, Problem]:
        inputs, sequences, truths, restrictions = read_tagged(X, y)
        labels = ordered_labels(truths, partial=True)
        check_label_count(len(labels))
        has_many_entities = len(truths) >= LEAST_EXAMPLES and are_entity_tags(labels)
        items, rows = ItemFeatures.learn(
            sequences, is_wide=self._tags_records() or has_many_entities
        )
        require(items.words or items.n_columns > items.n_built_in, "the items have no features")
        task = self._new_task(items, labels, inputs, truths)
        problem = task.assemble(rows, sequences.lengths)
        if has_open(truths):  # which are completed under the constraints
            return task, task.with_truths(task.constrain(problem, inputs, restrictions), truths)
        problem = replace(problem, truths=number_labels(truths, labels))
        return task, task.constrain(problem, inputs, restrictions)

    def _learn_encoded_task(self, X: Any, y: Any) -> Tagging:
        texts = texts_of(read_sequences(unwrap(X)[0]))
        task, _ = self._learn_task(X, y)
        network = self._new_network("scores", texts, n_outputs=len(task.labels), **HEAD_SIZES)
        return EncodedTagging(**fields_of(task), network=network)

    def _new_task(
        self, items: ItemFeatures, labels: list[Any], inputs: list[Any], truths: list[list[Any]]
    ) -> Tagging:
        require(labels, "no label is known")
        if _IGNORED in map(str, labels):
            advice = "if it marks tokens to ignore, use --unknown=-100, or None in Python"
            warnings.warn(f"{_IGNORED} is learned as a label; {advice}", stacklevel=1)
        if not (functions := constraining.check_output_features(self.output_features)):
            return Tagging(items, labels, self.constraints)
        first = next(index for index, truth in enumerate(truths) if truth)
        some_output = [(named_by(entry) or labels)[0] for entry in truths[first]]
        values = feature_values(functions, Input(first, inputs[first]), some_output)
        return Tagging(items, labels, self.constraints, self.output_features, len(values))

    def _changed_options(self, task: Tagging) -> list[str]:
        learned = constraining.entries_of(task.output_features)
        has_changed = learned != constraining.entries_of(self.output_features)
        return super()._changed_options(task) + ["output_features"] * has_changed

    def _for_training(self, task: Tagging, problem: Problem) -> Problem:
        features = problem.nodes if isinstance(problem, ConstrainedProblem) else problem.features
        assert isinstance(features, NodeFeatures)
        costs = self._costs(task)
        examples: Ints = np.flatnonzero(problem.sizes)
        sizes = problem.sizes[examples]
        if self._learns_from_pieces() and not isinstance(problem, ConstrainedProblem):
            sizes, examples = _pieces(problem.sizes)
        plain = replace(
            task.assemble(features.nodes, sizes, costs),
            truths=problem.truths,
            masks=None if problem.masks is None else problem.masks.with_costs(costs.matrix()),
            importances=None if problem.importances is None else problem.importances[examples],
            task_loss=problem.task_loss,
            estimate=functools.partial(estimate_hmm, task.items),
        )
        if not isinstance(problem, ConstrainedProblem):
            return plain
        requirements = problem.requirements.of_some(examples)
        constrained = requirements.impose(plain)  # which checks the truths against all constraints
        if self._wants_exact_sums() and not requirements.features:
            return requirements.first_order().impose(plain)
        return constrained

    def _defaults(self, task: Tagging, problem: Problem, method: Method) -> Defaults:
        """Contiguous fields make short records, which are memorised in a few epochs. They get a
        larger step, more epochs and an L2 penalty.
        """
        defaults = super()._defaults(task, problem, method)
        is_records = self._tags_records()
        if not is_records or method.objective.name != "margin" or method.solver.name != "online":
            return defaults
        norm = problem.features.typical_norm()
        l2 = 0.02 * norm**2 / len(problem)
        return replace(defaults, online_l2=l2, learning_rate=9 / norm, passes=3 * defaults.passes)

    def _learns_from_pieces(self) -> bool:
        """Online training takes one step for each sequence, which is too few if they are long.

        They are cut only if the loss is a sum over items, with no penalty set against its mean.
        """
        is_sum = self.objective in ("margin", "perceptron") and self.loss is None
        is_online = self.solver in ("auto", "online") and self.encoder is None
        return is_sum and is_online and self.l1 in ("auto", 0) and self.l2 in ("auto", 0)

    def _tags_records(self) -> bool:
        return "contiguous" in constraining.entries_of(self.constraints)

    def _wants_exact_sums(self) -> bool:
        """Forward-backward takes only first-order constraints. The rest apply in prediction."""
        objective = isinstance(self.objective, str) and OBJECTIVES.get(self.objective)
        return bool(objective and objective.soft and self.search in ("auto", "exact"))

    def _own_settings(self, task: Tagging) -> dict[str, Any]:
        usual = _ENTITY_MISS_COST if are_entity_tags(task.labels) else 1.0
        miss_cost = options.amount("miss_cost", self.miss_cost, auto=usual)
        return super()._own_settings(task) | {"miss_cost": miss_cost}

    def _with_choices(self, fitted: Fitted, problem: Problem, held_out: HeldOut) -> Fitted:
        has_own_costs = self.loss or self.label_costs or not options.is_auto(self.miss_cost)
        is_plain = self._uses_loss() and self.encoder is None and problem.masks is None
        has_outside = fitted.task.has_entities and OUTSIDE in fitted.task.labels
        if has_own_costs or not is_plain or not has_outside:
            return fitted
        model = self._unfitted()
        model.miss_cost = _ENTITY_MISS_COST
        trials = held_out.trials(model, fitted, LEAST_EXAMPLES)
        trials = [trial for trial in trials if OUTSIDE in trial.model.task.labels]
        return with_best_threshold(fitted, trials) if trials else fitted

    def _costs(self, task: Tagging) -> Costs:
        costs = read_label_costs(self.label_costs, task.labels)
        if OUTSIDE in task.labels:
            costs = costs.scaled(task.labels.index(OUTSIDE), self._own_settings(task)["miss_cost"])
        return costs if self._uses_loss() else Costs.uniform(len(task.labels))

    def analyze(
        self, X: Any, y: Any, *, measure: str = "part-wise", random_state: Any = 0
    ) -> Analysis:
        """The paper's quantities, theorems and assumptions, for this model on these examples."""
        analysis = super().analyze(X, y, measure=measure, random_state=random_state)
        if isinstance(problem := analysis._problem, ConstrainedProblem):
            fault = "analyze needs uniform draws, which 'contiguous' and functions do not allow"
            require(Ability.DRAW in problem.space.abilities(), fault)
            self._for_training(self._fitted_task(), problem)  # refuses truths that are invalid
        return analysis

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The share of items whose label is right, among those whose label is not unknown."""
        return self._score(X, y, sample_weight)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns, if the sequences were data frames."""
        return names_in(self._learned("feature_names_in_").items.columns)

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the features, as they are after scaling."""
        task = self._learned("coef_")
        return read_only(self._weights[: task.items.n_columns, : len(task.labels)].T)

    @property
    def transitions_(self) -> Floats:
        """(previous label, label)."""
        task = self._learned("transitions_")
        return read_only(self._weights[task.n_columns :][: len(task.labels), : len(task.labels)])

    @property
    def output_coef_(self) -> Floats:
        """The weight of each number that `output_features` gives."""
        task = self._learned("output_coef_")
        return read_only(self._weights[task.n_columns + len(task.labels) :, 0])


def _pieces(sizes: Ints) -> tuple[Ints, Ints]:
    """The sizes of the sequences once long ones are cut, and the sequence that each is from."""
    counts = np.where(sizes > _LONG_SEQUENCE, sizes // _PIECE, sizes > 0)
    examples = np.repeat(np.arange(len(sizes)), counts)
    pieces = np.full(len(examples), _PIECE, sizes.dtype)
    pieces[np.cumsum(counts)[counts > 0] - 1] += (sizes - counts * _PIECE)[counts > 0]
    return pieces, examples


def read_tagged(
    X: Any, y: Any
) -> tuple[list[Any], Sequences, list[list[Any]], dict[int, Restricted]]:
    """Checked training data: bare inputs, their items, their labels, and their restrictions."""
    inputs, restrictions = unwrap(X)
    sequences = read_sequences(inputs)
    truths = read_label_sequences(y, sequences.lengths)
    check_some_examples(len(truths))
    require(sequences.lengths.any(), "every sequence is empty")
    return inputs, sequences, truths, restrictions
