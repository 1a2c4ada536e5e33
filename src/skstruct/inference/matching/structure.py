"""Matchings as users see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.inference.matching.hungarian import UNMATCHED
from skstruct.inference.matching.links import GraphPairs
from skstruct.inference.matching.space import Assignment
from skstruct.inference.shapes import Shapes
from skstruct.inference.space import Space
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tables import NO_PART
from skstruct.validation.checks import describe, require


@dataclass(kw_only=True, repr=False, eq=False)
class Matchings(BuiltIn):
    """One-to-one matchings of left items to right items.

    `x[left, right]` holds the features of a match, and `y[left]` is a right item, or -1. Every item
    of the smaller side is matched, unless `partial`. For `given`, the elements are (left, right),
    and `lengths` may be (batch, 2), for sides of different lengths.

    >>> Matchings().given([[[1, 5, 0], [2, 4, 0]]]).argmax()
    [array([1, 0])]
    """

    partial: bool = False

    _axes = "left", "right"
    _part_name = "match"

    def _space(self, shapes: Shapes) -> Space:
        is_flag, pairs = isinstance(self.partial, bool | np.bool_), bool(shapes.pair_axes)
        require(is_flag, f"partial must be True or False, not {self.partial!r}")
        links = GraphPairs.uniform(shapes.of(self._axes).ravel(), is_complete=pairs)
        return Assignment.create(links, partial=bool(self.partial), pairs=pairs)

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(UNMATCHED, shape[1])

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        return read_assignment(y, shape[0], shape[1], self.partial, name)

    def _pair_cells(self, space: Any, shapes: Shapes, examples: Ints, entries: Ints) -> Ints:
        """The matches i→a and j→b are scored in the row of (i, j) and the column of (a, b)."""
        n_left, n_right = shapes.of(self._axes)[examples].T
        matches = np.sort(np.divmod(entries, n_left * n_right), axis=0)
        (i, j), (a, b) = np.divmod(matches, n_right)

        def link(source: Ints, target: Ints, n_nodes: Ints) -> Any:
            return source * (n_nodes - 1) + target - (target > source)

        rows = np.where((i == j) | (a == b), NO_PART, link(i, j, n_left))
        return np.column_stack([rows, link(a, b, n_right), link(j, i, n_left), link(b, a, n_right)])


def read_assignment(y: Any, n_left: int, n_right: int, partial: bool, name: str) -> Ints:
    try:
        partners = np.asarray(y)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    is_whole = partners.dtype.kind in "iu" or partners.size == 0
    if partners.shape != (n_left,) or not is_whole:
        expected = f"an integer for each of its {n_left} left items"
        raise ValueError(f"{name} must have {expected}, but is {describe(y)}")
    for left in np.flatnonzero((partners < UNMATCHED) | (partners >= n_right)):
        fault = f"matches item {left} to {partners[left]}, but there are {n_right} right items"
        raise ValueError(f"{name} {fault}; use -1 for none")
    assignment: Ints = partners.astype(int)
    uses = np.bincount(assignment[assignment != UNMATCHED])
    for right in np.flatnonzero(uses > 1):
        raise ValueError(f"{name} uses right item {right} more than once")
    fault = f"{name} leaves items of both sides unmatched, which needs partial=True"
    require(partial or uses.sum() == min(n_left, n_right), fault)
    return assignment
