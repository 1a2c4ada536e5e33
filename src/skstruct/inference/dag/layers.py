"""Counting, drawing and listing DAGs, layer by layer."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.dag.rules import Rules
from skstruct.inference.tree.space import FIXED_ROOT

Edges = frozenset[tuple[int, int]]


@compiled_methods
class Layers(NamedTuple):
    """Counts DAGs and draws them uniformly.

    A DAG falls into layers by the length of the longest path to each node. A node takes at least
    one parent from the layer just above its own and the rest from any above, whatever the other
    nodes take. So the number of ways to finish a DAG depends only on how many nodes are placed and
    how many of them are in the last layer. Each layer is drawn in proportion to that number.
    """

    rules: Rules
    log_endings: Floats  # (placed, in the last layer): the log of the number of ways to finish
    counted_for: Ints  # the number of nodes that `log_endings` was filled for
    odds: Floats  # scratch
    nodes: Ints  # scratch: the nodes, layer after layer
    picks: Ints  # scratch

    @staticmethod
    def create(max_nodes: int, rules: Rules) -> "Layers":
        side = max_nodes + 1
        tables = np.zeros((side, side)), np.full(1, -1, np.int64), np.zeros(side)
        return Layers(rules, *tables, *np.zeros((2, max_nodes), np.int32))

    def log_count(self, n: int) -> float:
        """The log of the number of DAGs on `n` numbered nodes."""
        first = self.rules.first_node(n)
        self._count_endings(n - first)
        n_roots = max(n, 1) if self.rules.rooting == FIXED_ROOT else 1
        return float(self.log_endings[0, 0]) + math.log(self.rules.n_labels**first / n_roots)

    def _count_endings(self, n: int) -> None:
        if self.counted_for[0] != n:
            for placed in range(n, -1, -1):
                for last in range(min(placed, 1), placed + 1):
                    self.log_endings[placed, last] = self._weigh_layers(n, placed, last)
            self.counted_for[0] = n

    def _weigh_layers(self, n: int, placed: int, last: int) -> float:
        """Fill `odds` for each width of the next layer, and return the log of the whole count."""
        if placed == n:
            return 0.0
        log_choices = math.log(self._weigh_parent_counts(placed, last)) if placed else 0.0
        widest = 1 if placed < self.rules.min_parents else n - placed
        top, n_layers = -np.inf, 1.0
        for width in range(1, widest + 1):
            n_layers = n_layers * (n - placed - width + 1) / width
            log_ways = math.log(n_layers) + width * log_choices
            self.odds[width] = log_ways + self.log_endings[placed + width, width]
            top = max(top, self.odds[width])
        total = 0.0
        for width in range(n - placed + 1):
            self.odds[width] = math.exp(self.odds[width] - top) if 0 < width <= widest else 0.0
            total += self.odds[width]
        return top + math.log(total)

    def _weigh_parent_counts(self, placed: int, last: int) -> float:
        """Fill `odds` with how many parent sets of each size meet the last layer; sum them."""
        least, total, n_labellings = min(self.rules.min_parents, placed), 0.0, 1.0
        for count in range(min(self.rules.max_parents, placed) + 1):
            meeting = _binomial(placed, count) - _binomial(placed - last, count)
            self.odds[count] = meeting * n_labellings if count >= least else 0.0
            total += self.odds[count]
            n_labellings *= self.rules.n_labels
        return total

    def draw_edges(self, n: int, y: Ints, random: Stream) -> None:
        """Set the edges of a uniform DAG in `y`, which has none."""
        first, fixed = self.rules.first_node(n), int(n > 0 and self.rules.rooting == FIXED_ROOT)
        count = n - first
        self._count_endings(count)
        for place in range(count):
            self.nodes[place] = first + place
        random.shuffle(self.nodes[fixed:count], count - fixed)
        if first:
            y[self.nodes[0]] = self._pick_value(random)
        placed = last = 0
        while placed < count:
            self._weigh_layers(count, placed, last)
            width = random.choose(self.odds[: count - placed + 1])
            for child in self.nodes[placed : placed + width if placed else 0]:
                for pick in self.picks[: self._pick_parents(placed, last, random)]:
                    y[self.nodes[pick] * n + child] = self._pick_value(random)
            placed, last = placed + width, width

    def _pick_value(self, random: Stream) -> int:
        return 1 + random.below(self.rules.n_labels) if self.rules.n_labels > 1 else 1

    def _pick_parents(self, placed: int, last: int, random: Stream) -> int:
        """Put the places of one node's parents at the front of `picks`; return their number."""
        self._weigh_parent_counts(placed, last)
        count = random.choose(self.odds[: min(self.rules.max_parents, placed) + 1])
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


def list_graphs(rules: Rules, n: int) -> Iterator[Edges]:
    """The edges of each graph on `n` nodes, without labels."""
    others = frozenset(range(1, n))
    if rules.first_node(n):
        for top in sorted(others):
            for edges in _completions(rules, others - {top}, (top,), (top,)):
                yield edges | {(0, top)}
    elif n and rules.rooting == FIXED_ROOT:
        yield from _completions(rules, others, (0,), (0,))
    else:
        yield from _completions(rules, frozenset(range(n)), (), ())


def _completions(
    rules: Rules, left: frozenset[int], placed: tuple[int, ...], last: tuple[int, ...]
) -> Iterator[Edges]:
    """Every way to add the nodes `left` below those `placed`, layer by layer."""
    if not left:
        yield frozenset()
        return
    least, most = min(rules.min_parents, len(placed)), min(rules.max_parents, len(placed))
    parent_sets = [
        parents
        for count in range(least, most + 1)
        for parents in itertools.combinations(placed, count)
        if not placed or set(parents) & set(last)
    ]
    widest = 1 if len(placed) < rules.min_parents else len(left)
    for width in range(1, widest + 1):
        for layer in itertools.combinations(sorted(left), width):
            below = list(_completions(rules, left - set(layer), placed + layer, layer))
            for choice in itertools.product(parent_sets, repeat=width):
                edges = {(p, c) for c, parents in zip(layer, choice, strict=True) for p in parents}
                yield from (rest | edges for rest in below)
