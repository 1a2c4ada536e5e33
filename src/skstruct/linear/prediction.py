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
from scipy import special

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example, inline, kernel
from skstruct.compiled.threads import Threads
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.scores import Scores
from skstruct.inference.search import Proposer, TooManyOutputsError, list_outputs
from skstruct.inference.space import Ability, Space
from skstruct.linear.problem import Examples, Problem, Workspace


class Predictions:
    """Searches for the best outputs, under any weights, of any of a problem's examples."""

    def __init__(self, problem: Problem, proposer: Proposer, threads: Threads, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self._proposer = CandidateSearch(problem, proposer, threads)

    def decode(self, weights: Floats, examples: Ints) -> Ints:
        """The outputs of these examples, end to end."""
        pieces = [np.zeros(0, np.int32)]
        for candidates in self._proposer.find(examples, weights, Request(self.seed)):
            best = candidates.outputs[
                np.arange(len(candidates.examples)), candidates.margins.argmin(axis=1)
            ]
            pieces.append(best[_used_places(candidates, self.problem)])
        return np.concatenate(pieces)


def decode(
    problem: Problem, weights: Floats, proposer: Proposer, threads: Threads, seed: int
) -> Ints:
    """The predicted outputs of all examples, end to end."""
    return Predictions(problem, proposer, threads, seed).decode(weights, np.arange(len(problem)))


def propose_all(
    problem: Problem, weights: Floats, proposer: Proposer, threads: Threads, seed: int
) -> Ints:
    """(proposal, place): every proposal of a proposer that makes as many for each example."""
    pieces: list[Ints] = [np.zeros((proposer.n_proposals(), 0), np.int32)]
    everything = np.arange(len(problem))
    for candidates in CandidateSearch(problem, proposer, threads).find(
        everything, weights, Request(seed)
    ):
        pieces.append(candidates.outputs.swapaxes(0, 1)[:, _used_places(candidates, problem)])
    return np.concatenate(pieces, axis=1)


def _used_places(candidates: Candidates, problem: Problem) -> Bools:
    """(batch, place): where the padded outputs hold something."""
    return np.arange(candidates.outputs.shape[2]) < problem.sizes[candidates.examples, None]


_BATCH = 256


class Marginals(NamedTuple):
    log_partitions: Floats  # (example,)
    cells: Floats  # each example's `unary` table, unpadded and flat, end to end
    bounds: Ints


def marginals(problem: Problem, weights: Floats, threads: Threads) -> Marginals:
    sizes = enumerate(problem.sizes.tolist())
    extents = np.array(
        [problem.space_of(example).extent(size) for example, size in sizes], np.int64
    )
    bounds = bounds_of(extents.reshape(-1, 2).prod(axis=1))
    result = Marginals(np.empty(len(problem)), np.empty(bounds[-1]), bounds)
    compute = _by_algorithm if Ability.MARGINALS in problem.space.abilities() else _by_listing
    compute(problem, weights, threads, result)
    np.minimum(result.cells, 1.0, out=result.cells)
    return result


def scores_of(problem: Problem, weights: Floats, outputs: Ints) -> Floats:
    """The score of one output for each example. The outputs are given end to end."""
    scores, examples = np.empty(len(problem)), problem.examples._replace(truths=outputs)
    problem.run(_score_truths, examples, weights, problem.new_workspace(), scores)
    return scores


def _by_algorithm(problem: Problem, weights: Floats, threads: Threads, result: Marginals) -> None:
    examples, workspaces = problem.examples, [problem.new_workspace() for _ in range(threads.count)]

    def work(thread: int, start: int) -> None:
        stop = min(start + _BATCH, len(problem))
        _marginalise(examples, start, stop, weights, workspaces[thread], result)

    list(threads.map(work, range(0, len(problem), _BATCH)))


def _by_listing(problem: Problem, weights: Floats, threads: Threads, result: Marginals) -> None:
    if Ability.LIST not in problem.space.abilities():
        raise ValueError("probabilities need every output listed, which this structure cannot do")
    try:
        proposer = CandidateSearch(problem, list_outputs(problem.space, problem.sizes), threads)
    except TooManyOutputsError as error:
        raise ValueError(
            f"{error}; where pairs are scored, or a structure has no algorithm for sums, "
            "probabilities need every output listed; predict_confidence works at any size"
        ) from None
    workspace = proposer.workspaces[0]
    counts = workspace.spare
    for candidates in proposer.find(np.arange(len(problem)), weights, Request(0)):
        result.log_partitions[candidates.examples] = special.logsumexp(-candidates.margins, axis=1)
        chances = special.softmax(-candidates.margins, axis=1)
        for slot, example in enumerate(candidates.examples.tolist()):
            space, size = for_example(workspace.space, example), int(problem.sizes[example])
            n_rows, width = space.extent(size)
            if n_rows == 0:
                continue
            problem.run(
                _count_outputs, space, size, candidates.outputs[slot], chances[slot], counts
            )
            cells = counts.unary[:n_rows, :width].ravel()
            result.cells[result.bounds[example] : result.bounds[example + 1]] = cells


@kernel
def _marginalise(
    examples: Examples,
    start: int,
    stop: int,
    weights: Floats,
    workspace: Workspace,
    result: Marginals,
) -> None:
    scores, counts = workspace.scores, workspace.spare
    examples.features.score_shared(weights, scores)
    for example in range(start, stop):
        space, size = for_example(workspace.space, example), examples.output_size(example)
        examples.features.score_example(example, weights, scores)
        result.log_partitions[example] = space.marginals(size, scores, counts)
        n_rows, width = space.extent(size)
        for row in range(n_rows):
            for column in range(width):
                cell = result.bounds[example] + row * width + column
                result.cells[cell] = counts.unary[row, column]


@kernel
def _count_outputs(space: Space, size: int, outputs: Ints, chances: Floats, counts: Scores) -> None:
    counts.clear(*space.extent(size))
    for candidate in range(len(chances)):
        if chances[candidate] > 0:
            y = outputs[candidate, :size]
            space.visit(y, y[:0], chances[candidate], counts)


@kernel
def _score_truths(examples: Examples, weights: Floats, workspace: Workspace, into: Floats) -> None:
    examples.features.score_shared(weights, workspace.scores)
    for example in range(len(into)):
        scores = examples.features.score_example(example, weights, workspace.scores)
        truth = examples.truths[examples.span(example)]
        into[example] = for_example(workspace.space, example).score(truth, scores)


_MOST_PLACES = 256  # in one call of the kernel, so that Ctrl-C is heard


class _Branches(NamedTuple):
    """One branch for each place from `start` to `stop`, which keeps `parent` before that place."""

    parent: Ints
    start: int
    stop: int
    banned: Ints  # the values excluded at `start`; at a later place, the parent's is


def best_outputs(
    problem: Problem, weights: Floats, proposer: Proposer, seed: int, k: int
) -> list[list[tuple[Ints, float]]]:
    """For each example, up to `k` distinct outputs with their scores, best first."""
    if Ability.FAVOUR in problem.space.abilities():
        ranker = Ranker(problem, weights, proposer, seed)
        return [ranker.best(example, k) for example in range(len(problem))]
    batches = CandidateSearch(problem, proposer, Threads(1)).find(
        np.arange(len(problem)), weights, Request(seed)
    )
    return [
        list(itertools.islice(_distinct_proposals(problem, *found), k))
        for candidates in batches
        for found in zip(candidates.examples, candidates.outputs, -candidates.margins, strict=True)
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
    def __init__(self, problem: Problem, weights: Floats, proposer: Proposer, seed: int) -> None:
        self._problem, self._workspace = problem, problem.new_workspace()
        self._context = proposer, weights, seed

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
    proposer: Proposer,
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
                for_example(proposer, example), scored, parent[:place], banned, outputs
            )
            found[place - branches.start] = best
            for value in banned:
                space.favour(size, place, value, reward, biased)
        space.favour(size, place, parent[place], reward, biased)


@inline
def _best_member(
    proposer: Proposer, workspace: Workspace, prefix: Ints, banned: Ints, outputs: Ints
) -> float:
    """Put the best proposal that lies in a branch in `outputs[0]`, and return its true score."""
    best, y = -np.inf, outputs[1]
    for index in range(proposer.n_proposals()):
        proposer.propose(index, y, workspace.space, workspace.spare, workspace.random)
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
