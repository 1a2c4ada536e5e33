"""The space of DAGs."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.dag.edge_moves import EdgeMoves
from skstruct.inference.dag.layers import Layers, list_graphs
from skstruct.inference.dag.parent_moves import ParentMoves
from skstruct.inference.dag.rules import Rules, n_nodes
from skstruct.inference.elements import (
    element_extents,
    list_members,
    put_new_first,
    score_members,
    visit_members,
)
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import Ability
from skstruct.inference.tree.space import ANY_ROOT


@compiled_methods
class Dag(NamedTuple):
    """`y[parent * n + child]` is 0 without an edge, and otherwise 1 + the edge's label."""

    rules: Rules
    pairs: bool
    layers: Layers
    moves: EdgeMoves | ParentMoves
    members: Ints  # scratch

    @staticmethod
    def create(
        max_nodes: int,
        *,
        max_parents: int,
        exact: bool,
        pairs: bool,
        min_parents: int = 0,
        rooting: int = ANY_ROOT,
        n_labels: int | None = None,
    ) -> "Dag":
        """The graphs that the paper has keep its moves, on which saved models' outputs depend."""
        max_parents, exact = int(max_parents), bool(exact)
        rules = Rules(max_parents if exact else min_parents, max_parents, rooting, n_labels or 1)
        moves: EdgeMoves | ParentMoves
        if min_parents or n_labels:
            moves = ParentMoves.create(max_nodes, rules)
        else:
            moves = EdgeMoves.create(max_nodes, max_parents, exact)
        members = np.zeros(max_nodes**2, np.int32)
        return Dag(rules, bool(pairs), Layers.create(max_nodes, rules), moves, members)

    def draw(self, y: Ints, random: Stream) -> None:
        for edge in range(len(y)):
            y[edge] = 0
        self.layers.draw_edges(n_nodes(y), y, random)

    def begin(self, y: Ints, scores: Scores) -> None:
        self.moves.begin(y, scores)

    def improve(self, y: Ints, scores: Scores) -> float:
        return self.moves.improve(y, scores)

    def score(self, y: Ints, scores: Scores) -> float:
        return score_members(self.members[: self.rules.list_elements(y, self.members)], scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        members = self.members[: list_members(y, self.members)]
        n_new = put_new_first(members, y, other)
        self.rules.add_labels(y, members)
        visit_members(members, n_new, self.pairs, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        """The number of edges that are missing, added or wrongly labelled."""
        loss = 0.0
        for edge in range(len(y)):
            loss += y[edge] != truth[edge]
        return loss

    def worst_loss(self, truth: Ints) -> float:
        """Twice the most edges that a graph can have."""
        n = n_nodes(truth)
        parents = min(self.rules.max_parents, n - 1)
        return float(parents * (2 * n - parents - 1))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for edge in range(len(truth)):
            self.favour(len(truth), edge, truth[edge], -scale, scores)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        if value:
            scores.unary[0, self.rules.element(place, value)] += amount
        else:
            for other in range(1, self.rules.n_labels + 1):
                scores.unary[0, self.rules.element(place, other)] -= amount

    def extents(self, size: int) -> Extents:
        return element_extents(size * self.rules.n_labels, self.pairs)

    def abilities(self) -> Ability:
        return Ability.USUAL

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.members)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        n, values = math.isqrt(size), range(1, self.rules.n_labels + 1)
        for edges in list_graphs(self.rules, n):
            yield from itertools.product(
                *(values if divmod(edge, n) in edges else [0] for edge in range(size))
            )

    def n_outputs(self, size: int) -> float:
        log_count = self.layers.log_count(math.isqrt(size))
        return round(math.exp(log_count)) if log_count < 700 else math.inf
