"""Between the padded arrays that a user gives and gets, and the flat ones of the engine."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example
from skstruct.inference.batch import Batch, extents_of
from skstruct.inference.shapes import (
    LABELS,
    Padding,
    Shapes,
    named_lengths,
    read_lengths,
    read_scores,
    show_shape,
)
from skstruct.inference.tables import Layout, TableGradient, Tables
from skstruct.validation.checks import as_examples, require

if TYPE_CHECKING:
    from skstruct.inference.structure import BuiltIn

# From the nodes' shapes to each example's edges, and the padded number of edges.
EdgeReader: TypeAlias = Callable[[Shapes], tuple[list[Ints], int]]


class PaddedBatch:
    """Checks a structure's tables, and makes `batch` and its scorer `tables` from them."""

    def __init__(
        self,
        structure: "BuiltIn",
        unary: Any,
        pair: Any,
        lengths: Any,
        read_edges: EdgeReader | None,
    ) -> None:
        self._structure = structure
        (name, pair_name), axes = structure._names, structure._axes
        unary = read_scores(unary, name)
        padded = named_lengths(axes, unary.shape[1:])
        if padded is None or padded.get(LABELS) == 0:
            expected = show_shape("batch", *axes)
            raise ValueError(f"{name} must have the shape {expected}, not {unary.shape}")
        shapes = Shapes(read_lengths(lengths, len(unary), padded))
        if read_edges is not None:
            edges, padded["edges"] = read_edges(shapes)
            shapes = replace(shapes, edges=edges)
        self._paddings = [Padding.create(unary.shape, shapes.of(axes))]
        flat = [self._paddings[0].strip(unary, name), np.zeros(0)]
        if pair is not None or read_edges is not None:
            pair = read_scores(pair, pair_name)
            shapes, shape = _pair_form(structure, pair.shape, padded, shapes)
            padding = Padding.create(shape, shapes.of(shapes.pair_axes))
            flat[1] = padding.strip(pair.reshape(shape), pair_name)
            self._paddings.append(padding._replace(shape=pair.shape))
        self._shapes, self._output_shapes = shapes, structure._output_shapes(shapes)
        space, sizes = structure._space(shapes), self._output_shapes.prod(axis=1)
        # Equal keys, so that what a search finds does not depend on the rest of the batch.
        self.batch = Batch(space, sizes, np.zeros(len(sizes), np.uint64))
        self.tables = Tables.create(self._layout(), sizes, *flat)

    def encode(self, y: Any) -> Ints:
        """Checked outputs, end to end."""
        outputs, n_examples = as_examples(y, "y"), len(self.batch)
        fault = f"the scores have {n_examples} examples, but y has {len(outputs)}"
        require(len(outputs) == n_examples, fault)
        padded = self._paddings[0].shape[1:][: self._output_shapes.shape[1]]
        shapes = self._shapes.tuples(self._structure._axes)
        encoded: list[Ints] = [np.zeros(0, np.int32)]
        for example, (output, own) in enumerate(zip(outputs, self._output_shapes, strict=True)):
            if tuple(own) != padded and (array := np.asarray(output, object)).shape == padded:
                output = array[tuple(map(slice, own))].tolist()
            name = f"the output of example {example}"
            encoded.append(self._structure._encode(output, shapes[example], name))
        return np.concatenate(encoded).astype(np.int32)

    def pad(self, counts: TableGradient) -> tuple[Floats, ...]:
        """An array in the shape of each table that was given."""
        return tuple(map(Padding.pad, self._paddings, (counts.unary, counts.pair)))

    def forbidden_part(self, example: int, y: Ints) -> str:
        """Names an entry that is −∞, for an output that has one."""
        space, tables = for_example(self.batch.space, example), self.tables
        counts, used = self.batch.space.new_scores(), TableGradient.create(tables.layout)
        space.visit(y, y[:0], 1.0, counts)
        used.add_counts(example, counts, space.extents(len(y)), 1.0)
        table = 0 if (tables.unary[used.unary != 0] == -np.inf).any() else 1
        padding, scores = self._paddings[table], (tables.unary, tables.pair)[table]
        is_used = self.pad(used)[table].reshape(padding.is_used.shape)[padding.is_used] != 0
        _, index = padding.locate(int(np.argmax(is_used & (scores == -np.inf))))
        return f"the part {self._structure._names[table]}{index}"

    def _layout(self) -> Layout:
        space, pairs = self.batch.space, self._paddings[-1]
        extents = extents_of(space, self.batch.sizes)
        if not (self._shapes.pair_axes and len(extents) and pairs.is_used.any()):
            return Layout.create(extents)
        n_pairs = pairs.is_used.reshape(len(pairs.is_used), -1).sum(axis=1)
        examples = np.repeat(np.arange(len(n_pairs)), n_pairs)
        entries = np.arange(len(examples)) - bounds_of(n_pairs)[examples]
        cells = self._structure._pair_cells(space, self._shapes, examples, entries)
        return Layout.create(extents, n_pairs, cells, pairs.is_shared)


def _pair_form(
    structure: "BuiltIn", given: tuple[int, ...], padded: dict[str, int], shapes: Shapes
) -> tuple[Shapes, tuple[int, ...]]:
    """`shapes` with the axes that a table of pairs has, and its shape on those axes."""
    most = Shapes({axis: np.array([length]) for axis, length in padded.items()})
    described = []
    for axes in structure._pair_forms():
        shape = tuple(int(most[axis][0]) for axis in axes)
        is_shared = set(axes) == {LABELS}
        shape = shape if is_shared else (len(shapes), *shape)
        side = math.prod(shape[1 : 1 + len(structure._axes)])
        is_by_element = axes == structure._axes * 2 and given == (len(shapes), side, side)
        if given == shape or is_by_element:
            return replace(shapes, pair_axes=axes), shape
        names = axes if is_shared else ("batch", *axes)
        described.append(f"{show_shape(*names)} = {shape}")
    expected = " or ".join(described)
    raise ValueError(f"{structure._names[1]} must have the shape {expected}, not {given}")
