"""The paper's local search over DAGs, which changes one edge at a time."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.inference.dag.rules import NO_EDGE, mark_subgraph, n_nodes
from skstruct.inference.elements import Gains, list_members
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN


@compiled_methods
class EdgeMoves(NamedTuple):
    """A move adds, drops or swaps one edge, in a graph without a root or labels.

    With `exact`, as in the paper, the i-th node of some order has exactly min(i - 1, max_parents)
    parents, which leaves swaps as the only moves.
    """

    max_parents: int
    exact: bool
    gains: Gains
    members: Ints  # scratch
    n_parents: Ints  # scratch: each node's, during a local search
    reached: Ints  # scratch
    frontier: Ints  # scratch

    @staticmethod
    def create(max_nodes: int, max_parents: int, exact: bool) -> "EdgeMoves":
        scratch = np.zeros(max_nodes**2, np.int32), *np.zeros((3, max_nodes), np.int32)
        return EdgeMoves(max_parents, exact, Gains.create(max_nodes**2), *scratch)

    def begin(self, y: Ints, scores: Scores) -> None:
        edges = self.members[: list_members(y, self.members)]
        self.gains.start(edges, scores)
        n = n_nodes(y)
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
        n = n_nodes(y)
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
            self.n_parents[edge % n_nodes(y)] += sign
            self.gains.toggle(edge, float(sign), scores)

    def _has_room(self, child: int, old_child: int) -> bool:
        """Whether `child` may take a parent, now that the node `old_child` has lost one."""
        if self.exact:  # the numbers of parents must be the same as before, in some order
            return bool(self.n_parents[child] == self.n_parents[old_child])
        return bool(self.n_parents[child] < self.max_parents)

    def _closes_cycle(self, y: Ints, edge: int) -> bool:
        n = n_nodes(y)
        parent, child = edge // n, edge % n
        for node in range(n):
            self.reached[node] = False
        mark_subgraph(y, child, self.reached, self.frontier)
        return bool(self.reached[parent])
