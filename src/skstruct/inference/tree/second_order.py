"""Trees with tables of scores for siblings and grandparents, for which exact search is NP-hard."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, inline, widened
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.inference.tree.parts import NOBODY, Forest
from skstruct.inference.tree.space import FIXED_ROOT, SINGLE_CHILD, Tree, descends


@compiled_methods
class SecondOrderTree(NamedTuple):
    """The outputs, the moves and the unary scores are those of `Tree`.

    `Scores.pair[parent * n + inner, outer]` scores siblings. The rows after any such score
    grandparents: `[grandparent * n + parent, child]`.
    """

    tree: Tree
    forest: Forest
    has_siblings: bool
    has_grandparents: bool

    @staticmethod
    def create(max_nodes: int, rooting: int, *has: bool) -> "SecondOrderTree":
        tree = Tree.create(max_nodes, rooting=rooting, pairs=True)
        return SecondOrderTree(tree, Forest.create(max_nodes + 1, 2), *has)

    def draw(self, y: Ints, random: Stream) -> None:
        self.tree.draw(y, random)

    def begin(self, y: Ints, scores: Scores) -> None:
        self.forest.clear(len(y))
        for node in range(len(y)):
            if y[node] != NOBODY:
                self.forest.attach(node, widened(y[node]))

    def improve(self, y: Ints, scores: Scores) -> float:
        self.tree.order_from_leaves(y)
        gained, top = 0.0, self.tree.top(y)
        for node in self.tree.order[: len(y)]:
            if y[node] != NOBODY and node != top:
                gained += self._move(len(y), widened(node), top, scores)
                if self.forest.heads[top] != y[top]:
                    top = widened(node)
                for other in range(len(y)):
                    y[other] = self.forest.heads[other]
        return gained

    def _move(self, n: int, node: int, top: int, scores: Scores) -> float:
        forest, old = self.forest, widened(self.forest.heads[node])
        forest.detach(node)
        kept = self._gain(n, node, old, scores)
        parent, best = self._best_parent(n, node, kept + MIN_GAIN, scores)
        if self.tree.rooting != FIXED_ROOT:
            change = self._hand_over(n, top, node, scores)
            below, gain = self._best_parent(n, top, best - change, scores)
            if below != NOBODY:
                forest.attach(top, below)
                return change + gain - kept
            self._hand_over(n, node, top, scores)
        forest.attach(node, old if parent == NOBODY else parent)
        return 0.0 if parent == NOBODY else best - kept

    def _hand_over(self, n: int, top: int, node: int, scores: Scores) -> float:
        """Where the root has a single child, put `node` in the place of `top`; return the gain."""
        if self.tree.rooting != SINGLE_CHILD:
            return 0.0
        self.forest.detach(top)
        change = self._gain(n, node, widened(0), scores) - self._gain(n, top, widened(0), scores)
        self.forest.attach(node, widened(0))
        return change

    def _best_parent(self, n: int, node: int, least: float, scores: Scores) -> tuple[int, float]:
        """For a node without one: the parent that gains most, if more than `least`."""
        best_parent, best = NOBODY, least
        for parent in range(1 if self.tree.rooting == SINGLE_CHILD else 0, n):
            gain = self._gain(n, node, parent, scores) if parent != node else -np.inf
            if gain > best and not descends(self.forest.heads, parent, node):
                best_parent, best = parent, gain
        return best_parent, best

    def _gain(self, n: int, node: int, parent: int, scores: Scores) -> float:
        """The scores of the parts that attaching a node would make, less those it would break."""
        forest, pair = self.forest, scores.pair
        gain: float = scores.unary[0, parent * n + node]
        if self.has_siblings:
            _, inner, outer = forest.neighbours(node, parent)
            if inner != NOBODY:
                gain += pair[parent * n + inner, node]
            if outer != NOBODY:
                gain += pair[parent * n + node, outer]
            if inner != NOBODY and outer != NOBODY:
                gain -= pair[parent * n + inner, outer]
        if self.has_grandparents:
            if forest.heads[parent] != NOBODY:
                gain += pair[self._row_above(n, forest.heads[parent], parent), node]
            for side in range(2):
                child = forest.nearest[node, side]
                while child != NOBODY:
                    gain += pair[self._row_above(n, parent, node), child]
                    child = forest.beyond[child]
        return gain

    def _row_above(self, n: int, grandparent: int, parent: int) -> int:
        return (self.has_siblings * n + grandparent) * n + parent

    def score(self, y: Ints, scores: Scores) -> float:
        score, n = 0.0, len(y)
        for node in range(n):
            parent = widened(y[node])
            if parent != NOBODY:
                score += scores.unary[0, parent * n + node]
                inner = _inner_sibling(y, node) if self.has_siblings else NOBODY
                if inner != NOBODY:
                    score += scores.pair[parent * n + inner, node]
                if self.has_grandparents and y[parent] != NOBODY:
                    score += scores.pair[self._row_above(n, widened(y[parent]), parent), node]
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        n = len(y)
        for node in range(n):
            parent = widened(y[node])
            if parent == NOBODY:
                continue
            is_new = len(other) == 0 or other[node] != parent
            if is_new:
                visitor.add_unary(0, parent * n + node, amount)
            inner = _inner_sibling(y, node) if self.has_siblings else NOBODY
            if inner != NOBODY and (is_new or _inner_sibling(other, node) != inner):
                visitor.add_pair(parent * n + inner, node, amount)
            above = widened(y[parent]) if self.has_grandparents else NOBODY
            if above != NOBODY and (is_new or other[parent] != above):
                visitor.add_pair(self._row_above(n, above, parent), node, amount)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.tree.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.tree.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        self.tree.add_cost(truth, scores, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        self.tree.favour(size, place, value, amount, scores)

    def extents(self, size: int) -> Extents:
        return 1, size * size, (self.has_siblings + self.has_grandparents) * size * size, size

    def abilities(self) -> Ability:
        return Ability.USUAL

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.tree.order)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return self.tree.outputs(size)

    def n_outputs(self, size: int) -> float:
        return self.tree.n_outputs(size)


@inline
def _inner_sibling(y: Ints, node: int) -> int:
    """The next child of the same parent on the way to it, if any."""
    step = 1 if y[node] > node else -1
    for other in range(node + step, y[node], step):
        if y[other] == y[node]:
            return other
    return NOBODY
