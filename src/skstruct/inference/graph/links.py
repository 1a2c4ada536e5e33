"""Which nodes of a graph are neighbours, and how a space reads the scores of their labels."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.compiled.lanes import padded, table
from skstruct.inference.scores import Scores

_MOST_KEPT_SCORES = 2**23  # 64 MiB


@compiled_methods
class Links(NamedTuple):
    """The neighbours of every node of a data set. A link stands for all edges between two nodes.

    Links of one *kind* score pairs of labels by the same table. It has two *faces*: in face
    `2 * kind` the rows are the labels of the link's lower node, and `face ^ 1` is the transpose.
    """

    bounds: Ints  # where each node's entries start
    neighbours: Ints  # by entry, numbered within the example; a loop has a single entry
    faces: Ints  # by entry: the one whose rows are the labels of the entry's own node

    @staticmethod
    def create(ends: Ints, kinds: Ints, sizes: Ints) -> "Links":
        """`ends` is (link, 2), lower node first, with nodes numbered through all the examples."""
        lower, upper = ends.T
        is_pair = lower != upper
        nodes, neighbours = np.r_[lower, upper[is_pair]], np.r_[upper, lower[is_pair]]
        faces, order = np.r_[2 * kinds, 2 * kinds[is_pair] + 1], np.lexsort((neighbours, nodes))
        firsts = np.repeat(bounds_of(sizes)[:-1], sizes)
        links = Links(
            bounds_of(np.bincount(nodes, minlength=len(firsts))),
            (neighbours - firsts[nodes])[order].astype(np.int32),
            faces[order].astype(np.int64),
        )
        for array in links:
            array.setflags(write=False)
        return links

    def entries(self, node: int) -> range:
        return range(self.bounds[node], self.bounds[node + 1])

    def neighbour(self, entry: int) -> int:
        return widened(self.neighbours[entry])

    def face(self, entry: int) -> int:
        return widened(self.faces[entry])


def has_cycle(ends: Ints, n_nodes: int) -> bool:
    """Loops do not count, for they bear on one label only."""
    lower, upper = ends[ends[:, 0] != ends[:, 1]].T
    adjacency = sparse.coo_array((np.ones(len(lower)), (lower, upper)), shape=(n_nodes, n_nodes))
    n_components = csgraph.connected_components(adjacency, directed=False, return_labels=False)
    return bool(len(lower) > n_nodes - n_components)


class LinkScores(Protocol):
    """The scores of one graph's parts."""

    @property
    def unary(self) -> Floats:
        """(node, label)."""

    @property
    def pair(self) -> Floats:
        """The tables that `find` has put at hand."""

    def find(self, face: int) -> int:
        """The row of `pair` at which a face starts, until the next call."""

    def cell(self, face: int, row: int, column: int) -> float:
        """One score of a face, without the work of finding the rest."""


@compiled_methods
class LinkMemory(NamedTuple):
    """Room for the scores of a graph. A large one has too many tables to keep them all."""

    unary: Floats
    pair: Floats  # (slot · face · label, label)
    kept: Ints  # the kind in each slot, or −1

    @staticmethod
    def create(n_nodes: int, n_kinds: int, n_labels: int) -> "LinkMemory":
        n_slots = max(1, min(n_kinds, _MOST_KEPT_SCORES // (2 * n_labels * padded(n_labels))))
        pair = table(n_slots * 2 * n_labels, n_labels)
        return LinkMemory(table(n_nodes, n_labels), pair, np.full(n_slots, -1))

    # As a visitor it counts the labels of nodes, for their marginals.

    def clear(self, n_rows: int, width: int) -> None:
        Scores(self.unary, self.pair[:0], self.pair[:0]).clear(n_rows, width)

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.unary[row, column] += amount

    def add_pair(self, first: int, second: int, amount: float) -> None:
        pass
