"""Inference under linear weights: best outputs, the k best, samples and marginals."""

from collections import defaultdict
from typing import Any, NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import extents_of
from skstruct.inference.candidates import CandidateSearch, KeptSearch
from skstruct.inference.k_best import k_best
from skstruct.inference.kept import KeptSpaces
from skstruct.inference.marginals import exact_sums, listed_sums
from skstruct.inference.search import Argmax, Listing, Proposer, TooManyOutputsError, list_outputs
from skstruct.inference.space import Ability
from skstruct.inference.tables import Layout, TableGradient
from skstruct.linear.problem import Problem

_IN_ORDER = np.arange(KeptSearch.MOST_EXAMPLES)
_NO_KEYS = np.zeros(KeptSearch.MOST_EXAMPLES, np.uint64)


class Predictions:
    """Searches for the best outputs, under any weights, of any of a problem's examples."""

    def __init__(self, problem: Problem, proposer: Proposer, threads: Threads, seed: int) -> None:
        self.problem, self.seed = problem, seed
        # A search's workspace suits one kind of weights, and noise makes sparse weights dense.
        self._searches: dict[type, CandidateSearch] = defaultdict(
            lambda: CandidateSearch(problem.batch, proposer, threads)
        )

    def decode(self, weights: Floats, examples: Ints) -> Ints:
        """The outputs of these examples, end to end."""
        search = self._searches[type(weights)]
        return search.best(examples, self.problem.scorer(weights, examples), self.seed)[0]


class Searcher(Protocol):
    """The options of prediction. Equal ones search alike."""

    @property
    def n_jobs(self) -> int | None: ...

    def proposer(self, problem: Problem) -> Proposer: ...

    def threads(self) -> Threads: ...


class _Ready(NamedTuple):
    search: KeptSearch
    purpose: tuple[Any, ...]
    weights: Floats  # held so that no other array can take their identity
    is_exact: bool  # and so draws no random numbers


def decode(
    problem: Problem, weights: Floats, proposer: Proposer, threads: Threads, seed: int
) -> Ints:
    """The predicted outputs of all examples, end to end."""
    return Predictions(problem, proposer, threads, seed).decode(weights, np.arange(len(problem)))


def decode_ready(
    kept: KeptSpaces, problem: Problem, weights: Floats, searcher: Searcher, seed: int
) -> Ints:
    """As `decode`, but a few examples in a kept space take a search that earlier calls made."""
    spares, count = kept.spares_of(problem.space), len(problem.sizes)
    is_few = count == 1 or (0 < count <= KeptSearch.MOST_EXAMPLES and searcher.n_jobs in (None, 1))
    if spares is None or not is_few or problem.truths is not None:
        with searcher.threads() as threads:
            return decode(problem, weights, searcher.proposer(problem), threads, seed)
    scorer = problem.scorer(weights, _IN_ORDER[:count])
    purpose = id(weights), type(problem.features), searcher, seed
    ready = spares.take()
    if ready is None or ready.purpose != purpose:
        with searcher.threads() as threads:
            if isinstance(proposer := searcher.proposer(problem), Listing):  # of these examples
                return decode(problem, weights, proposer, threads, seed)
        search = KeptSearch(problem.batch, proposer, scorer, seed)
        ready = _Ready(search, purpose, weights, isinstance(proposer, Argmax))
    best = ready.search.best(problem.sizes, _NO_KEYS if ready.is_exact else problem.keys(), scorer)
    spares.give_back(ready)
    return best


def propose_all(
    problem: Problem, weights: Floats, proposer: Proposer, threads: Threads, seed: int
) -> Ints:
    """(proposal, place): every proposal of a proposer that makes as many for each example."""
    search = CandidateSearch(problem.batch, proposer, threads)
    return search.proposals(np.arange(len(problem)), problem.scorer(weights), seed)


def best_outputs(
    problem: Problem, weights: Floats, proposer: Proposer, seed: int, k: int
) -> list[list[tuple[Ints, float]]]:
    """For each example, up to `k` distinct outputs with their scores, best first."""
    everything = np.arange(len(problem))
    return k_best(problem.batch, everything, problem.scorer(weights), proposer, seed, k)


def scores_of(problem: Problem, weights: Floats, outputs: Ints) -> Floats:
    """(example,): the score of one output for each example. The outputs are given end to end."""
    return problem.batch.scores_of(outputs, problem.scorer(weights, np.arange(len(problem))))


class Marginals(NamedTuple):
    log_partitions: Floats  # (example,)
    cells: Floats  # each example's `Scores.unary`, unpadded and flat, end to end
    bounds: Ints


def marginals(problem: Problem, weights: Floats, threads: Threads) -> Marginals:
    """Of a problem without truths."""
    batch, everything = problem.batch, np.arange(len(problem))
    scorer = problem.scorer(weights, everything)
    counts = TableGradient.create(Layout.create(extents_of(batch.space, batch.sizes)))
    if Ability.MARGINALS in batch.space.abilities():
        log_partitions = exact_sums(batch, everything, scorer, np.ones(len(batch)), counts, threads)
    elif Ability.LIST not in batch.space.abilities():
        raise ValueError("probabilities need every output listed, which this structure cannot do")
    else:
        try:
            listing = list_outputs(batch.space, batch.sizes)
        except TooManyOutputsError as error:
            raise ValueError(
                f"{error}; where pairs are scored, or a structure has no algorithm for sums, "
                "probabilities need every output listed; predict_confidence works at any size"
            ) from None
        log_partitions = listed_sums(batch, everything, scorer, listing, counts, threads)
    return Marginals(log_partitions, np.minimum(counts.unary, 1.0), counts.layout.unary_bounds)
