"""Several tables of parts, each with its own weights, and within one, its own for each label."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, padded, prefetch, splat, store
from skstruct.compiled.random import Hash, combine
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows


def weight_stride(n_labels: int) -> int:
    """The places that a feature's weights take. Those of several labels are whole vectors."""
    return padded(n_labels) if n_labels > 1 else 1


@compiled_methods
class LabelledFeatures(NamedTuple):
    """A row of features scores one part for each label of its table.

    The parts fill one row of `Scores.unary`, table by table, and a vector may be written past its
    end. The weights are one vector, folded into rows, in which each table starts a new row.
    """

    rows: Rows
    bounds: Ints  # (table, example + 1): where each example's rows start
    n_labels: Ints  # (table,)
    strides: Ints  # (table,): as `weight_stride`
    offsets: Ints  # (table + 1,): where its weights start
    keys: Ints  # (example,): a hash of whatever else the example holds
    n_used: int  # of the weights, without padding

    def weights_shape(self) -> tuple[int, int]:
        return int(self.offsets[-1]) // LANES, LANES

    def n_weights(self) -> int:
        return self.n_used

    def typical_norm(self) -> float:
        return self.rows.typical_norm()

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        cell = 0
        for table in range(len(self.n_labels)):
            stop = self.bounds[table, example + 1]
            for row in range(self.bounds[table, example], stop):
                if self.strides[table] == 1:
                    scores.unary[0, cell] = self._score_one(table, row, weights)
                else:
                    for entry in self.rows.entries(min(row + 1, stop - 1)):
                        prefetch(weights, self._index(table, entry) // LANES)
                    self._score_labels(table, row, weights, scores.unary, cell)
                cell += self.n_labels[table]
        return scores

    def _index(self, table: int, entry: int) -> int:
        return int(self.offsets[table] + self.rows.column(entry) * self.strides[table])

    def _score_one(self, table: int, row: int, weights: Floats) -> float:
        score = 0.0
        for entry in self.rows.entries(row):
            index = self._index(table, entry)
            score += self.rows.value(entry) * weights[index // LANES, index % LANES]
        return score

    def _score_labels(self, table: int, row: int, weights: Floats, into: Floats, cell: int) -> None:
        for block in range(self.strides[table] // LANES):
            score = splat(0.0)
            for entry in self.rows.entries(row):
                own = load(weights, self._index(table, entry) // LANES + block, 0)
                score += splat(self.rows.value(entry)) * own
            store(into, 0, cell + block * LANES, score)

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        for table in range(len(self.n_labels)):
            first, stop = self.bounds[table, example], self.bounds[table, example + 1]
            if 0 <= column < (stop - first) * self.n_labels[table]:
                own, label = divmod(column, self.n_labels[table])
                self._add(table, first + own, label, amount, gradient)
            column -= (stop - first) * self.n_labels[table]

    def _add(self, table: int, row: int, label: int, amount: float, gradient: Gradient) -> None:
        for entry in self.rows.entries(row):
            index = self._index(table, entry) + label
            gradient.add(index // LANES, index % LANES, amount * self.rows.value(entry))

    def add_pair(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        pass

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        for cell in range(extents[1]):
            if counts.unary[0, cell] != 0:
                self.add_unary(example, 0, cell, amount * counts.unary[0, cell], gradient)

    def fingerprint(self, example: int) -> Hash:
        digest = np.uint64(self.keys[example])
        for table in range(len(self.n_labels)):
            first, stop = self.bounds[table, example], self.bounds[table, example + 1]
            digest = self.rows.hash_rows(combine(digest, table), first, stop)
        return digest
