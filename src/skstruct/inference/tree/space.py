"""Directed spanning trees, with scores on edges and on pairs of edges."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import share
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.elements import follow_gains, score_members, visit_members
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN, Ability, Visitor
from skstruct.inference.tree import matrix_tree
from skstruct.inference.tree.chu_liu_edmonds import Arborescence

ANY_ROOT = 0  # any node may be the root
FIXED_ROOT = 1  # node 0 is the root
SINGLE_CHILD = 2  # node 0 is the root and has exactly one child, as in a dependency tree

NO_PARENT = -1


@compiled_methods
class Tree(NamedTuple):
    """`y[node]` is its parent. The edge from `parent` to `node` is element `parent * n + node`.

    A move hangs a node under any node outside its own subtree. Unless the root is fixed, a node
    may instead take the top of the tree, with the old top hung anywhere in the node's subtree.
    """

    rooting: int
    pairs: bool
    edges: Ints  # scratch
    order: Ints  # scratch: nodes, each after all of its descendants
    marks: Ints  # scratch
    arborescence: Arborescence
    weights: Floats  # scratch: (parent, child), for exact inference
    usage: Floats  # scratch: (parent, child)

    @staticmethod
    def create(max_nodes: int, *, rooting: int, pairs: bool) -> "Tree":
        side = 0 if pairs else max_nodes + 1
        edges, order, marks = np.zeros((3, max_nodes), np.int32)
        weights, usage = np.zeros((2, side, side))
        exact = Arborescence.create(side), weights, usage
        return Tree(rooting, bool(pairs), edges, order, marks, *exact)

    def draw(self, y: Ints, random: Stream) -> None:
        """Wilson's algorithm: random walks join the tree, and overwriting erases their loops."""
        if len(y) == 0:
            return
        first = 1 if self.rooting == SINGLE_CHILD and len(y) > 1 else 0
        top = 0 if self.rooting == FIXED_ROOT else first + random.below(len(y) - first)
        joined = self.marks
        for node in range(len(y)):
            joined[node] = node == top
        y[0] = NO_PARENT
        y[top] = 0 if first else NO_PARENT
        for start in range(first, len(y)):
            node = start
            while not joined[node]:
                y[node] = first + random.below(len(y) - first)
                node = y[node]
            node = start
            while not joined[node]:
                joined[node] = True
                node = y[node]

    def begin(self, y: Ints, scores: Scores) -> None:
        follow_gains(self.edges[: self._list_edges(y)], scores)

    def improve(self, y: Ints, scores: Scores) -> float:
        """One pass of the paper's Algorithm 1, from the leaves up."""
        self.order_from_leaves(y)
        gained = 0.0
        for node in self.order[: len(y)]:
            if y[node] != NO_PARENT and node != self._top(y):
                gained += self._move(y, int(node), scores)
        return gained

    def order_from_leaves(self, y: Ints) -> None:
        waiting_children = self.marks
        for node in range(len(y)):
            waiting_children[node] = 0
        for parent in y:
            if parent != NO_PARENT:
                waiting_children[parent] += 1
        count = 0
        for leaf in range(len(y)):
            node = leaf
            while node != NO_PARENT and waiting_children[node] == 0:
                self.order[count] = node
                count += 1
                waiting_children[node] = -1
                node = y[node]
                if node != NO_PARENT:
                    waiting_children[node] -= 1

    def _top(self, y: Ints) -> int:
        """The root, or its only child where it must have just one."""
        if self.rooting == FIXED_ROOT:
            return 0
        above = 0 if self.rooting == SINGLE_CHILD else NO_PARENT
        for node in range(len(y)):
            if y[node] == above:
                return node
        return 0

    def _move(self, y: Ints, node: int, scores: Scores) -> float:
        """Replace the edge into `node` by the best one that keeps a tree."""
        n, top = len(y), self._top(y)
        old = y[node] * n + node
        best, best_parent, takes_top = MIN_GAIN, NO_PARENT, False
        for parent in range(1 if self.rooting == SINGLE_CHILD else 0, n):
            gain = scores.swap_gain(old, parent * n + node)
            if gain > best and parent != y[node] and not _descends(y, parent, node):
                best, best_parent, takes_top = gain, parent, False
            if self.rooting != FIXED_ROOT:
                gain = self._gain_at_top(n, node, top, old, parent * n + top, scores)
                if gain > best and _descends(y, parent, node):
                    best, best_parent, takes_top = gain, parent, True
        if best_parent == NO_PARENT:
            return 0.0
        child = top if takes_top else node
        if takes_top:
            y[node] = y[top]
            if self.rooting == SINGLE_CHILD:
                scores.swap(top, node)
        y[child] = best_parent
        scores.swap(old, best_parent * n + child)
        return best

    def _gain_at_top(
        self, n: int, node: int, top: int, old: int, new: int, scores: Scores
    ) -> float:
        gain = scores.swap_gain(old, new)
        if self.rooting == SINGLE_CHILD:
            # The root's edge changes too, from element `top` to element `node`.
            gain += scores.swap_gain(top, node)
            gain += scores.joint(new, node) - scores.joint(new, top)
            gain += scores.joint(old, top) - scores.joint(old, node)
        return gain

    def _list_edges(self, y: Ints) -> int:
        count = 0
        for node in range(len(y)):
            if y[node] != NO_PARENT:
                self.edges[count] = y[node] * len(y) + node
                count += 1
        return count

    def score(self, y: Ints, scores: Scores) -> float:
        return score_members(self.edges[: self._list_edges(y)], scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        n_new, kept = 0, len(y) - 1
        for node in range(len(y)):
            if y[node] == NO_PARENT:
                continue
            if len(other) == 0 or y[node] != other[node]:
                self.edges[n_new] = y[node] * len(y) + node
                n_new += 1
            else:
                kept -= 1
                self.edges[kept] = y[node] * len(y) + node
        visit_members(self.edges[: len(y) - 1], n_new, self.pairs, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        """The number of edges of `y` that the truth lacks."""
        loss = 0.0
        for node in range(len(y)):
            loss += y[node] != truth[node] and y[node] != NO_PARENT
        return loss

    def worst_loss(self, truth: Ints) -> float:
        return len(truth) - 1.0

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        # Every tree has as many edges, so to charge the wrong ones is to discount the true ones.
        for edge in self.edges[: self._list_edges(truth)]:
            scores.unary[0, edge] -= scale

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        if value != NO_PARENT:
            scores.unary[0, value * size + place] += amount
        for parent in range(size if value == NO_PARENT else 0):
            scores.unary[0, parent * size + place] -= amount

    def extent(self, size: int) -> tuple[int, int]:
        return 1, size * size

    def argmax(self, y: Ints, scores: Scores) -> None:
        shift = self._lay_out(len(y), scores)
        self.arborescence.solve(len(y) + shift, self.weights, self.rooting != FIXED_ROOT)
        for node in range(len(y)):
            y[node] = self.arborescence.parents[node + shift] - shift if node + shift else NO_PARENT

    def marginals(self, size: int, scores: Scores, into: Scores) -> float:
        shift, single = self._lay_out(size, scores), self.rooting != FIXED_ROOT
        log_partition = matrix_tree.eliminate(size + shift, self.weights, single)
        matrix_tree.restore(size + shift, self.weights, single, self.usage)
        into.clear(1, size * size)
        for parent in range(size):
            for node in range(1 - shift, size):
                if parent != node:
                    arc, edge = (parent + shift, node + shift), parent * size + node
                    direct = share(scores.unary[0, edge], self.weights[arc])
                    into.unary[0, edge] = min(max(self.usage[arc] * direct, 0.0), 1.0)
        return log_partition

    def _lay_out(self, n: int, scores: Scores) -> int:
        """Fill `weights`. Where any node may be the root, all shift by one under an extra root."""
        shift = 1 if self.rooting == ANY_ROOT else 0
        for node in range(n):
            self.weights[0, node + shift] = 0.0
            for parent in range(n):
                self.weights[parent + shift, node + shift] = scores.unary[0, parent * n + node]
        return shift

    def abilities(self) -> Ability:
        return Ability.USUAL if self.pairs else Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.for_elements(len(self.order) ** 2, self.pairs)

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        for root in range(size) if self.rooting == ANY_ROOT else [0]:
            choices = [[NO_PARENT] if node == root else range(size) for node in range(size)]
            for parents in itertools.product(*choices):
                too_wide = self.rooting == SINGLE_CHILD and parents.count(0) > 1
                if not too_wide and first_on_cycle(parents) is None:
                    yield parents

    def n_outputs(self, size: int) -> float:
        """Cayley's formula."""
        if self.rooting == ANY_ROOT:
            return int(size ** (size - 1))
        free_nodes = size - 1 if self.rooting == SINGLE_CHILD else size
        return int(free_nodes ** (size - 2)) if size > 1 else 1


@inline
def _descends(y: Ints, node: int, ancestor: int) -> bool:
    """Whether `node` is in the subtree of `ancestor`, which includes `ancestor` itself."""
    while node != NO_PARENT and node != ancestor:
        node = y[node]
    return node == ancestor


def first_on_cycle(parents: tuple[int, ...]) -> int | None:
    """A node that is its own ancestor, if there is one."""
    reached_from: dict[int, int] = {}
    for start in range(len(parents)):
        node = start
        while node != NO_PARENT and node not in reached_from:
            reached_from[node] = start
            node = parents[node]
        if node != NO_PARENT and reached_from[node] == start:
            return node
    return None
