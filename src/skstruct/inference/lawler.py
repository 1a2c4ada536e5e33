"""Lawler's method, which lists outputs best first.

The outputs not yet listed fall into branches: those that agree with a listed output on some places
and differ from it on the next. A heap holds each branch's best score. So the list is exact whenever
the search of a branch is.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints

Ranking: TypeAlias = Iterator[tuple[Ints, float]]


class Branch(NamedTuple):
    """The outputs that agree with `parent` on the first `depth` places, and avoid `banned` next."""

    parent: Ints
    depth: int
    banned: Ints


class Brancher(Protocol):
    """Searches the branches of one example."""

    order: Ints  # the places of an output, in the order in which branches fix them

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        """The best output of a branch, and its score, which is −∞ if there is none."""

    def split(self, branch: Branch) -> Floats:
        """The best score of the branch, then of each deeper one that bans the parent's value."""


def best_first(brancher: Brancher) -> Ranking:
    """Every output that is not forbidden, with its score, as lazily as it is asked for."""
    size = len(brancher.order)
    everything = Branch(np.zeros(size, np.int32), 0, np.zeros(0, np.int32))
    y, score = brancher.solve(everything) if size else (np.zeros(0, np.int32), 0.0)
    if score > -np.inf:
        yield y, score
    if score > -np.inf and size:
        branch = Branch(y, 0, y[brancher.order[:1]])
        yield from best_within(brancher, branch, brancher.split(branch))


def best_within(brancher: Brancher, branch: Branch, scores: Floats) -> Ranking:
    """The outputs of a branch and of those after it, given their best scores as `split` does."""
    heap: list[tuple[float, int, int, Branch, Floats]] = []

    def push_next(rank: int, split: Branch, waiting: Floats) -> None:
        offset = int(waiting.argmax())
        if waiting[offset] > -np.inf:
            heapq.heappush(heap, (-float(waiting[offset]), rank, offset, split, waiting))
            waiting[offset] = -np.inf

    push_next(0, branch, scores)
    ranks = itertools.count(1)
    while heap:
        _, parent_rank, offset, branch, waiting = heapq.heappop(heap)
        push_next(parent_rank, branch, waiting)
        if offset:
            depth = branch.depth + offset
            branch = Branch(branch.parent, depth, branch.parent[brancher.order[depth : depth + 1]])
        y, score = brancher.solve(branch)
        if score > -np.inf:
            yield y, score
            own = y[brancher.order[branch.depth : branch.depth + 1]]
            split = Branch(y, branch.depth, np.concatenate([branch.banned, own]))
            push_next(next(ranks), split, brancher.split(split))
