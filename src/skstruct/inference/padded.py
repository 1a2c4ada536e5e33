"""Between the padded arrays that a user gives and gets, and the flat ones of the engine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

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
    without_tensors,
)
from skstruct.inference.tables import Layout, TableGradient, Tables
from skstruct.inference.targets import Masks, join_targets
from skstruct.validation.checks import as_examples, require
from skstruct.validation.partial import is_mask
from skstruct.wording import counted

if TYPE_CHECKING:
    from skstruct.inference.structure import BuiltIn

# From the nodes' shapes to each example's edges, and the padded number of edges.
EdgeReader: TypeAlias = Callable[[Shapes], tuple[list[Ints], int]]


class PaddedBatch:
    """Checks a structure's tables, and makes `batch` and its scorer `tables` from them.

    The first table is the unary one. An example's pair entries are those of the others, in order.
    """

    def __init__(
        self,
        structure: "BuiltIn",
        given: dict[str, Any],
        lengths: Any,
        read_edges: EdgeReader | None,
    ) -> None:
        self._structure, self._names, axes = structure, list(given), structure._axes
        unary, *pairs = arrays = [read_scores(table, name) for name, table in given.items()]
        padded = named_lengths(axes, unary.shape[1:])
        if padded is None or padded.get(LABELS) == 0:
            expected = show_shape("batch", *axes)
            raise ValueError(f"{self._names[0]} must have the shape {expected}, not {unary.shape}")
        shapes = Shapes(read_lengths(lengths, len(unary), padded), pair_names=(*self._names[1:],))
        if read_edges is not None:
            edges, padded["edges"] = read_edges(shapes)
            shapes = replace(shapes, edges=edges)
        self._paddings = [Padding.create(unary.shape, shapes.of(axes))]
        self._n_pairs = np.zeros((len(unary), len(pairs)), np.int64)  # (example, table)
        for index, (name, pair) in enumerate(zip(shapes.pair_names, pairs, strict=True)):
            shapes, shape = _pair_form(structure, name, pair.shape, padded, shapes)
            own = shapes.of(shapes.pair_axes)
            self._paddings.append(Padding.create(shape, own)._replace(shape=pair.shape))
            self._n_pairs[:, index] = own.prod(axis=1)
        flat = self.strip(arrays)
        self._shapes, self._output_shapes = shapes, structure._output_shapes(shapes)
        space, sizes = structure._space(shapes), self._output_shapes.prod(axis=1)
        # Equal keys, so that what a search finds does not depend on the rest of the batch.
        self.batch = Batch(space, sizes, np.zeros(len(sizes), np.uint64))
        self.tables = Tables.create(self._layout(), sizes, *flat)
        self.batch = replace(self.batch, space=structure._under(space, self.tables))

    def encode(self, y: Any) -> tuple[Ints, Masks | None]:
        """Checked outputs, end to end, and their masks if any is partial."""
        y, n_examples = without_tensors(y), len(self.batch)
        padded = self._paddings[0].shape[1:][: self._output_shapes.shape[1]]
        is_padded = isinstance(y, np.ndarray) and y.shape == (n_examples, *padded)
        if is_padded and y.dtype.kind in "iu":
            whole = self._structure._encode_all(y, self._shapes)
            if whole is not None:
                return whole.astype(np.int32), None
        outputs = as_examples(y, "y")
        fault = f"the scores have {counted(n_examples, 'example')}, but y has {len(outputs)}"
        require(len(outputs) == n_examples, fault)
        shapes = self._shapes.tuples(self._structure._axes)
        encoded = []
        for example, (output, own) in enumerate(zip(outputs, self._output_shapes, strict=True)):
            if is_mask(output, self._paddings[0].shape[1:]) and output.ndim > len(own):
                output = output[: own[0]]
            elif tuple(own) != padded and (array := np.asarray(output, object)).shape == padded:
                output = array[tuple(map(slice, own))].tolist()
            name = f"the output of example {example}"
            encoded.append(self._structure._read(output, shapes[example], int(own.prod()), name))
        truths, masks = join_targets(encoded)
        return truths, masks or self._structure._latent(truths, self.batch.sizes)

    def strip(self, arrays: Sequence[Floats], is_checked: bool = True) -> tuple[Floats, Floats]:
        """From an array in the shape of each table to the flat unary and pair entries."""
        unary, *pairs = flat = list(map(Padding.strip, self._paddings, arrays))
        for padding, scores, name in zip(self._paddings, flat, self._names, strict=True):
            if is_checked:
                padding.check(scores, name)
        if len(pairs) < 2:
            return unary, pairs[0] if pairs else np.zeros(0)
        by_table = map(np.split, pairs, self._n_pairs.cumsum(axis=0).T)
        return unary, np.concatenate(list(chain.from_iterable(zip(*by_table, strict=True))))

    def pad(self, counts: TableGradient, dtype: DTypeLike = float) -> tuple[Floats, ...]:
        """The reverse: an array in the shape of each table that was given."""
        flat = self._by_table(counts.unary, counts.pair)
        return tuple(map(Padding.pad, self._paddings, flat, repeat(dtype)))

    def _by_table(self, unary: Floats, pair: Floats) -> list[Floats]:
        if (count := len(self._paddings) - 1) < 2:
            return [unary, pair]
        pieces = np.split(pair, self._n_pairs.cumsum())
        return [unary, *(np.concatenate([pair[:0], *pieces[i::count]]) for i in range(count))]

    def forbidden_part(self, example: int, y: Ints) -> str:
        """Names an entry that is −∞, for an output that has one."""
        space, tables = for_example(self.batch.space, example), self.tables
        counts, used = self.batch.space.new_scores(), TableGradient.create(tables.layout)
        space.visit(y, y[:0], 1.0, counts)
        used.add_counts(example, counts, space.extents(len(y)), 1.0)
        scores = self._by_table(tables.unary, tables.pair)
        for table, own in enumerate(
            self._by_table(*self.strip(self.pad(used)))[: len(self._names)]
        ):
            for entry in np.flatnonzero((own != 0) & (scores[table] == -np.inf)).tolist():
                return f"the part {self._names[table]}{self._paddings[table].locate(entry)[1]}"
        return "a part"

    def _layout(self) -> Layout:
        space, shapes, n_pairs = self.batch.space, self._shapes, self._n_pairs.sum(axis=1)
        extents, is_shared = extents_of(space, self.batch.sizes), self._paddings[-1].is_shared
        if not n_pairs.any():
            return Layout.create(extents)
        if self._structure._are_pairs_in_order(shapes):
            return Layout.create(extents, n_pairs, is_shared=is_shared)
        examples = np.repeat(np.arange(len(n_pairs)), n_pairs)
        entries = np.arange(len(examples)) - bounds_of(n_pairs)[examples]
        cells = self._structure._pair_cells(space, shapes, examples, entries)
        return Layout.create(extents, n_pairs, cells)


def _pair_form(
    structure: "BuiltIn", name: str, given: tuple[int, ...], padded: dict[str, int], shapes: Shapes
) -> tuple[Shapes, tuple[int, ...]]:
    """`shapes` with the axes that a table of pairs has, and its shape on those axes."""
    most = Shapes({axis: np.array([length]) for axis, length in padded.items()})
    described = []
    for axes in structure._forms_of(name):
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
    raise ValueError(f"{name} must have the shape {expected}, not {given}")
