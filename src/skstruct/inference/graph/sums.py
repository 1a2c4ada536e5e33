"""Sums over all labellings of a forest, by sum-product message passing in logarithms."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import softmax
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.inference.graph.links import Links
from skstruct.inference.scores import Scores

_UNSEEN, _ROOT = -2, -1


@compiled_methods
class ForestSums(NamedTuple):
    """Scratch memory. `upward` must run before `marginals` or `sample`."""

    order: Ints  # nodes, each after its parent
    parents: Ints
    faces: Ints  # of the link to the parent, with the parent's labels as rows
    inside: Floats  # (node, label): the log of the summed weight of the node's subtree
    odds: Floats  # (label,)

    @staticmethod
    def create(max_nodes: int, n_labels: int) -> "ForestSums":
        order, parents, faces = np.zeros((3, max_nodes), np.int64)
        return ForestSums(
            order, parents, faces, np.zeros((max_nodes, n_labels)), np.zeros(n_labels)
        )

    def upward(self, size: int, links: Links, scores: Scores) -> float:
        """Fill `inside`, from the leaves to the roots, and return log Z."""
        n_labels, log_partition = len(self.odds), 0.0
        self._sort(size, links)
        for node in range(size):
            for label in range(n_labels):
                self.inside[node, label] = scores.unary[node, label]
            for entry in links.entries(node):
                for label in range(n_labels if links.neighbour(entry) == node else 0):
                    row = links.face(entry) * n_labels + label
                    self.inside[node, label] += scores.pair_score(row, label)
        for node in self.order[:size][::-1]:
            if self.parents[node] == _ROOT:
                log_partition += self._weigh(node, 0, scores)
            for label in range(0 if self.parents[node] == _ROOT else n_labels):
                self.inside[self.parents[node], label] += self._weigh(node, label, scores)
        return log_partition

    def marginals(self, size: int, links: Links, scores: Scores, counts: Scores) -> None:
        """Add to `counts`, which are zeros, from the roots to the leaves."""
        n_labels = len(self.odds)
        for node in self.order[:size]:
            parent, face = self.parents[node], self.faces[node]
            for above in range(1 if parent == _ROOT else n_labels):
                self._weigh(node, above, scores)
                for label in range(n_labels):
                    if parent == _ROOT:
                        counts.unary[node, label] = self.odds[label]
                        continue
                    both = counts.unary[parent, above] * self.odds[label]
                    counts.unary[node, label] += both
                    lower, upper = (label, above) if face & 1 else (above, label)
                    counts.pair[(face & ~1) * n_labels + lower, upper] += both
            for entry in links.entries(node):
                for label in range(n_labels if links.neighbour(entry) == node else 0):
                    row = links.face(entry) * n_labels + label
                    counts.pair[row, label] += counts.unary[node, label]

    def sample(self, y: Ints, scores: Scores, random: Stream) -> None:
        for node in self.order[: len(y)]:
            self._weigh(node, 0 if self.parents[node] == _ROOT else y[self.parents[node]], scores)
            y[node] = random.choose(self.odds)

    def _sort(self, size: int, links: Links) -> None:
        """Breadth-first search from the lowest node of each tree."""
        for node in range(size):
            self.parents[node] = _UNSEEN
        n_seen = root = 0
        for place in range(size):
            if place == n_seen:
                while self.parents[root] != _UNSEEN:
                    root += 1
                self.order[place], self.parents[root], n_seen = root, _ROOT, n_seen + 1
            node = self.order[place]
            for entry in links.entries(node):
                child = links.neighbour(entry)
                if self.parents[child] == _UNSEEN:
                    self.parents[child], self.faces[child] = node, links.face(entry)
                    self.order[n_seen], n_seen = child, n_seen + 1

    def _weigh(self, node: int, above: int, scores: Scores) -> float:
        """Fill `odds` with a node's distribution given its parent's label; return its log norm."""
        n_labels, is_root = len(self.odds), self.parents[node] == _ROOT
        row = 0 if is_root else scores.pair_block(self.faces[node], n_labels) + above
        for label in range(n_labels):
            link = 0.0 if is_root else scores.pair[row, label]
            self.odds[label] = self.inside[node, label] + link
        return softmax(self.odds)
