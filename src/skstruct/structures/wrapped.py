"""A user's compiled structure on a batch of examples, and in the form of a built-in structure."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.lanes import LANES
from skstruct.inference.given import Scored, scored
from skstruct.inference.shapes import Axes, Shapes, is_tensor, read_scores, read_table
from skstruct.inference.space import Space
from skstruct.inference.structure import BuiltIn
from skstruct.structures.adapter import Adapter
from skstruct.structures.compiling import Form, Inputs, compile_structure
from skstruct.structures.moves import BestMoves, Favours
from skstruct.structures.outputs import Example
from skstruct.structures.own import CompiledStructure, check_complete, defines
from skstruct.validation import options
from skstruct.validation.checks import require

MAX_AXES = 8
_CANDIDATES_FOR_EACH_PLACE = 8  # that a partial output may list, beyond one for each part


def make_space(
    structure: CompiledStructure, inputs: Inputs, own: Any = None
) -> tuple[Adapter, Ints]:
    """The space of a batch, and the size of each output. `own` is the structure, if compiled."""
    own = own or compile_structure(structure, inputs.form, inputs.data)
    n_features = structure.n_output_features if own.hook_has_output_features() else 0
    batch = own, inputs.shapes, inputs.data, int(n_features), defines(structure, "outputs")
    _, shape, _ = own.hook_at([0] * inputs.shapes.shape[1], [np.zeros(1)] * len(inputs.data))
    space = Adapter(*batch, *_scratch(own, 0, 0), 0, shape, 0)
    sizes, n_cells = np.zeros(len(inputs.shapes), np.int64), 1
    for index in range(len(sizes)):
        example = Example(structure, space.at(index))
        sizes[index], n_cells = example.size, max(n_cells, example.space.n_cells())
    return Adapter(*batch, *_scratch(own, int(sizes.max(initial=0)), n_cells), 0, shape, 0), sizes


def _scratch(own: Any, size: int, n_cells: int) -> tuple[Any, Any, Favours, BestMoves, Ints]:
    """Scorers may write a whole vector at the last cell."""
    size *= own.hook_has_moves()
    capacity = (n_cells + _CANDIDATES_FOR_EACH_PLACE * size) * own.hook_has_moves()
    counts = np.zeros((2, n_cells + LANES))
    for_moves = Favours.create(size, capacity), BestMoves.create(1, size), np.zeros(1, np.int64)
    return counts, np.zeros(1), *for_moves


class Wrapped(BuiltIn):
    """A compiled structure with one table, of some number of axes."""

    def __init__(self, structure: CompiledStructure, n_axes: int) -> None:
        check_complete(structure)
        require(options.count("the number of axes", n_axes) <= MAX_AXES, "too many axes")
        fault = f"{type(structure).__name__} has output_features, which given scores cannot weigh"
        require(not defines(structure, "output_features"), fault)
        self.structure, self._form = structure, Form((("", n_axes),))
        self._axes = tuple(f"axis {axis}" for axis in range(n_axes))  # type: ignore[misc]

    @cached_property
    def _own(self) -> Any:
        return compile_structure(self.structure, self._form)

    def _made(self, shapes: Any) -> tuple[Adapter, Ints]:
        table = np.array(shapes, np.int64, order="C").reshape(-1, len(self._axes))
        for example in np.flatnonzero(~table.all(axis=1)):
            raise ValueError(f"example {example} has no parts")
        return make_space(self.structure, Inputs(self._form, table), self._own)

    def _space(self, shapes: Shapes) -> Space:
        return self._made(shapes.of(self._axes))[0]

    def _output_shapes(self, shapes: Shapes) -> Ints:
        return self._made(shapes.of(self._axes))[1].reshape(-1, 1)

    def _read(self, y: Any, shape: tuple[int, ...], size: int, name: str) -> Any:
        return Example(self.structure, self._made([shape])[0].at(0)).read(y, name)

    def _pair_forms(self) -> list[Axes]:
        return []

    def __repr__(self) -> str:
        return repr(self.structure)


def given(structure: CompiledStructure, scores: Any, lengths: Any, n_jobs: int | None) -> Scored:
    """`CompiledStructure.given`."""
    require(not isinstance(scores, Mapping), "given takes one table of scores, not a dict of them")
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
