"""Sums over all spanning trees under scores on arcs: the matrix-tree theorem.

The determinant of the Laplacian is taken by eliminating one node at a time. Written on the arcs
themselves, elimination only adds positive numbers, so it can run on logarithms, without the
cancellation of a usual determinant. Marginals come from running it backwards.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import as_probability, log_add, share
from skstruct.compiled.jit import compiled_methods, inline


@compiled_methods
class MatrixTree(NamedTuple):
    """Scratch memory. Tables are by place in `nodes`, and the last place is eliminated first."""

    weights: Floats  # (parent, child): the log weight of an arc and of paths by eliminated nodes
    usage: Floats  # (parent, child): the marginal of that arc or those paths
    nodes: Ints

    @staticmethod
    def create(max_nodes: int) -> "MatrixTree":
        weights, usage = np.zeros((2, max_nodes, max_nodes))
        return MatrixTree(weights, usage, np.zeros(max_nodes, np.int64))

    def solve(self, n: int, arcs: Floats, single: bool) -> float:
        """Turn the scores `arcs[parent, child]` into marginals, and return log Z.

        The trees span nodes 0 to n − 1, from the root 0. With `single`, the root has one child.
        """
        for parent in range(n):
            self.nodes[parent] = parent
            for child in range(n):
                self.weights[parent, child] = arcs[parent, child]
        log_partition = self._eliminate(n, single)
        is_possible = log_partition.real > -np.inf
        if is_possible:
            self._restore(n, single)
        for parent in range(n):
            for child in range(n):
                arc, marginal = (self.nodes[parent], self.nodes[child]), 0.0
                if child > 0 and child != parent and is_possible:
                    direct = share(arcs[arc], self.weights[parent, child])
                    marginal = as_probability(self.usage[parent, child] * direct)
                arcs[arc] = marginal
        return log_partition

    def _eliminate(self, n: int, single: bool) -> float:
        """Return log Z, and leave each node's pivot on the diagonal.

        With `single`, the root's arcs count as infinitely light, which leaves only the trees with
        one of them. A node that can hang only from the root must then be eliminated last, also
        where its other arcs have a finite mask such as -1e30. So the heaviest pivot goes first.
        """
        weights, log_partition = self.weights, 0.0
        for node in range(n - 1, 0, -1):
            if single:
                self._swap(n, self._heaviest_child(node), node)
            pivot = self._pivot(node, single)
            if pivot.real == -np.inf:
                return pivot
            weights[node, node] = pivot
            log_partition += pivot
            for parent in range(node):
                for child in range(1, node if weights[parent, node].real > -np.inf else 0):
                    path = weights[parent, node] - pivot + weights[node, child]
                    weights[parent, child] = log_add(weights[parent, child], path)
        return log_partition

    def _heaviest_child(self, last: int) -> int:
        """The child of the heaviest arc among the places 1 to `last`."""
        heaviest, found = -np.inf, last
        for parent in range(1, last + 1):
            for child in range(1, last + 1):
                if child != parent and self.weights[parent, child].real > heaviest:
                    heaviest, found = self.weights[parent, child].real, child
        return found

    def _pivot(self, node: int, single: bool) -> float:
        pivot = -np.inf
        for parent in range(first_parent(node, single), node):
            pivot = log_add(pivot, self.weights[parent, node])
        return pivot

    def _swap(self, n: int, first: int, second: int) -> None:
        weights, nodes = self.weights, self.nodes
        nodes[first], nodes[second] = nodes[second], nodes[first]
        for node in range(n):
            weights[first, node], weights[second, node] = (
                weights[second, node],
                weights[first, node],
            )
        for node in range(n):
            weights[node, first], weights[node, second] = (
                weights[node, second],
                weights[node, first],
            )

    def _restore(self, n: int, single: bool) -> None:
        """Fill `usage`, bringing the nodes back in the reverse order."""
        weights, usage = self.weights, self.usage
        for node in range(1, n):
            pivot, through = weights[node, node], 0.0
            for other in range(node):
                usage[other, node] = usage[node, other] = 0.0
            for parent in range(node):
                for child in range(1, node):
                    if parent != child:
                        path = weights[parent, node] - pivot + weights[node, child]
                        flow = usage[parent, child] * share(path, weights[parent, child])
                        usage[parent, node] += flow
                        usage[node, child] += flow
                        through += flow
            for parent in range(first_parent(node, single), node):
                usage[parent, node] += (1.0 - through) * share(weights[parent, node], pivot)


@inline
def first_parent(node: int, single: bool) -> int:
    return 1 if single and node > 1 else 0
