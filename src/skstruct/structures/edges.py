"""The features of every possible edge, made from those that users have of nodes and edges."""

from typing import Any

import numpy as np
from scipy import sparse

from skstruct.structures.inputs import flatten
from skstruct.validation.checks import require
from skstruct.validation.matrices import as_matrix, check_finite

_MOST_ENTRIES = 10**8


def possible_edges(
    nodes: Any, edges: Any = None, features: Any = None, *, products: bool = False
) -> sparse.csr_array:
    """One `x` for `Trees` or `DAGs`, from a matrix with a row of features for each node.

    Each possible edge gets, in this order: a constant 1; its parent's features; its child's; their
    absolute differences; with `products`, each of the parent's times each of the child's; and then
    its own. Those are `features[parent, child]`. Or else `edges` lists `(parent, child)` pairs,
    which get a 1 for being listed and their row of `features`, if given; other edges get zeros.

    >>> possible_edges([[2.0], [5.0]], [(0, 1)], products=True).toarray()[1]
    array([ 1.,  2.,  5.,  3., 10.,  1.])
    """
    matrix = as_matrix(nodes, "nodes")
    check_finite(matrix, "node {}".format)
    n = matrix.shape[0]
    fault = f"{matrix.nnz:,} features of nodes have too many products; use products=False"
    require(not products or matrix.nnz**2 <= _MOST_ENTRIES, fault)
    parents, children = (matrix[ends] for ends in np.divmod(np.arange(n * n), max(n, 1)))
    blocks = [np.ones((n * n, 1)), parents, children, abs(parents - children)]
    if products:
        blocks.append(sparse.kron(matrix, matrix))
    if edges is not None:
        blocks.append(_listed(edges, features, n))
    elif features is not None:
        own, shape = flatten(features, "features")
        require(shape in ((n, n), (n * n,)), f"features must have the shape ({n}, {n}, features)")
        blocks.append(own)
    return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")


def _listed(edges: Any, features: Any, n: int) -> sparse.csr_array:
    ends = np.asarray(edges) if len(edges) else np.zeros((0, 2), int)
    is_list = ends.shape[1:] == (2,) and ends.dtype.kind in "iu"
    require(is_list, "edges must be pairs of node numbers; give an array by node as features=")
    for edge in np.flatnonzero(((ends < 0) | (ends >= n)).any(axis=1)):
        raise ValueError(f"edge {edge} is {ends[edge].tolist()}, but there are {n} nodes")
    is_bare = features is None or np.shape(features) == (0,)
    own = sparse.csr_array((len(ends), 0)) if is_bare else as_matrix(features, "features")
    require(own.shape[0] == len(ends), f"features must have a row for each of {len(ends)} edges")
    places = ends.astype(np.int64) @ [n, 1], np.arange(len(ends))
    placing = sparse.csr_array((np.ones(len(ends)), places), shape=(n * n, len(ends)))
    return placing @ sparse.hstack([sparse.csr_array(np.ones((len(ends), 1))), own], format="csr")
