"""A weight for each feature of a node with each label, and one for each pair of labels."""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, prefetch, splat, store
from skstruct.compiled.random import Hash
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient


@compiled_methods
class NodeFeatures(NamedTuple):
    """A sequence has a node for each position, and a label set has a single node.

    The weights have a column for each label; a row for each feature; and then, if pairs are
    scored, a row for each label. Where pairs have no order, the upper triangle holds them.
    """

    nodes: Any  # `Rows` or `DenseRows`
    bounds: Ints  # where each example's nodes start
    n_labels: int
    pairs: bool = True
    is_ordered: bool = True  # whether the pair (a, b) differs from (b, a)

    def weights_shape(self) -> tuple[int, int]:
        return self.nodes.n_columns + self.pairs * self.n_labels, self.n_labels

    def typical_norm(self) -> float:
        return float(self.nodes.typical_norm())

    def most_rows(self, n_examples: int) -> int:
        """A bound on the rows of weights that so many examples touch."""
        n_entries = int(np.sort(self.nodes.n_entries(self.bounds))[-n_examples:].sum())
        return int(min(n_entries, self.nodes.n_columns)) + self.pairs * self.n_labels

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        for first in range(self.n_labels if self.pairs else 0):
            row = self.nodes.n_columns + first
            if self.is_ordered:
                for block in range(0, weights.shape[1], LANES):
                    store(scores.pair, first, block, load(weights, row, block))
            else:
                for second in range(first + 1, self.n_labels):
                    scores.pair[first, second] = scores.pair[second, first] = weights[row, second]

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
                    score += splat(self.nodes.value_in(node, entry)) * row
                store(scores.unary, node - first, block, score)
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        node = self.bounds[example] + row
        for entry in self.nodes.entries(node):
            slope = amount * self.nodes.value_in(node, entry)
            gradient.add(self.nodes.column(entry), column, slope)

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
                scale = amount * self.nodes.value_in(node, entry)
                gradient.add_row(self.nodes.column(entry), scale, counts.unary, node - first)
        for label in range(self.n_labels if self.pairs else 0):
            gradient.add_row(self.nodes.n_columns + label, amount, counts.pair, label)

    def fingerprint(self, example: int) -> Hash:
        return self.nodes.hash_rows(np.uint64(0), self.bounds[example], self.bounds[example + 1])
