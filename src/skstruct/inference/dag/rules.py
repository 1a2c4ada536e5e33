"""Which graphs are allowed, and how a graph is held.

`y[parent * n + child]` is 0 without an edge, and otherwise 1 + the edge's label. An *element* is an
edge with one of its labels, numbered `edge * n_labels + label`.
"""

import math
from typing import NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.inference.elements import list_members
from skstruct.inference.tree.space import SINGLE_CHILD

NO_EDGE = -1


@compiled_methods
class Rules(NamedTuple):
    """In some order, the i-th node has from min(i − 1, `min_parents`) to `max_parents` parents.

    A fixed root is the first of that order. A root with a single child stands outside it, as the
    one parent of its first node. Either root needs `min_parents` to be at least 1.
    """

    min_parents: int
    max_parents: int
    rooting: int  # as for trees
    n_labels: int

    def first_node(self, n: int) -> int:
        """The order holds the nodes from this one on."""
        return 1 if self.rooting == SINGLE_CHILD and n > 1 else 0

    def element(self, edge: int, value: int) -> int:
        return edge * self.n_labels + value - 1

    def list_elements(self, y: Ints, members: Ints) -> int:
        """Write the elements of `y` to the front of `members`, and return their number."""
        count = list_members(y, members)
        self.add_labels(y, members[:count])
        return count

    def add_labels(self, y: Ints, edges: Ints) -> None:
        """Turn edges of `y` into elements, in place."""
        for place in range(len(edges)):
            edges[place] = self.element(edges[place], y[edges[place]])


@inline
def n_nodes(y: Ints) -> int:
    return int(math.sqrt(len(y)) + 0.5)


@inline
def mark_subgraph(y: Ints, top: int, is_marked: Ints, frontier: Ints) -> None:
    """Mark a node and its descendants. `frontier` is scratch."""
    n = n_nodes(y)
    is_marked[top], frontier[0] = True, top
    waiting = 1
    while waiting:
        waiting -= 1
        source = frontier[waiting]
        for node in range(n):
            if y[source * n + node] and not is_marked[node]:
                is_marked[node] = True
                frontier[waiting] = node
                waiting += 1
