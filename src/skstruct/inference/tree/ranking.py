"""The k best spanning trees (Camerini, Fratta and Maffioli 1980), each in quadratic time.

The run of Chu-Liu-Edmonds that finds the best tree of a set also shows an arc that the second best
lacks, and how far behind that tree is. The set then splits into the trees with that arc and those
without.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import inline, kernel
from skstruct.inference.tree.chu_liu_edmonds import ROOT, Arborescence

Rules: TypeAlias = list[tuple[int, int, bool]]  # parent, child, and whether required or banned


class _Best(NamedTuple):
    parents: Ints
    score: float
    child: int  # whose parent the second best tree changes
    regret: float  # how much less that tree scores


def rank_trees(arcs: Floats, single: bool) -> Iterator[tuple[Ints, float]]:
    """Every tree that `arcs[parent, child]` does not forbid, with its score, best first."""
    n, tickets = len(arcs), itertools.count()
    scratch = Arborescence.create(n), np.empty((n, n)), np.empty((2, 2 * n, n))
    is_below = np.empty((n, n), bool)
    heap: list[tuple[float, int, _Best, Rules]] = []

    def solve(rules: Rules) -> _Best:
        parents, table = np.zeros(n, np.int32), np.array(rules, np.int64).reshape(-1, 3)
        return _Best(parents, *_solve(arcs, table, single, *scratch, is_below, parents))

    def push(best: _Best, rules: Rules) -> None:
        if best.regret < np.inf:
            heapq.heappush(heap, (best.regret - best.score, next(tickets), best, rules))

    if (first := solve([])).score > -np.inf:
        yield first.parents, first.score
        push(first, [])
    while heap:
        _, _, best, rules = heapq.heappop(heap)
        without, within = (
            [*rules, (int(best.parents[best.child]), best.child, is_required)]
            for is_required in (False, True)
        )
        if (second := solve(without)).score > -np.inf:
            yield second.parents, second.score
            push(second, without)
        again = solve(within)
        if (differs := again.parents != best.parents).any():  # a tie, so it is the second best
            again = best._replace(child=int(differs.argmax()), regret=0.0)
        push(again, within)


@kernel
def _solve(
    arcs: Floats,
    rules: Ints,
    single: bool,
    solver: Arborescence,
    weights: Floats,
    entering: Floats,
    is_below: Bools,
    parents: Ints,
) -> tuple[float, int, float]:
    """Fill `parents` with the best tree that obeys the rules, and return the rest of `_Best`.

    `entering[rank, group, parent]` is scratch for the two best arcs from a node into a group.
    """
    n = len(parents)
    _obey(arcs, rules, weights)
    for group in range(2 * n):
        solver.enclosing[group] = ROOT
        for parent in range(n):
            entering[0, group, parent] = weights[parent, group] if group < n else -np.inf
            entering[1, group, parent] = -np.inf
    n_groups = solver.solve(n, weights, single)
    score, n_tops = 0.0, 0
    for child in range(1, n):
        parents[child] = solver.parents[child]
        score += entering[0, child, parents[child]]
        n_tops += parents[child] == ROOT
    if score == -np.inf or (single and n_tops > 1):
        return -np.inf, 0, np.inf
    _mark_subtrees(parents, is_below)
    child, regret = _cheapest_change(solver, n_groups, single, entering, is_below)
    return score, child, regret


@inline
def _obey(arcs: Floats, rules: Ints, weights: Floats) -> None:
    for parent in range(len(arcs)):
        for child in range(len(arcs)):
            weights[parent, child] = arcs[parent, child]
    for rule in range(len(rules)):
        for parent in range(len(arcs)):
            if (parent == rules[rule, 0]) != rules[rule, 2]:
                weights[parent, rules[rule, 1]] = -np.inf


@inline
def _mark_subtrees(parents: Ints, is_below: Bools) -> None:
    """Fill `is_below[ancestor, node]`. A node counts as its own ancestor."""
    for ancestor in range(len(parents)):
        for node in range(len(parents)):
            is_below[ancestor, node] = False
    for node in range(len(parents)):
        ancestor = node
        while ancestor != ROOT:
            is_below[ancestor, node], ancestor = True, parents[ancestor]


@inline
def _cheapest_change(
    solver: Arborescence, n_groups: int, single: bool, entering: Floats, is_below: Bools
) -> tuple[int, float]:
    """Of the groups that keep their arc, the one that loses least by another from outside."""
    n, cheapest, least = len(is_below), 0, np.inf
    for group in range(1, n_groups):
        arc, outer = solver.entering[group], solver.enclosing[group]
        source, child = divmod(max(arc, ~arc), n)
        picked = entering[0, group, source]
        # A second arc from the root is not allowed, but another may replace the first.
        for parent in range(int(single and source != ROOT), n if arc >= 0 else 0):
            regret = picked - entering[int(parent == source), group, parent]
            if regret < least and not is_below[child, parent]:
                cheapest, least = child, regret
        for parent in range(0 if outer == ROOT else n):
            first, second = entering[0, group, parent] - picked, entering[1, group, parent] - picked
            known = entering[0, outer, parent]
            entering[0, outer, parent] = max(known, first)
            entering[1, outer, parent] = max(entering[1, outer, parent], min(known, first), second)
    return cheapest, least
