"""The best spanning tree under scores on arcs (Chu, Liu and Edmonds), in quadratic time."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods

ROOT = 0
_UNSEEN, _ON_PATH, _ATTACHED, _MERGED = range(4)


@compiled_methods
class Arborescence(NamedTuple):
    """Scratch memory. A cycle of best arcs is merged into one of its nodes, as a new *group*.

    Groups are numbered after the nodes, which are the first groups.
    """

    arcs: Ints  # (parent, child): the original arc behind a merged one, as parent * n + child
    states: Ints
    sources: Ints  # the parent that each node has picked
    groups: Ints  # the group that each node now stands for
    entering: Ints  # the arc that each group picked, or ~arc once an outer group overrules it
    enclosing: Ints  # the group that each group was merged into
    parents: Ints  # the result

    @staticmethod
    def create(max_nodes: int) -> "Arborescence":
        arcs = np.zeros((max_nodes, max_nodes), np.int64)
        return Arborescence(arcs, *np.zeros((6, 2 * max_nodes), np.int64))

    def solve(self, n: int, weights: Floats, single: bool) -> int:
        """Fill `parents[1:n]`, overwriting `weights[parent, child]`; return the number of groups.

        With `single`, the root has one child: its arcs count as infinitely worse than others, so
        none is picked until one group holds every node (Gabow and Tarjan 1984), or −∞ forbids all
        other arcs into a group.
        """
        for parent in range(n):
            self.states[parent], self.groups[parent] = _UNSEEN, parent
            for child in range(n):
                self.arcs[parent, child] = parent * n + child
        self.states[ROOT] = _ATTACHED
        n_groups = n
        for start in range(1, n):
            node = start
            while self.states[node] == _UNSEEN:
                node = self._pick_parent(n, node, weights, single)
                if self.states[node] == _ON_PATH:
                    self._merge_cycle(n, node, n_groups, weights)
                    n_groups += 1
            for node in range(1, n):
                if self.states[node] == _ON_PATH:
                    self.states[node] = _ATTACHED
        self._expand(n, n_groups)
        return n_groups

    def _pick_parent(self, n: int, node: int, weights: Floats, single: bool) -> int:
        best = ROOT
        for parent in range(1, n):
            weight = weights[parent, node]
            is_better = (
                weight != -np.inf if single and best == ROOT else weight > weights[best, node]
            )
            if is_better and parent != node and self.states[parent] != _MERGED:
                best = parent
        self.states[node], self.sources[node] = _ON_PATH, best
        self.entering[self.groups[node]] = self.arcs[best, node]
        picked = weights[best, node]
        for parent in range(n):  # from now on an arc is worth what it gains over the picked one
            weights[parent, node] -= picked
        return best

    def _merge_cycle(self, n: int, keeper: int, group: int, weights: Floats) -> None:
        member = self.sources[keeper]
        while member != keeper:
            for other in range(n):
                self._keep_better(other, keeper, other, member, weights)
                self._keep_better(keeper, other, member, other, weights)
            self.states[member], self.enclosing[self.groups[member]] = _MERGED, group
            member = self.sources[member]
        self.enclosing[self.groups[keeper]] = group
        self.states[keeper], self.groups[keeper] = _UNSEEN, group

    def _keep_better(
        self, parent: int, child: int, other_parent: int, other_child: int, weights: Floats
    ) -> None:
        if weights[other_parent, other_child] > weights[parent, child]:
            weights[parent, child] = weights[other_parent, other_child]
            self.arcs[parent, child] = self.arcs[other_parent, other_child]

    def _expand(self, n: int, n_groups: int) -> None:
        for group in range(n_groups - 1, 0, -1):
            if self.entering[group] >= 0:
                inner = self.entering[group] % n
                self.parents[inner] = self.entering[group] // n
                while inner != group:
                    self.entering[inner] = ~self.entering[inner]
                    inner = self.enclosing[inner]
