"""Features of the node pairs of an assignment, and of the edges that it lays on each other."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Hash, combine
from skstruct.inference.matching.links import GraphPairs
from skstruct.inference.matching.space import Assignment
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows
from skstruct.linear.scorer import FeatureVisitor, add_each_count


def n_match_weights(n_features: int, n_edge_features: int) -> int:
    """Saved models depend on the order of the weights.

    They are those of a pair's features, of a pair as such, of a kept edge as such, and then for
    each edge feature, of the distance between its two values and of their product.
    """
    return n_features + 2 + 2 * n_edge_features


@compiled_methods
class MatchFeatures(NamedTuple):
    pairs: Rows  # a row for each left node with each right node
    bounds: Ints  # where each example's rows start
    links: GraphPairs
    edges: Floats  # (link, along or against it, 1 if there is such an edge and then its features)

    def weights_shape(self) -> tuple[int, int]:
        return 1, n_match_weights(self.pairs.n_columns, self.edges.shape[2] - 1)

    def typical_norm(self) -> float:
        return self.pairs.typical_norm()

    def new_memory(self, space: Assignment) -> Scores:
        n_left, n_right = space.scratch.gains.shape
        return Scores.create((n_left, n_right, 0, 0))

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> "MatchScores":
        row, offset = self.bounds[example], self.pairs.n_columns
        for left in range(self.links.n_nodes(2 * example)):
            for right in range(self.links.n_nodes(2 * example + 1)):
                score = float(weights[0, offset])
                for entry in self.pairs.entries(row):
                    score += self.pairs.value(entry) * weights[0, self.pairs.column(entry)]
                scores.unary[left, right] = score
                row += 1
        return MatchScores(
            scores.unary, self._first_links(example), self.edges, weights, offset + 1
        )

    def _first_links(self, example: int) -> tuple[int, int]:
        return self.links.first_link(2 * example), self.links.first_link(2 * example + 1)

    def add_unary(
        self, example: int, left: int, right: int, amount: float, gradient: Gradient
    ) -> None:
        row = self.bounds[example] + left * self.links.n_nodes(2 * example + 1) + right
        for entry in self.pairs.entries(row):
            gradient.add(0, self.pairs.column(entry), amount * self.pairs.value(entry))
        gradient.add(0, self.pairs.n_columns, amount)

    def add_pair(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        firsts, offset = self._first_links(example), self.pairs.n_columns + 1
        left_link, right_link = firsts[0] + row, firsts[1] + column
        for way in range(2):
            if self.edges[left_link, way, 0] and self.edges[right_link, way, 0]:
                gradient.add(0, offset, amount)
                for feature in range(1, self.edges.shape[2]):
                    distance, product = _compare(self.edges, left_link, right_link, way, feature)
                    gradient.add(0, offset + 2 * feature - 1, amount * distance)
                    gradient.add(0, offset + 2 * feature, amount * product)

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        add_each_count(counts, extents, amount, FeatureVisitor(self, example, gradient))

    def fingerprint(self, example: int) -> Hash:
        digest = self.pairs.hash_rows(np.uint64(0), self.bounds[example], self.bounds[example + 1])
        for graph in range(2 * example, 2 * example + 2):
            for node in range(self.links.starts[graph], self.links.starts[graph + 1]):
                digest = combine(digest, graph % 2)
                for link in self.links.of_node(node):
                    digest = combine(digest, self.links.targets[link])
                    for value in self.edges[link, 0]:
                        digest = combine(digest, np.float32(value).view(np.uint32))
        return digest


@compiled_methods
class MatchScores(NamedTuple):
    """Reads as one example's `Scores`. Pairs of links are too many, so each is scored on demand."""

    unary: Floats
    first_links: tuple[int, int]  # of the left graph and of the right
    edges: Floats
    weights: Floats
    offset: int  # where the weights of edges start

    def pair_score(self, row: int, column: int) -> float:
        left_link, right_link = self.first_links[0] + row, self.first_links[1] + column
        score = 0.0
        for way in range(2):
            if self.edges[left_link, way, 0] and self.edges[right_link, way, 0]:
                score += self.weights[0, self.offset]
                for feature in range(1, self.edges.shape[2]):
                    distance, product = _compare(self.edges, left_link, right_link, way, feature)
                    score += self.weights[0, self.offset + 2 * feature - 1] * distance
                    score += self.weights[0, self.offset + 2 * feature] * product
        return score

    def spread(self, extents: Extents) -> float:
        spread, (n_left, n_right, n_left_links, n_right_links) = 0.0, extents
        for left in range(n_left):
            for right in range(n_right):
                spread += abs(self.unary[left, right])
        for link in range(n_left_links):  # each twice, once for either output
            largest = 0.0
            for image in range(n_right_links):
                largest = max(largest, abs(self.pair_score(link, image)))
            spread += largest
        return spread


@inline
def _compare(
    edges: Floats, left_link: int, right_link: int, way: int, feature: int
) -> tuple[float, float]:
    left, right = edges[left_link, way, feature], edges[right_link, way, feature]
    return abs(np.float64(left) - right), np.float64(left) * right
