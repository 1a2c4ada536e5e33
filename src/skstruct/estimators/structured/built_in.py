"""The task of sets, trees and DAGs, whose elements and pairs of elements have features."""

import itertools
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.lanes import LANES, padded
from skstruct.estimators.task import Task
from skstruct.inference.space import Space
from skstruct.linear.parts import PartFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.structures.built_in import BuiltIn
from skstruct.structures.inputs import PartInput, part_features, read_part_inputs
from skstruct.validation import options
from skstruct.validation.checks import (
    as_examples,
    check_same_count,
    require,
)

_WIDEST_RATIO = 100


@dataclass(frozen=True)
class BuiltInTask(Task):
    structure: BuiltIn
    n_features: int
    n_pair_features: int

    auto_restarts = 100

    def __post_init__(self) -> None:
        self._space(1)  # checks the structure's options
        widths = self.widths()
        require(sum(options.count("a width", n, least=0) for n in widths), "X has no features")

    @classmethod
    def learn(cls, structure: BuiltIn, X: list[Any], y: list[Any]) -> tuple["BuiltInTask", Problem]:
        inputs = read_part_inputs(X, structure._n_axes)
        task = cls(clone(structure), *inputs[0].widths())
        problem = task.assemble(inputs)
        _warn_of_scales(problem)
        return task, problem

    def widths(self) -> tuple[int, int]:
        return self.n_features, self.n_pair_features

    def _space(self, max_nodes: int) -> Space:
        return self.structure._space(max_nodes, self.n_pair_features > 0)

    def problem(self, X: Any) -> Problem:
        return self.assemble(read_part_inputs(X, self.structure._n_axes))

    def assemble(self, inputs: list[PartInput]) -> Problem:
        sizes = [self.structure._size(x.n_nodes, f"example {i}") for i, x in enumerate(inputs)]
        return Problem(
            self._space(max((x.n_nodes for x in inputs), default=1)),
            part_features(inputs, self.widths()),
            np.array(sizes, np.int64),
        )

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        spans = itertools.pairwise(bounds_of(sizes))
        return [self.structure._decode(decoded[start:stop]) for start, stop in spans]

    def check_truths(self, y: Any, problem: Problem) -> list[Ints]:
        truths = as_examples(y, "y")
        check_same_count(len(problem), len(truths))
        encode, sizes = self.structure._encode, problem.sizes.tolist()
        encoded = (encode(y, sizes[i], f"the output of example {i}") for i, y in enumerate(truths))
        return list(map(self.structure._decode, encoded))

    def encode(self, truths: list[Ints]) -> tuple[Ints, Bools]:
        flat = np.concatenate([np.zeros(0, int), *truths], axis=None).astype(np.int32)
        return flat, np.ones(len(truths), bool)

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        tables = [cells[start:stop] for start, stop in itertools.pairwise(bounds)]
        if self.structure._n_axes == 1:
            return tables
        return [table.reshape(math.isqrt(len(table)), -1) for table in tables]

    def measure(self, truths: list[Ints], predicted: list[Ints]) -> float:
        space = self._space(max(map(len, truths)))
        distortions = [
            space.loss(truth.ravel(), y.ravel()) / max(space.worst_loss(truth.ravel()), 1)
            for truth, y in zip(truths, predicted, strict=True)
        ]
        return 1 - float(np.mean(distortions))

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1.5 / norm, passes=30)

    def weights_shape(self) -> tuple[int, int]:
        return padded(self.n_features + self.n_pair_features) // LANES, LANES


def _warn_of_scales(problem: Problem) -> None:
    """One step size serves all features, so a large one drowns the rest."""
    assert isinstance(problem.features, PartFeatures)
    rows = problem.features.unary.rows
    sizes = np.zeros(rows.n_columns, np.float32)
    np.maximum.at(sizes, rows.columns, np.abs(rows.values))
    if sizes.any() and sizes.max() > _WIDEST_RATIO * max(
        float(np.quantile(sizes[sizes > 0], 0.1)), 1
    ):
        cause = f"feature {sizes.argmax()} reaches {sizes.max():.3g}, far more than others do"
        warnings.warn(f"{cause}; features are used as given, so standardise them", stacklevel=2)
