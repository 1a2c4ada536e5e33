"""Exact draws of spanning trees from p(tree) ∝ exp score, under scores on arcs.

Wilson's algorithm is quick unless a cycle scores so high that its random walk is trapped. The tree
that it would end with is independent of how long it takes (Propp and Wilson 1998). So giving up on
a long walk, and drawing each parent from its conditional marginals instead, is exact too.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import softmax
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.tree.matrix_tree import MatrixTree

_UNDECIDED = -1
_STEPS_PER_ARC = 10


@compiled_methods
class TreeSampler(NamedTuple):
    """Scratch memory. Node 0 is the root, and `arcs[parent, child]` holds scores."""

    parents: Ints  # the result
    joined: Ints
    top_odds: Floats  # of each node to be the root's only child
    odds: Floats
    marginals: Floats  # (parent, child)

    @staticmethod
    def create(max_nodes: int) -> "TreeSampler":
        parents, joined = np.zeros((2, max_nodes), np.int64)
        top_odds, odds = np.zeros((2, max_nodes))
        return TreeSampler(parents, joined, top_odds, odds, np.zeros((max_nodes, max_nodes)))

    def draw(
        self, n: int, arcs: Floats, single: bool, sums: MatrixTree, is_first: bool, random: Stream
    ) -> None:
        """Fill `parents[1:n]`. With `single`, the root has one child, which is drawn first."""
        top = 0
        if single and n > 1:
            if is_first:
                self._start(n, 0)
                self._condition(n, arcs, single, sums)
                for node in range(n):
                    self.top_odds[node] = self.marginals[0, node]
            top = random.choose(self.top_odds[:n])
        self._start(n, top)
        if not self._walk(n, arcs, int(single), random):
            self._start(n, top)
            for node in range(1, n):
                if node != top:
                    self._condition(n, arcs, single, sums)
                    self.parents[node] = random.choose(self.marginals[:n, node])

    def _start(self, n: int, top: int) -> None:
        for node in range(n):
            self.joined[node] = node in (0, top)
            self.parents[node] = 0 if node == top else _UNDECIDED

    def _walk(self, n: int, arcs: Floats, first_parent: int, random: Stream) -> bool:
        """Random walks join the tree, and overwriting erases their loops. False if it gave up."""
        steps_left = _STEPS_PER_ARC * n * n
        for start in range(1, n):
            node = start
            while not self.joined[node]:
                if (steps_left := steps_left - 1) < 0:
                    return False
                self.parents[node] = self._draw_parent(n, arcs, first_parent, node, random)
                node = self.parents[node]
            node = start
            while not self.joined[node]:
                self.joined[node] = True
                node = self.parents[node]
        return True

    def _draw_parent(self, n: int, arcs: Floats, first: int, node: int, random: Stream) -> int:
        for parent in range(n):
            self.odds[parent] = arcs[parent, node] if first <= parent != node else -np.inf
        softmax(self.odds[:n])
        return random.choose(self.odds[:n])

    def _condition(self, n: int, arcs: Floats, single: bool, sums: MatrixTree) -> None:
        """Fill `marginals`, given the parents that are decided."""
        for parent in range(n):
            for child in range(n):
                is_open = self.parents[child] == _UNDECIDED or self.parents[child] == parent
                self.marginals[parent, child] = arcs[parent, child] if is_open else -np.inf
        sums.solve(n, self.marginals, single)
