"""Directed acyclic graphs of bounded in-degree, with scores on edges and on pairs of edges."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.elements import (
    Gains,
    element_extents,
    list_members,
    score_members,
    visit_indicators,
)
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.shapes import Shapes
from skstruct.inference.space import MIN_GAIN, Ability, Space
from skstruct.inference.structure import BuiltIn
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.labels import as_indicators

NO_EDGE = -1


@dataclass(kw_only=True, repr=False, eq=False)
class DAGs(BuiltIn):
    """Directed acyclic graphs over n nodes, each with at most `max_parents` parents.

    `x[parent, child]` holds the features of an edge, and `y[parent, child]` is 1 for an edge. With
    `exact`, the i-th node of some order has exactly min(i − 1, `max_parents`) parents. For `given`,
    the elements are (parent, child).
    """

    max_parents: int = 2
    exact: bool = False

    _axes = "n", "n"
    _part_name = "edge"

    def _space(self, shapes: Shapes) -> Space:
        max_parents, pairs = options.count("max_parents", self.max_parents), bool(shapes.pair_axes)
        is_flag = isinstance(self.exact, bool | np.bool_)
        require(is_flag, f"exact must be True or False, not {self.exact!r}")
        return Dag.create(shapes.most("n"), max_parents=max_parents, exact=self.exact, pairs=pairs)

    def _output_shapes(self, shapes: Shapes) -> Ints:
        return shapes.of(self._axes)

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        edges, (n, _) = as_indicators(y, name), shape
        fits = edges.shape == shape or edges.size == n == 0
        require(fits, f"{name} must be an adjacency matrix of shape ({n}, {n})")
        parents = {node: np.flatnonzero(edges[:, node]).tolist() for node in range(n)}
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise ValueError(f"{name} has the cycle {error.args[1]}") from None
        counts = list(map(len, parents.values()))
        for node, count in enumerate(counts):
            fault = f"{name}: node {node} has {count} parents, more than max_parents"
            require(count <= self.max_parents, fault)
        if self.exact:
            expected = [min(place, self.max_parents) for place in range(n)]
            fault = f"{name}: the numbers of parents must be {expected}, in some order"
            require(sorted(counts) == expected, fault)
        return edges.ravel()

    def _decode(self, y: Ints) -> Ints:
        return y.astype(int).reshape([math.isqrt(len(y))] * 2)


@compiled_methods
class Layers(NamedTuple):
    """Counts DAGs and draws them uniformly.

    A DAG falls into layers by the length of the longest path to each node. A node takes at least
    one parent from the layer just above its own and the rest from any above, whatever the other
    nodes take. So the number of ways to finish a DAG depends only on how many nodes are placed and
    how many of them are in the last layer. Each layer is drawn in proportion to that number.
    """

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


@compiled_methods
class Dag(NamedTuple):
    """`y[parent * n + child]` is 1 for an edge. A move adds, drops or swaps one edge.

    A node has at most `max_parents` parents. With `exact`, as in the paper, the i-th node of some
    order has exactly min(i - 1, max_parents), which leaves swaps as the only moves.
    """

    max_parents: int
    exact: bool
    pairs: bool
    layers: Layers
    gains: Gains
    members: Ints  # scratch
    n_parents: Ints  # scratch: each node's, during a local search
    reached: Ints  # scratch
    frontier: Ints  # scratch

    @staticmethod
    def create(max_nodes: int, *, max_parents: int, exact: bool, pairs: bool) -> "Dag":
        max_parents, exact = int(max_parents), bool(exact)
        layers = Layers.create(max_nodes, max_parents, exact)
        scratch = np.zeros(max_nodes**2, np.int32), *np.zeros((3, max_nodes), np.int32)
        return Dag(max_parents, exact, bool(pairs), layers, Gains.create(max_nodes**2), *scratch)

    def draw(self, y: Ints, random: Stream) -> None:
        for edge in range(len(y)):
            y[edge] = 0
        self.layers.draw_edges(_n_nodes(y), y, random)

    def begin(self, y: Ints, scores: Scores) -> None:
        edges = self.members[: list_members(y, self.members)]
        self.gains.start(edges, scores)
        n = _n_nodes(y)
        for node in range(n):
            self.n_parents[node] = 0
        for edge in edges:
            self.n_parents[edge % n] += 1

    def improve(self, y: Ints, scores: Scores) -> float:
        """Replace each edge in turn by the best other or by none, then add the best new edge."""
        gained = 0.0
        count = list_members(y, self.members)
        for place in range(count if self.exact else count + 1):
            gained += self._exchange(y, self.members[place] if place < count else NO_EDGE, scores)
        return gained

    def _exchange(self, y: Ints, old: int, scores: Scores) -> float:
        n = _n_nodes(y)
        self._change(y, old, -1, scores)
        kept = 0.0 if old == NO_EDGE else self.gains.of(old)
        best, best_edge = kept + MIN_GAIN, old
        if not self.exact and best < 0:
            best, best_edge = 0.0, NO_EDGE
        for new in range(len(y)):
            is_better = self.gains.of(new) > best and not y[new]
            if is_better and self._has_room(new % n, old % n) and not self._closes_cycle(y, new):
                best, best_edge = self.gains.of(new), new
        self._change(y, best_edge, 1, scores)
        return 0.0 if best_edge == old else best - kept

    def _change(self, y: Ints, edge: int, sign: int, scores: Scores) -> None:
        if edge != NO_EDGE:
            y[edge] += sign
            self.n_parents[edge % _n_nodes(y)] += sign
            self.gains.toggle(edge, float(sign), scores)

    def _has_room(self, child: int, old_child: int) -> bool:
        """Whether `child` may take a parent, now that the node `old_child` has lost one."""
        if self.exact:  # the numbers of parents must be the same as before, in some order
            return bool(self.n_parents[child] == self.n_parents[old_child])
        return bool(self.n_parents[child] < self.max_parents)

    def _closes_cycle(self, y: Ints, edge: int) -> bool:
        n = _n_nodes(y)
        parent, child = edge // n, edge % n
        for node in range(n):
            self.reached[node] = node == child
        self.frontier[0] = child
        waiting = 1
        while waiting and not self.reached[parent]:
            waiting -= 1
            source = self.frontier[waiting]
            for node in range(n):
                if y[source * n + node] and not self.reached[node]:
                    self.reached[node] = True
                    self.frontier[waiting] = node
                    waiting += 1
        return bool(self.reached[parent])

    def score(self, y: Ints, scores: Scores) -> float:
        return score_members(self.members[: list_members(y, self.members)], scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        visit_indicators(y, other, self.members, self.pairs, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        """The number of edges in one graph and not the other."""
        loss = 0.0
        for edge in range(len(y)):
            loss += y[edge] != truth[edge]
        return loss

    def worst_loss(self, truth: Ints) -> float:
        """Twice the most edges that a graph can have."""
        n = _n_nodes(truth)
        parents = min(self.max_parents, n - 1)
        return float(parents * (2 * n - parents - 1))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for edge in range(len(truth)):
            scores.unary[0, edge] += -scale if truth[edge] else scale

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        scores.unary[0, place] += amount if value else -amount

    def extents(self, size: int) -> Extents:
        return element_extents(size, self.pairs)

    def abilities(self) -> Ability:
        return Ability.USUAL

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.members)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        n = math.isqrt(size)
        for edges in self._completions(frozenset(range(n)), (), ()):
            yield tuple(int(divmod(edge, n) in edges) for edge in range(size))

    def _completions(
        self, left: frozenset[int], placed: tuple[int, ...], last: tuple[int, ...]
    ) -> Iterator[frozenset[tuple[int, int]]]:
        """Every way to add the nodes `left` below those `placed`, layer by layer."""
        if not left:
            yield frozenset()
            return
        most = min(self.max_parents, len(placed))
        parent_sets = [
            parents
            for count in range(most if self.exact else 0, most + 1)
            for parents in itertools.combinations(placed, count)
            if not placed or set(parents) & set(last)
        ]
        widest = 1 if self.exact and len(placed) < self.max_parents else len(left)
        for width in range(1, widest + 1):
            for layer in itertools.combinations(sorted(left), width):
                below = list(self._completions(left - set(layer), placed + layer, layer))
                for choice in itertools.product(parent_sets, repeat=width):
                    edges = {
                        (p, c) for c, parents in zip(layer, choice, strict=True) for p in parents
                    }
                    yield from (rest | edges for rest in below)

    def n_outputs(self, size: int) -> float:
        log_count = self.layers.log_count(math.isqrt(size))
        return round(math.exp(log_count)) if log_count < 700 else math.inf


@inline
def _n_nodes(y: Ints) -> int:
    return int(math.sqrt(len(y)) + 0.5)
