"""A user's compiled structure as a space, which derives what the user need not write."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import OPTIONS, compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.given import Scored, scored
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.search import count_outputs
from skstruct.inference.shapes import Axes, Shapes, is_tensor, read_scores, read_table
from skstruct.inference.space import MIN_GAIN, Ability, Space
from skstruct.inference.structure import BuiltIn
from skstruct.structures.compiling import (
    Random,
    compile_structure,
    interpreted,
    read_output,
    read_vector,
)
from skstruct.structures.own import ROUNDING, CompiledStructure, check_complete, defines
from skstruct.validation import options
from skstruct.validation.checks import require

_MAX_AXES = 8


@compiled_methods
class Adapter(NamedTuple):
    """The parts of an example are the elements of `Scores`, which the user sees in their shape."""

    own: Any
    has_cost: bool
    has_argmax: bool
    has_outputs: bool
    shapes: Ints  # (example, axis)
    shape: tuple[int, ...]  # of the example at hand
    n_parts: int
    counts: Floats  # scratch: (2, part)

    @staticmethod
    def create(structure: CompiledStructure, own: Any, shapes: Ints) -> "Adapter":
        n_axes, most = shapes.shape[1], int(shapes.prod(axis=1).max(initial=1))
        has = [defines(structure, method) for method in ("add_cost", "argmax", "outputs")]
        return Adapter(own, *has, shapes, (0,) * n_axes, most, np.zeros((2, most)))  # type: ignore[arg-type, call-arg]

    def at(self, example: int) -> "Adapter":
        shape, n_parts = _as_tuple(self.shapes[example], self.shape), 1
        for length in shape:
            n_parts *= length
        has = self.has_cost, self.has_argmax, self.has_outputs
        return Adapter(self.own, *has, self.shapes, shape, n_parts, self.counts)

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

    def added_cost(self, truth: Ints, y: Ints, loss: float) -> float:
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
            if self.counts[0, part] != 0:
                if scores.unary[0, part] == -np.inf:
                    return -np.inf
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

    def extents(self, size: int) -> Extents:
        return 1, self.n_parts, 0, 0

    def abilities(self) -> Ability:
        able = Ability.DRAW | (Ability.COST if self.has_cost else Ability.ROUGH_COST)
        able |= Ability.LIST if self.has_outputs else Ability.NONE
        return able | Ability.ARGMAX if self.has_argmax else able

    def new_scores(self) -> Scores:
        return Scores.create((1, self.counts.shape[1], 0, 0))

    def outputs_key(self) -> tuple[int, ...]:
        return self.shape

    def outputs(self, size: int) -> Iterator[Ints]:
        """The user's method runs in Python, so what it gives is checked."""
        for y in interpreted(self.own).outputs(self.shape):
            yield read_vector(y, size, "each of outputs(shape)")

    def n_outputs(self, size: int) -> float:
        require(self.has_outputs, "the structure does not list its outputs")
        return count_outputs(self.outputs(size))


class Wrapped(BuiltIn):
    """A compiled structure with tables of some number of axes, in the form of a built-in one."""

    def __init__(self, structure: CompiledStructure, n_axes: int) -> None:
        check_complete(structure)
        require(options.count("the number of axes", n_axes) <= _MAX_AXES, "too many axes")
        self.structure = structure
        self._axes = tuple(f"axis {axis}" for axis in range(n_axes))  # type: ignore[misc]

    @cached_property
    def _own(self) -> Any:
        try:
            return compile_structure(self.structure, len(self._axes))
        except ValueError as error:
            error.add_note(f"In the input, one example's scores are {len(self._axes)}-dimensional.")
            raise

    def _space(self, shapes: Shapes) -> Space:
        return Adapter.create(
            self.structure, self._own, np.ascontiguousarray(shapes.of(self._axes))
        )

    def _output_shapes(self, shapes: Shapes) -> Ints:
        sizes = []
        for example, shape in enumerate(shapes.tuples(self._axes)):
            require(all(shape), f"example {example} has no parts")
            sizes.append(options.count("size(shape)", self.structure.size(shape)))
        return np.array(sizes, np.int64).reshape(-1, 1)

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        return read_output(self.structure, self._own, y, shape, name)

    def _pair_forms(self) -> list[Axes]:
        return []

    def __repr__(self) -> str:
        return repr(self.structure)


def given(structure: CompiledStructure, scores: Any, lengths: Any, n_jobs: int | None) -> Scored:
    """`CompiledStructure.given`."""
    scores = scores if is_tensor(scores) else read_scores(scores, "scores")
    shape = tuple(scores.shape)
    require(len(shape) > 1, f"scores must have a batch axis and more, not the shape {shape}")
    first, *others = shape[1:]
    if others and lengths is not None and (lengths := read_table(lengths, "lengths")).ndim == 1:
        require(
            first not in others,
            f"scores of the shape {shape} may be padded on several axes; give each example "
            "a length for each axis, as in lengths=np.column_stack([lengths, lengths])",
        )
        lengths = np.column_stack([lengths, np.tile(others, (len(lengths), 1))])
    return scored(Wrapped(structure, len(shape) - 1), {"scores": scores}, lengths, n_jobs)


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
