"""The features of node pairs, the two graphs, and assignments between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.estimators.matcher.features import MatchFeatures
from skstruct.inference.matching.links import GraphPairs
from skstruct.linear.rows import Rows
from skstruct.linear.scaling import Scaler
from skstruct.validation.checks import as_examples, require
from skstruct.validation.matrices import as_matrix, check_finite, check_width


class Graph(NamedTuple):
    n_nodes: int
    edges: Ints  # as source * n_nodes + target, increasing
    features: sparse.csr_array  # a row for each edge


class MatchInput(NamedTuple):
    pairs: sparse.csr_array  # a row for each left node with each right node
    left: Graph
    right: Graph


def read_match_inputs(X: Any) -> list[MatchInput]:
    return [_read(x, f"example {index}") for index, x in enumerate(as_examples(X, "X"))]


def check_widths(inputs: Sequence[MatchInput], n_features: int, n_edge_features: int) -> None:
    for index, (pairs, *graphs) in enumerate(inputs):
        check_width(pairs, n_features, f"example {index}")
        for side, graph in zip(("left", "right"), graphs, strict=True):
            if bool(graph.features.shape[1]) != bool(n_edge_features):
                found = "no graphs, but they are" if n_edge_features else "graphs, but none are"
                raise ValueError(f"example {index} has {found} expected")
            check_width(graph.features, n_edge_features, f"the {side} graph of example {index}")


def match_features(
    inputs: Sequence[MatchInput], scaler: Scaler, edge_scaler: Scaler
) -> MatchFeatures:
    graphs = [graph for x in inputs for graph in (x.left, x.right)]
    nothing = np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2, 1 + len(edge_scaler.scales)))
    linked = [nothing, *(_link(graph, edge_scaler) for graph in graphs)]
    degrees, targets, edges = map(np.concatenate, zip(*linked, strict=True))
    links = GraphPairs.create([graph.n_nodes for graph in graphs], degrees, targets)
    no_rows = sparse.csr_array((0, len(scaler.scales)), dtype=np.float32)
    scaled = [no_rows, *(scaler.apply(x.pairs).astype(np.float32) for x in inputs)]
    pairs = Rows.from_matrix(sparse.vstack(scaled, format="csr"))
    bounds = bounds_of([x.pairs.shape[0] for x in inputs])
    return MatchFeatures(pairs, bounds, links, edges.astype(np.float32))


def _read(x: Any, name: str) -> MatchInput:
    if isinstance(x, tuple) and len(x) != 3:
        raise ValueError(f"{name} is a tuple, so it must be (features, left graph, right graph)")
    features = _as_array(x[0] if isinstance(x, tuple) else x, name)
    if features.ndim != 3:
        expected = "the shape (n_left, n_right, features)"
        raise ValueError(f"the features of {name} must have {expected}, not {features.shape}")
    n_left, n_right, width = features.shape
    pairs = as_matrix(features.reshape((n_left * n_right, width)), name)
    check_finite(pairs, lambda row: f"{name}, pair {divmod(row, n_right)}")
    if not isinstance(x, tuple):
        return MatchInput(pairs, _without_edges(n_left), _without_edges(n_right))
    left = _read_graph(x[1], n_left, f"the left graph of {name}")
    return MatchInput(pairs, left, _read_graph(x[2], n_right, f"the right graph of {name}"))


def _as_array(values: Any, name: str) -> Any:
    try:
        return values if sparse.issparse(values) else np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None


def _without_edges(n_nodes: int) -> Graph:
    return Graph(n_nodes, np.zeros(0, np.int64), sparse.csr_array((0, 0)))


def _read_graph(graph: Any, n: int, name: str) -> Graph:
    """There is an edge wherever some feature is not 0, except on the diagonal."""
    layers = [as_matrix(layer, name).tocoo() for layer in _layers(graph, name)]
    require(layers, f"{name} has no features")
    for layer in layers:
        require(layer.shape == (n, n), f"{name} must be {n} by {n}, but is {layer.shape}")
    cells = np.concatenate([layer.row.astype(np.int64) * n + layer.col for layer in layers])
    values = np.concatenate([layer.data for layer in layers])
    columns = np.repeat(np.arange(len(layers)), [layer.nnz for layer in layers])
    kept = cells % (n + 1) != 0
    edges, rows = np.unique(cells[kept], return_inverse=True)
    features = sparse.csr_array((values[kept], (rows, columns[kept])), (len(edges), len(layers)))
    check_finite(features, lambda row: f"{name}, edge {divmod(int(edges[row]), n)}")
    return Graph(n, edges, features)


def _layers(graph: Any, name: str) -> list[Any]:
    """An adjacency matrix for each feature."""
    if isinstance(graph, list | tuple) and any(map(sparse.issparse, graph)):
        return list(graph)
    array = _as_array(graph, name)
    is_stack = array.ndim == 3 and not sparse.issparse(array)
    return list(np.moveaxis(array, 2, 0)) if is_stack else [array]


def _link(graph: Graph, scaler: Scaler) -> tuple[Ints, Ints, Floats]:
    """The degrees and targets that `GraphPairs` holds, and the edges of `MatchFeatures`."""
    sources, targets = np.divmod(graph.edges, graph.n_nodes)
    ways = graph.edges, targets * graph.n_nodes + sources
    links = np.union1d(*ways)
    rows = np.column_stack([np.ones(len(sources)), scaler.apply(graph.features).toarray()])
    edges = np.zeros((len(links), 2, rows.shape[1]))
    for way, cells in enumerate(ways):
        edges[np.searchsorted(links, cells), way] = rows
    sources, targets = np.divmod(links, graph.n_nodes)
    return np.bincount(sources, minlength=graph.n_nodes), targets, edges
