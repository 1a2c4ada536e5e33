"""What the tasks of structures share, and the task of one in plain Python."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import Tallies, Task
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import SEARCHES
from skstruct.inference.space import Ability
from skstruct.linear.gradient import flush_into
from skstruct.linear.problem import Problem
from skstruct.linear.risks import CandidateRisk
from skstruct.linear.solvers import Defaults
from skstruct.structures.checking import PlainTrial
from skstruct.structures.own import Structure, check_complete, defines
from skstruct.structures.plain import Box, Boxes, Columns, JointFeatures, Objects, distortion
from skstruct.validation.checks import as_examples, check_same_count, describe
from skstruct.validation.labels import label_array

_DRAWS_FOR_NAMES = 5
_SAMPLE = 30


class StructureTask(Task):
    """A task of `StructuredModel`."""

    def widths(self) -> tuple[int, int]:
        """The number of features of single parts, and of pairs."""
        raise NotImplementedError

    def coefficients(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of each of those."""
        n_single, n_pair = self.widths()
        return weights.ravel()[:n_single], weights.ravel()[n_single : n_single + n_pair]

    def feature_names(self) -> list[Any] | None:
        return None


@dataclass(frozen=True)
class OwnTask(StructureTask):
    structure: Any

    def own_code(self) -> dict[str, str]:
        return {"structure": repr(self.structure)}

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> Any:
        raise ValueError("a structure of your own has no marginals; use predict_confidence")

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.typical(_typical_difference)
        l2 = 0.003 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=1.5 / norm, passes=10)


def _typical_difference(problem: Problem) -> float:
    """The length of φ(x, y) − φ(x, truth) for a random y, since features may be of any size."""
    search = SEARCHES["uniform" if Ability.DRAW in problem.space.abilities() else "greedy"]
    risk = CandidateRisk(problem, OBJECTIVES["margin"], search, Threads(1))
    weights, rng, squares = problem.new_weights(np.float32), np.random.default_rng(0), []
    for example in range(0, len(problem), max(len(problem) // _SAMPLE, 1)):
        if search.name == "greedy":  # uniform draws need no weights, which may be millions
            weights[:] = rng.standard_normal(weights.shape)
        candidates = next(risk.candidates(np.array([example]), weights, 0))
        risk.add_differences(candidates, np.ones((1, 1)), risk.gradient)
        squares.append(np.square(risk.gradient.packed()[1]).sum())
        flush_into(risk.gradient, 0.0, weights)
    return float(np.sqrt(np.mean(squares))) or 1.0


@dataclass(frozen=True)
class PlainTask(OwnTask):
    columns: Columns

    def __post_init__(self) -> None:
        check_complete(self.structure)

    @classmethod
    def learn(cls, structure: Structure, X: list[Any], y: list[Any]) -> tuple["PlainTask", Problem]:
        check_complete(structure)
        _check_valid(structure, X, y)
        PlainTrial(structure, X[0], 0, np.random.default_rng(0)).check_moves(y[0])
        task = cls(copy.copy(structure), Columns.learn(_samples(structure, X, y)))
        return task, task.problem(X)

    def problem(self, X: Any) -> Problem:
        inputs = as_examples(X, "X")
        space: Any = Objects(self.structure, inputs)
        features: Any = JointFeatures(self.structure, inputs, self.columns)
        return Problem(space, features, np.ones(len(inputs), np.int64))

    def outputs(self, decoded: Any, sizes: Any) -> list[Any]:
        return [box.value for box in decoded]

    def confidences(self, problem: Problem, decoded: Any, values: Floats) -> Floats:
        return values  # one for each whole output

    def check_truths(self, y: Any, problem: Problem) -> list[Any]:
        assert isinstance(problem.space, Objects)
        truths = as_examples(y, "y")
        check_same_count(len(problem), len(truths))
        _check_valid(self.structure, problem.space.inputs, truths)
        return truths

    def encode(self, truths: list[Any]) -> tuple[Any, Bools]:
        boxes: Boxes = label_array([Box(self.structure, y) for y in truths])
        return boxes, np.ones(len(truths), bool)

    def tallies(self, problem: Problem, truths: list[Any], predicted: list[Any]) -> Tallies:
        pairs = zip(truths, predicted, strict=True)
        return Tallies.of((1 - distortion(self.structure, *pair), 1) for pair in pairs)

    def widths(self) -> tuple[int, int]:
        return self.columns.width, 0

    def feature_names(self) -> list[Any] | None:
        return self.columns.names

    def weights_shape(self) -> tuple[int, int]:
        return self.columns.weights_shape()


def _check_valid(structure: Structure, X: list[Any], y: list[Any]) -> None:
    for example, (x, truth) in enumerate(zip(X, y, strict=True)):
        if not structure.is_valid(x, truth):
            raise ValueError(f"the output of example {example} is not valid: {describe(truth)}")


def _samples(structure: Structure, X: list[Any], y: list[Any]) -> Iterator[Any]:
    """Features of true outputs, and of random ones, since mistakes have names of their own."""
    for x, truth in zip(X, y, strict=True):
        yield structure.features(x, truth)
        rng = np.random.default_rng(0)
        for _ in range(_DRAWS_FOR_NAMES * defines(structure, "draw")):
            yield structure.features(x, structure.draw(x, rng))
