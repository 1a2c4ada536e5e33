"""A structure in plain Python as a space, whose outputs have one place that holds an object."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.random import Stream
from skstruct.inference.scores import Extents
from skstruct.inference.search import count_outputs
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.structures.joint_features import JointFeatures, JointScores, Vector
from skstruct.structures.own import ROUNDING, Structure, defines, naming
from skstruct.validation.checks import describe, require

Boxes = NDArray[np.object_]


class Box:
    """A user's output, which the engine can compare and hash whatever it is."""

    __slots__ = "_structure", "_vector", "value"

    def __init__(self, structure: Structure, value: Any) -> None:
        self._structure, self.value = structure, value
        self._vector: Vector | None = None

    def vector_under(self, features: JointFeatures, example: int) -> Vector:
        if self._vector is None:
            self._vector = features.vector(example, self.value)
        return self._vector

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and distortion(self._structure, other.value, self.value) == 0

    def __int__(self) -> int:
        """A hash of the features, which have been found by the time that search asks for it."""
        assert self._vector is not None
        columns, values = self._vector
        content = values.tobytes() + (b"" if isinstance(columns, slice) else columns.tobytes())
        return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def distortion(structure: Structure, y_true: Any, y: Any) -> float:
    value = structure.distortion(y_true, y)
    if not isinstance(value, Real | np.bool_) or not -ROUNDING <= float(value) <= 1 + ROUNDING:
        raise ValueError(
            f"distortion must be a number from 0 to 1, but gave {describe(value)} for "
            f"{describe(y)} against {describe(y_true)}"
        )
    return 0.0 if float(value) <= ROUNDING else min(float(value), 1.0)


@dataclass(frozen=True)
class Objects:
    """Where the structure has an `argmax`, a local search is one call of that."""

    structure: Structure
    inputs: list[Any]
    example: int = 0  # the one at hand

    output_type: ClassVar = object

    def at(self, example: int) -> "Objects":
        return replace(self, example=int(example))

    @property
    def x(self) -> Any:
        return self.inputs[self.example]

    def draw(self, y: Boxes, random: Stream) -> None:
        if defines(self.structure, "draw"):
            rng = np.random.default_rng(random.below(2**53))
            with naming(self.structure, self.example):
                y[0] = Box(self.structure, self.structure.draw(self.x, rng))

    def begin(self, y: Boxes, scores: JointScores) -> None:
        if defines(self.structure, "argmax"):
            self.argmax(y, scores)

    def improve(self, y: Boxes, scores: JointScores) -> float:
        if defines(self.structure, "argmax"):
            return 0.0
        with naming(self.structure, self.example):
            start = best = self._score(y[0], scores)
            for value in self.structure.neighbours(self.x, y[0].value):
                neighbour = Box(self.structure, value)
                if (score := self._score(neighbour, scores)) > best + MIN_GAIN:
                    best, y[0] = score, neighbour
        return best - start

    def argmax(self, y: Boxes, scores: JointScores) -> None:
        if scores.best is None:
            # Dividing the weights gives the cost its scale.
            weights = scores.features.columns.for_user(scores.weights / (scores.cost_scale or 1))
            with naming(self.structure, self.example):
                if scores.cost_scale:
                    value = self.structure.augmented_argmax(self.x, scores.truth, weights)
                else:
                    value = self.structure.argmax(self.x, weights)
            scores.best = Box(self.structure, value)
        y[0] = scores.best

    def score(self, y: Boxes, scores: JointScores) -> float:
        with naming(self.structure, self.example):
            return self._score(y[0], scores)

    def _score(self, output: Box, scores: JointScores) -> float:
        cost = distortion(self.structure, scores.truth, output.value) if scores.cost_scale else 0.0
        return scores.of(output) + scores.cost_scale * cost

    def visit(self, y: Boxes, other: Boxes, amount: float, visitor: Any) -> None:
        visitor.part(0, y[0], amount)

    def loss(self, truth: Boxes, y: Boxes) -> float:
        return distortion(self.structure, truth[0].value, y[0].value)

    def worst_loss(self, truth: Boxes) -> float:
        return 1.0

    def add_cost(self, truth: Boxes, scores: JointScores, scale: float) -> None:
        scores.truth, scores.best = truth[0].value, None
        scores.cost_scale += scale

    def extents(self, size: int) -> Extents:
        return 0, 0, 0, 0

    def abilities(self) -> Ability:
        has_argmax = defines(self.structure, "argmax")
        able = {
            Ability.DRAW: defines(self.structure, "draw"),
            Ability.COST: not has_argmax or defines(self.structure, "augmented_argmax"),
            Ability.LIST: defines(self.structure, "outputs"),
            Ability.ARGMAX: has_argmax,
        }
        return Ability(sum(ability.value for ability, has in able.items() if has))

    def new_scores(self) -> None:
        pass

    def outputs(self, size: int) -> Iterator[tuple[Box]]:
        return ((Box(self.structure, value),) for value in self.structure.outputs(self.x))

    def n_outputs(self, size: int) -> float:
        require(defines(self.structure, "outputs"), "the structure does not list its outputs")
        return count_outputs(self.structure.outputs(self.x))
