"""The k best outputs, by Lawler's method.

The outputs not yet listed fall into branches: those that agree with a listed output on some places
and differ from it on the next. A heap holds each branch's best score. Any search can find that, if
belonging to the branch is rewarded by more than anything else is worth. So the list is exact
whenever the search is.
"""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, inline, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch, Examples, Workspace, run
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.scores import Scorer, Scores
from skstruct.inference.search import Argmax, Beam, Listing, LocalSearch, Proposer
from skstruct.inference.space import Ability

_LAST_DRAWS = 200
_MAX_PLACES = 256  # in one call of the kernel, so that Ctrl-C is heard
# A reward that outweighs a mask such as -1e30 rounds all other scores away, so this is tried first.
_MODERATE_REWARD = 1e6

Ranking: TypeAlias = Iterator[tuple[Ints, float]]


class Branch(NamedTuple):
    """The outputs that agree with `parent` on the first `depth` places, and avoid `banned` next."""

    parent: Ints
    depth: int
    banned: Ints


class Lead(NamedTuple):
    """An output that may be among the best, with whatever its space needs to go on from it."""

    score: float
    y: Any
    branch: Any = None


class Brancher(Protocol):
    """Searches the branches of one example."""

    order: Ints  # the places of an output, in the order in which branches fix them

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        """The best output of a branch, and its score, which is −∞ if there is none."""

    def split(self, branch: Branch) -> Floats:
        """The best score of the branch, then of each deeper one that bans the parent's value."""


def best_first(brancher: Brancher) -> Ranking:
    """Every output that is not forbidden, with its score, as lazily as it is asked for."""
    size, nothing = len(brancher.order), np.zeros(0, np.int32)
    branch = Branch(np.zeros(size, np.int32), 0, nothing)
    heap: list[tuple[float, int, int, Branch, Iterator[tuple[float, int]]]] = []

    def push_next(rank: int, split: Branch, waiting: Iterator[tuple[float, int]]) -> None:
        for negated_score, offset in itertools.islice(waiting, 1):
            if negated_score < np.inf:
                heapq.heappush(heap, (negated_score, rank, offset, split, waiting))

    for rank in itertools.count():
        y, score = brancher.solve(branch) if size else (nothing, 0.0)
        if score > -np.inf:
            yield y, score
        if score > -np.inf and size:
            split = Branch(
                y, branch.depth, np.append(branch.banned, y[brancher.order[branch.depth]])
            )
            negated = -brancher.split(split)
            offsets = negated.argsort(kind="stable")
            push_next(rank, split, zip(negated[offsets].tolist(), offsets.tolist(), strict=True))
        if not heap:
            return
        _, parent_rank, offset, branch, waiting = heapq.heappop(heap)
        push_next(parent_rank, branch, waiting)
        if offset:
            depth = branch.depth + offset
            branch = Branch(branch.parent, depth, branch.parent[brancher.order[depth : depth + 1]])


def k_best(
    batch: Batch, examples: Ints, scorer: Scorer, proposer: Proposer, seed: int, k: int
) -> list[list[tuple[Ints, float]]]:
    """For each of these examples, up to `k` distinct outputs with their scores, best first."""
    if isinstance(proposer, Beam):
        proposer = Beam.create(max(proposer.width, k))
    if hasattr(batch.space, "alternatives") and not isinstance(proposer, Listing):
        rankings = _Exploration(batch, scorer, proposer, seed).rankings(examples)
    elif isinstance(proposer, Listing) or Ability.FAVOUR not in batch.space.abilities():
        rankings = _ranked_proposals(batch, examples, scorer, proposer, seed)
    else:
        searched = _SearchedBranches(batch, scorer, proposer, seed)
        rankings = map(searched.ranking, examples.tolist())
    # An inexact search may find a better output in a later branch.
    return [sorted(itertools.islice(own, k), key=lambda found: -found[1]) for own in rankings]


def _ranked_proposals(
    batch: Batch, examples: Ints, scorer: Scorer, proposer: Proposer, seed: int
) -> Iterator[Ranking]:
    """For a search that proposes every output anyway, or cannot be steered into a branch."""

    def distinct(example: int, outputs: Ints, scores: Floats) -> Ranking:
        space, kept = for_example(batch.space, example), list[Ints]()
        for index in np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]:
            y = outputs[index, : batch.sizes[example]].copy()
            if isinstance(proposer, Beam) and kept and np.array_equal(kept[-1], y):
                return
            is_distinct = isinstance(proposer, Listing | Beam)
            is_distinct &= not hasattr(space, "has_hidden_parts")  # vectors may decode alike
            if is_distinct or all(space.loss(other, y) > 0 for other in kept):
                kept.append(y)
                yield y, float(scores[index])

    for found in CandidateSearch(batch, proposer, Threads(1)).find(examples, scorer, Request(seed)):
        yield from map(distinct, found.examples, found.outputs, -found.margins)


class _Exploration:
    """For a space whose `alternatives(lead, scores, relaxed, is_exact)` gives leads, best first.

    It starts from what the search proposes, and always goes on from the best output not yet listed.
    """

    def __init__(self, batch: Batch, scorer: Scorer, proposer: Proposer, seed: int) -> None:
        self._batch, self._proposer, self._seed = batch, proposer, seed
        self._scorers, self._space = (scorer, scorer.relaxed()), private_copy(batch.space)
        self._memories = [scorer.new_memory(self._space) for _ in self._scorers]

    def rankings(self, examples: Ints) -> Iterator[Ranking]:
        search = CandidateSearch(self._batch, self._proposer, Threads(1))
        for found in search.find(examples, self._scorers[0], Request(self._seed)):
            yield from (self._ranking(found, slot) for slot in range(len(found.examples)))

    def _ranking(self, found: Candidates, slot: int) -> Ranking:
        example, is_exact = int(found.examples[slot]), isinstance(self._proposer, Argmax)
        scores = [
            _scores_of(self._space, scorer, example, memory)
            for scorer, memory in zip(self._scorers, self._memories, strict=True)
        ]
        space, kept, tickets = for_example(self._space, example), list[Any](), itertools.count()
        heap: list[tuple[float, int, Lead, Iterator[Lead]]] = []

        def push_next(leads: Iterator[Lead]) -> None:
            for lead in itertools.islice(leads, 1):
                heapq.heappush(heap, (-lead.score, next(tickets), lead, leads))

        for starts in (self._leads(found, slot), self._draws(example)):
            push_next(starts)
            while heap:
                _, _, lead, leads = heapq.heappop(heap)
                if all(space.loss(other, lead.y) > 0 for other in kept):
                    kept.append(lead.y)
                    yield lead.y, lead.score
                    push_next(space.alternatives(lead, *scores, is_exact))
                push_next(leads)

    def _leads(self, found: Candidates, slot: int) -> Iterator[Lead]:
        margins, size = found.margins[slot], self._batch.sizes[found.examples[slot]]
        for index in np.argsort(margins, kind="stable")[: np.isfinite(margins).sum()]:
            yield Lead(-float(margins[index]), found.outputs[slot, index, :size].copy())

    def _draws(self, example: int) -> Iterator[Lead]:
        """The last resort, where alternatives do not lead everywhere."""
        if Ability.DRAW in self._space.abilities():
            search = CandidateSearch(self._batch, LocalSearch(_LAST_DRAWS, 0), Threads(1))
            found = search.find(np.array([example]), self._scorers[0], Request(self._seed))
            yield from self._leads(next(found), 0)


def _scores_of(space: Any, scorer: Scorer, example: int, memory: Any) -> Any:
    if not isinstance(space, tuple):
        return scorer.score_example(example, memory)
    _fill(scorer, example, memory)
    return memory


@kernel
def _fill(scorer: Scorer, example: int, memory: Any) -> None:
    scorer.score_shared(memory)
    scorer.score_example(example, memory)


class _SearchedBranches:
    """The `Brancher` for any space that has `favour`, turned to one example at a time."""

    def __init__(self, batch: Batch, scorer: Scorer, proposer: Proposer, seed: int) -> None:
        self._batch, self._scorer, self._proposer, self._seed = batch, scorer, proposer, seed
        self._relaxed, self._workspace = scorer.relaxed(), batch.new_workspace(scorer)
        self.order: Ints = np.arange(0)
        self._biased = scorer.new_memory(self._workspace.space)

    def ranking(self, example: int) -> Ranking:
        """By this brancher, or for exact search by any `brancher` or `ranking` of the space."""
        space, size = self._workspace.space, int(self._batch.sizes[example])
        spread = run(space, _score, self._scorer, example, size, self._workspace)
        own, scores = for_example(space, example), self._workspace.scores
        if isinstance(self._proposer, Argmax) and hasattr(own, "ranking"):
            ranking: Ranking = own.ranking(size, scores)
            return ranking
        if isinstance(self._proposer, Argmax) and hasattr(space, "brancher"):
            return best_first(own.brancher(size, scores))
        self.order, self._example = np.arange(size), example
        self._rewards = [1.0 + spread]
        if spread > 1000 * _MODERATE_REWARD:
            self._rewards.insert(0, _MODERATE_REWARD)
        return best_first(self)

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        (score,), y = self._search(branch, branch.depth + 1)
        return y, float(score)

    def split(self, branch: Branch) -> Floats:
        y, pieces = branch.parent, []
        for start in range(branch.depth, len(y), _MAX_PLACES):
            first = branch if start == branch.depth else Branch(y, start, y[start : start + 1])
            pieces.append(self._search(first, min(start + _MAX_PLACES, len(y)))[0])
        return np.concatenate(pieces)

    def _search(self, branch: Branch, stop: int) -> tuple[Floats, Ints]:
        """The best score of each branch up to the depth `stop`, and the best output of the last."""
        scores = np.full(stop - branch.depth, -np.inf)
        outputs = np.zeros((2, len(branch.parent)), np.int32)
        search = self._batch.examples, self._example, self._proposer, self._seed
        scoring = self._scorer, self._relaxed, self._workspace, self._biased
        for reward in self._rewards:
            arguments: Any = *search, *scoring, branch, reward, scores, outputs
            run(self._batch.space, _search_branches, *arguments)
        return scores, outputs[0]


@kernel
def _score(scorer: Scorer, example: int, size: int, workspace: Workspace) -> float:
    """Put an example's scores in the workspace, and return their spread."""
    scorer.score_shared(workspace.scores)
    scores = scorer.score_example(example, workspace.scores)
    return scores.spread(for_example(workspace.space, example).extents(size))


@kernel
def _search_branches(
    examples: Examples,
    example: int,
    proposer: Proposer,
    seed: int,
    scorer: Scorer,
    relaxed: Scorer,
    workspace: Workspace,
    memory: Any,
    branch: Branch,
    reward: float,
    found: Floats,
    outputs: Ints,
) -> None:
    """Search the branches whose score in `found` is still −∞."""
    scorer.score_shared(workspace.scores)
    relaxed.score_shared(memory)
    biased = relaxed.score_example(example, memory)
    scored = workspace.reading(example, scorer.score_example(example, workspace.scores))
    space, parent, own = scored.space, branch.parent, for_example(proposer, example)
    for place in range(branch.depth + len(found)):
        if place >= branch.depth and found[place - branch.depth] == -np.inf:
            banned = branch.banned if place == branch.depth else parent[place : place + 1]
            for value in banned:
                space.favour(len(parent), place, value, -reward, biased)
            workspace.random.restart(seed + place, examples.keys[example])
            best = _best_member(own, scored, biased, Branch(parent, place, banned), outputs)
            found[place - branch.depth] = best
            for value in banned:
                space.favour(len(parent), place, value, reward, biased)
        space.favour(len(parent), place, parent[place], reward, biased)


@inline
def _best_member(
    proposer: Proposer, workspace: Workspace, biased: Scores, branch: Branch, outputs: Ints
) -> float:
    """Put the best proposal that lies in a branch in `outputs[0]`, and return its true score."""
    best, y = -np.inf, outputs[1]
    for index in range(proposer.n_proposals()):
        is_best = proposer.propose(index, y, workspace.space, biased, workspace.random)
        if _belongs(y, branch):
            score = workspace.space.score(y, workspace.scores)
            if score > best:
                best = score
                for place in range(len(y)):
                    outputs[0, place] = y[place]
        if is_best:
            break
    return best


@inline
def _belongs(y: Ints, branch: Branch) -> bool:
    belongs = True
    for place in range(branch.depth):
        belongs &= y[place] == branch.parent[place]
    for value in branch.banned:
        belongs &= y[branch.depth] != value
    return belongs
