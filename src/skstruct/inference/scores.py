"""The scores of parts, and the scorers that make them.

The score of an output is the sum of the scores of its parts. So the counts of its parts are its
gradient with respect to the scores, whatever made them. A `Scorer` gives inference the scores, and
its `Backward` half is given the counts.
"""

import math
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, table

# The rows and columns that one example uses of `Scores.unary`, and then of `Scores.pair`.
Extents: TypeAlias = tuple[int, int, int, int]


@compiled_methods
class Scores(NamedTuple):
    """A number for each part of one example: its score, or its count.

    unary
        (row, column): a single choice, such as a label at a position. −∞ forbids it.
    pair
        (row, column): two choices together. It has no rows if pairs are not scored.

    Each space says what the rows and columns mean. Rows are padded to whole vectors. Where pairs
    are too many to tabulate, a scorer may give another tuple with the same reading methods.
    """

    unary: Floats
    pair: Floats

    @staticmethod
    def create(extents: Extents) -> "Scores":
        return Scores(table(*extents[:2]), table(*extents[2:]))

    def has_pairs(self) -> bool:
        return len(self.pair) > 0

    def pair_score(self, row: int, column: int) -> float:
        return self.pair[row, column] if self.has_pairs() else 0.0

    def pair_block(self, block: int, height: int) -> int:
        """The row of `pair` at which a block of rows starts, valid until the next call."""
        return block * height

    def spread(self, extents: Extents) -> float:
        """A bound on the difference between the scores of two outputs that are not forbidden."""
        n_rows, width, n_pair_rows, pair_width = extents
        pairs = finite_norm(self.pair, n_pair_rows, pair_width)
        return finite_norm(self.unary, n_rows, width) + n_rows * pairs  # a pair may recur

    def clear(self, extents: Extents) -> None:
        _zero(self.unary, extents[0], extents[1])
        _zero(self.pair, extents[2], extents[3])

    # As a `Visitor`, it counts parts.

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.unary[row, column] += amount

    def add_pair(self, row: int, column: int, amount: float) -> None:
        self.pair[row, column] += amount


class Visitor(Protocol):
    """Is told the parts of an output, each as a cell of `Scores` with an amount."""

    def add_unary(self, row: int, column: int, amount: float) -> None: ...

    def add_pair(self, row: int, column: int, amount: float) -> None: ...


class Scorer(Protocol):
    """A `NamedTuple` that scores the parts of a batch. The first two methods are compiled."""

    def score_shared(self, memory: Any) -> None:
        """Write the scores that are the same for every example."""

    def score_example(self, example: int, memory: Any) -> Scores:
        """Write the rest, and return what the space is to read scores from."""

    def new_memory(self, space: Any) -> Any:
        """One thread's room for scores: `space.new_scores()`, or a cache of the scorer's own."""

    def new_backward(self, space: Any) -> "Backward":
        """One thread's means to measure `distance`."""

    def relaxed(self) -> "Scorer":
        """The scorer with a large finite penalty in place of −∞, or itself if it has no −∞.

        Searches run on this, so they need no arithmetic on infinities and can leave a forbidden
        start. What they find is then checked against the true scores.
        """


class Backward(Protocol):
    """A `NamedTuple` that adds counts of parts to the gradient of whatever made the scores."""

    def add_counts(self, example: int, counts: Scores, extents: Extents, amount: float) -> None:
        """Add `amount` times a table of counts."""

    def add_difference(self, example: int, space: Any, y: Ints, truth: Ints, amount: float) -> None:
        """Add `amount` times the counts of the parts of `y`, less those of `truth`."""

    def distance(self, example: int, space: Any, y: Ints, truth: Ints) -> float:
        """The paper's H: the L1 norm of what `add_difference` would add."""


@inline
def _zero(cells: Floats, n_rows: int, width: int) -> None:
    for row in range(n_rows):
        for column in range((width + LANES - 1) // LANES * LANES):
            cells[row, np.uint64(column)] = 0.0


@inline
def finite_norm(cells: Floats, n_rows: int, width: int) -> float:
    norm = 0.0
    for row in range(n_rows):
        for column in range(width):
            if cells[row, column] > -math.inf:
                norm += abs(cells[row, column])
    return norm
