"""Problems whose true outputs are the best under known weights, found by listing them all."""

import functools
import itertools

import numpy as np

from skstruct.structures import Sets, Trees


def candidates(structure, n):
    """Every valid output over `n` nodes, and for each a row that marks its elements or edges."""
    if isinstance(structure, Sets):
        return _sets(n, structure.cardinality)
    if isinstance(structure, Trees):
        return _trees(n, structure.root)
    return _dags(n, structure.max_parents, structure.exact)


def _sets(n, cardinality):
    least, most = np.broadcast_to((0, n) if cardinality is None else cardinality, 2)
    sets = [bits for bits in itertools.product([0, 1], repeat=n) if least <= sum(bits) <= most]
    return np.array(sets), np.array(sets)


def _trees(n, root):
    outputs, marks = [], []
    for edges in _acyclic_graphs(n):
        n_parents = edges.sum(axis=0)
        rooted = {"any": True, "fixed": not n_parents[0]}
        rooted["single"] = rooted["fixed"] and edges[0].sum() == 1
        if sorted(n_parents) == [0] + [1] * (n - 1) and rooted[root]:
            outputs.append(np.where(n_parents, edges.argmax(axis=0), -1))
            marks.append(edges.ravel())
    return np.array(outputs), np.array(marks)


def _dags(n, max_parents, exact):
    graphs = _acyclic_graphs(n)
    counts = np.sort(graphs.sum(axis=1))
    fits = counts == np.minimum(range(n), max_parents) if exact else counts <= max_parents
    graphs = graphs[fits.all(axis=1)]
    return graphs, graphs.reshape(len(graphs), -1)


@functools.cache
def _acyclic_graphs(n):
    """Every graph that can be put in an order where all edges point forwards."""
    forward = np.zeros((2 ** (n * (n - 1) // 2), n, n), int)
    forward[:, *np.triu_indices(n, 1)] = list(itertools.product([0, 1], repeat=n * (n - 1) // 2))
    orders = map(list, itertools.permutations(range(n)))
    return np.unique(np.concatenate([forward[:, order][:, :, order] for order in orders]), axis=0)


def plant(structure, sizes, *, pairs, n_features=4, seed=0):
    """`X`, `y`, and the weights that made `y`: those of elements, then any of pairs."""
    rng = np.random.default_rng(seed)
    unary_weights, pair_weights = rng.normal(size=n_features), rng.normal(size=2 * pairs) / 2
    listed = {n: candidates(structure, n) for n in set(sizes)}
    X, y = [], []
    for n in sizes:
        outputs, marks = listed[n]
        n_elements = marks.shape[1]
        unary = rng.normal(size=(n_elements, n_features))
        pair = rng.normal(size=(n_elements, n_elements, len(pair_weights)))
        pair_scores = (pair @ pair_weights) * (1 - np.eye(n_elements))
        scores = marks @ unary @ unary_weights + ((marks @ pair_scores) * marks).sum(axis=1)
        x = unary if isinstance(structure, Sets) else unary.reshape(n, n, -1)
        X.append((x, pair) if pairs else x)
        y.append(outputs[scores.argmax()])
    return X, y, np.concatenate([unary_weights, pair_weights])
