"""What a tagger knows besides its weights: features, labels and constraints."""

import functools
import itertools
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.constraints import Restricted
from skstruct.estimators.entities import EntityTask
from skstruct.estimators.tagger import constraints as constraining
from skstruct.estimators.tagger.constraints import chain_rules, unwrap
from skstruct.estimators.tagger.functions import Input
from skstruct.estimators.tagger.problem import ConstrainedProblem, Requirements
from skstruct.estimators.tagger.sequences import ItemFeatures, read_sequences
from skstruct.estimators.task import (
    ItemLabelling,
    Tallies,
    ThresholdTask,
    check_labels,
    items_right,
    passes_for,
)
from skstruct.inference.chain.costs import Costs
from skstruct.inference.chain.space import Chain
from skstruct.inference.kept import KeptSpaces
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows
from skstruct.linear.solvers import Defaults
from skstruct.linear.sparse_weights import raised
from skstruct.metrics import Span, entity_spans, tagging_report
from skstruct.metrics.entities import OUTSIDE, are_entity_tags, standard_tag
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.labels import (
    distinct_labels,
    label_array,
    number_labels,
    read_label_sequences,
)
from skstruct.validation.partial import has_open
from skstruct.wording import counted

_MOST_KEPT_LABELS = 100  # for a space of each length, whose tables grow with their square


@dataclass(frozen=True)
class Tagging(ItemLabelling, EntityTask, ThresholdTask):
    items: ItemFeatures
    labels: list[Any]
    constraints: Any = None  # this and the next are the options of those names
    output_features: Any = None
    n_output_features: int = 0

    def __post_init__(self) -> None:
        check_labels(self.labels)
        count = options.count("the number of output features", self.n_output_features, least=0)
        has_features = bool(constraining.check_output_features(self.output_features))
        require(has_features == (count > 0), "output_features must give at least one number")

    @property
    def takes_sparse_weights(self) -> bool:
        return True

    @property
    def is_constrained(self) -> bool:
        return self.constraints is not None or self.n_output_features > 0

    @property
    def n_columns(self) -> int:
        """Of an item's features. The weights of transitions follow theirs."""
        return self.items.n_columns

    def problem(self, X: Any) -> Problem:
        inputs, restrictions = unwrap(X)
        sequences = read_sequences(inputs, self.items.columns)
        rows, lengths = self.items.rows(sequences), sequences.lengths
        if self.is_constrained or restrictions:
            if len(inputs) == 1 and not restrictions and self._keeps_constrained_spaces():
                return self._one_constrained(inputs, rows, lengths)
            return self.constrain(self.assemble(rows, lengths), inputs, restrictions)
        listed = lengths.tolist()  # NumPy is slower for one sentence
        space = self.spaces.holding(max(listed, default=0), self._chain)
        bounds = np.array([0, *itertools.accumulate(listed)])
        return Problem(space, NodeFeatures(rows, bounds, len(self.labels)), lengths)

    def _keeps_constrained_spaces(self) -> bool:
        is_scheme = self.constraints in ("bio", "iob1") and self.n_output_features == 0
        return is_scheme and len(self.labels) <= _MOST_KEPT_LABELS

    def _one_constrained(self, inputs: list[Any], rows: Rows, lengths: Ints) -> Problem:
        """Under a scheme of entity tags, a lone example's space depends only on its length."""

        def create() -> Any:
            return self.constrain(self.assemble(rows, lengths), inputs, {}).space

        length = int(lengths[0])
        space = self.spaces.get(length, create) if length <= KeptSpaces.MOST else create()
        nodes = NodeFeatures(rows, space.bounds.copy(), len(self.labels))
        asked = Requirements(self._scheme, [], 0, self.labels, [Input(0, inputs[0])], space.rules)
        return ConstrainedProblem(
            space, nodes, lengths, requirements=asked, nodes=nodes, constrained=space
        )

    @functools.cached_property
    def _scheme(self) -> constraining.Constraints:
        return constraining.read_constraints(self.constraints, self.labels)

    def _chain(self, length: int, costs: Costs | None = None) -> Chain:
        return Chain.create(costs or Costs.uniform(len(self.labels)), length)

    def constrain(
        self, problem: Problem, inputs: list[Any], restrictions: dict[int, Restricted]
    ) -> Problem:
        """Put a plain chain's problem under the constraints and output features, if any."""
        if not self.is_constrained and not restrictions:
            return problem
        constraints = constraining.read_constraints(self.constraints, self.labels)
        if problem.truths is None:  # a training example would show the fault better
            constraining.check_entities_can_begin(self.constraints, self.labels)
        rules = chain_rules(constraints, restrictions, self.labels, problem.sizes)
        features = constraining.entries_of(self.output_features), self.n_output_features
        numbered = list(itertools.starmap(Input, enumerate(inputs)))
        return Requirements(constraints, *features, self.labels, numbered, rules).impose(problem)

    def assemble(self, rows: Rows, lengths: Ints, costs: Costs | None = None) -> Problem:
        space = self._chain(int(lengths.max(initial=0)), costs)
        return Problem(space, NodeFeatures(rows, bounds_of(lengths), len(self.labels)), lengths)

    def outputs(self, decoded: Ints, sizes: Ints) -> list[list[Any]]:
        labels = self._label_array.take(decoded).tolist()
        bounds = itertools.accumulate(sizes.tolist(), initial=0)
        return [labels[start:stop] for start, stop in itertools.pairwise(bounds)]

    @functools.cached_property
    def _label_array(self) -> Any:
        return label_array(self.labels)

    def predictions(self, problem: Problem, decoded: Ints, examples: Ints | None = None) -> Any:
        warn_of_inexact_search(problem, "may not be the best")
        return super().predictions(problem, decoded, examples)

    def check_truths(self, y: Any, problem: Problem) -> list[list[Any]]:
        truths = read_label_sequences(y, problem.sizes)
        distinct_labels(truths, partial=True)
        return truths

    def tallies(self, problem: Problem, truths: Any, predicted: Any) -> Tallies:
        return items_right(truths, predicted)

    def measure(
        self, problem: Problem, truths: list[list[Any]], predicted: list[list[Any]]
    ) -> float:
        """Entity F1 where there are entities, since accuracy would reward finding none."""
        if are_entity_tags(self.labels) and not has_open(truths):
            with suppress(KeyError):
                return float(tagging_report(truths, predicted)["entity_f1"])
        return super().measure(problem, truths, predicted)

    @property
    def has_entities(self) -> bool:
        return are_entity_tags(self.labels)

    def entities(self, output: Any) -> list[Span]:
        return entity_spans(standard_tag(tag) or OUTSIDE for tag in output)

    def entity_marginals(self, output: Any, marginals: Any) -> list[float]:
        """The least marginal among its tags, and that of the next token not continuing it."""
        own = marginals[np.arange(len(output)), number_labels([output], self.labels)]
        tags, found = [standard_tag(label) for label in self.labels], []
        for _, start, stop in self.entities(output):
            kind = (standard_tag(output[start]) or "")[1:]
            continues = np.array([tag in (f"I{kind}", f"E{kind}") for tag in tags])
            ends = 1.0 - marginals[stop : stop + 1, continues].sum()
            found.append(float(min(own[start:stop].min(), ends)))
        return found

    def with_threshold(self, weights: Floats, threshold: float) -> Floats:
        """Every "O" gains it, either as the first item or by the transition to it."""
        first, _ = self.items.edge_columns()
        rows = [first, *range(self.n_columns, self.n_columns + len(self.labels))]
        return raised(weights, rows, [self.labels.index(OUTSIDE)], threshold)

    def trivial(self, problem: Problem, truths: Ints) -> tuple[str, Ints]:
        usual = (
            self.labels.index(OUTSIDE) if OUTSIDE in self.labels else np.bincount(truths).argmax()
        )
        return f"Always saying {self.labels[usual]!r}", np.full_like(truths, usual)

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        passes = passes_for(problem.sizes.sum(), scale=2000, least=5, most=30)
        l2 = 0.2 * norm**2 / len(problem)
        return Defaults(l2, online_l2=0.0, learning_rate=0.35 / norm, passes=passes)

    def weights_shape(self) -> tuple[int, int]:
        return self.n_columns + len(self.labels) + self.n_output_features, len(self.labels)

    def own_code(self) -> dict[str, str]:
        constraining.check_constraints(self.constraints)
        given = {"constraints": self.constraints, "output_features": self.output_features}
        return {
            name: ", ".join(map(constraining.name_of, entries))
            for name, option in given.items()
            if any(map(callable, entries := constraining.entries_of(option)))
        }


def warn_of_inexact_search(problem: Problem, consequence: str) -> None:
    if isinstance(problem, ConstrainedProblem) and (
        count := problem.constrained.is_inexact[0].sum()
    ):
        warnings.warn(
            f"exact search under the constraints was cut short on {count:,} of "
            f"{counted(len(problem), 'example')}; their outputs are valid, but {consequence}",
            stacklevel=3,
        )
