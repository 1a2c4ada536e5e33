"""The two graphs of each example whose nodes are to be matched."""

from typing import NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods

NO_LINK = -1


@compiled_methods
class GraphPairs(NamedTuple):
    """All the graphs of a data set, end to end. Neighbours have a link in each direction."""

    starts: Ints  # the first node of each example's left graph, and then of its right
    bounds: Ints  # where each node's links start
    targets: Ints  # numbered within their graph, and increasing for each node

    def of_node(self, node: int) -> range:
        return range(self.bounds[node], self.bounds[node + 1])

    def of_graph(self, graph: int) -> range:
        return range(self.bounds[self.starts[graph]], self.bounds[self.starts[graph + 1]])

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
