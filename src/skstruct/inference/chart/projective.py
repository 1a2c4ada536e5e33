"""Projective trees, in which each subtree is a run of neighbouring nodes (Eisner 1996)."""

from typing import NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.inference.chart.recurrence import NOTHING, Edges, part, unravel
from skstruct.inference.scores import Extents
from skstruct.inference.tree.space import ANY_ROOT, SINGLE_CHILD
from skstruct.validation.trees import NO_PARENT

# The items of the nodes from `first` to `last`. A split has a half tree under each end. With an arc
# between the ends it is incomplete. A complete item is a half tree under one end.
_N_ROLES = 5
_SPLIT, _INCOMPLETE_RIGHT, _INCOMPLETE_LEFT, _COMPLETE_RIGHT, _COMPLETE_LEFT = range(_N_ROLES)


@compiled_methods
class Eisner(NamedTuple):
    """A node is a piece and its own place, and its label is its parent.

    Items come by falling first node and then by rising last node.
    """

    rooting: int
    n: int = 0

    def resized(self, n: int, _: int) -> "Eisner":
        return Eisner(self.rooting, n)

    def extents(self) -> Extents:
        return self.n, self.n, 0, 0

    def cell(self, node: int, parent: int) -> tuple[int, int]:
        return widened(parent), widened(node)

    def n_items(self) -> int:
        return self.n * self.n * _N_ROLES + 1

    def most_edges(self) -> int:
        return self.n + 1

    def _item(self, role: int, first: int, last: int) -> int:
        return ((self.n - 1 - first) * self.n + last) * _N_ROLES + role

    def edges(self, item: int, into: Edges) -> int:
        span, role = unravel(item, _N_ROLES)
        from_end, last = unravel(span, max(self.n, 1))
        first, count = self.n - 1 - from_end, 0
        if first < 0:
            return self._root_edges(into)
        if last <= first:
            return into.put(0, NOTHING, NOTHING) if last == first else 0
        if role == _SPLIT:
            is_only_child = first == 0 and self.rooting == SINGLE_CHILD
            for middle in range(first, 1 if is_only_child else last):
                left = self._item(_COMPLETE_RIGHT, first, middle)
                count = into.put(count, left, self._item(_COMPLETE_LEFT, middle + 1, last))
        elif role == _COMPLETE_RIGHT:
            for child in range(first + 1, last + 1):
                left = self._item(_INCOMPLETE_RIGHT, first, child)
                count = into.put(count, left, self._item(_COMPLETE_RIGHT, child, last))
        elif role == _COMPLETE_LEFT:
            for child in range(first, last):
                left = self._item(_COMPLETE_LEFT, first, child)
                count = into.put(count, left, self._item(_INCOMPLETE_LEFT, child, last))
        else:
            arc = first * self.n + last if role == _INCOMPLETE_RIGHT else last * self.n + first
            count = into.put(count, self._item(_SPLIT, first, last), part(arc))
        return count

    def _root_edges(self, into: Edges) -> int:
        count = 0
        for root in range(self.n if self.rooting == ANY_ROOT else min(self.n, 1)):
            left = self._item(_COMPLETE_LEFT, 0, root)
            count = into.put(count, left, self._item(_COMPLETE_RIGHT, root, self.n - 1))
        return count

    def write(self, y: Ints, row: int, column: int) -> None:
        y[column] = row

    def size(self) -> int:
        return self.n

    def most_pieces(self) -> int:
        return self.n - 1

    def pieces_at(self, place: int) -> range:
        return range(place, place + 1)

    def find_pieces(self, y: Ints, into: Ints) -> bool:
        n_roots = 0
        for node in range(len(y)):
            into[node] = node
            n_roots += y[node] == NO_PARENT
        return n_roots == 1


def check_projective(parents: list[int], name: str) -> None:
    """For a tree. The root hangs under an extra node -1, so that no arc may pass over it."""
    ends = [(min(arc), -max(arc)) for arc in enumerate(parents)]
    around: list[int] = []
    for node in sorted(range(len(parents)), key=ends.__getitem__):
        while around and -ends[around[-1]][1] <= ends[node][0]:
            around.pop()
        if around and ends[around[-1]][1] > ends[node][1]:
            outer, arc = around[-1], f"the arc from {parents[node]} to {node}"
            other = f"crosses that from {parents[outer]} to {outer}"
            fault = f"passes over the root, {outer}" if parents[outer] == NO_PARENT else other
            raise ValueError(f"{name} is not projective: {arc} {fault}")
        around.append(node)
