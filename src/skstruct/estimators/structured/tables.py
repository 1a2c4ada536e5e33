"""The task of a compiled structure that has several tables of parts, or data of its own."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import LANES
from skstruct.estimators.structured.parts import OwnPartsTask
from skstruct.linear.problem import Problem
from skstruct.structures.inputs import PartProblem
from skstruct.structures.own import CompiledStructure, check_complete, defines
from skstruct.structures.tables import Encoded, Layout, read_tables
from skstruct.structures.wrapped import make_space
from skstruct.validation.checks import as_examples, require
from skstruct.wording import counted


@dataclass(frozen=True)
class TablesTask(OwnPartsTask):
    layout: Layout

    def __post_init__(self) -> None:
        check_complete(structure := self.structure)
        count = structure.n_output_features if defines(structure, "output_features") else 0
        own = counted(self.layout.n_output_features, "output feature")
        fault = f"the model has {own}, not {count}"
        require(count == self.layout.n_output_features, fault)

    @classmethod
    def learn(
        cls, structure: CompiledStructure, X: list[Any], y: list[Any]
    ) -> tuple["TablesTask", Problem]:
        check_complete(structure)
        encoded = read_tables(structure, X)
        task = cls(copy.copy(structure), encoded.layout)
        return task, task.checked(task.assemble(encoded), y[0])

    def problem(self, X: Any) -> Problem:
        encoded = read_tables(self.structure, as_examples(X, "X"), self.layout)
        return self.checked(self.assemble(encoded))

    def assemble(self, encoded: Encoded) -> Problem:
        space, sizes = make_space(self.structure, encoded.inputs)
        shapes = list(map(tuple, encoded.inputs.shapes.tolist()))
        return PartProblem(space, encoded.features, sizes, shapes=shapes)

    def coefficients(self, weights: Floats) -> tuple[Floats, Floats]:
        return self.layout.used_weights(weights), np.zeros(0, weights.dtype)

    def feature_names(self) -> list[Any]:
        return self.layout.weight_names()

    def weights_shape(self) -> tuple[int, int]:
        return int(self.layout.offsets[-1]) // LANES, LANES
