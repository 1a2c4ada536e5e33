"""The best assignment under scores on single pairs, by shortest augmenting paths (Crouse 2016).

SciPy has the same algorithm, but compiled code cannot call it.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods

UNMATCHED = -1


@compiled_methods
class Hungarian(NamedTuple):
    """Scratch memory. The rows are the items of the smaller side, so that each gets a column."""

    costs: Floats  # (row, column)
    row_prices: Floats
    column_prices: Floats
    distances: Floats  # of each column from the row that is being added
    sources: Ints  # the row from which each column is nearest
    queue: Ints  # the columns, with those whose distance is not yet settled in front
    row_of: Ints
    column_of: Ints

    @staticmethod
    def create(max_smaller: int, max_larger: int) -> "Hungarian":
        numbers, indices = np.zeros((3, max_larger)), np.zeros((4, max_larger), np.int64)
        return Hungarian(np.zeros((max_smaller, max_larger)), *numbers, *indices)

    def solve(self, y: Ints, n_right: int, scores: Floats, partial: bool) -> None:
        """Maximise the sum of `scores[left, y[left]]`. With `partial`, drop pairs that lose."""
        flipped = len(y) > n_right
        for left in range(len(y)):
            for right in range(n_right):
                score = max(scores[left, right], 0.0) if partial else scores[left, right]
                self.costs[(right, left) if flipped else (left, right)] = -score
        self._assign(min(len(y), n_right), max(len(y), n_right))
        for left in range(len(y)):
            y[left] = self.row_of[left] if flipped else self.column_of[left]
            if partial and y[left] != UNMATCHED and scores[left, y[left]] <= 0:
                y[left] = UNMATCHED

    def _assign(self, n_rows: int, n_columns: int) -> None:
        for index in range(n_columns):
            self.row_prices[index] = self.column_prices[index] = 0.0
            self.row_of[index] = self.column_of[index] = UNMATCHED
        for row in range(n_rows):
            n_open = self._find_path(row, n_columns)
            self._reprice(row, n_open, n_columns)
            self._augment(self.queue[n_open])

    def _find_path(self, start: int, n_columns: int) -> int:
        """Dijkstra's search for a free column. Returns its place in `queue`."""
        for column in range(n_columns):
            self.queue[column], self.sources[column] = column, start
            self.distances[column] = np.inf
        row, distance, n_open = start, 0.0, n_columns
        while row != UNMATCHED:
            place = self._relax(row, distance - self.row_prices[row], n_open)
            n_open -= 1
            column = self.queue[place]
            self.queue[place], self.queue[n_open] = self.queue[n_open], column
            row, distance = self.row_of[column], self.distances[column]
        return n_open

    def _relax(self, row: int, offset: float, n_open: int) -> int:
        """Shorten paths by way of `row`, and return the place of the nearest open column."""
        nearest, least = 0, np.inf
        for place in range(n_open):
            column = self.queue[place]
            distance = offset + self.costs[row, column] - self.column_prices[column]
            if distance < self.distances[column]:
                self.distances[column], self.sources[column] = distance, row
            distance = self.distances[column]
            # Among equals a free column is best, because it ends the search.
            if distance < least or (distance == least and self.row_of[column] == UNMATCHED):
                nearest, least = place, distance
        return nearest

    def _reprice(self, start: int, n_open: int, n_columns: int) -> None:
        length = self.distances[self.queue[n_open]]
        self.row_prices[start] += length
        for column in self.queue[n_open + 1 : n_columns]:
            self.row_prices[self.row_of[column]] += length - self.distances[column]
            self.column_prices[column] -= length - self.distances[column]

    def _augment(self, column: int) -> None:
        while column != UNMATCHED:
            row = self.sources[column]
            self.row_of[column] = row
            self.column_of[row], column = column, self.column_of[row]
