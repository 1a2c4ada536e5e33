"""The scorer of node features under sparse weights. It never copies a whole table of pairs."""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import compiled_methods, optional_method
from skstruct.compiled.lanes import LANES, splat, store, table
from skstruct.inference.scores import Extents, Scores, finite_norm
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.scorer import LinearBackward, gradient_of_one
from skstruct.linear.sparse_weights import COLUMN, Cells


@optional_method("take_pairs")
def _take_pairs(memory: Any, weights: Cells, first_row: int) -> None:
    pass


@optional_method("under")
def _under(memory: Any, weights: Cells, first_row: int) -> Any:
    return memory


@compiled_methods
class SparseLinear(NamedTuple):
    """As `Linear`. If pairs have no order, the space must read them through `pair_score`."""

    features: NodeFeatures
    weights: Cells

    def score_shared(self, memory: Any) -> None:
        _take_pairs(memory, self.weights, self.features.nodes.n_columns)

    def score_example(self, example: int, memory: Any) -> Any:
        nodes, first = self.features.nodes, self.features.bounds[example]
        for node in range(first, self.features.bounds[example + 1]):
            for block in range(0, memory.unary.shape[1], LANES):
                store(memory.unary, node - first, block, splat(0.0))
            self.weights.add_product(nodes, node, memory.unary[node - first])
        return _under(memory, self.weights, nodes.n_columns)

    def new_memory(self, space: Any) -> Any:
        if not self.features.pairs:
            return space.new_scores()
        if self.features.is_ordered:
            return _Transitions.create(space.new_scores())
        return _PairMemory(table(1, self.features.n_labels), np.ones(1, bool), np.zeros(1))

    def new_backward(self, space: Any) -> LinearBackward:
        return self.backward(gradient_of_one(self.features))

    def backward(self, gradient: Any) -> LinearBackward:
        return LinearBackward(self.features, gradient)

    def relaxed(self) -> "SparseLinear":
        return self


@compiled_methods
class _Transitions(NamedTuple):
    """Reads as `Scores`, and also lists the transitions that have weights, for pruned Viterbi."""

    unary: Floats
    pair: Floats
    bounds: Ints  # (label + 1,): where the list of each previous label starts
    labels: Ints
    values: Floats
    ceilings: Floats

    @staticmethod
    def create(scores: Scores) -> "_Transitions":
        n = len(scores.pair)
        lists = np.zeros(n + 1, np.int64), np.empty(n * n, COLUMN), np.empty(n * n, np.float32)
        return _Transitions(scores.unary, scores.pair, *lists, np.zeros(n))

    def take_pairs(self, weights: Cells, first_row: int) -> None:
        for previous in range(len(self.ceilings)):
            for place in range(self.bounds[previous], self.bounds[previous + 1]):
                self.pair[previous, self.labels[place]] = 0.0
        place = 0
        for previous in range(len(self.ceilings)):
            row, highest = first_row + previous, 0.0
            for cell in range(weights.starts[row], weights.stops[row]):
                label, value = weights.columns[cell], weights.values[cell]
                self.labels[place], self.values[place] = label, value
                self.pair[previous, label], highest = value, max(highest, value)
                place += 1
            self.bounds[previous + 1], self.ceilings[previous] = place, highest

    def find_ceilings(self, ceilings: Floats) -> None:
        for previous in range(len(ceilings)):
            ceilings[previous] = self.ceilings[previous]

    def extend_upward(self, forward: Floats, position: int, previous: int) -> None:
        start, stop = self.bounds[previous], self.bounds[previous + 1]
        labels, values = self.labels[start:stop], self.values[start:stop]
        prefix, best = forward[position - 1, previous], forward[position]
        for place in range(len(labels)):
            best[labels[place]] = max(best[labels[place]], prefix + values[place])

    def has_pairs(self) -> bool:
        return True

    def pair_score(self, row: int, column: int) -> float:
        return float(self.pair[row, column])

    def spread(self, extents: Extents) -> float:
        pairs = 0.0
        for value in self.values[: self.bounds[-1]]:
            pairs += abs(float(value))
        return finite_norm(self.unary, extents[0], extents[1]) + extents[0] * pairs


@compiled_methods
class _PairMemory(NamedTuple):
    unary: Floats
    is_new: Bools
    norm: Floats  # of the weights of pairs, or -1 until it is needed

    def take_pairs(self, weights: Cells, first_row: int) -> None:
        self.norm[0] = -1.0

    def under(self, weights: Cells, first_row: int) -> "_PairLookup":
        self.is_new[0] = True
        return _PairLookup(self.unary, self.is_new, self.norm, weights, first_row)


@compiled_methods
class _PairLookup(NamedTuple):
    """Reads as `Scores`, but finds each unordered pair among the weights."""

    unary: Floats
    is_new: Bools
    norm: Floats
    weights: Cells
    first_row: int

    def has_pairs(self) -> bool:
        return True

    def pair_score(self, row: int, column: int) -> float:
        return self.weights.get(self.first_row + min(row, column), max(row, column))

    def has_changed(self) -> bool:
        is_new, self.is_new[0] = bool(self.is_new[0]), False
        return is_new

    def spread(self, extents: Extents) -> float:
        if self.norm[0] < 0:
            weights, norm = self.weights, 0.0
            for row in range(self.first_row, len(weights.starts)):
                for value in weights.values[weights.starts[row] : weights.stops[row]]:
                    norm += abs(float(value))
            self.norm[0] = 2 * norm  # as a symmetric table has it
        return finite_norm(self.unary, extents[0], extents[1]) + float(self.norm[0])
