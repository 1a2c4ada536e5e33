"""How far one partition is from another. Each gives its items cluster numbers below their count."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods

_END = -1


@compiled_methods
class ClusterLoss(NamedTuple):
    """The pairs that are together in just one partition, or the items times 1 − the F1 of B³.

    Both take linear time. The arrays are scratch, with an entry for each item or cluster.
    """

    is_b_cubed: bool
    true_sizes: Ints
    sizes: Ints
    shared: Ints  # how many items each cluster has of the true cluster in hand; else zeros
    firsts: Ints  # with `nexts`, a linked list of the items of each true cluster
    nexts: Ints

    @staticmethod
    def create(is_b_cubed: bool, n_items: int) -> "ClusterLoss":
        return ClusterLoss(is_b_cubed, *np.zeros((5, n_items), np.int64))

    def between(self, truth: Ints, y: Ints) -> float:
        self._count(truth, self.true_sizes)
        self._count(y, self.sizes)
        for cluster in range(len(y)):
            self.firsts[cluster] = _END
        for item in range(len(y)):
            self.nexts[item], self.firsts[truth[item]] = self.firsts[truth[item]], item
        n_wrong, recall, precision = 0.0, 0.0, 0.0
        for cluster in range(len(y)):
            item = self.firsts[cluster]
            while item != _END:
                self.shared[y[item]] += 1
                item = self.nexts[item]
            item = self.firsts[cluster]
            while item != _END:
                both, true, found = (
                    self.shared[y[item]],
                    self.true_sizes[cluster],
                    self.sizes[y[item]],
                )
                n_wrong += both * (true + found - 2 * both) / 2
                recall += both * both / true
                precision += both * both / found
                self.shared[y[item]], item = 0, self.nexts[item]
        if self.is_b_cubed and n_wrong > 0:
            return len(y) - 2 * recall * precision / (recall + precision)
        return n_wrong

    def worst(self, n_items: int) -> float:
        return float(n_items) if self.is_b_cubed else n_items * (n_items - 1) / 2

    def aim_at(self, truth: Ints) -> None:
        """Prepare `pair_cost` for this truth."""
        self._count(truth, self.true_sizes)

    def pair_cost(self, first: int, second: int) -> float:
        """What it adds to put together two items of these true clusters: negative if they are one.

        B³ is no sum over pairs. These costs add up to the mean of the lost recall and precision
        when true clusters are split, or when two of them are merged.
        """
        if first == second:
            return -1 / self.true_sizes[first] if self.is_b_cubed else -1.0
        return 1 / (self.true_sizes[first] + self.true_sizes[second]) if self.is_b_cubed else 1.0

    def _count(self, y: Ints, sizes: Ints) -> None:
        for cluster in range(len(y)):
            sizes[cluster] = 0
        for cluster in y:
            sizes[cluster] += 1
