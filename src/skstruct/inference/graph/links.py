"""Which nodes of a graph are neighbours, and which table of scores each pair of them uses."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.inference.shapes import Shapes, without_tensors
from skstruct.validation.checks import as_examples, describe, require
from skstruct.wording import counted

_PADDING = -1


@compiled_methods
class Links(NamedTuple):
    """The adjacency lists of a batch of graphs. A link stands for all edges between two nodes.

    Links of one *kind* score pairs of labels by the same table, which `Scores.pair` holds twice,
    as two *faces* of (label, label). In face `2 * kind` the rows are the labels of the link's lower
    node, and pairs are counted there. Face `face ^ 1` is the transpose.
    """

    bounds: Ints  # (node + 1,): where each node's entries start
    neighbours: Ints  # (entry,), numbered within the example; a loop has a single entry
    faces: Ints  # (entry,): the one whose rows are the labels of the entry's own node
    # (node + 1,), read where an example starts: how many the examples before it have.
    kinds_before: Ints
    cycles_before: Ints
    # The nodes at hand. Nodes and faces are numbered from the first of these.
    start: int
    stop: int
    first_face: int = 0

    @staticmethod
    def create(ends: Ints, kinds: Ints, sizes: Ints) -> "Links":
        """`ends` is (link, 2), lower node first. Nodes and kinds are numbered through the batch."""
        (lower, upper), n_nodes = ends.T, int(sizes.sum())
        is_pair = lower != upper
        nodes, neighbours = np.r_[lower, upper[is_pair]], np.r_[upper, lower[is_pair]]
        faces = np.r_[2 * kinds, 2 * kinds[is_pair] + 1]
        order = np.argsort(nodes.astype(np.int64) * n_nodes + neighbours, kind="stable")
        firsts = np.repeat(bounds_of(sizes)[:-1], sizes)
        of_each_kind = np.zeros(kinds.max(initial=-1) + 1, np.int64)
        of_each_kind[kinds] = lower
        arrays = (
            bounds_of(np.bincount(nodes, minlength=n_nodes)),
            (neighbours - firsts[nodes])[order].astype(np.int32),
            faces[order].astype(np.int64),
            bounds_of(np.bincount(of_each_kind, minlength=n_nodes)),
            _count_cycles(lower[is_pair], upper[is_pair], n_nodes),
        )
        for array in arrays:
            array.setflags(write=False)
        return Links(*arrays, 0, n_nodes)

    def within(self, start: int, stop: int) -> "Links":
        """Of the example that has these nodes."""
        lists, first_face = (self.bounds, self.neighbours, self.faces), 2 * self.kinds_before[start]
        return Links(*lists, self.kinds_before, self.cycles_before, start, stop, first_face)

    def entries(self, node: int) -> range:
        return range(self.bounds[self.start + node], self.bounds[self.start + node + 1])

    def neighbour(self, entry: int) -> int:
        return widened(self.neighbours[entry])

    def face(self, entry: int) -> int:
        return widened(self.faces[entry]) - self.first_face

    def n_faces(self) -> int:
        return int(2 * self.kinds_before[self.stop]) - self.first_face

    def is_forest(self) -> bool:
        """Loops do not count, since they bear on one label only."""
        return bool(self.cycles_before[self.stop] == self.cycles_before[self.start])


def read_edges(values: Any, n_nodes: int) -> Ints:
    """(edge, 2): the checked edges of one graph."""
    fault = "edges must be pairs of node numbers, of shape (n_edges, 2)"
    try:
        edges = np.asarray(values)
    except ValueError:
        raise ValueError(f"{fault}, not {describe(values)}") from None
    if edges.shape in ((0,), (0, 2)):
        return np.zeros((0, 2), np.int64)
    if edges.ndim == 0 or edges.dtype.kind not in "iuf":
        raise ValueError(f"{fault}, not {describe(values)}")
    require(edges.shape[1:] == (2,), f"{fault}, not {edges.shape}")
    is_node = (edges >= 0) & (edges < n_nodes) & (edges == np.floor(edges))
    for edge, end in np.argwhere(~is_node):
        known = f"the nodes are 0 to {n_nodes - 1}" if n_nodes else "there are no nodes"
        raise ValueError(f"edge {edge} names node {edges[edge, end]}, but {known}")
    return edges.astype(np.int64)


def read_edge_lists(edges: Any, shapes: Shapes) -> tuple[list[Ints], int]:
    """Each example's edges without rows of padding, and the length of the longest list with them.

    `edges` is one list for all examples, or a list for each.
    """
    lists, longest = as_examples(without_tensors(edges), "edges"), 0
    if not lists or ((first := np.asarray(lists[0], object)).ndim == 1 and first.size):
        lists, longest = [lists] * len(shapes), len(lists)
    fault = (
        f"the scores have {counted(len(shapes), 'example')}, but there are edges for {len(lists)}"
    )
    require(len(lists) == len(shapes), fault)
    for example, (own, n_nodes) in enumerate(zip(lists, shapes["nodes"].tolist(), strict=True)):
        try:
            if (array := np.asarray(own, object)).shape[1:] == (2,):
                is_edge = np.logical_or.accumulate((array != _PADDING).any(axis=1)[::-1])[::-1]
                own, longest = array[is_edge].tolist(), max(longest, len(array))
            lists[example] = read_edges(own, n_nodes)
        except ValueError as error:
            raise ValueError(f"example {example}: {error}") from None
    return lists, longest


def merge_edges(edges: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """From edges (edge, 2) to the ends of the links (link, 2), and each edge's link."""
    base = max(n_nodes, 1)
    keys = np.minimum(*edges.T) * base + np.maximum(*edges.T)
    keys, links = np.unique(keys, return_inverse=True)
    return np.column_stack(np.divmod(keys, base)), links


def _count_cycles(lower: Ints, upper: Ints, n_nodes: int) -> Ints:
    """Running totals of links − nodes + components, which is the number of independent cycles."""
    adjacency = sparse.coo_array((np.ones(len(lower)), (lower, upper)), shape=(n_nodes, n_nodes))
    _, components = csgraph.connected_components(adjacency, directed=False)
    excess = np.bincount(lower, minlength=n_nodes) - 1
    excess[np.unique(components, return_index=True)[1]] += 1
    return bounds_of(excess)
