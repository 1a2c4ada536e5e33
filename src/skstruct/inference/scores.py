"""The scores of one example's parts."""

from typing import NamedTuple

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.lanes import LANES, load, splat, store, table


@compiled_methods
class Scores(NamedTuple):
    """Tables of part scores, with padded rows.

    For labellings, `unary[position, label]` scores a label and `pair[previous, label]` a
    transition.

    Sets, trees and DAGs all choose among *elements*, which for the last two are edges. There
    `unary[0, element]` scores an element, and `pair`, which is symmetric with a zero diagonal,
    scores two that are chosen together. It has no rows if pairs are not scored. `gains[0, element]`
    follows what an element adds to the chosen ones, so that trying a move takes constant time.
    """

    unary: Floats
    pair: Floats
    gains: Floats

    @staticmethod
    def for_labels(n_positions: int, n_labels: int) -> "Scores":
        return Scores(table(n_positions, n_labels), table(n_labels, n_labels), table(0, n_labels))

    @staticmethod
    def for_elements(n_elements: int, pairs: bool) -> "Scores":
        pair = table(n_elements if pairs else 0, n_elements)
        return Scores(table(1, n_elements), pair, table(1, n_elements))

    def has_pairs(self) -> bool:
        return len(self.pair) > 0

    def is_symmetric(self) -> bool:
        return len(self.gains) > 0

    def set_pair(self, first: int, second: int, score: float) -> None:
        self.pair[first, second] = score
        if self.is_symmetric():
            self.pair[second, first] = score

    def clear(self, n_rows: int, width: int) -> None:
        """Zero the scores of an example whose `unary` has this extent, and of its pairs."""
        for block in range(0, width, LANES):
            for row in range(n_rows):
                store(self.unary, row, block, splat(0.0))
            for row in range(min(width, len(self.pair))):
                store(self.pair, row, block, splat(0.0))

    def spread(self, n_rows: int, width: int) -> float:
        """A bound on how far apart the scores of two outputs can be."""
        unary = pair = 0.0
        for column in range(width):
            for row in range(n_rows):
                unary += abs(self.unary[row, column])
            for row in range(min(width, len(self.pair))):
                pair += abs(self.pair[row, column])
        return unary + n_rows * pair

    # The same tables hold counts of parts, such as marginals, and so can visit an output.

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.unary[row, column] += amount

    def add_pair(self, first: int, second: int, amount: float) -> None:
        self.pair[first, second] += amount

    def choose_none(self) -> None:
        """Start following the gains, from the empty choice."""
        for block in range(0, self.gains.shape[1], LANES):
            store(self.gains, 0, block, load(self.unary, 0, block))

    def toggle(self, element: int, sign: float) -> None:
        """Note that an element was chosen (sign 1) or dropped (sign -1)."""
        if self.has_pairs():
            for block in range(0, self.gains.shape[1], LANES):
                change = splat(sign) * load(self.pair, element, block)
                store(self.gains, 0, block, load(self.gains, 0, block) + change)

    def gain(self, element: int) -> float:
        """What an element adds to the other chosen ones."""
        return float(self.gains[0, element])

    def joint(self, first: int, second: int) -> float:
        return float(self.pair[first, second]) if self.has_pairs() else 0.0

    def swap_gain(self, old: int, new: int) -> float:
        """The gain from replacing a chosen element by one that is not chosen."""
        return self.gain(new) - self.gain(old) - self.joint(old, new)

    def swap(self, old: int, new: int) -> None:
        self.toggle(old, -1.0)
        self.toggle(new, 1.0)
