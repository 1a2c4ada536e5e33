"""What a tagger knows besides its weights: features, labels and constraints."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.constraints import Restricted
from skstruct.estimators.tagger import options as constraining
from skstruct.estimators.tagger.demands import Demands
from skstruct.estimators.tagger.judge import Input
from skstruct.estimators.tagger.rules import chain_rules, unwrap
from skstruct.estimators.tagger.sequences import ItemFeatures, read_sequences
from skstruct.estimators.task import LabelsItems, check_label_count, share_right
from skstruct.inference.chain.space import Chain
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows
from skstruct.linear.solvers import Defaults
from skstruct.metrics import tagging_report
from skstruct.metrics.entities import are_entity_tags
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.labels import (
    distinct_labels,
    label_array,
    read_label_sequences,
)


@dataclass(frozen=True)
class Tagging(LabelsItems):
    items: ItemFeatures
    labels: list[Any]

    def __post_init__(self) -> None:
        require(self.labels and distinct_labels([self.labels]) == self.labels, "labels repeat")
        check_label_count(len(self.labels))

    def problem(self, X: Any) -> Problem:
        inputs, restrictions = unwrap(X)
        sequences = read_sequences(inputs, self.items.columns)
        problem = self.assemble(self.items.rows(sequences), sequences.lengths)
        return self.constrain(problem, inputs, restrictions)

    def under(self, constraints: Any) -> "Tagging":
        if constraints is None:
            return self
        return ConstrainedTagging(self.items, self.labels, constraints)

    def constrain(
        self, problem: Problem, inputs: list[Any], restrictions: dict[int, Restricted]
    ) -> Problem:
        return self.under([]).constrain(problem, inputs, restrictions) if restrictions else problem

    def assemble(self, rows: Rows, lengths: Ints, costs: Floats | None = None) -> Problem:
        costs = 1.0 - np.eye(len(self.labels)) if costs is None else costs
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
        return share_right(truths, predicted)

    def advice(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        # Fewer items take more passes to make as many steps.
        passes = min(max(round(2000 / math.sqrt(problem.sizes.sum())), 5), 30)
        l2 = 0.2 * norm**2 / len(problem)
        return Defaults(l2, online_l2=0.0, learning_rate=0.35 / norm, passes=passes)

    def weights_shape(self) -> tuple[int, int]:
        return self.items.n_columns + len(self.labels), len(self.labels)


@dataclass(frozen=True)
class ConstrainedTagging(Tagging):
    constraints: Any = None
    output_features: Any = None
    n_output_features: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        count = options.count("the number of output features", self.n_output_features, least=0)
        has_features = bool(constraining.check_output_features(self.output_features))
        require(has_features == (count > 0), "output_features must give at least one number")

    def under(self, constraints: Any) -> Tagging:
        if self.n_output_features:
            return replace(self, constraints=constraints)
        return Tagging(self.items, self.labels).under(constraints)

    def constrain(
        self, problem: Problem, inputs: list[Any], restrictions: dict[int, Restricted]
    ) -> Problem:
        constraints = constraining.read_constraints(self.constraints, self.labels)
        if problem.truths is None:  # a training example would show the fault better
            constraining.check_entities_can_begin(self.constraints, self.labels)
        rules = chain_rules(constraints, restrictions, self.labels, problem.sizes)
        features = constraining.entries_of(self.output_features), self.n_output_features
        numbered = list(itertools.starmap(Input, enumerate(inputs)))
        return Demands(constraints, *features, self.labels, numbered, rules).impose(problem)

    def own_code(self) -> dict[str, str]:
        constraining.check_constraints(self.constraints)
        given = {"constraints": self.constraints, "output_features": self.output_features}
        return {
            name: ", ".join(map(constraining.name_of, entries))
            for name, option in given.items()
            if any(map(callable, entries := constraining.entries_of(option)))
        }

    def weights_shape(self) -> tuple[int, int]:
        n_rows, width = super().weights_shape()
        return n_rows + self.n_output_features, width
