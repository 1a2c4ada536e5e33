"""The features of the elements or edges of a structure, and of their pairs."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from skstruct.compiled.arrays import bounds_of
from skstruct.linear.parts import PartFeatures, PartTable
from skstruct.linear.rows import Rows
from skstruct.validation.checks import as_examples, require
from skstruct.validation.matrices import as_matrix, check_finite, check_width

# The table of pair scores has the square of this many entries, for each thread.
MAX_PAIRED_ELEMENTS = 5000

Shaped: TypeAlias = tuple[sparse.coo_array, tuple[int, ...]]  # a row for each part, and their shape


class PartInput(NamedTuple):
    """One example: a row of features for each element, and one for each ordered pair of them.

    Entries are sorted coordinates, so that pairs with no features take no memory.
    """

    n_nodes: int
    elements: sparse.coo_array
    pairs: sparse.coo_array  # with no columns if pairs have no features

    def widths(self) -> tuple[int, int]:
        return self.elements.shape[1], self.pairs.shape[1]


def read_part_inputs(X: Any, n_axes: int) -> list[PartInput]:
    """`n_axes` nodes name an element: one for the members of sets, two for edges."""
    return [_read(x, n_axes, f"example {index}") for index, x in enumerate(as_examples(X, "X"))]


def read_shaped_inputs(X: Any, n_axes: int | None = None) -> list[Shaped]:
    """Parts on any number of axes: on `n_axes`, or else on as many as the first example has."""
    inputs = []
    for index, x in enumerate(as_examples(X, "X")):
        parts, shape = flatten(x, name := f"example {index}")
        n_axes = n_axes or len(shape)
        require(len(shape) == n_axes, f"{name} has {len(shape) + 1} axes, not {n_axes + 1}")
        require(parts.shape[0], f"{name} has no parts")
        check_finite(parts, functools.partial(_part, name, shape))
        inputs.append((parts.tocoo(), tuple(map(int, shape))))
    return inputs


def _part(name: str, shape: tuple[int, ...], row: int) -> str:
    return f"{name}, part {list(map(int, np.unravel_index(row, shape)))}"


def part_features(inputs: Sequence[PartInput], widths: tuple[int, int]) -> PartFeatures:
    for index, example in enumerate(inputs):
        check_width(example.elements, widths[0], f"example {index}")
        check_width(example.pairs, widths[1], f"each pair of example {index}")
    n_elements = np.array([example.elements.shape[0] for example in inputs], np.int64)
    unary = _table([example.elements for example in inputs], n_elements, widths[0], 0)
    pair = _table([example.pairs for example in inputs], n_elements, widths[1], widths[0])
    return PartFeatures(unary, pair, n_elements)


def _read(x: Any, n_axes: int, name: str) -> PartInput:
    has_pairs = isinstance(x, tuple) and len(x) == 2
    elements, shape = flatten(x[0] if has_pairs else x, name)
    n_elements = elements.shape[0]
    n_nodes = round(n_elements ** (1 / n_axes))
    if n_elements == 0 or shape not in ((n_nodes,) * n_axes, (n_nodes**n_axes,)):
        expected = ", ".join(["n"] * n_axes)
        raise ValueError(f"{name} must have the shape ({expected}, features), with n at least 1")
    check_finite(elements, lambda row: f"{name}, {_element(row, n_nodes, n_axes)}")
    if not has_pairs:
        return PartInput(n_nodes, elements.tocoo(), sparse.coo_array((0, 0)))
    if n_elements > MAX_PAIRED_ELEMENTS:
        limit = f"the limit of {MAX_PAIRED_ELEMENTS:,} for pairs"
        raise ValueError(f"{name} has {n_elements:,} elements, past {limit}")
    pairs, shape = flatten(x[1], f"the pair features of {name}")
    if shape not in ((n_nodes,) * 2 * n_axes, (n_elements,) * 2, (n_elements**2,)):
        expected = f"({n_elements}, {n_elements}, features)"
        raise ValueError(f"the pair features of {name} must have the shape {expected}")
    check_finite(pairs, lambda row: f"{name}, pair {divmod(row, n_elements)}")
    return PartInput(n_nodes, elements.tocoo(), _unordered(pairs, n_elements))


def flatten(values: Any, name: str) -> tuple[sparse.csr_array, tuple[int, ...]]:
    """A matrix whose columns are the last axis, and the shape of the other axes."""
    if not sparse.issparse(values):
        try:
            values = np.asarray(values)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
    shape = tuple(values.shape[:-1])
    if len(shape) > 1:
        values = values.reshape((math.prod(shape), values.shape[-1]))
    return as_matrix(values, name), shape


def _element(row: int, n_nodes: int, n_axes: int) -> str:
    return f"element {row}" if n_axes == 1 else f"edge {divmod(row, n_nodes)}"


def _unordered(pairs: sparse.csr_array, n_elements: int) -> sparse.coo_array:
    """Add the row of (b, a) to that of (a, b), for a < b. An element makes no pair with itself."""
    entries = pairs.tocoo()
    first, second = np.divmod(entries.row.astype(np.int64), n_elements)
    rows = np.minimum(first, second) * n_elements + np.maximum(first, second)
    kept = first != second
    folded = sparse.csr_array((entries.data[kept], (rows[kept], entries.col[kept])), pairs.shape)
    return folded.tocoo()


def _table(matrices: list[sparse.coo_array], n_elements: Any, width: int, offset: int) -> PartTable:
    parts = [np.unique(matrix.row, return_counts=True) for matrix in matrices]
    counts = [len(rows) for rows, _ in parts]
    stacked = Rows(
        bounds_of(_joined([lengths for _, lengths in parts], np.int64)),
        _joined([matrix.col for matrix in matrices], np.int32),
        _joined([matrix.data for matrix in matrices], np.float32),
        int(width),
    )
    flat = _joined([rows for rows, _ in parts], np.int64)
    firsts, seconds = np.array(np.divmod(flat, np.repeat(n_elements, counts)), np.int32)
    return PartTable(stacked, bounds_of(counts), firsts, seconds, int(offset))


def _joined(arrays: list[Any], dtype: DTypeLike) -> Any:
    return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype)
