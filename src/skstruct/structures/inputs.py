"""Inputs that give a structure's tables a vector of features in place of each score."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.inference.batch import extents_of
from skstruct.inference.graph.links import read_edges
from skstruct.inference.shapes import LABELS, Axes, Shapes, named_lengths, show_shape
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tables import NO_PART
from skstruct.linear.parts import PartFeatures, PartTable
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows
from skstruct.validation.checks import as_examples, require
from skstruct.validation.matrices import as_matrix, check_finite, check_width
from skstruct.wording import counted

# The table of pair scores has the square of this many entries, for each thread.
MAX_PAIRED_ELEMENTS = 5000
_MOST_ENTRIES = 10**8
_NO_FEATURES = sparse.coo_array((0, 0))


@dataclass(frozen=True, kw_only=True)
class PartProblem(Problem):
    shapes: list[tuple[int, ...]]  # of each example's unary table


class PartInputs(NamedTuple):
    """For each example, a row of features for each entry of a table.

    They are kept as coordinates, so that entries without features take no memory.
    """

    shapes: Shapes
    unary: list[sparse.coo_array]
    pair: list[sparse.coo_array]  # with no columns where pairs have no features

    def widths(self) -> tuple[int, int]:
        return self.unary[0].shape[1], self.pair[0].shape[1]


def read_part_inputs(X: Any, structure: BuiltIn) -> PartInputs:
    """One `x` is the unary features, or a tuple of those, the pairs' and any graph's edges."""
    forms = structure._pair_forms()
    has_edges = any("edges" in form for form in forms)
    unary, pair, edges, lengths = [], [], [], []
    for example, x in enumerate(as_examples(X, "X")):
        name, is_tuple = f"example {example}", isinstance(x, tuple) and len(x) == 2 + has_edges
        require(is_tuple or not has_edges, f"{name} must be (node features, edge features, edges)")
        is_list = isinstance(x, list) and len({t.ndim for t in x if hasattr(t, "ndim")}) > 1
        require(not is_list, f"{name} is a list of different tables; give them as a tuple")
        matrix, own = _read_unary(x[0] if is_tuple and forms else x, structure, name)
        unary.append(matrix)
        lengths.append(own)
        fault = f"{name} has {own.get(LABELS)} labels, but example 0 has {lengths[0].get(LABELS)}"
        require(own.get(LABELS) == lengths[0].get(LABELS), fault)
        if has_edges:
            try:
                edges.append(read_edges(x[2], own["nodes"]))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        pair.append(_NO_FEATURES)
        if is_tuple and forms:
            shapes = Shapes({axis: np.array([n]) for axis, n in own.items()}, edges=edges[-1:])
            pair[-1], form = _read_pairs(x[1], structure, forms, shapes, name)
            forms = [form]  # all examples have that of the first
    by_axis = {axis: np.array([own[axis] for own in lengths], int) for axis in structure._axes}
    return PartInputs(Shapes(by_axis, forms[0] if forms else (), edges), unary, pair)


def part_problem(structure: BuiltIn, inputs: PartInputs, widths: tuple[int, int]) -> Problem:
    """`widths` are the numbers of features that single parts must have, and pairs."""
    for example, (unary, pair) in enumerate(zip(inputs.unary, inputs.pair, strict=True)):
        check_width(unary, widths[0], f"example {example}")
        check_width(pair, widths[1], f"each pair of example {example}")
    shapes = inputs.shapes if widths[1] else replace(inputs.shapes, pair_axes=())
    sizes = structure._output_shapes(shapes).prod(axis=1)
    space = structure._space(shapes)
    extents = extents_of(space, sizes)

    def unary_cells(examples: Ints, entries: Ints) -> Ints:
        rows, columns = np.divmod(entries, extents[examples, 1])
        return np.column_stack([rows, columns, rows, columns])

    pair_cells = functools.partial(structure._pair_cells, space, shapes) if widths[1] else None
    features = PartFeatures(
        _table(inputs.unary, unary_cells, widths[0], offset=0),
        _table(inputs.pair, pair_cells or unary_cells, widths[1], offset=widths[0]),
        extents,
    )
    return PartProblem(space, features, sizes, shapes=shapes.tuples(structure._axes))


def flatten(values: Any, name: str) -> tuple[sparse.csr_array, tuple[int, ...]]:
    """A matrix whose columns are the last axis, and the shape of the other axes."""
    if not sparse.issparse(values):
        try:
            values = np.asarray(values)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
    shape = tuple(map(int, values.shape[:-1]))
    if len(shape) > 1:
        values = values.reshape((math.prod(shape), values.shape[-1]))
    return as_matrix(values, name), shape


def count_axes(x: Any) -> int:
    """Of the parts of a user's structure, from the first example."""
    return len(flatten(x, "example 0")[1])


def _read_unary(values: Any, structure: BuiltIn, name: str) -> tuple[Any, dict[str, int]]:
    """Where their product tells the axes' lengths, they may come flattened, as a matrix must."""
    (matrix, shape), axes = flatten(values, name), structure._axes
    if len(shape) == 1 and math.prod(whole := structure._unflattened(*shape)) == shape[0]:
        shape = whole
    lengths = named_lengths(axes, shape)
    if lengths is None or 0 in shape:
        expected = f"{show_shape(*axes, 'features')}, with {' and '.join(dict.fromkeys(axes))}"
        raise ValueError(
            f"{name} must have the shape {expected} at least 1, not {(*shape, matrix.shape[1])}"
        )
    check_finite(matrix, lambda row: f"{name}, {structure._part_name} {_index(row, shape)}")
    return matrix.tocoo(), lengths


def _read_pairs(
    values: Any, structure: BuiltIn, forms: list[Axes], shapes: Shapes, name: str
) -> tuple[Any, Axes]:
    """The table may come flattened, or for pairs of elements, as (element, element)."""
    n_elements, are_elements = (
        int(shapes.of(structure._axes).prod()),
        forms == [structure._axes * 2],
    )
    if are_elements and n_elements > MAX_PAIRED_ELEMENTS:
        limit = f"the limit of {MAX_PAIRED_ELEMENTS:,} for pairs"
        raise ValueError(f"{name} has {n_elements:,} elements, past {limit}")
    matrix, given = flatten(values, f"the pair features of {name}")
    expected = []
    for form in forms:
        whole = tuple(shapes.of(form)[0].tolist())
        shape = (n_elements, n_elements) if are_elements else whole
        if given in (whole, shape, (math.prod(shape),)):
            check_finite(matrix, lambda row, shape=shape: f"{name}, pair {_index(row, shape)}")  # type: ignore[misc]
            return matrix.tocoo(), form
        expected.append(show_shape(*shape, "features"))
    raise ValueError(f"the pair features of {name} must have the shape {' or '.join(expected)}")


def _index(row: int, shape: tuple[int, ...]) -> object:
    index = tuple(map(int, np.unravel_index(row, shape)))
    return index[0] if len(index) == 1 else index


def _table(matrices: list[sparse.coo_array], locate: Any, width: int, offset: int) -> PartTable:
    """`locate(examples, entries)` gives cells. The features of entries that share a cell add up."""
    owners = np.repeat(np.arange(len(matrices)), [len(matrix.data) for matrix in matrices])
    entries = _joined([matrix.row for matrix in matrices], np.int64)  # sorted within an example
    starts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(entries, prepend=-1))
    examples = owners[starts]
    cells = locate(examples, entries[starts])
    kept = np.flatnonzero(cells[:, 0] != NO_PART)
    order = kept[np.lexsort((cells[kept, 1], cells[kept, 0], examples[kept]))]
    keys = np.column_stack([examples[order], cells[order, :2]])
    is_new = np.diff(keys, axis=0, prepend=-1).any(axis=1)
    values, columns = [matrix.data for matrix in matrices], [matrix.col for matrix in matrices]
    arrays = (
        _joined(values, np.float64),
        _joined(columns, np.int32),
        np.append(starts, len(entries)),
    )
    rows = sparse.csr_array(arrays, shape=(len(cells), width))[order]
    parts = rows.data, rows.indices, rows.indptr[np.append(is_new, True)]
    merged = sparse.csr_array(parts, shape=(is_new.sum(), width))
    merged.sum_duplicates()
    bounds = bounds_of(np.bincount(keys[is_new, 0], minlength=len(matrices)))
    return PartTable(
        Rows.from_matrix(merged), bounds, cells[order[is_new]].astype(np.int32), offset
    )


def _joined(arrays: list[Any], dtype: DTypeLike) -> Any:
    return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype)


def possible_edges(
    nodes: Any, edges: Any = None, features: Any = None, *, products: bool = False
) -> sparse.csr_array:
    """One `x` for `Trees` or `DAGs`, from a matrix with a row of features for each node.

    Each possible edge gets, in this order: a constant 1; its parent's features; its child's; their
    absolute differences; with `products`, each of the parent's times each of the child's; and then
    its own. Those are `features[parent, child]`. Or else `edges` lists `(parent, child)` pairs,
    which get a 1 for being listed and their row of `features`, if given; other edges get zeros.

    >>> possible_edges([[2.0], [5.0]], [(0, 1)], products=True).toarray()[1]
    array([ 1.,  2.,  5.,  3., 10.,  1.])
    """
    matrix = as_matrix(nodes, "nodes")
    check_finite(matrix, "node {}".format)
    n = matrix.shape[0]
    fault = f"{matrix.nnz:,} features of nodes have too many products; use products=False"
    require(not products or matrix.nnz**2 <= _MOST_ENTRIES, fault)
    parents, children = (matrix[ends] for ends in np.divmod(np.arange(n * n), max(n, 1)))
    blocks = [np.ones((n * n, 1)), parents, children, abs(parents - children)]
    if products:
        blocks.append(sparse.kron(matrix, matrix))
    if edges is not None:
        blocks.append(_listed(edges, features, n))
    elif features is not None:
        own, shape = flatten(features, "features")
        require(shape in ((n, n), (n * n,)), f"features must have the shape ({n}, {n}, features)")
        blocks.append(own)
    return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")


def _listed(edges: Any, features: Any, n: int) -> sparse.csr_array:
    ends = np.asarray(edges) if len(edges) else np.zeros((0, 2), int)
    is_list = ends.shape[1:] == (2,) and ends.dtype.kind in "iu"
    require(is_list, "edges must be pairs of node numbers; give an array by node as features=")
    for edge in np.flatnonzero(((ends < 0) | (ends >= n)).any(axis=1)):
        raise ValueError(
            f"edge {edge} is {ends[edge].tolist()}, but the graph has {counted(n, 'node')}"
        )
    is_bare = features is None or np.shape(features) == (0,)
    own = sparse.csr_array((len(ends), 0)) if is_bare else as_matrix(features, "features")
    require(
        own.shape[0] == len(ends),
        f"features must have a row for each of {counted(len(ends), 'edge')}",
    )
    places = ends.astype(np.int64) @ [n, 1], np.arange(len(ends))
    placing = sparse.csr_array((np.ones(len(ends)), places), shape=(n * n, len(ends)))
    return placing @ sparse.hstack([sparse.csr_array(np.ones((len(ends), 1))), own], format="csr")
