"""The task of a user's compiled structure."""

import copy
import itertools
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.compiled.lanes import LANES, padded
from skstruct.estimators.structured.own import OwnTask
from skstruct.inference.space import Space
from skstruct.linear.problem import Problem
from skstruct.structures.adapter import Adapter
from skstruct.structures.compiled_checks import CompiledTrial
from skstruct.structures.compiling import read_output
from skstruct.structures.inputs import PartInput, Shaped, part_features, read_shaped_inputs
from skstruct.structures.own import CompiledStructure, check_complete
from skstruct.validation import options
from skstruct.validation.checks import as_examples, check_same_count, require

_MOST_AXES = 8


@dataclass(frozen=True)
class CompiledTask(OwnTask):
    n_axes: int
    n_features: int

    def __post_init__(self) -> None:
        check_complete(self.structure)
        require(options.count("the number of axes", self.n_axes) <= _MOST_AXES, "too many axes")
        require(options.count("a width", self.n_features, least=0), "X has no features")

    @classmethod
    def learn(
        cls, structure: CompiledStructure, X: list[Any], y: list[Any]
    ) -> tuple["CompiledTask", Problem]:
        inputs = read_shaped_inputs(X)
        parts, shape = inputs[0]
        task = cls(copy.copy(structure), len(shape), parts.shape[1])
        CompiledTrial(structure, shape, 0, np.random.default_rng(0)).check_moves(y[0])
        return task, task._assemble(inputs)

    def problem(self, X: Any) -> Problem:
        return self._assemble(read_shaped_inputs(X, self.n_axes))

    def _assemble(self, inputs: list[Shaped]) -> Problem:
        shapes, no_pairs = [shape for _, shape in inputs], sparse.coo_array((0, 0))
        sizes = [options.count("size(shape)", self.structure.size(shape)) for shape in shapes]
        flat = [PartInput(parts.shape[0], parts, no_pairs) for parts, _ in inputs]
        features = part_features(flat, self.widths())
        return Problem(cast(Space, self._space(shapes)), features, np.array(sizes, np.int64))

    def _space(self, shapes: list[tuple[int, ...]]) -> Adapter:
        return Adapter.create(self.structure, np.array(shapes, np.int64).reshape(-1, self.n_axes))

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        return [decoded[a:b].astype(int) for a, b in itertools.pairwise(bounds_of(sizes))]

    def check_truths(self, y: Any, problem: Problem) -> list[Ints]:
        truths, space = as_examples(y, "y"), cast(Adapter, problem.space)
        check_same_count(len(problem), len(truths))
        return [
            read_output(self.structure, space.own, truth, space.at(example).shape, example)
            for example, truth in enumerate(truths)
        ]

    def encode(self, truths: list[Ints]) -> tuple[Ints, Bools]:
        return np.concatenate([np.zeros(0, np.int32), *truths]), np.ones(len(truths), bool)

    def measure(self, truths: list[Ints], predicted: list[Ints]) -> float:
        space, pairs = self._space([]), zip(truths, predicted, strict=True)
        return 1 - float(np.mean([space.loss(truth, y.astype(np.int32)) for truth, y in pairs]))

    def widths(self) -> tuple[int, int]:
        return self.n_features, 0

    def weights_shape(self) -> tuple[int, int]:
        return padded(self.n_features) // LANES, LANES
