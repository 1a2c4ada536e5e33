"""Sums over all spanning trees under scores on arcs: the matrix-tree theorem.

The determinant of the Laplacian is taken by eliminating one node at a time. Written on the arcs
themselves, elimination only adds positive numbers, so it can run on logarithms and loses nothing
to cancellation, however extreme the scores. Marginals come from running it backwards.
"""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.exponentials import log_add, share
from skstruct.compiled.jit import inline


@inline
def eliminate(n: int, weights: Floats, single: bool) -> float:
    """Return log Z for trees under node 0, leaving each node's pivot on the diagonal.

    An arc gains the weight of the paths through eliminated nodes. With `single`, the root's arcs
    are infinitely light, which leaves only the trees where it has one child.
    """
    log_partition = 0.0
    for node in range(n - 1, 0, -1):
        pivot = -np.inf
        for parent in range(_first_parent(node, single), node):
            pivot = log_add(pivot, weights[parent, node])
        weights[node, node] = pivot
        log_partition += pivot
        for parent in range(node):
            for child in range(1, node):
                path = weights[parent, node] + weights[node, child] - pivot
                weights[parent, child] = log_add(weights[parent, child], path)
    return log_partition


@inline
def restore(n: int, weights: Floats, single: bool, usage: Floats) -> None:
    """Fill `usage` with the marginal of each arc as `eliminate` left it, paths included."""
    for node in range(1, n):
        pivot, through = weights[node, node], 0.0
        for other in range(node):
            usage[other, node] = usage[node, other] = 0.0
        for parent in range(node):
            for child in range(1, node):
                if parent != child:
                    path = weights[parent, node] + weights[node, child] - pivot
                    flow = usage[parent, child] * share(path, weights[parent, child])
                    usage[parent, node] += flow
                    usage[node, child] += flow
                    through += flow
        for parent in range(_first_parent(node, single), node):
            usage[parent, node] += (1.0 - through) * share(weights[parent, node], pivot)


@inline
def _first_parent(node: int, single: bool) -> int:
    return 1 if single and node > 1 else 0
