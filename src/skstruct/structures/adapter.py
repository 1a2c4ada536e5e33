"""A user's compiled structure as a space, which derives what the user need not write."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import OPTIONS, compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN, Ability, Visitor
from skstruct.structures.compiling import Random, compile_structure
from skstruct.structures.own import ROUNDING, CompiledStructure, defines


@compiled_methods
class Adapter(NamedTuple):
    """The parts of an example are the elements of `Scores`, which the user sees in their shape."""

    own: Any
    has_cost: bool
    has_argmax: bool
    shapes: Ints  # (example, axis)
    shape: tuple[int, ...]  # of the example at hand
    n_parts: int
    counts: Floats  # scratch: (2, part)

    @staticmethod
    def create(structure: CompiledStructure, shapes: Ints) -> "Adapter":
        n_axes, most = shapes.shape[1], int(shapes.prod(axis=1).max(initial=1))
        own = compile_structure(structure, n_axes)
        has_cost, has_argmax = defines(structure, "add_cost"), defines(structure, "argmax")
        return Adapter(own, has_cost, has_argmax, shapes, (0,) * n_axes, most, np.zeros((2, most)))

    def at(self, example: int) -> "Adapter":
        shape, n_parts = _as_tuple(self.shapes[example], self.shape), 1
        for length in shape:
            n_parts *= length
        return Adapter(
            self.own, self.has_cost, self.has_argmax, self.shapes, shape, n_parts, self.counts
        )

    def draw(self, y: Ints, random: Stream) -> None:
        self.own.draw(y, self.shape, Random(random))

    def begin(self, y: Ints, scores: Scores) -> None:
        self.own.begin(y, scores.unary[0, : self.n_parts].reshape(self.shape))

    def improve(self, y: Ints, scores: Scores) -> float:
        gain: float = 1.0 * self.own.improve(y, scores.unary[0, : self.n_parts].reshape(self.shape))
        return gain if gain > MIN_GAIN else 0.0

    def argmax(self, y: Ints, scores: Scores) -> None:
        self.own.argmax(y, scores.unary[0, : self.n_parts].reshape(self.shape))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        if self.has_cost:
            self.own.add_cost(truth, scores.unary[0, : self.n_parts].reshape(self.shape), scale)
        elif scale != 0:
            unit = scale * self._part_cost(truth)
            for part in range(self.n_parts):
                scores.unary[0, part] += -unit if self.counts[1, part] else unit

    def charge(self, truth: Ints, y: Ints, loss: float) -> float:
        if self.has_cost or len(truth) == 0:
            return loss
        unit, differing = self._part_cost(truth), 0.0
        self._count(y, 0)
        for part in range(self.n_parts):
            excess = self.counts[0, part] - self.counts[1, part]
            differing += -excess if self.counts[1, part] else excess
        return unit * differing

    def _part_cost(self, truth: Ints) -> float:
        """Without the user's `add_cost`, the share of parts that differ guides the search."""
        self._count(truth, 1)
        total = 0.0
        for part in range(self.n_parts):
            total += abs(self.counts[1, part])
        return 1 / max(2 * total, 1.0)

    def _count(self, y: Ints, row: int) -> None:
        for part in range(self.n_parts):
            self.counts[row, part] = 0.0
        if len(y):
            self.own.count_parts(y, self.counts[row, : self.n_parts].reshape(self.shape))

    def score(self, y: Ints, scores: Scores) -> float:
        self._count(y, 0)
        score = 0.0
        for part in range(self.n_parts):
            score += self.counts[0, part] * scores.unary[0, part]
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self._count(y, 0)
        self._count(other, 1)
        for part in range(self.n_parts):
            if self.counts[0, part] != 0 and self.counts[0, part] != self.counts[1, part]:
                visitor.add_unary(0, part, amount * self.counts[0, part])

    def loss(self, truth: Ints, y: Ints) -> float:
        distortion: float = 1.0 * self.own.distortion(truth, y)  # it may be a bool
        if not -ROUNDING <= distortion <= 1 + ROUNDING:
            raise ValueError(
                "distortion must be from 0 to 1; check_structure shows where it is not"
            )
        return 0.0 if distortion <= ROUNDING else min(distortion, 1.0)

    def worst_loss(self, truth: Ints) -> float:
        return 1.0

    def extent(self, size: int) -> tuple[int, int]:
        return 1, self.n_parts

    def abilities(self) -> Ability:
        able = Ability.DRAW | (Ability.COST if self.has_cost else Ability.ROUGH_COST)
        return able | Ability.ARGMAX if self.has_argmax else able

    def new_scores(self) -> Scores:
        return Scores.for_elements(self.counts.shape[1], pairs=False)

    def n_outputs(self, size: int) -> float:
        raise ValueError("a CompiledStructure cannot list its outputs")


def _as_tuple(values: Ints, like: tuple[int, ...]) -> tuple[int, ...]:
    """`like` tells the compiler the length."""
    return tuple(values.tolist())


@overload(_as_tuple, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compiled_as_tuple(values: Any, like: Any) -> Any:
    def fill(values: Any, like: Any) -> Any:
        for place in range(len(like)):
            like = tuple_setitem(like, place, values[place])
        return like

    return fill
