"""Where to look for the next best output of a user's compiled structure, given a good one.

Each function takes the `Adapter` of one example, and gives outputs best first. Lawler's method over
the places of `y` would not do: it would list the renumberings of one clustering.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.inference.k_best import Lead
from skstruct.inference.scores import Scores
from skstruct.structures.moves import MAX_ROUNDS, BestMoves, offer_moves

_FIRST_MOVES = 16
_MOST_ADDED_PARTS = 256  # that a local search tries to add to one output


def by_moves(space: Any, lead: Lead, scores: Scores, relaxed: Scores) -> Iterator[Lead]:
    """An output that is no local optimum is one move from a better one, so these miss no other."""
    count = _FIRST_MOVES
    while True:
        best = BestMoves.create(count, len(lead.y))
        _find_moves(space, lead.y, relaxed, best)
        n_given = np.count_nonzero(best.lengths)
        # Ties may come in another order, so all are given again.
        for move in np.argsort(-best.gains)[:n_given].tolist():
            best.apply(move, y := lead.y.copy())
            if (score := _score(space, y, scores)) == -np.inf:
                return
            yield Lead(score, y)
        if n_given < count:
            return
        count *= 4


def by_parts(
    space: Any, lead: Lead, scores: Scores, relaxed: Scores, is_exact: bool
) -> Iterator[Lead]:
    """Lawler's method over parts. A branch has 1 for each part to keep, and -1 for each to ban."""
    n_parts = space.n_parts
    cells, biased = relaxed.unary[0, :n_parts], Scores(relaxed.unary.copy(), relaxed.pair)
    reward = 1 + 2 * np.abs(cells).sum()

    def present(y: Ints) -> Any:
        space.tally(y, 0)
        return space.counts[0, :n_parts] > 0

    def search(branch: Ints, bias: Floats) -> Lead | None:
        biased.unary[0, :n_parts], y = cells + reward * bias, lead.y.copy()
        _settle(space, y, biased, is_exact)
        is_member = not (branch * np.where(present(y), 1, -1) < 0).any()
        return Lead(_score(space, y, scores), y) if is_member else None

    first = np.zeros(n_parts, np.int8) if lead.branch is None else lead.branch
    agreeing = np.where(present(lead.y), 1, -1).astype(np.int8)
    order = np.flatnonzero((first == 0) & (agreeing > 0))
    absent = np.flatnonzero((first == 0) & (agreeing < 0))
    # In most structures no output has all the parts of another and more, and one search shows it.
    kept = np.where(agreeing > 0, agreeing, first)
    larger = search(kept, np.where(kept, kept * (n_parts + 1.0), 1.0))
    if larger is not None and present(larger.y)[absent].any():
        absent = absent[np.argsort(-cells[absent], kind="stable")]
        order = np.append(order, absent if is_exact else absent[:_MOST_ADDED_PARTS])

    def branch_at(depth: int) -> Ints:
        branch = first.copy()
        branch[order[: depth + 1]] = agreeing[order[: depth + 1]]
        branch[order[depth]] *= -1
        return branch

    found = [(search(own := branch_at(depth), 1.0 * own), depth) for depth in range(len(order))]
    members = [(own, depth) for own, depth in found if own and own.score > -np.inf]
    for member, depth in sorted(members, key=lambda pair: -pair[0].score):
        yield member._replace(branch=branch_at(depth))


@kernel
def _find_moves(space: Any, y: Ints, scores: Scores, best: BestMoves) -> None:
    for place in range(len(y)):
        offer_moves(space.scoring(scores), y, place, best)


@kernel
def _settle(space: Any, y: Ints, scores: Scores, is_exact: bool) -> None:
    if is_exact:
        space.argmax(y, scores)
        return
    space.begin(y, scores)
    for _ in range(MAX_ROUNDS):
        if not space.improve(y, scores) > 0:
            break


@kernel
def _score(space: Any, y: Ints, scores: Scores) -> float:
    return float(space.score(y, scores))
