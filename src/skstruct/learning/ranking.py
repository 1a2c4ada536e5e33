"""The k best outputs, by Lawler's method, which works with any space and any search.

The outputs not yet listed fall into branches: those that share a prefix with a listed one and then
depart from it. The search finds each branch's best output, under scores that reward belonging to
the branch by more than anything else is worth. So the list is exact if the search is.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, inline, kernel
from skstruct.compiled.threads import Threads
from skstruct.learning.problem import Examples, Problem, Workspace
from skstruct.learning.rivals import Request, RivalFinder
from skstruct.search import Finder
from skstruct.spaces.protocol import Ability

_MOST_PLACES = 256  # in one call of the kernel, so that Ctrl-C is heard


class _Branches(NamedTuple):
    """One branch for each place from `start` to `stop`, which keeps `parent` before that place."""

    parent: Ints
    start: int
    stop: int
    banned: Ints  # the values excluded at `start`; at a later place, the parent's is


def best_outputs(
    problem: Problem, weights: Floats, finder: Finder, seed: int, k: int
) -> list[list[tuple[Ints, float]]]:
    """For each example, up to `k` distinct outputs with their scores, best first."""
    if Ability.FAVOUR in problem.space.abilities():
        ranker = Ranker(problem, weights, finder, seed)
        return [ranker.best(example, k) for example in range(len(problem))]
    batches = RivalFinder(problem, finder, Threads(1)).find(
        np.arange(len(problem)), weights, Request(seed)
    )
    return [
        list(itertools.islice(_distinct_proposals(problem, *found), k))
        for rivals in batches
        for found in zip(rivals.examples, rivals.outputs, -rivals.margins, strict=True)
    ]


def _distinct_proposals(
    problem: Problem, example: int, outputs: Ints, scores: Floats
) -> Iterator[tuple[Ints, float]]:
    """Where the search cannot be steered into a branch, there is only what it finds by itself."""
    space, kept = problem.space_of(example), list[Ints]()
    for index in np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]:
        y = outputs[index, : problem.sizes[example]].copy()
        if all(space.loss(earlier, y) > 0 for earlier in kept):
            kept.append(y)
            yield y, float(scores[index])


class Ranker:
    def __init__(self, problem: Problem, weights: Floats, finder: Finder, seed: int) -> None:
        self._problem, self._workspace = problem, problem.new_workspace()
        self._context = finder, weights, seed

    def best(self, example: int, k: int) -> list[tuple[Ints, float]]:
        """Up to `k` distinct outputs with their scores, best first."""
        return sorted(itertools.islice(self._outputs(example), k), key=lambda found: -found[1])

    def _outputs(self, example: int) -> Iterator[tuple[Ints, float]]:
        size, order = int(self._problem.sizes[example]), itertools.count()
        nothing = np.zeros(0, np.int32)
        if size == 0:
            yield nothing, 0.0
            return
        waiting = [(0.0, next(order), _Branches(np.zeros(size, np.int32), 0, 1, nothing))]
        while waiting:
            branch = heapq.heappop(waiting)[-1]
            (score,), y = self._search(example, branch)
            if score == -np.inf:
                continue
            yield y, float(score)
            for start in range(branch.start, size, _MOST_PLACES):
                inherited = branch.banned if start == branch.start else nothing
                stop, banned = min(start + _MOST_PLACES, size), np.append(inherited, y[start])
                scores, _ = self._search(example, _Branches(y, start, stop, banned))
                for place in (start + np.flatnonzero(scores > -np.inf)).tolist():
                    excluded = banned if place == start else y[place : place + 1]
                    child = _Branches(y, place, place + 1, excluded)
                    heapq.heappush(waiting, (-scores[place - start], next(order), child))

    def _search(self, example: int, branches: _Branches) -> tuple[Floats, Ints]:
        """The best score in each branch, and the best output of the last."""
        scores = np.empty(branches.stop - branches.start)
        outputs = np.zeros((2, len(branches.parent)), np.int32)
        arguments = self._problem.examples, example, *self._context, self._workspace
        self._problem.run(_search_branches, *arguments, branches, scores, outputs)
        return scores, outputs[0]


@kernel
def _search_branches(
    examples: Examples,
    example: int,
    finder: Finder,
    weights: Floats,
    seed: int,
    workspace: Workspace,
    branches: _Branches,
    found: Floats,
    outputs: Ints,
) -> None:
    features, parent = examples.features, branches.parent
    for memory in (workspace.scores, workspace.spare):
        features.score_shared(weights, memory)
    biased = features.score_example(example, weights, workspace.spare)
    scores = features.score_example(example, weights, workspace.scores)
    scored = workspace.reading(example, scores, biased)
    space, size = scored.space, len(parent)
    reward = 1.0 + biased.spread(*space.extent(size))
    for place in range(branches.stop):
        if place >= branches.start:
            banned = branches.banned if place == branches.start else parent[place : place + 1]
            for value in banned:
                space.favour(size, place, value, -reward, biased)
            workspace.random.restart(seed + place, examples.keys[example])
            best = _best_member(
                for_example(finder, example), scored, parent[:place], banned, outputs
            )
            found[place - branches.start] = best
            for value in banned:
                space.favour(size, place, value, reward, biased)
        space.favour(size, place, parent[place], reward, biased)


@inline
def _best_member(
    finder: Finder, workspace: Workspace, prefix: Ints, banned: Ints, outputs: Ints
) -> float:
    """Put the best proposal that lies in a branch in `outputs[0]`, and return its true score."""
    best, y = -np.inf, outputs[1]
    for index in range(finder.n_proposals()):
        finder.propose(index, y, workspace.space, workspace.spare, workspace.random)
        if _belongs(y, prefix, banned):
            score = workspace.space.score(y, workspace.scores)
            if score > best:
                best = score
                for place in range(len(y)):
                    outputs[0, place] = y[place]
    return best


@inline
def _belongs(y: Ints, prefix: Ints, banned: Ints) -> bool:
    belongs = True
    for place in range(len(prefix)):
        belongs &= y[place] == prefix[place]
    for value in banned:
        belongs &= y[len(prefix)] != value
    return belongs
