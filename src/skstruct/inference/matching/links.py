"""The two graphs of each example whose nodes are to be matched."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods

NO_LINK = -1


@compiled_methods
class GraphPairs(NamedTuple):
    """All the graphs of a data set, end to end. Neighbours have a link in each direction."""

    starts: Ints  # the first node of each example's left graph, and then of its right
    bounds: Ints  # where each node's links start
    targets: Ints  # numbered within their graph, and increasing for each node

    @staticmethod
    def create(sizes: Ints | list[int], degrees: Ints, targets: Ints) -> "GraphPairs":
        """From the number of nodes of each graph, and the number of links of each node."""
        links = GraphPairs(bounds_of(sizes), bounds_of(degrees), targets)
        for array in links:
            array.setflags(write=False)
        return links

    @staticmethod
    def uniform(sizes: Ints, is_complete: bool) -> "GraphPairs":
        """Graphs with a link between every two nodes, or with none."""
        linked = (sizes * is_complete).tolist()
        targets = [np.zeros(0, int), *(np.nonzero(~np.eye(n, dtype=bool))[1] for n in linked)]
        degrees = np.repeat((sizes - 1) * is_complete, sizes)
        return GraphPairs.create(sizes, degrees, np.concatenate(targets))

    def first_link(self, graph: int) -> int:
        return int(self.bounds[self.starts[graph]])

    def of_node(self, node: int) -> range:
        return range(self.bounds[node], self.bounds[node + 1])

    def n_nodes(self, graph: int) -> int:
        return int(self.starts[graph + 1] - self.starts[graph])

    def find(self, node: int, target: int) -> int:
        low, high = self.bounds[node], self.bounds[node + 1]
        while low < high:
            middle = (low + high) // 2
            if self.targets[middle] == target:
                return int(middle)
            if self.targets[middle] < target:
                low = middle + 1
            else:
                high = middle
        return NO_LINK
