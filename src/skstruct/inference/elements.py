"""What sets, trees and DAGs share: an output chooses among elements, which may be edges.

`Scores.unary[0, element]` scores an element. `Scores.pair` is symmetric with a zero diagonal, and
a pair is counted in its upper triangle.
"""

from typing import NamedTuple

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, load, splat, store, table
from skstruct.inference.scores import Extents, Scores, Visitor


@compiled_methods
class Gains(NamedTuple):
    """What each element would add to the chosen ones, so that trying a move takes constant time."""

    values: Floats  # (1, element)

    @staticmethod
    def create(n_elements: int) -> "Gains":
        return Gains(table(1, n_elements))

    def start(self, members: Ints, scores: Scores) -> None:
        for block in range(0, self.values.shape[1], LANES):
            store(self.values, 0, block, load(scores.unary, 0, block))
        for element in members:
            self.toggle(int(element), 1.0, scores)

    def toggle(self, element: int, sign: float, scores: Scores) -> None:
        """Note that an element was chosen (sign 1) or dropped (sign -1)."""
        if scores.has_pairs():
            for block in range(0, self.values.shape[1], LANES):
                change = splat(sign) * load(scores.pair, element, block)
                store(self.values, 0, block, load(self.values, 0, block) + change)

    def of(self, element: int) -> float:
        return float(self.values[0, element])

    def of_swap(self, old: int, new: int, scores: Scores) -> float:
        """The gain from replacing a chosen element by one that is not chosen."""
        return self.of(new) - self.of(old) - scores.pair_score(old, new)

    def swap(self, old: int, new: int, scores: Scores) -> None:
        self.toggle(old, -1.0, scores)
        self.toggle(new, 1.0, scores)


@inline
def element_extents(n_elements: int, pairs: bool) -> Extents:
    return 1, n_elements, n_elements if pairs else 0, n_elements


@inline
def list_members(y: Ints, members: Ints) -> int:
    """Write the places where `y` is not 0 to the front of `members`, and return their number."""
    count = 0
    for element in range(len(y)):
        if y[element]:
            members[count] = element
            count += 1
    return count


@inline
def score_members(members: Ints, scores: Scores) -> float:
    score = 0.0
    for place in range(len(members)):
        score += scores.unary[0, members[place]]
        for earlier in range(place if scores.has_pairs() else 0):
            score += scores.pair[members[earlier], members[place]]
    return score


@inline
def visit_members(members: Ints, n_new: int, pairs: bool, amount: float, visitor: Visitor) -> None:
    """Visit the first `n_new` members and each pair that includes one, its lesser element first."""
    for place in range(n_new):
        element = int(members[place])
        visitor.add_unary(0, element, amount)
        for later in range(place + 1, len(members) if pairs else 0):
            partner = int(members[later])
            visitor.add_pair(min(element, partner), max(element, partner), amount)


@inline
def put_new_first(places: Ints, y: Ints, other: Ints) -> int:
    """Bring the places where `y` differs from `other` to the front, and return their number."""
    n_new = 0
    for index in range(len(places)):
        if len(other) == 0 or other[places[index]] != y[places[index]]:
            places[index], places[n_new] = places[n_new], places[index]
            n_new += 1
    return n_new


@inline
def visit_indicators(
    y: Ints, other: Ints, members: Ints, pairs: bool, amount: float, visitor: Visitor
) -> None:
    """`Space.visit` for outputs that hold 0 or 1 for each element. `members` is scratch."""
    chosen = members[: list_members(y, members)]
    visit_members(chosen, put_new_first(chosen, y, other), pairs, amount, visitor)
