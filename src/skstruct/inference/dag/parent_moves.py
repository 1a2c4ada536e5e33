"""A local search over DAGs that chooses all the parents of a node at once."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, outline, widened
from skstruct.inference.dag.rules import NO_EDGE, Rules, mark_subgraph, n_nodes
from skstruct.inference.elements import Gains, score_members
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN
from skstruct.inference.tree.chu_liu_edmonds import Arborescence
from skstruct.inference.tree.space import ANY_ROOT, FIXED_ROOT


@compiled_methods
class ParentMoves(NamedTuple):
    """Three moves, each of which keeps the `rules`.

    1. A node takes its best parents among the nodes that do not descend from it.
    2. Where an edge from a descendant would be better still, that descendant first takes parents
       from outside the node's subgraph, which breaks the cycle. This can also change the root.
    3. Where neither helps and one parent is enough, the best spanning tree gets a round of both,
       and replaces the graph if it then scores more. So a search never ends below that tree.
    """

    rules: Rules
    gains: Gains
    arborescence: Arborescence
    arcs: Floats  # scratch: (parent, child)
    earlier: Ints  # scratch: (2, parent): the edges into two nodes, before a move
    members: Ints  # scratch
    trial: Ints  # scratch: a graph
    is_below: Ints  # scratch
    frontier: Ints  # scratch

    @staticmethod
    def create(max_nodes: int, rules: Rules) -> "ParentMoves":
        side, gains = max_nodes + 1, Gains.create(max_nodes**2 * rules.n_labels)
        trees = Arborescence.create(side), np.zeros((side, side))
        earlier, by_node = np.zeros((2, 2, max_nodes), np.int32)
        by_edge = np.zeros((2, max_nodes**2), np.int32)
        return ParentMoves(rules, gains, *trees, earlier, *by_edge, *by_node)

    def begin(self, y: Ints, scores: Scores) -> None:
        self.gains.start(self.members[: self.rules.list_elements(y, self.members)], scores)

    def improve(self, y: Ints, scores: Scores) -> float:
        gained = _sweep(self, y, scores)
        if gained > 0 or self.rules.min_parents != 1 or len(y) == 0:
            return gained
        trial = self.trial[: len(y)]
        self._best_tree(trial, scores)
        self.begin(trial, scores)
        _sweep(self, trial, scores)
        gained = self._score(trial, scores) - self._score(y, scores)
        if gained <= MIN_GAIN:
            self.begin(y, scores)
            return 0.0
        for edge in range(len(y)):
            y[edge] = trial[edge]
        return gained

    def move(self, y: Ints, lifted: int, node: int, scores: Scores) -> float:
        """Choose new parents for `lifted`, then for `node`, if it pays. They may be one node."""
        n, gain, n_moved = n_nodes(y), 0.0, 1 if lifted == node else 2
        moved = lifted, node
        for turn in range(n_moved):
            for parent in range(n):
                self.earlier[turn, parent] = y[parent * n + moved[turn]]
                gain += self._set(y, parent * n + moved[turn], 0, scores)
        has_changed = False  # rounding must not pass for a gain
        for turn in range(n_moved):
            for other in range(n):
                self.is_below[other] = False
            for later in range(turn, n_moved):
                mark_subgraph(y, moved[later], self.is_below, self.frontier)
            gain += self._adopt(y, moved[turn], scores)
            for parent in range(n):
                has_changed |= self.earlier[turn, parent] != y[parent * n + moved[turn]]
        if has_changed and gain > MIN_GAIN:
            return gain
        for turn in range(n_moved if has_changed else 0):
            for parent in range(n):
                self._set(y, parent * n + moved[turn], self.earlier[turn, parent], scores)
        return 0.0

    def _adopt(self, y: Ints, node: int, scores: Scores) -> float:
        """Give a node without parents the best that are not marked, one at a time."""
        n, gained = n_nodes(y), 0.0
        first = self.rules.first_node(n)
        for n_taken in range(self.rules.max_parents):
            best, best_edge = -np.inf, NO_EDGE
            for parent in range(first, n):
                edge = parent * n + node
                if not self.is_below[parent] and not y[edge] and self._gain(edge) > best:
                    best, best_edge = self._gain(edge), edge
            if best_edge == NO_EDGE and first and n_taken == 0:
                best_edge = node  # from the root
            if best_edge == NO_EDGE or (n_taken >= self.rules.min_parents and best <= 0):
                break
            gained += self._set(y, best_edge, self._best_value(best_edge), scores)
        return gained

    def blocked_parent(self, y: Ints, node: int) -> int:
        """The marked node that would be the best parent of `node`, or else `node` itself."""
        n = n_nodes(y)
        count = self._n_parents(y, node)
        best, best_parent = 0.0 if count >= self.rules.min_parents else -np.inf, node
        for parent in range(n):
            if y[parent * n + node]:
                best = min(best, self._gain(parent * n + node))
        for parent in range(n):
            if self.is_below[parent] and parent != node and self._gain(parent * n + node) > best:
                # The first nodes of the order have all those before them as parents, so only
                # neighbours among them can change places.
                is_free = count + 1 >= self.rules.min_parents
                if is_free or self._n_parents(y, parent) == count + 1:
                    best, best_parent = self._gain(parent * n + node), parent
        return best_parent

    def _n_parents(self, y: Ints, node: int) -> int:
        n, count = n_nodes(y), 0
        for parent in range(self.rules.first_node(n), n):
            count += y[parent * n + node] > 0
        return count

    def _best_tree(self, y: Ints, scores: Scores) -> None:
        """Where any node may be the root, all shift by one under an extra root."""
        n, shift = n_nodes(y), 1 if self.rules.rooting == ANY_ROOT else 0
        self.gains.start(self.members[:0], scores)
        for node in range(n):
            self.arcs[0, node + shift] = 0.0
            for parent in range(n):
                self.arcs[parent + shift, node + shift] = self._gain(parent * n + node)
                y[parent * n + node] = 0
        self.arborescence.solve(n + shift, self.arcs, self.rules.rooting != FIXED_ROOT)
        for node in range(1 - shift, n):
            parent = self.arborescence.parents[node + shift] - shift
            if parent >= 0:
                y[parent * n + node] = self._best_value(parent * n + node)

    def _best_value(self, edge: int) -> int:
        before, best = self.rules.element(edge, 0), 1
        for value in range(2, self.rules.n_labels + 1):
            if self.gains.of(before + value) > self.gains.of(before + best):
                best = value
        return best

    def _gain(self, edge: int) -> float:
        """Of an edge under its best label."""
        return self.gains.of(self.rules.element(edge, self._best_value(edge)))

    def _set(self, y: Ints, edge: int, value: int, scores: Scores) -> float:
        """Change one place of `y`, and return the gain."""
        gain = 0.0
        for own, sign in ((widened(y[edge]), -1.0), (widened(value), 1.0)):
            if own:
                gain += sign * self.gains.of(self.rules.element(edge, own))
                self.gains.toggle(self.rules.element(edge, own), sign, scores)
        y[edge] = value
        return gain

    def _score(self, y: Ints, scores: Scores) -> float:
        return score_members(self.members[: self.rules.list_elements(y, self.members)], scores)


@outline
def _sweep(moves: ParentMoves, y: Ints, scores: Scores) -> float:
    """The first two moves, for each node in turn."""
    gained = 0.0
    for node in range(0 if moves.rules.rooting == ANY_ROOT else 1, n_nodes(y)):
        gained += moves.move(y, node, node, scores)  # which leaves its descendants marked
        lifted = moves.blocked_parent(y, node)
        if lifted != node:
            gained += moves.move(y, lifted, node, scores)
    return gained
