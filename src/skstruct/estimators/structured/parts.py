"""The tasks of built-in and compiled structures, whose inputs have features for each part."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.lanes import LANES, padded
from skstruct.estimators.structured.own import OwnTask
from skstruct.estimators.task import Task
from skstruct.inference.shapes import Shapes
from skstruct.inference.structure import BuiltIn
from skstruct.inference.targets import Masks, join_targets
from skstruct.linear.parts import PartFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.structures.adapter import Wrapped
from skstruct.structures.checking import CompiledTrial
from skstruct.structures.inputs import PartProblem, count_axes, part_problem, read_part_inputs
from skstruct.structures.own import CompiledStructure
from skstruct.validation import options
from skstruct.validation.checks import as_examples, check_same_count, require
from skstruct.validation.partial import share_allowed

_WIDEST_RATIO = 100


class CheckedOutputs(list[Ints]):
    """Outputs as users see them. Rows of spans do not tell the size of a vector, so it is kept."""

    def __init__(self) -> None:
        self.vectors: list[Ints] = []


class PartTask(Task):
    def tabled(self) -> BuiltIn:
        """The structure, as one that describes its tables."""
        raise NotImplementedError

    def widths(self) -> tuple[int, int]:
        """The number of features of single parts, and of pairs."""
        raise NotImplementedError

    def problem(self, X: Any) -> Problem:
        structure = self.tabled()
        return part_problem(structure, read_part_inputs(X, structure), self.widths())

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        return list(map(self.tabled()._decode, np.split(decoded, bounds_of(sizes)[1:])[:-1]))

    def check_truths(self, y: Any, problem: Problem) -> CheckedOutputs:
        assert isinstance(problem, PartProblem)
        truths, structure = as_examples(y, "y"), self.tabled()
        check_same_count(len(problem), len(truths))
        checked = CheckedOutputs()
        for example, (truth, shape) in enumerate(zip(truths, problem.shapes, strict=True)):
            name, size = f"the output of example {example}", int(problem.sizes[example])
            vector = structure._read(truth, shape, size, name)
            checked.append(vector if vector.dtype.hasobject else structure._decode(vector))
            checked.vectors.append(vector.ravel())
        return checked

    def encode(self, truths: CheckedOutputs) -> tuple[Ints, Bools]:
        return join_targets(truths.vectors)[0], np.ones(len(truths), bool)

    def masks(self, truths: CheckedOutputs) -> Masks | None:
        return join_targets(truths.vectors)[1]

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        assert isinstance(problem, PartProblem)
        return list(map(np.reshape, np.split(cells, bounds[1:]), problem.shapes))

    def measure(self, problem: Problem, truths: CheckedOutputs, predicted: list[Ints]) -> float:
        assert isinstance(problem, PartProblem)
        distortions, found = [], map(self.tabled()._vector, predicted, problem.shapes)
        for example, pair in enumerate(zip(truths.vectors, found, strict=True)):
            if pair[0].dtype.hasobject:
                if any(entry is not None for entry in pair[0]):
                    distortions.append(1 - share_allowed([pair[0]], [pair[1]]))
                continue
            space, (truth, y) = problem.space_of(example), (y.astype(np.int32) for y in pair)
            distortions.append(space.loss(truth, y) / max(space.worst_loss(truth), 1))
        require(distortions, "nothing can be scored, since every true entry is unknown")
        return 1 - float(np.mean(distortions))

    def weights_shape(self) -> tuple[int, int]:
        return padded(sum(self.widths())) // LANES, LANES

    def _check_widths(self) -> None:
        widths = (options.count("a width", width, least=0) for width in self.widths())
        require(sum(widths), "X has no features")


@dataclass(frozen=True)
class BuiltInTask(PartTask):
    structure: BuiltIn
    n_features: int
    n_pair_features: int

    auto_restarts = 100

    def __post_init__(self) -> None:
        no_examples = Shapes({axis: np.zeros(0, int) for axis in self.structure._axes})
        self.structure._space(no_examples)  # checks the structure's options
        self._check_widths()

    @classmethod
    def learn(cls, structure: BuiltIn, X: list[Any], y: list[Any]) -> tuple["BuiltInTask", Problem]:
        inputs = read_part_inputs(X, structure)
        task = cls(copy.deepcopy(structure), *inputs.widths())
        problem = part_problem(structure, inputs, task.widths())
        _warn_of_scales(problem)
        return task, problem

    def tabled(self) -> BuiltIn:
        return self.structure

    def widths(self) -> tuple[int, int]:
        return self.n_features, self.n_pair_features

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> list[Floats]:
        pieces = (np.split(own, bounds_of(problem.sizes)[1:])[:-1] for own in (decoded, values))
        return list(map(self.structure._by_entry, *pieces))

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1.5 / norm, passes=30)


@dataclass(frozen=True)
class CompiledTask(OwnTask, PartTask):
    n_axes: int
    n_features: int

    def __post_init__(self) -> None:
        self.tabled()  # checks the structure and the number of axes
        self._check_widths()

    @classmethod
    def learn(
        cls, structure: CompiledStructure, X: list[Any], y: list[Any]
    ) -> tuple["CompiledTask", Problem]:
        wrapped = Wrapped(structure, count_axes(X[0]))
        inputs = read_part_inputs(X, wrapped)
        task = cls(copy.copy(structure), len(wrapped._axes), inputs.widths()[0])
        shape = inputs.shapes.tuples(wrapped._axes)[0]
        CompiledTrial(structure, shape, 0, np.random.default_rng(0)).check_moves(y[0])
        return task, part_problem(task.tabled(), inputs, task.widths())

    def tabled(self) -> BuiltIn:
        return Wrapped(self.structure, self.n_axes)

    def widths(self) -> tuple[int, int]:
        return self.n_features, 0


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
