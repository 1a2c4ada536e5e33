"""The elimination of `matrix_tree` on weights and not their logarithms, which is far faster."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.exponentials import as_probability, exp_lanes
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, maximum, splat, store, table, total
from skstruct.inference.tree.matrix_tree import first_parent

# An error from underflow, below 1e-307, grows at most by the inverse of each small pivot.
_LEAST_PIVOTS = 1e-200


@compiled_methods
class ScaledSums(NamedTuple):
    """Scratch memory. Tables are (parent, child), and the last node is eliminated first."""

    arcs: Floats  # the weight of each arc, relative to the heaviest into its child
    weights: Floats  # with the paths by eliminated nodes, and the pivots on the diagonal
    slopes: Floats  # of log Z, by `weights`
    shifts: Floats  # (1, child)

    @staticmethod
    def create(max_nodes: int) -> "ScaledSums":
        arcs, weights, slopes = (table(max_nodes, max_nodes) for _ in range(3))
        return ScaledSums(arcs, weights, slopes, table(1, max_nodes))

    def solve(self, n: int, scores: Floats, single: bool) -> float:
        """As `MatrixTree.solve`, but NaN, with the scores unchanged, if underflow could matter."""
        log_partition = self._exponentiate(n, scores) + self._eliminate(n, single)
        if not math.isfinite(log_partition):
            return np.nan
        self._restore(n, single)
        for parent in range(n):
            for child in range(n):
                marginal = self.arcs[parent, child] * self.slopes[parent, child]
                scores[parent, child] = as_probability(marginal)
        return log_partition

    def _exponentiate(self, n: int, scores: Floats) -> float:
        """Fill `arcs` and `weights`, and return the sum of the shifts."""
        for parent in range(n):
            for child in range(self._width(n)):
                is_arc = 0 < child < n and child != parent
                self.arcs[parent, child] = scores[parent, child] if is_arc else -np.inf
        for block in range(0, n, LANES):
            highest = splat(-1e300)  # not −∞, which could not be subtracted
            for parent in range(n):
                highest = maximum(highest, load(self.arcs, parent, block))
            store(self.shifts, 0, block, highest)
            for parent in range(n):
                weight = exp_lanes(load(self.arcs, parent, block) - highest)
                store(self.arcs, parent, block, weight)
                store(self.weights, parent, block, weight)
                store(self.slopes, parent, block, splat(0.0))
        return float(self.shifts[0, 1:n].sum())

    def _width(self, n: int) -> int:
        return (n + LANES - 1) // LANES * LANES

    def _eliminate(self, n: int, single: bool) -> float:
        weights, log_partition, small_pivots = self.weights, 0.0, 1.0
        for node in range(n - 1, 0, -1):
            pivot = 0.0
            for parent in range(first_parent(node, single), node):
                pivot += weights[parent, node]
            small_pivots *= min(pivot, 1.0)
            if small_pivots < _LEAST_PIVOTS:
                return np.nan
            log_partition += math.log(pivot)
            # Whole vectors are added below, and must change no column from this node's on.
            for child in range(node, self._width(node)):
                self.slopes[node, child], weights[node, child] = weights[node, child], 0.0
            for parent in range(node):
                share = splat(weights[parent, node] / pivot)
                for block in range(0, node, LANES):
                    paths = share * load(weights, node, block)
                    store(weights, parent, block, load(weights, parent, block) + paths)
            for child in range(node, self._width(node)):
                weights[node, child], self.slopes[node, child] = self.slopes[node, child], 0.0
            weights[node, node] = pivot
        return log_partition

    def _restore(self, n: int, single: bool) -> None:
        """Fill `slopes`, which is 0 from the column of the node in hand on."""
        weights, slopes = self.weights, self.slopes
        for node in range(1, n):
            inverse, through = 1 / weights[node, node], 0.0
            for parent in range(node):
                share, onward = splat(weights[parent, node] * inverse), splat(0.0)
                for block in range(0, node, LANES):
                    slope = load(slopes, parent, block)
                    onward += slope * load(weights, node, block)
                    store(slopes, node, block, load(slopes, node, block) + share * slope)
                slopes[parent, node] = total(onward) * inverse
                through += slopes[parent, node] * weights[parent, node]
            for parent in range(first_parent(node, single), node):
                slopes[parent, node] += (1.0 - through) * inverse
