"""A recurrence: a dynamic program, stated as a hypergraph (Goodman 1999; Huang 2008).

An item of the chart is a subproblem. Each edge into it is one way to solve it, from two tails. A
tail is an earlier item, a part or `NOTHING`. A derivation picks an edge for the last item, and then
for each item among the tails. Every output must have just one derivation, whose parts are its own.

Items are numbered from 0, and the other tails are negative, so that one array serves them all.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.inference.scores import Extents

NOTHING = -1  # the tail that scores 0
NO_LABEL = -1  # at each place of an output that no part writes


@inline
def part(index: int) -> int:
    """The tail for a cell of `Scores`, counted row by row through `unary` and then `pair`.

    It is its own inverse.
    """
    return -2 - index


@inline
def unravel(index: int, width: int) -> tuple[int, int]:
    """`divmod` for an index of at least 0. To divide integers takes longer than most items do."""
    row = int((index + 0.5) * (1 / width))
    return row, index - row * width


class Edges(Protocol):
    """A `NamedTuple` that is given the edges into one item. Those of a chart are never stored."""

    def put(self, edge: int, first: int, second: int) -> int:
        """Take an edge's number and its tails, and return the number of the next."""


@compiled_methods
class KeptEdges(NamedTuple):
    tails: Ints  # (edge, 2)

    @staticmethod
    def create(count: int) -> "KeptEdges":
        return KeptEdges(np.zeros((count, 2), np.int64))

    def put(self, edge: int, first: int, second: int) -> int:
        self.tails[np.uint64(edge), 0], self.tails[np.uint64(edge), 1] = first, second
        return edge + 1


class Recurrence(Protocol):
    """A `NamedTuple` with the lengths of one example. Its methods are compiled."""

    def extents(self) -> Extents:
        """How much of `Scores` it uses."""

    def n_items(self) -> int:
        """At least 1. The last item is the whole problem."""

    def most_edges(self) -> int:
        """A bound on the number of edges into an item."""

    def edges(self, item: int, into: Edges) -> int:
        """Put the edges into an item, and return their number. With none it has no solution."""

    def write(self, y: Ints, row: int, column: int) -> None:
        """Record in `y` that it has this part of `Scores.unary`."""


@inline
def write_part(recurrence: Recurrence, y: Ints, tail: int) -> None:
    """Record a tail that is no item. Pairs follow from the unary parts, so they write nothing."""
    n_rows, width, _, _ = recurrence.extents()
    if 0 <= part(tail) < n_rows * width:
        recurrence.write(y, part(tail) // width, part(tail) % width)


def list_derived(recurrence: Recurrence, size: int) -> Iterator[tuple[int, ...]]:
    """The output of every derivation. It runs in Python, on charts that have few."""
    edges, usable = KeptEdges.create(recurrence.most_edges()), list[list[list[int]]]()
    for item in range(recurrence.n_items()):
        own = edges.tails[: recurrence.edges(item, edges)].tolist()
        usable.append([tails for tails in own if all(t < 0 or usable[t] for t in tails)])
    unfinished = [([len(usable) - 1], np.full(size, NO_LABEL))]
    while unfinished:
        waiting, y = unfinished.pop()
        while waiting and waiting[-1] < 0:
            write_part(recurrence, y, waiting.pop())
        if waiting:
            unfinished += [(waiting[:-1] + tails, y.copy()) for tails in usable[waiting[-1]]]
        else:
            yield tuple(y.tolist())
