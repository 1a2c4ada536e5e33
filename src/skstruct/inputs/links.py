"""From checked graphs to the space and the features that the engine works on."""

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.features.graphs import GraphFeatures
from skstruct.features.nodes import NodeFeatures
from skstruct.features.rows import Rows
from skstruct.inputs.graphs import Graphs
from skstruct.spaces.blocks import Blocks
from skstruct.spaces.chain import Chain
from skstruct.spaces.graph import Graph
from skstruct.spaces.links import Links, has_cycle


def link_graphs(graphs: Graphs, n_labels: int, directed: bool) -> tuple[Graph, GraphFeatures]:
    sizes, width = graphs.sizes, graphs.edge_features.shape[1]
    bounds = bounds_of(sizes)
    ends, rows = _merge_edges(graphs, directed)
    examples = np.searchsorted(bounds, ends[:, 0], side="right") - 1
    kinds, firsts = _find_kinds(rows, examples)
    links, rows = Links.create(ends, kinds, sizes), rows[firsts]
    space = Graph(
        Chain.create(1.0 - np.eye(n_labels), 0),
        Blocks.create(links, n_labels, int(sizes.max(initial=0))),
        bounds,
        max_kinds=int(np.bincount(examples[firsts]).max(initial=0)),
        are_forests=not has_cycle(ends, int(bounds[-1])),
    )
    nodes = NodeFeatures(Rows.from_matrix(graphs.nodes), bounds, n_labels, pairs=False)
    upward, downward = Rows.from_matrix(rows[:, :width]), Rows.from_matrix(rows[:, width:])
    return space, GraphFeatures(nodes, links, upward, downward)


def _merge_edges(graphs: Graphs, directed: bool) -> tuple[Ints, sparse.csr_array]:
    """The ends of each link, and the summed features of its upward and its downward edges.

    An edge without a direction counts half in each, which keeps the weights symmetric.
    """
    edges, n_nodes = graphs.edges, max(graphs.nodes.shape[0], 1)
    keys, links = np.unique(edges.min(axis=1) * n_nodes + edges.max(axis=1), return_inverse=True)
    upward = (edges[:, 0] <= edges[:, 1]) * 1.0 if directed else np.full(len(edges), 0.5)
    places, shape = (links, np.arange(len(edges))), (len(keys), len(edges))
    sums = [
        sparse.csr_array((shares, places), shape=shape) @ graphs.edge_features
        for shares in (upward, 1 - upward)
    ]
    rows = sparse.hstack(sums, format="csr", dtype=np.float32)
    rows.sort_indices()
    return np.column_stack(np.divmod(keys, n_nodes)), rows


def _find_kinds(rows: sparse.csr_array, examples: Ints) -> tuple[Ints, Ints]:
    """Each link's kind, which equal rows of one example share, and a link of each kind."""
    projections = rows @ np.random.default_rng(0).random(rows.shape[1])
    order = np.lexsort((projections, examples))  # which brings equal rows together
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(examples[order]) != 0) | (np.diff(projections[order]) != 0)
    alike = np.flatnonzero(~is_new)
    is_new[alike] = np.diff((rows[order[alike]] != rows[order[alike - 1]]).indptr) > 0
    kinds = np.empty(len(order), np.int64)
    kinds[order] = np.cumsum(is_new) - 1
    return kinds, order[is_new]
