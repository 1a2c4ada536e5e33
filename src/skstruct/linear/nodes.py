"""A weight for each feature of a node with each label, and one for each pair of labels."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, prefetch, splat, store
from skstruct.compiled.random import Hash
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows


@compiled_methods
class NodeFeatures(NamedTuple):
    """A sequence has a node for each position, and a label set has a single node.

    The weights have a column for each label; a row for each feature; and then, if pairs are
    scored, a row for each label. Where pairs have no order, the upper triangle holds them.
    """

    nodes: Rows
    bounds: Ints  # where each example's nodes start
    n_labels: int
    pairs: bool = True
    is_ordered: bool = True  # whether the pair (a, b) differs from (b, a)

    def weights_shape(self) -> tuple[int, int]:
        return self.nodes.n_columns + self.pairs * self.n_labels, self.n_labels

    def typical_norm(self) -> float:
        return self.nodes.typical_norm()

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        for first in range(self.n_labels if self.pairs else 0):
            for second in range(0 if self.is_ordered else first + 1, self.n_labels):
                scores.pair[first, second] = weights[self.nodes.n_columns + first, second]
                if not self.is_ordered:
                    scores.pair[second, first] = scores.pair[first, second]

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        first, stop = self.bounds[example], self.bounds[example + 1]
        for node in range(first, stop):
            # Past the example's end too, since examples often come in order.
            for entry in self.nodes.entries(min(node + 1, self.bounds[-1] - 1)):
                prefetch(weights, self.nodes.column(entry))
            for block in range(0, weights.shape[1], LANES):
                score = splat(0.0)
                for entry in self.nodes.entries(node):
                    row = load(weights, self.nodes.column(entry), block)
                    score += splat(self.nodes.value(entry)) * row
                store(scores.unary, node - first, block, score)
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        for entry in self.nodes.entries(self.bounds[example] + row):
            gradient.add(self.nodes.column(entry), column, amount * self.nodes.value(entry))

    def add_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        gradient.add(self.nodes.n_columns + first, second, amount)

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        first, stop = self.bounds[example], self.bounds[example + 1]
        for node in range(first, stop):
            for entry in self.nodes.entries(node + 1) if node + 1 < stop else range(0):
                prefetch(gradient.values, gradient.slot(self.nodes.column(entry)))
            for entry in self.nodes.entries(node):
                scale = amount * self.nodes.value(entry)
                gradient.add_row(self.nodes.column(entry), scale, counts.unary, node - first)
        for label in range(self.n_labels if self.pairs else 0):
            gradient.add_row(self.nodes.n_columns + label, amount, counts.pair, label)

    def fingerprint(self, example: int) -> Hash:
        return self.nodes.hash_rows(np.uint64(0), self.bounds[example], self.bounds[example + 1])
