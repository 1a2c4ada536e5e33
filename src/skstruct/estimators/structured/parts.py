"""The tasks of built-in and compiled structures, whose inputs have features for each part."""

import copy
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.lanes import LANES, padded
from skstruct.estimators.structured.own import OwnTask, StructureTask
from skstruct.estimators.task import Tallies, by_example
from skstruct.inference.shapes import Shapes
from skstruct.inference.structure import BuiltIn
from skstruct.inference.targets import Masks, join_targets
from skstruct.linear.parts import PartFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.structures.checking import CompiledTrial
from skstruct.structures.inputs import PartProblem, part_problem, read_part_inputs
from skstruct.structures.outputs import Example
from skstruct.structures.own import CompiledStructure
from skstruct.structures.tables import count_own_axes, is_tabled
from skstruct.structures.wrapped import Wrapped
from skstruct.validation import options
from skstruct.validation.checks import as_examples, check_same_count, require
from skstruct.validation.partial import count_allowed

_WIDEST_RATIO = 100


class CheckedOutputs(list[Ints]):
    """Outputs as users see them. Rows of spans do not tell the size of a vector, so it is kept."""

    def __init__(self) -> None:
        self.vectors: list[Ints] = []


class PartTask(StructureTask):
    def tabled(self) -> BuiltIn:
        """The structure, as one that describes its tables."""
        raise NotImplementedError

    def problem(self, X: Any) -> Problem:
        structure = self.tabled()
        return part_problem(structure, read_part_inputs(X, structure), self.widths())

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        return list(map(self.tabled()._decode, by_example(decoded, sizes)))

    def check_truths(self, y: Any, problem: Problem) -> CheckedOutputs:
        assert isinstance(problem, PartProblem)
        truths, structure = as_examples(y, "y"), self.tabled()
        check_same_count(len(problem), len(truths))
        checked = CheckedOutputs()
        for example, truth in enumerate(truths):
            vector = self._read(problem, example, truth, f"the output of example {example}")
            checked.append(vector if vector.dtype.hasobject else structure._decode(vector))
            checked.vectors.append(vector.ravel())
        return checked

    def _read(self, problem: PartProblem, example: int, y: Any, name: str) -> Any:
        return self.tabled()._read(y, problem.shapes[example], int(problem.sizes[example]), name)

    def encode(self, truths: CheckedOutputs) -> tuple[Ints, Bools]:
        return join_targets(truths.vectors)[0], np.ones(len(truths), bool)

    def masks(self, truths: CheckedOutputs) -> Masks | None:
        return join_targets(truths.vectors)[1]

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        assert isinstance(problem, PartProblem)
        return list(map(np.reshape, np.split(cells, bounds[1:]), problem.shapes))

    def tallies(self, problem: Problem, truths: CheckedOutputs, predicted: list[Ints]) -> Tallies:
        assert isinstance(problem, PartProblem)
        shares: list[tuple[float, float]] = []
        found = map(self.tabled()._vector, predicted, problem.shapes)
        for example, pair in enumerate(zip(truths.vectors, found, strict=True)):
            if pair[0].dtype.hasobject:
                n_right, n_known = count_allowed(*pair)
                shares.append((n_right / n_known, 1) if n_known else (0, 0))
                continue
            space, (truth, y) = problem.space_of(example), (y.astype(np.int32) for y in pair)
            shares.append((1 - space.loss(truth, y) / max(space.worst_loss(truth), 1), 1))
        return Tallies.of(shares)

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

    def latent(self, problem: Problem, truths: Ints) -> Masks | None:
        return self.structure._latent(truths, problem.sizes)

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> list[Floats]:
        """`values` has a number for each place, or for each entry that `parts_of` gives."""
        assert isinstance(problem, PartProblem)
        if self.structure._is_confident_by_part:
            return self.marginals(problem, values, bounds_of(list(map(math.prod, problem.shapes))))
        pieces = (by_example(own, problem.sizes) for own in (decoded, values))
        return list(map(self.structure._by_entry, *pieces))

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1.5 / norm, passes=30)


@dataclass(frozen=True)
class OwnPartsTask(OwnTask, PartTask):
    """What the tasks of compiled structures share. A problem's space is an `Adapter`."""

    def tabled(self) -> BuiltIn:
        return BuiltIn()  # outputs are plain vectors

    def checked(self, problem: Problem, first_truth: Any = ...) -> Problem:
        """Try an example of each shape, and in training, try the first one thoroughly."""
        space: Any = problem.space
        rng = np.random.default_rng(0)
        if first_truth is not ...:
            CompiledTrial(self.structure, space.at(0), 0, rng).check_moves(first_truth)
        for example in np.unique(space.table_shapes(), axis=0, return_index=True)[1].tolist():
            CompiledTrial(self.structure, space.at(example), example, rng).check_shape()
        return problem

    def _read(self, problem: PartProblem, example: int, y: Any, name: str) -> Any:
        return Example(self.structure, problem.space_of(example)).read(y, name)

    def masks(self, truths: Any) -> Masks | None:
        """A partial output's mistakes cost at most 1 in all, as a whole one's do."""
        if (masks := super().masks(truths)) is None:
            return None
        sizes = list(map(len, truths))
        n_known = np.maximum(masks.worst_losses(bounds_of(sizes)), 1.0)
        return masks._replace(weights=1 / n_known.repeat(sizes))

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> list[Any]:
        """`values` has a number for each part, or else for each entry."""
        if not problem.compares_parts():
            return by_example(values, problem.sizes)
        confidences, start = [], 0
        for example in range(len(problem)):
            space: Any = problem.space_of(example)
            (tables,) = space.own.hook_tables(values[start:], space.shape)
            confidences.append(tables._asdict() if hasattr(tables, "_fields") else tables)
            start += space.n_parts
        return confidences


@dataclass(frozen=True)
class CompiledTask(OwnPartsTask):
    """Each `x` is one array."""

    n_axes: int
    n_features: int

    def __post_init__(self) -> None:
        self.tabled()  # checks the structure and the number of axes
        self._check_widths()

    @classmethod
    def learn(
        cls, structure: CompiledStructure, X: list[Any], y: list[Any]
    ) -> tuple["CompiledTask", Problem]:
        wrapped = Wrapped(structure, count_own_axes(X[0]))
        inputs = read_part_inputs(X, wrapped)
        task = cls(copy.copy(structure), len(wrapped._axes), inputs.widths()[0])
        return task, task.checked(part_problem(wrapped, inputs, task.widths()), y[0])

    def problem(self, X: Any) -> Problem:
        for example, x in enumerate(X := as_examples(X, "X")):
            fault = f"example {example} has tables or names, but the model was trained on arrays"
            require(not is_tabled(self.structure, x), fault)
        return self.checked(super().problem(X))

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
    small = float(np.quantile(sizes[sizes > 0], 0.1)) if sizes.any() else 0.0
    if sizes.max(initial=0) > _WIDEST_RATIO * max(small, 1):
        cause = f"feature {sizes.argmax()} reaches {sizes.max():.3g}, far more than others do"
        warnings.warn(f"{cause}; features are used as given, so standardise them", stacklevel=2)
