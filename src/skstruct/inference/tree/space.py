"""Directed spanning trees, with scores on edges and on pairs of edges."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.elements import Gains, element_extents, score_members, visit_members
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.inference.tree.chu_liu_edmonds import Arborescence
from skstruct.inference.tree.matrix_tree import MatrixTree
from skstruct.inference.tree.ranking import rank_trees
from skstruct.inference.tree.sampling import TreeSampler
from skstruct.inference.tree.scaled_sums import ScaledSums
from skstruct.validation.trees import NO_PARENT, tree_fault

# Any node is the root; node 0 is; or node 0 is, with exactly one child as in a dependency tree.
ANY_ROOT, FIXED_ROOT, SINGLE_CHILD = range(3)
ROOTINGS = "any", "fixed", "single"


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
    gains: Gains
    # Scratch for exact inference, in which node 0 is always the root.
    arcs: Floats  # (parent, child)
    arborescence: Arborescence
    scaled_sums: ScaledSums
    sums: MatrixTree
    sampler: TreeSampler

    @staticmethod
    def create(max_nodes: int, *, rooting: int, pairs: bool) -> "Tree":
        side = 0 if pairs else max_nodes + 1
        edges, order, marks = np.zeros((3, max_nodes), np.int32)
        gains, arcs = Gains.create(max_nodes**2), np.zeros((side, side))
        sums = ScaledSums.create(side), MatrixTree.create(side)
        exact = Arborescence.create(side), *sums, TreeSampler.create(side)
        return Tree(rooting, bool(pairs), edges, order, marks, gains, arcs, *exact)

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
        self.gains.start(self.edges[: self._list_edges(y)], scores)

    def improve(self, y: Ints, scores: Scores) -> float:
        """One pass of the paper's Algorithm 1, from the leaves up."""
        self.order_from_leaves(y)
        gained = 0.0
        for node in self.order[: len(y)]:
            if y[node] != NO_PARENT and node != self.top(y):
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

    def top(self, y: Ints) -> int:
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
        n, top = len(y), self.top(y)
        old = y[node] * n + node
        best, best_parent, takes_top = MIN_GAIN, NO_PARENT, False
        for parent in range(1 if self.rooting == SINGLE_CHILD else 0, n):
            gain = self.gains.of_swap(old, parent * n + node, scores)
            if gain > best and parent != y[node] and not descends(y, parent, node):
                best, best_parent, takes_top = gain, parent, False
            if self.rooting != FIXED_ROOT:
                gain = self._gain_at_top(n, node, top, old, parent * n + top, scores)
                if gain > best and descends(y, parent, node):
                    best, best_parent, takes_top = gain, parent, True
        if best_parent == NO_PARENT:
            return 0.0
        child = top if takes_top else node
        if takes_top:
            y[node] = y[top]
            if self.rooting == SINGLE_CHILD:
                self.gains.swap(top, node, scores)
        y[child] = best_parent
        self.gains.swap(old, best_parent * n + child, scores)
        return best

    def _gain_at_top(
        self, n: int, node: int, top: int, old: int, new: int, scores: Scores
    ) -> float:
        gain = self.gains.of_swap(old, new, scores)
        if self.rooting == SINGLE_CHILD:
            # The root's edge changes too, from element `top` to element `node`.
            gain += self.gains.of_swap(top, node, scores)
            gain += scores.pair_score(new, node) - scores.pair_score(new, top)
            gain += scores.pair_score(old, top) - scores.pair_score(old, node)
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

    def extents(self, size: int) -> Extents:
        return element_extents(size * size, self.pairs)

    def argmax(self, y: Ints, scores: Scores) -> None:
        shift = self._lay_out(len(y), scores)
        self.arborescence.solve(len(y) + shift, self.arcs, self.rooting != FIXED_ROOT)
        _read_parents(self.arborescence.parents, shift, y)

    def ranking(self, size: int, scores: Scores) -> Iterator[tuple[Ints, float]]:
        """Every tree that is not forbidden, with its score, best first."""
        shift = int(self.rooting == ANY_ROOT)
        arcs = np.zeros((max(size + shift, 1),) * 2)
        nodes = slice(shift, shift + size)
        arcs[nodes, nodes] = scores.unary[0, : size**2].reshape(size, size)
        for parents, score in rank_trees(arcs, self.rooting != FIXED_ROOT):
            yield np.r_[NO_PARENT, parents[1:]][nodes].astype(np.int32) - shift, score

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        shift, single = self._lay_out(size, scores), self.rooting != FIXED_ROOT
        log_partition = self.scaled_sums.solve(size + shift, self.arcs, single)
        if np.isnan(log_partition):
            return self.log_marginals(size, scores, counts)
        self._read_marginals(size, shift, counts)
        return log_partition

    def log_marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        shift = self._lay_out(size, scores)
        log_partition = self.sums.solve(size + shift, self.arcs, self.rooting != FIXED_ROOT)
        self._read_marginals(size, shift, counts)
        return log_partition

    def _read_marginals(self, size: int, shift: int, counts: Scores) -> None:
        for parent in range(size):
            for node in range(size):
                counts.unary[0, parent * size + node] = self.arcs[parent + shift, node + shift]

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        shift, single = self._lay_out(len(y), scores), self.rooting != FIXED_ROOT
        self.sampler.draw(len(y) + shift, self.arcs, single, self.sums, is_first, random)
        _read_parents(self.sampler.parents, shift, y)

    def _lay_out(self, n: int, scores: Scores) -> int:
        """Fill `arcs`. Where any node may be the root, all shift by one under an extra root."""
        shift = 1 if self.rooting == ANY_ROOT else 0
        for node in range(n):
            self.arcs[0, node + shift] = 0.0
            for parent in range(n):
                self.arcs[parent + shift, node + shift] = scores.unary[0, parent * n + node]
        return shift

    def abilities(self) -> Ability:
        return Ability.USUAL if self.pairs else Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.order)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        for root in range(size) if self.rooting == ANY_ROOT else [0]:
            choices = [[NO_PARENT] if node == root else range(size) for node in range(size)]
            for parents in itertools.product(*choices):
                if not tree_fault(parents, root=ROOTINGS[self.rooting]):
                    yield parents

    def n_outputs(self, size: int) -> float:
        """Cayley's formula."""
        if self.rooting == ANY_ROOT:
            return int(size ** (size - 1))
        free_nodes = size - 1 if self.rooting == SINGLE_CHILD else size
        return int(free_nodes ** (size - 2)) if size > 1 else 1


@inline
def descends(y: Ints, node: int, ancestor: int) -> bool:
    """Whether `node` is in the subtree of `ancestor`, which includes `ancestor` itself."""
    while node != NO_PARENT and node != ancestor:
        node = y[node]
    return node == ancestor


@inline
def _read_parents(parents: Ints, shift: int, y: Ints) -> None:
    for node in range(len(y)):
        y[node] = parents[node + shift] - shift if node + shift else NO_PARENT
