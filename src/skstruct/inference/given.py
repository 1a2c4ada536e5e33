"""A structure under scores that the user gives as arrays."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example
from skstruct.compiled.threads import Threads
from skstruct.inference.candidates import CandidateSearch, Request
from skstruct.inference.k_best import k_best
from skstruct.inference.losses import CandidateLoss
from skstruct.inference.marginals import exact_sums, listed_sums, normalise
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.padded import EdgeReader, PaddedBatch
from skstruct.inference.search import (
    EXACT,
    EXHAUSTIVE,
    FEW_OUTPUTS,
    MAX_OUTPUTS,
    SEARCHES,
    Listing,
    Proposer,
    Samples,
    Search,
    TooManyOutputsError,
    either,
    list_outputs,
    look_up,
    pick,
    prediction_searches,
)
from skstruct.inference.space import Ability, Space
from skstruct.inference.tables import TableGradient, sum_by_example
from skstruct.validation import options

if TYPE_CHECKING:
    from skstruct.inference.structure import BuiltIn

_WITHOUT_SUMS = "argmax, top_k and the losses that take a maximum work at any size"
_SAMPLED_SUM = (
    "the outputs of example {} cannot be summed exactly, so its loss sums those that a search "
    "finds and may be far below -log p(y); to accept that, give search={!r}"
)

_Group: TypeAlias = tuple[Ints, Search, Proposer]  # some examples, and the search for them


class Ranked(NamedTuple):
    output: Any
    score: float


class Scored:
    """What a structure's `given` returns: a batch of examples, each with a score for every part.

    An output's score is the sum of the scores of its parts, and p(y) ∝ exp score(y). Outputs have
    the form that `StructuredModel` uses. A true output may be padded as the scores are.

    Methods that search take these options:

    search
        "exact" is the structure's own algorithm, and "exhaustive" lists every output. "greedy",
        "augmented" and "uniform" are randomized, and may miss the best output. For each example,
        "auto" is "exact" if that is possible, "exhaustive" if there are at most 2,048 outputs, and
        otherwise randomized.
    n_restarts, random_state
        How many outputs a randomized search tries for each example, and its seed.

    Sums and samples are always exact. Where the structure has no algorithm for them, they list up
    to 100,000 outputs, and past that they raise a `ValueError`.
    """

    def __init__(
        self,
        structure: "BuiltIn",
        unary: Any,
        pair: Any,
        *,
        lengths: Any,
        n_jobs: int | None,
        read_edges: EdgeReader | None = None,
    ) -> None:
        self._structure, self._n_threads = structure, options.n_threads(n_jobs)
        self._padded = PaddedBatch(structure, unary, pair, lengths, read_edges)
        self._batch, self._tables = self._padded.batch, self._padded.tables

    def argmax(
        self, *, search: str = "auto", n_restarts: int = 100, random_state: Any = 0
    ) -> list[Any]:
        """For each example, the output of the highest score."""
        outputs: list[Any] = [None] * len(self._batch)
        seed, groups = options.seed(random_state), self._searches(search, n_restarts)
        with Threads(self._n_threads) as threads:
            for examples, chosen, proposer in groups:
                found = CandidateSearch(self._batch, proposer, threads)
                best, scores = found.best(examples, self._tables, seed)
                _require_outputs(examples, scores, chosen.kind != "randomized")
                for example, y in self._decoded(examples, best):
                    outputs[example] = y
        return outputs

    def top_k(
        self, k: int, *, search: str = "auto", n_restarts: int = 100, random_state: Any = 0
    ) -> list[list[Ranked]]:
        """For each example, up to `k` distinct `(output, score)` pairs, best first."""
        rankings: list[list[Ranked]] = [[] for _ in range(len(self._batch))]
        k, seed = options.count("k", k), options.seed(random_state)
        for examples, chosen, proposer in self._searches(search, n_restarts):
            found = k_best(self._batch, examples, self._tables, proposer, seed, k)
            scores = np.array([own[0][1] if own else -np.inf for own in found])
            _require_outputs(examples, scores, chosen.kind != "randomized")
            for example, own in zip(examples, found, strict=True):
                rankings[example] = [Ranked(self._structure._decode(y), score) for y, score in own]
        return rankings

    def sample(self, n: int, *, random_state: Any = None) -> list[list[Any]]:
        """For each example, `n` independent draws from p(y). They differ unless seeded."""
        n, seed = options.count("n", n), options.seed(random_state)
        self.log_partition()  # refuses what cannot be sampled
        samples: list[list[Any]] = [[] for _ in range(len(self._batch))]
        batch = replace(self._batch, keys=np.arange(len(self._batch), dtype=np.uint64))
        exact, listed, listing = self._summing
        with Threads(self._n_threads) as threads:
            search = CandidateSearch(batch, Samples(n), threads)
            for draw in search.proposals(exact, self._tables, seed) if len(exact) else ():
                for example, y in self._decoded(exact, draw):
                    samples[example].append(y)
            search = CandidateSearch(batch, listing, threads)
            for found in search.find(listed, self._tables, Request(0)):
                _, rows = normalise(-found.margins)
                for example, outputs, row in zip(found.examples, found.outputs, rows, strict=True):
                    picks = np.random.default_rng([seed, example]).choice(len(row), n, p=row)
                    drawn = outputs[picks, : batch.sizes[example]]
                    samples[example] = list(map(self._structure._decode, drawn))
        return samples

    def log_partition(self) -> Floats:
        """(batch,): log Z, where Z = Σ exp score(y) over all outputs."""
        return self._sums[0].copy()

    def marginals(self) -> tuple[Floats, ...]:
        """For each table that was given, the expected count of each entry under p(y).

        Each array has its table's shape, with zeros as padding. It is the gradient of the sum of
        `log_partition()`, so a table without a batch axis gets the sum over the examples.
        """
        return self._padded.pad(self._sums[1])

    def entropy(self) -> Floats:
        """(batch,): −Σ p(y) log p(y), in nats."""
        (log_partitions, counts), tables = self._sums, self._tables
        expected = _dot(counts.unary, tables.unary, tables.layout.unary_bounds)
        expected += _dot(counts.pair, tables.pair, tables.layout.pair_bounds)
        return np.maximum(log_partitions - expected, 0.0)

    def log_probability(self, y: Any) -> Floats:
        """(batch,): log p(y) of an output for each example; −∞ if it has a forbidden part."""
        scores = self._batch.scores_of(self._padded.encode(y), self._tables)
        return np.minimum(scores - self._sums[0], 0.0)

    def loss(
        self,
        y: Any,
        *,
        objective: str = "margin",
        search: str = "auto",
        n_restarts: int = 20,
        random_state: Any = 0,
    ) -> Floats:
        """(batch,): an objective's loss, given the true output of each example.

        With m(y') = score(y) − score(y'), the number of mistakes l, their share d, and the L1
        distance H between the counts of the parts of y and y', `objective` is one of:

        - "margin": max l − m
        - "slack": max l · (1 − m)
        - "max-loss": max d · (1 + H − m)
        - "perceptron": max −m
        - "conditional": log Σ exp −m, which is −log p(y)

        A randomized search takes the maximum or the sum over the outputs that it finds and the true
        one, which gives a lower bound. `search="exact"` or `"exhaustive"` rules that out.
        "conditional" lists up to 100,000 outputs, and warns where "auto" has to search instead.
        """
        return self._differentiate(y, objective, search, n_restarts, random_state, 0.0)[0]

    def loss_and_gradient(
        self,
        y: Any,
        *,
        objective: str = "margin",
        search: str = "auto",
        n_restarts: int = 20,
        random_state: Any = 0,
    ) -> tuple[Floats, tuple[Floats, ...]]:
        """`loss`, and for each table that was given, the gradient of the sum of the losses."""
        losses, gradient = self._differentiate(y, objective, search, n_restarts, random_state, 1.0)
        return losses, self._padded.pad(gradient)

    def _differentiate(
        self, y: Any, name: str, search: str, n_restarts: int, random_state: Any, amount: float
    ) -> tuple[Floats, TableGradient]:
        """The losses, and `amount` times the gradient of their sum."""
        usable = {name: objective for name, objective in OBJECTIVES.items() if not objective.joint}
        if isinstance(name, str) and name in OBJECTIVES and OBJECTIVES[name].joint:
            raise ValueError(f"objective {name!r} needs a model of inputs; use {either(usable)}")
        objective, seed = look_up("objective", name, usable), options.seed(random_state)
        batch = replace(self._batch, truths=(truths := self._padded.encode(y)))
        if self._tables.forbids_any():
            scores = batch.scores_of(truths, self._tables)
            for example in np.flatnonzero(scores == -np.inf).tolist():
                part = self._padded.forbidden_part(example, truths[batch.examples.span(example)])
                raise ValueError(f"the output of example {example} has {part}, which is -inf")
        n_listed, purpose = MAX_OUTPUTS if objective.soft else FEW_OUTPUTS, f"objective {name!r}"
        groups = self._searches(search, n_restarts, objective.searches_for, purpose, n_listed)
        for examples, chosen, _ in groups:
            if objective.soft and search == "auto" and chosen.kind == "randomized":
                warnings.warn(_SAMPLED_SUM.format(examples[0], chosen.name), stacklevel=3)
        losses, amounts = np.zeros(len(batch)), np.full(len(batch), amount)
        gradient = TableGradient.create(self._tables.layout, batch.space.new_scores())
        with Threads(self._n_threads) as threads:
            for examples, chosen, proposer in groups:
                if objective.soft and chosen.kind == "exact":
                    own = exact_sums(batch, examples, self._tables, amounts, gradient, threads)
                else:
                    loss = CandidateLoss(batch, objective, chosen, proposer, threads)
                    own = loss.differentiate(examples, self._tables, seed, amounts, gradient)
                losses[examples] = np.maximum(own, 0.0)
        return losses, gradient

    def _searches(
        self,
        name: str,
        n_restarts: int,
        searches_for: Callable[[Space], list[Search]] = prediction_searches,
        purpose: str = "argmax and top_k",
        n_listed: int = FEW_OUTPUTS,
    ) -> list[_Group]:
        """The examples in groups that one search serves. Each example's is chosen for it alone."""
        n_restarts, batch = options.count("n_restarts", n_restarts), self._batch
        groups: dict[str, list[int]] = defaultdict(list)
        if len(batch) and name in ("auto", EXACT.name) and EXACT in searches_for(batch.space):
            return [self._prepare(EXACT, list(range(len(batch))), n_restarts)]
        structure = repr(self._structure)
        for example, size in enumerate(batch.sizes.tolist()):
            space = for_example(batch.space, example)
            usable = [search.name for search in searches_for(space)]
            context = f"{purpose} on example {example} of {structure}"
            chosen = pick("search", name, SEARCHES, usable, context)
            may_list = name == "auto" and chosen.kind == "randomized" and EXHAUSTIVE.name in usable
            is_small = may_list and space.n_outputs(size) <= n_listed
            groups[EXHAUSTIVE.name if is_small else chosen.name].append(example)
        return [self._prepare(SEARCHES[name], own, n_restarts) for name, own in groups.items()]

    def _prepare(self, search: Search, examples: list[int], n_restarts: int) -> _Group:
        chosen, batch = np.array(examples), self._batch
        if search is EXHAUSTIVE:
            return chosen, search, self._list(chosen, "choose another search")
        return chosen, search, search.proposer(batch.space, batch.sizes, n_restarts)

    @cached_property
    def _summing(self) -> tuple[Ints, Ints, Listing]:
        """The examples that have an algorithm for sums; the others; and their outputs."""
        space, everything = self._batch.space, np.arange(len(self._batch))
        is_exact = np.full(len(everything), Ability.MARGINALS in space.abilities())
        for example in everything[~is_exact].tolist():
            is_exact[example] = Ability.MARGINALS in for_example(space, example).abilities()
        cause = f"{self._structure!r} has no algorithm for sums and samples under these scores"
        if not is_exact.all() and Ability.LIST not in space.abilities():
            raise ValueError(f"{cause}, and no method outputs to list them by; {_WITHOUT_SUMS}")
        listing = self._list(everything[~is_exact], f"{cause}; {_WITHOUT_SUMS}")
        return everything[is_exact], everything[~is_exact], listing

    @cached_property
    def _sums(self) -> tuple[Floats, TableGradient]:
        """log Z and the marginals."""
        batch, tables, (exact, listed, listing) = self._batch, self._tables, self._summing
        log_partitions, counts = np.empty(len(batch)), TableGradient.create(tables.layout)
        with Threads(self._n_threads) as threads:
            if len(exact):
                ones = np.ones(len(batch))
                log_partitions[exact] = exact_sums(batch, exact, tables, ones, counts, threads)
            log_partitions[listed] = listed_sums(batch, listed, tables, listing, counts, threads)
        _require_outputs(np.arange(len(batch)), log_partitions, is_certain=True)
        return log_partitions, counts

    def _list(self, examples: Ints, remedy: str) -> Listing:
        try:
            return list_outputs(self._batch.space, self._batch.sizes, examples)
        except TooManyOutputsError as error:
            raise ValueError(f"{error}; {remedy}") from None

    def _decoded(self, examples: Ints, outputs: Ints) -> Iterator[tuple[int, Any]]:
        pieces = np.split(outputs, bounds_of(self._batch.sizes[examples])[1:-1])
        return zip(examples.tolist(), map(self._structure._decode, pieces), strict=True)


def _dot(counts: Floats, scores: Floats, bounds: Ints) -> Floats:
    """(example,): the expected score, in which a part that never occurs may score −∞."""
    finite = np.resize(np.where(scores > -np.inf, scores, 0.0), len(counts))  # repeats if shared
    return sum_by_example(counts * finite, bounds)


def _require_outputs(examples: Ints, scores: Floats, is_certain: bool) -> None:
    for example in examples[scores == -np.inf]:
        if is_certain:
            raise ValueError(f"example {example} has no possible output: -inf forbids them all")
        raise ValueError(
            f"example {example} may have no possible output: -inf forbids all that the search "
            "found; forbid fewer parts, or raise n_restarts"
        )
