"""What sets, trees and DAGs share: an output is a list of chosen elements."""

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import inline
from skstruct.inference.scores import Scores
from skstruct.inference.space import Visitor


@inline
def list_members(y: Ints, members: Ints) -> int:
    """Write the places where `y` is 1 to the front of `members`, and return their number."""
    count = 0
    for element in range(len(y)):
        if y[element]:
            members[count] = element
            count += 1
    return count


@inline
def follow_gains(members: Ints, scores: Scores) -> None:
    scores.choose_none()
    for element in members:
        scores.toggle(int(element), 1.0)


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
def visit_indicators(
    y: Ints, other: Ints, members: Ints, pairs: bool, amount: float, visitor: Visitor
) -> None:
    """`Space.visit` for outputs that hold 0 or 1 for each element. `members` is scratch."""
    count = list_members(y, members)
    n_new = 0
    for place in range(count):
        if len(other) == 0 or not other[members[place]]:
            members[place], members[n_new] = members[n_new], members[place]
            n_new += 1
    visit_members(members[:count], n_new, pairs, amount, visitor)
