"""What a matcher knows besides its weights: scaling, and whether items may stay unmatched."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.estimators.matcher.features import n_match_weights
from skstruct.estimators.matcher.inputs import (
    MatchInput,
    check_widths,
    match_features,
    read_match_inputs,
)
from skstruct.estimators.task import Tallies, Task, by_example, items_right
from skstruct.inference.matching.space import Assignment
from skstruct.inference.matching.structure import read_assignment
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import as_examples, check_same_count, require


@dataclass(frozen=True)
class Matching(Task):
    scaler: Scaler
    edge_scaler: Scaler  # of no features if there are no graphs
    partial: bool

    auto_restarts = 50

    def __post_init__(self) -> None:
        is_flag = isinstance(self.partial, bool)
        require(is_flag, f"partial must be True or False, not {self.partial!r}")
        require(self.n_features or self.n_edge_features, "X has no features")

    @property
    def n_features(self) -> int:
        return len(self.scaler.scales)

    @property
    def n_edge_features(self) -> int:
        return len(self.edge_scaler.scales)

    def problem(self, X: Any) -> Problem:
        inputs = read_match_inputs(X)
        check_widths(inputs, self.n_features, self.n_edge_features)
        return self.assemble(inputs)

    def assemble(self, inputs: list[MatchInput]) -> Problem:
        features: Any = match_features(inputs, self.scaler, self.edge_scaler)
        has_graphs = self.n_edge_features > 0
        space: Any = Assignment.create(features.links, partial=self.partial, pairs=has_graphs)
        return Problem(space, features, np.array([x.left.n_nodes for x in inputs], np.int64))

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        return [output.astype(int) for output in by_example(decoded, sizes)]

    def check_truths(self, y: Any, problem: Problem) -> list[Ints]:
        truths = as_examples(y, "y")
        check_same_count(len(problem), len(truths))
        return [
            read_assignment(truth, *shape, self.partial, f"the output of example {index}")
            for index, (truth, shape) in enumerate(zip(truths, _shapes(problem), strict=True))
        ]

    def encode(self, truths: list[Ints]) -> tuple[Ints, Bools]:
        flat = np.concatenate([np.zeros(0, int), *truths]).astype(np.int32)
        return flat, np.ones(len(truths), bool)

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        tables = zip(itertools.pairwise(bounds), _shapes(problem), strict=True)
        return [cells[start:stop].reshape(shape) for (start, stop), shape in tables]

    def tallies(self, problem: Problem, truths: Any, predicted: Any) -> Tallies:
        return items_right(truths, predicted)

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=0.5 / norm, passes=20)

    def weights_shape(self) -> tuple[int, int]:
        return 1, n_match_weights(self.n_features, self.n_edge_features)


def _shapes(problem: Problem) -> list[tuple[int, int]]:
    return [problem.space_of(i).extents(size)[:2] for i, size in enumerate(problem.sizes.tolist())]
