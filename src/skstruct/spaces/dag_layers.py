"""Counting and uniformly drawing DAGs whose nodes have a bounded number of parents.

A DAG falls into layers by the length of the longest path to each node. A node takes at least one
parent from the layer just above its own and the rest from any above, whatever the other nodes
take. So the number of ways to finish a DAG depends only on how many nodes are placed and how many
of them are in the last layer, and drawing layer by layer in proportion to it is exactly uniform.
"""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream


@compiled_methods
class Layers(NamedTuple):
    max_parents: int
    exact: bool  # whether a node takes as many parents as it can
    log_endings: Floats  # (placed, in the last layer): the log of the number of ways to finish
    counted_for: Ints  # the number of nodes that `log_endings` was filled for
    odds: Floats  # scratch
    nodes: Ints  # scratch: the nodes, layer after layer
    picks: Ints  # scratch

    @staticmethod
    def create(max_nodes: int, max_parents: int, exact: bool) -> "Layers":
        side = max_nodes + 1
        log_endings, counted_for = np.zeros((side, side)), np.full(1, -1)
        nodes, picks = np.zeros((2, side), np.int32)
        return Layers(max_parents, exact, log_endings, counted_for, np.zeros(side), nodes, picks)

    def log_count(self, n: int) -> float:
        """The log of the number of DAGs on `n` labelled nodes."""
        if self.counted_for[0] != n:
            for placed in range(n, -1, -1):
                for last in range(min(placed, 1), placed + 1):
                    self.log_endings[placed, last] = self._weigh_layers(n, placed, last)
            self.counted_for[0] = n
        return float(self.log_endings[0, 0])

    def _weigh_layers(self, n: int, placed: int, last: int) -> float:
        """Fill `odds` for each width of the next layer, and return the log of the whole count."""
        if placed == n:
            return 0.0
        log_choices = math.log(self._weigh_parent_counts(placed, last)) if placed else 0.0
        widest = 1 if self.exact and placed < self.max_parents else n - placed
        top = -np.inf
        for width in range(1, widest + 1):
            log_ways = math.log(_binomial(n - placed, width)) + width * log_choices
            self.odds[width] = log_ways + self.log_endings[placed + width, width]
            top = max(top, self.odds[width])
        total = 0.0
        for width in range(n - placed + 1):
            self.odds[width] = math.exp(self.odds[width] - top) if 0 < width <= widest else 0.0
            total += self.odds[width]
        return top + math.log(total)

    def _weigh_parent_counts(self, placed: int, last: int) -> float:
        """Fill `odds` with how many parent sets of each size meet the last layer; sum them."""
        most = min(self.max_parents, placed)
        total = 0.0
        for count in range(most + 1):
            meeting = _binomial(placed, count) - _binomial(placed - last, count)
            self.odds[count] = meeting if count == most or not self.exact else 0.0
            total += self.odds[count]
        return total

    def draw_edges(self, n: int, adjacency: Ints, random: Stream) -> None:
        """Set `adjacency[parent * n + child]` for the edges of a uniform DAG."""
        self.log_count(n)
        for node in range(n):
            self.nodes[node] = node
        random.shuffle(self.nodes[:n], n)
        placed = last = 0
        while placed < n:
            self._weigh_layers(n, placed, last)
            width = random.choose(self.odds[: n - placed + 1])
            for child in self.nodes[placed : placed + width if placed else 0]:
                for pick in self.picks[: self._pick_parents(placed, last, random)]:
                    adjacency[self.nodes[pick] * n + child] = 1
            placed, last = placed + width, width

    def _pick_parents(self, placed: int, last: int, random: Stream) -> int:
        """Put the places of one node's parents at the front of `picks`; return their number."""
        self._weigh_parent_counts(placed, last)
        count = random.choose(self.odds[: min(self.max_parents, placed) + 1])
        for place in range(placed):
            self.picks[place] = place
        while True:
            random.shuffle(self.picks[:placed], count)
            for pick in self.picks[:count]:
                if pick >= placed - last:
                    return count


@inline
def _binomial(n: int, k: int) -> float:
    ways = 1.0
    for taken in range(k):
        ways = ways * max(n - taken, 0) / (taken + 1)
    return ways
