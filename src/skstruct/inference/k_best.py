"""The k best outputs, in whichever way the space and the search allow."""

import heapq
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.lawler import Ranking
from skstruct.inference.scores import Scorer
from skstruct.inference.search import Argmax, Beam, Listing, LocalSearch, Proposer
from skstruct.inference.searched_branches import SearchedBranches
from skstruct.inference.space import Ability

_LAST_DRAWS = 200


class Lead(NamedTuple):
    """An output that may be among the best, with whatever its space needs to go on from it."""

    score: float
    y: Any
    branch: Any = None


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
        searched = SearchedBranches(batch, scorer, proposer, seed)
        rankings = (searched.ranking(example, k) for example in examples.tolist())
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
