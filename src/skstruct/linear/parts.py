"""Any features on any parts, with one vector of weights shared by all of them."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.random import Hash, combine
from skstruct.inference.scores import Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows


@compiled_methods
class PartTable(NamedTuple):
    """The features of one kind of part: a row for each part of each example that has any."""

    rows: Rows
    bounds: Ints  # where each example's rows start
    firsts: Ints  # each row's part, as its two indices, in increasing order within an example
    seconds: Ints
    offset: int  # where its weights start in the flattened table

    def of_example(self, example: int) -> range:
        return range(self.bounds[example], self.bounds[example + 1])

    def dot(self, row: int, weights: Floats) -> float:
        score = 0.0
        for entry in self.rows.entries(row):
            index = self.offset + self.rows.columns[entry]
            score += self.rows.value(entry) * weights[index // LANES, index % LANES]
        return score

    def credit(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        row = self._find(example, first, second)
        if row >= 0:
            self.credit_row(row, amount, gradient)

    def credit_row(self, row: int, amount: float, gradient: Gradient) -> None:
        for entry in self.rows.entries(row):
            index = self.offset + self.rows.columns[entry]
            gradient.add(index // LANES, index % LANES, amount * self.rows.value(entry))

    def credit_all(self, example: int, counts: Floats, amount: float, gradient: Gradient) -> None:
        for row in self.of_example(example):
            self.credit_row(row, amount * counts[self.firsts[row], self.seconds[row]], gradient)

    def _find(self, example: int, first: int, second: int) -> int:
        """The row of a part, by bisection, or -1 if it has no features."""
        low, high = self.bounds[example], self.bounds[example + 1]
        while low < high:
            middle = (low + high) // 2
            part = self.firsts[middle], self.seconds[middle]
            if part == (first, second):
                return int(middle)
            if part < (first, second):
                low = middle + 1
            else:
                high = middle
        return -1

    def hash_example(self, digest: Hash, example: int) -> Hash:
        for row in self.of_example(example):
            digest = combine(combine(digest, self.firsts[row]), self.seconds[row])
        return self.rows.hash_rows(digest, self.bounds[example], self.bounds[example + 1])


@compiled_methods
class PartFeatures(NamedTuple):
    """Features of elements and of pairs. The weights are one vector, folded into rows."""

    unary: PartTable
    pair: PartTable
    n_elements: Ints  # of each example

    def weights_shape(self) -> tuple[int, int]:
        return padded(self.n_weights()) // LANES, LANES

    def n_weights(self) -> int:
        return self.pair.offset + self.pair.rows.n_columns

    def typical_norm(self) -> float:
        norms = [kind.rows.typical_norm() for kind in (self.unary, self.pair) if len(kind.firsts)]
        return max(norms, default=1.0)

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        scores.clear(1, self.n_elements[example])
        for row in self.unary.of_example(example):
            scores.unary[0, self.unary.seconds[row]] = self.unary.dot(row, weights)
        for row in self.pair.of_example(example):
            first, second = self.pair.firsts[row], self.pair.seconds[row]
            scores.set_pair(first, second, self.pair.dot(row, weights))
        return scores

    def credit_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        self.unary.credit(example, row, column, amount, gradient)

    def credit_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        self.pair.credit(example, first, second, amount, gradient)

    def credit_counts(
        self, example: int, counts: Scores, amount: float, gradient: Gradient
    ) -> None:
        self.unary.credit_all(example, counts.unary, amount, gradient)
        self.pair.credit_all(example, counts.pair, amount, gradient)

    def fingerprint(self, example: int) -> Hash:
        return self.pair.hash_example(self.unary.hash_example(np.uint64(0), example), example)
