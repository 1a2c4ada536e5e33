"""A weight for each feature of a node with each label, and of an edge with each pair of labels."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import Reference, compiled_methods, follow, outline, refer, widened
from skstruct.compiled.lanes import LANES, load, padded, splat, store, table
from skstruct.compiled.random import Hash, combine
from skstruct.estimators.graph_labeler.inputs import Graphs
from skstruct.inference.graph.links import Links, merge_edges
from skstruct.inference.graph.space import Graph
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.rows import Rows
from skstruct.linear.scorer import FeatureVisitor, add_each_count

_MAX_KEPT_SCORES = 2**23  # 64 MiB


class LinkCache(NamedTuple):
    """Room for the scores of a graph. A large one has too many tables to keep them all."""

    unary: Floats
    pair: Floats  # (slot · face · label, label)
    kept: Ints  # the kind in each slot, or −1


@compiled_methods
class GraphFeatures(NamedTuple):
    """After the nodes' weights come those of each edge feature: (source's label, target's label).

    The features of a link are those of its edges that point up, from its lower node, summed, and
    then those of its edges that point down.
    """

    nodes: NodeFeatures
    links: Links
    upward: Rows  # by kind of link
    downward: Rows

    def weights_shape(self) -> tuple[int, int]:
        return self.first_row(self.upward.n_columns), self.nodes.n_labels

    def typical_norm(self) -> float:
        """Of all the features that a node's label bears on: its own, and its links'."""
        squares = (self.upward.to_matrix() + self.downward.to_matrix()).astype(float).power(2)
        of_links = squares.sum(axis=1)[self.links.faces // 2].sum() / self.nodes.bounds[-1]
        return math.sqrt(self.nodes.typical_norm() ** 2 + of_links)

    def first_row(self, edge_feature: int) -> int:
        n_node_features: int = self.nodes.nodes.n_columns
        return n_node_features + edge_feature * self.nodes.n_labels

    def new_memory(self, space: Graph) -> LinkCache:
        n_labels = self.nodes.n_labels
        n_slots = max(
            1, min(space.max_kinds, _MAX_KEPT_SCORES // (2 * n_labels * padded(n_labels)))
        )
        pair = table(n_slots * 2 * n_labels, n_labels)
        return LinkCache(table(len(space.blocks.best), n_labels), pair, np.full(n_slots, -1))

    def first_kind(self, example: int) -> int:
        return int(self.links.kinds_before[self.nodes.bounds[example]])

    def score_shared(self, weights: Floats, scores: LinkCache) -> None:
        for slot in range(len(scores.kept)):
            scores.kept[slot] = -1

    def score_example(self, example: int, weights: Floats, scores: LinkCache) -> "GraphScores":
        self.nodes.score_example(example, weights, Scores(scores.unary, scores.pair))
        first_kind = self.first_kind(example)
        return GraphScores(
            scores.unary, scores.pair, scores.kept, self, example, first_kind, weights
        )

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        self.nodes.add_unary(example, row, column, amount, gradient)

    def add_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        face, lower = divmod(first, self.nodes.n_labels)
        kind = self.first_kind(example) + face // 2
        ways = (self.upward, lower, widened(second)), (self.downward, widened(second), lower)
        for edges, source, target in ways:
            for entry in edges.entries(kind):
                row = self.first_row(edges.column(entry)) + source
                gradient.add(row, target, amount * edges.value(entry))

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        add_each_count(counts, extents, amount, FeatureVisitor(self, example, gradient))

    def fingerprint(self, example: int) -> Hash:
        digest = self.nodes.fingerprint(example)
        for node in range(self.nodes.bounds[example], self.nodes.bounds[example + 1]):
            for entry in self.links.entries(node):
                digest = combine(digest, self.links.neighbour(entry))
                kind = self.links.face(entry) // 2
                for edges in (self.upward, self.downward):
                    digest = edges.hash_rows(digest, kind, kind + 1)
            digest = combine(digest, 0)
        return digest


@compiled_methods
class GraphScores(NamedTuple):
    """Reads as one example's `Scores`. A table is scored when first wanted, and kept if it fits."""

    unary: Floats
    pair: Floats
    kept: Ints
    features: GraphFeatures
    example: int
    first_kind: int
    weights: Floats

    def pair_block(self, face: int, n_labels: int) -> int:
        kind, slot = self.first_kind + (face >> 1), face >> 1
        if slot >= len(self.kept):  # which spares most graphs a division
            slot %= len(self.kept)
        if self.kept[slot] != kind:
            self.kept[slot] = kind
            _tabulate(refer(self), kind, 2 * slot * n_labels)
        return (2 * slot + (face & 1)) * n_labels

    def pair_score(self, row: int, column: int) -> float:
        features, score = self.features, 0.0
        face, label = divmod(row, features.nodes.n_labels)
        lower, upper = (column, label) if face & 1 else (label, column)
        ways = (features.upward, lower, upper), (features.downward, upper, lower)
        for edges, source, target in ways:
            for entry in edges.entries(self.first_kind + (face >> 1)):
                weight = self.weights[features.first_row(edges.column(entry)) + source, target]
                score += edges.value(entry) * float(weight)
        return score

    def spread(self, extents: Extents) -> float:
        links, first = self.features.links, self.features.nodes.bounds[self.example]
        spread, n_rows, width = 0.0, extents[0], extents[1]
        for node in range(n_rows):
            spread += 2 * self._largest(self.unary, node, node + 1)
            for entry in links.entries(first + node):
                if links.neighbour(entry) >= node:
                    start = self.pair_block(links.face(entry) - 2 * self.first_kind, width)
                    spread += 2 * self._largest(self.pair, start, start + width)
        return spread

    def sum_edges(self, edges: Rows, kind: int, start: int) -> None:
        for label in range(self.features.nodes.n_labels):
            for block in range(0, self.pair.shape[1], LANES):
                score = splat(0.0)
                for entry in edges.entries(kind):
                    row = self.features.first_row(edges.column(entry)) + label
                    score += splat(edges.value(entry)) * load(self.weights, row, block)
                store(self.pair, start + label, block, score)

    def _largest(self, scores: Floats, start: int, stop: int) -> float:
        largest = 0.0
        for row in range(start, stop):
            for label in range(self.features.nodes.n_labels):
                largest = max(largest, abs(scores[row, label]))
        return largest


@outline
def _tabulate(reference: Reference[GraphScores], kind: int, start: int) -> None:
    """Each face first sums the edges that leave its node, and then takes in the other."""
    scores = follow(reference)
    pair, n_labels = scores.pair, scores.features.nodes.n_labels
    scores.sum_edges(scores.features.upward, kind, start)
    scores.sum_edges(scores.features.downward, kind, start + n_labels)
    for lower in range(n_labels):
        for upper in range(n_labels):
            score = pair[start + lower, upper] + pair[start + n_labels + upper, lower]
            pair[start + lower, upper] = pair[start + n_labels + upper, lower] = score


def link_graphs(graphs: Graphs, n_labels: int, directed: bool) -> tuple[Graph, GraphFeatures]:
    sizes, bounds = graphs.sizes, bounds_of(graphs.sizes)
    ends, links = merge_edges(graphs.edges, graphs.nodes.shape[0])
    # An edge without a direction counts half in each, which keeps the weights symmetric.
    is_upward = graphs.edges[:, 0] <= graphs.edges[:, 1]
    shares = [is_upward * 1.0, ~is_upward * 1.0] if directed else [np.full(len(links), 0.5)]
    sums = [_sum_edges(graphs.edge_features, own, links, len(ends)) for own in shares]
    kinds, firsts = _find_kinds(sums, np.searchsorted(bounds, ends[:, 0], side="right") - 1)
    space = Graph.create(ends, kinds, sizes, n_labels)
    nodes = NodeFeatures(Rows.from_matrix(graphs.nodes), bounds, n_labels, pairs=False)
    ways = [Rows.from_matrix(rows[firsts]) for rows in sums]
    return space, GraphFeatures(nodes, space.blocks.links, ways[0], ways[-1])


def _sum_edges(
    features: sparse.csr_array, shares: Floats, links: Ints, n_links: int
) -> sparse.csr_array:
    """For each link, the sum of its edges' features, each times its share."""
    edges = np.flatnonzero(shares)
    summing = sparse.csr_array((shares[edges], (links[edges], edges)), (n_links, len(links)))
    rows = summing @ features
    rows.sort_indices()
    return rows.astype(np.float32)


def _find_kinds(sums: list[sparse.csr_array], examples: Ints) -> tuple[Ints, Ints]:
    """Each link's kind, which equal rows of one example share, and the first link of each kind.

    Kinds are numbered as their first links come, so that neighbours' features lie close in memory.
    """
    random = np.random.default_rng(0)
    projections: Any = sum(rows @ random.random(rows.shape[1]) for rows in sums)
    order = np.lexsort((projections, examples))  # which brings equal rows together
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(examples[order]) != 0) | (np.diff(np.take(projections, order)) != 0)
    alike = np.flatnonzero(~is_new)
    for rows in sums:
        is_new[alike] |= np.diff((rows[order[alike]] != rows[order[alike - 1]]).indptr) > 0
    is_first, kinds = np.empty(len(order), bool), np.empty(len(order), np.int64)
    is_first[order] = is_new
    kinds[order] = (np.cumsum(is_first) - 1)[order[is_new]][np.cumsum(is_new) - 1]
    return kinds, np.flatnonzero(is_first)
