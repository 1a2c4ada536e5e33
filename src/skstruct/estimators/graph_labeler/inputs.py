"""Graphs as users give them: node features, edges and perhaps edge features."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.inference.graph.links import read_edges
from skstruct.validation.checks import as_examples, check_same_count, describe, require
from skstruct.validation.labels import read_label_sequences
from skstruct.validation.matrices import as_matrix, check_finite, check_width
from skstruct.wording import are, counted

Shape = tuple[int, ...]  # of an example's labels: (nodes,), or (height, width) for an image
Widths = tuple[int, int]  # how many features a node has, and an edge


class Graphs(NamedTuple):
    """Checked examples, end to end, with their nodes numbered through all of them."""

    nodes: sparse.csr_array
    edges: Ints  # (edge, 2): its source and its target
    edge_features: sparse.csr_array  # without columns, if none were given
    shapes: list[Shape]

    @property
    def sizes(self) -> Ints:
        return np.array(list(map(math.prod, self.shapes)), np.int64)


class _Graph(NamedTuple):
    nodes: sparse.csr_array
    edges: Ints
    edge_features: sparse.csr_array | None
    shape: Shape


def read_graphs(X: Any, widths: Widths | None = None) -> Graphs:
    """Without `widths`, the first example that has nodes sets theirs, and so for edges."""
    graphs = []
    for index, x in enumerate(as_examples(X, "X")):
        try:
            graphs.append(_read_graph(x))
        except ValueError as error:
            raise ValueError(f"example {index}: {error}") from None
    node_width, edge_width = widths or (None, None)
    firsts = bounds_of([graph.nodes.shape[0] for graph in graphs])[:-1]
    edges = [graph.edges + first for graph, first in zip(graphs, firsts, strict=True)]
    nodes = [(graph.nodes.shape[0], graph.nodes) for graph in graphs]
    edge_features = [(len(graph.edges), graph.edge_features) for graph in graphs]
    return Graphs(
        _stack(nodes, node_width, "node_features"),
        np.concatenate([np.zeros((0, 2), np.int64), *edges]),
        _stack(edge_features, edge_width, "edge_features"),
        [graph.shape for graph in graphs],
    )


def read_node_labels(y: Any, shapes: list[Shape]) -> list[list[Any]]:
    """A flat list of labels for each example. Those of an image may come in rows."""
    y = as_examples(y, "y")
    check_same_count(len(shapes), len(y))
    for index, (labels, shape) in enumerate(zip(y, shapes, strict=True)):
        if _is_in_rows(labels):
            if len(shape) == 2 and list(map(len, labels)) != [shape[1]] * shape[0]:
                raise ValueError(
                    f"example {index} has {counted(shape[0], 'row')} of "
                    f"{counted(shape[1], 'node')}, but its labels have another shape"
                )
            y[index] = list(itertools.chain.from_iterable(labels))
    return read_label_sequences(y, np.array(list(map(math.prod, shapes)), np.int64))


def _is_in_rows(labels: Any) -> bool:
    """A tuple may be a label, so it is never a row."""
    if isinstance(labels, list | tuple) and labels:
        return all(isinstance(row, list) or getattr(row, "ndim", 0) == 1 for row in labels)
    return isinstance(labels, np.ndarray) and labels.ndim == 2


def _read_graph(x: Any) -> _Graph:
    is_record = isinstance(x, tuple | list) or (isinstance(x, np.ndarray) and x.dtype == object)
    if not is_record or len(x) not in (2, 3):
        raise ValueError(
            "a graph is (node_features, edges) or (node_features, edges, edge_features), "
            f"not {describe(x)}"
        )
    nodes, shape = _read_nodes(x[0])
    edges, edge_features = read_edges(x[1], nodes.shape[0]), None
    if len(x) == 3 and x[2] is not None:
        edge_features = _read_features(x[2], "edge")
        n_rows = edge_features.shape[0]
        fault = (
            f"it has {counted(len(edges), 'edge')} but {counted(n_rows, 'row')} of edge_features"
        )
        require(n_rows == len(edges), fault)
    return _Graph(nodes, edges, edge_features, shape)


def _read_nodes(values: Any) -> tuple[sparse.csr_array, Shape]:
    if isinstance(values, np.ndarray) and values.ndim == 3:
        height, width, n_features = values.shape
        return _read_features(values.reshape(height * width, n_features), "node"), (height, width)
    nodes = _read_features(values, "node")
    return nodes, nodes.shape[:1]


def _read_features(values: Any, part: str) -> sparse.csr_array:
    if _is_empty(values):
        return sparse.csr_array((0, 0))
    matrix = as_matrix(values, f"{part}_features")
    check_finite(matrix, lambda row: f"{part} {row}")
    return matrix


def _is_empty(values: Any) -> bool:
    return len(values) == 0 if isinstance(values, list | tuple) else np.shape(values) == (0,)


def _stack(pieces: list[tuple[int, Any]], width: int | None, name: str) -> sparse.csr_array:
    """From each example's number of rows and its matrix. Without rows, any width will do."""
    filled = {index: matrix for index, (n_rows, matrix) in enumerate(pieces) if n_rows}
    for index, matrix in filled.items():
        if width is None:
            width = 0 if matrix is None else matrix.shape[1]
        if matrix is not None:
            check_width(matrix, width, f"example {index}: {name}")
        elif width:
            raise ValueError(f"example {index} has no {name}, but {are(width)} expected")
    if not width or not filled:
        return sparse.csr_array((sum(n_rows for n_rows, _ in pieces), width or 0))
    return sparse.vstack(list(filled.values()), format="csr")
