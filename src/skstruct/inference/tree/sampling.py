"""Exact draws of spanning trees from p(tree) ∝ exp score, under scores on arcs.

Wilson's algorithm is quick unless a cycle scores so high that its random walk is trapped. The tree
that it would end with is independent of how long it takes (Propp and Wilson 1998). So it is exact
too to give up on a long walk, draw the trapped node's parent from its marginals, and start again.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import softmax
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.tree.matrix_tree import MatrixTree

_UNDECIDED = -1


@compiled_methods
class TreeSampler(NamedTuple):
    """Scratch memory. Node 0 is the root, and `arcs[parent, child]` holds scores."""

    parents: Ints  # the result
    decided: Ints  # the parents that were drawn from marginals
    joined: Ints
    top_odds: Floats  # of each node to be the root's only child
    odds: Floats
    marginals: Floats  # (parent, child)

    @staticmethod
    def create(max_nodes: int) -> "TreeSampler":
        parents, decided, joined = np.zeros((3, max_nodes), np.int64)
        top_odds, odds = np.zeros((2, max_nodes))
        marginals = np.zeros((max_nodes, max_nodes))
        return TreeSampler(parents, decided, joined, top_odds, odds, marginals)

    def draw(
        self, n: int, arcs: Floats, single: bool, sums: MatrixTree, is_first: bool, random: Stream
    ) -> None:
        """Fill `parents[1:n]`. With `single`, the root has one child, which is drawn first."""
        for node in range(n):
            self.decided[node] = _UNDECIDED
        if single and n > 1:
            if is_first:
                self._condition(n, arcs, single, sums)
                for node in range(n):
                    self.top_odds[node] = self.marginals[0, node]
            self.decided[random.choose(self.top_odds[:n])] = 0
        for _ in range(n):
            trapped = self._walk(n, arcs, int(single), random)
            if trapped == 0:
                break
            self._condition(n, arcs, single, sums)
            self.decided[trapped] = random.choose(self.marginals[:n, trapped])

    def _walk(self, n: int, arcs: Floats, first_parent: int, random: Stream) -> int:
        """Random walks join the tree, and overwriting erases their loops.

        Returns 0, or the node at which it gave up, having spent as much as the marginals cost.
        """
        draws_left = n * n
        for node in range(n):
            self.joined[node], self.parents[node] = node == 0, self.decided[node]
        for start in range(1, n):
            node = start
            while not self.joined[node]:
                if self.decided[node] == _UNDECIDED:
                    if (draws_left := draws_left - 1) < 0:
                        return node
                    self.parents[node] = self._draw_parent(n, arcs, first_parent, node, random)
                node = self.parents[node]
            node = start
            while not self.joined[node]:
                self.joined[node] = True
                node = self.parents[node]
        return 0

    def _draw_parent(self, n: int, arcs: Floats, first: int, node: int, random: Stream) -> int:
        for parent in range(n):
            self.odds[parent] = arcs[parent, node] if first <= parent != node else -np.inf
        softmax(self.odds[:n])
        return random.choose(self.odds[:n])

    def _condition(self, n: int, arcs: Floats, single: bool, sums: MatrixTree) -> None:
        """Fill `marginals`, given the parents that are decided."""
        for parent in range(n):
            for child in range(n):
                is_open = self.decided[child] == _UNDECIDED or self.decided[child] == parent
                self.marginals[parent, child] = arcs[parent, child] if is_open else -np.inf
        sums.solve(n, self.marginals, single)
