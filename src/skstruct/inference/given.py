"""A structure under scores that the user gives as arrays or tensors."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example
from skstruct.compiled.threads import Threads
from skstruct.inference.candidates import CandidateSearch
from skstruct.inference.completion import completed
from skstruct.inference.distribution import Distribution, require_outputs
from skstruct.inference.k_best import k_best
from skstruct.inference.losses import CandidateLoss
from skstruct.inference.marginals import counts_of, exact_sums
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.padded import EdgeReader, PaddedBatch
from skstruct.inference.search import (
    EXACT,
    EXHAUSTIVE,
    FEW_OUTPUTS,
    MAX_OUTPUTS,
    SEARCHES,
    Proposer,
    Search,
    TooManyOutputsError,
    either,
    list_outputs,
    look_up,
    pick,
    prediction_searches,
)
from skstruct.inference.shapes import is_tensor
from skstruct.inference.space import Space
from skstruct.inference.tables import TableGradient
from skstruct.validation import options

if TYPE_CHECKING:
    from skstruct.inference.structure import BuiltIn

_SAMPLED_SUM = (
    "the outputs of example {} cannot be summed exactly, so its loss sums those that a search "
    "finds and may be far below -log p(y); to accept that, give search={!r}"
)

Numbers: TypeAlias = Any  # an array, or a tensor if any table was one
_Group: TypeAlias = tuple[Ints, Search, Proposer]  # some examples, and the search for them


class Ranked(NamedTuple):
    output: Any
    score: float


class Differentiable(NamedTuple):
    """A number for each example, with its derivatives by the scores."""

    values: Floats
    gradient: Callable[[], TableGradient]
    hessian_factor: int | None  # its Hessian over that of log Z; `None` if it is no multiple


class Scored:
    """What a structure's `given` returns: a batch of examples, each with a score for every part.

    An output's score is the sum of the scores of its parts, and p(y) ∝ exp score(y). Outputs have
    the form that `StructuredModel` uses. A true output may be padded as the scores are. It may be
    partial: `None` or NaN is an unknown entry, and a `set` lists candidates.

    If any table is a PyTorch tensor, results are tensors on its device, and numbers have gradients.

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
        tables: dict[str, Any],
        lengths: Any,
        n_jobs: int | None,
        read_edges: EdgeReader | None,
    ) -> None:
        self._structure, self._n_threads = structure, options.n_threads(n_jobs)
        self._padded = PaddedBatch(structure, tables, lengths, read_edges)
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
                require_outputs(examples, scores, chosen.kind != "randomized")
                spans = itertools.pairwise(bounds_of(self._batch.sizes[examples]).tolist())
                for example, (start, stop) in zip(examples.tolist(), spans, strict=True):
                    outputs[example] = self._output(best[start:stop])
        return outputs

    def top_k(
        self, k: int, *, search: str = "auto", n_restarts: int = 100, random_state: Any = 0
    ) -> list[list[Ranked]]:
        """For each example, up to `k` distinct `(output, score)` pairs, best first."""
        rankings: list[list[tuple[Ints, float]]] = [[] for _ in range(len(self._batch))]
        k, seed = options.count("k", k), options.seed(random_state)
        for examples, chosen, proposer in self._searches(search, n_restarts):
            found = k_best(self._batch, examples, self._tables, proposer, seed, k)
            scores = np.array([own[0][1] if own else -np.inf for own in found])
            require_outputs(examples, scores, chosen.kind != "randomized")
            for example, own in zip(examples, found, strict=True):
                rankings[example] = own
        return self._ranked(rankings)

    def sample(self, n: int, *, random_state: Any = None) -> list[list[Any]]:
        """For each example, `n` independent draws from p(y). They differ unless seeded."""
        n, seed = options.count("n", n), options.seed(random_state)
        return [list(map(self._output, own)) for own in self._distribution.samples(n, seed)]

    def log_partition(self) -> Numbers:
        """(batch,): log Z, where Z = Σ exp score(y) over all outputs."""
        sums = self._distribution
        return self._numbers(Differentiable(sums.log_partitions.copy(), lambda: sums.marginals, 1))

    def marginals(self) -> tuple[Numbers, ...]:
        """For each table that was given, the expected count of each entry under p(y).

        Each array has its table's shape, with zeros as padding. It is the gradient of the sum of
        `log_partition()`, so a table without a batch axis gets the sum over the examples.
        """
        return self._tables_of(self._distribution.marginals)

    def entropy(self) -> Numbers:
        """(batch,): −Σ p(y) log p(y), in nats."""
        sums = self._distribution
        return self._numbers(Differentiable(sums.entropies(), sums.entropy_gradient, None))

    def log_probability(self, y: Any) -> Numbers:
        """(batch,): log p(y) of an output for each example; −∞ if it has a forbidden part.

        The probability of a partial output is that of all the outputs that it allows.
        """
        (outputs, masks), sums = self._padded.encode(y), self._distribution
        if masks is not None:
            sums.log_partitions  # noqa: B018 (it raises if the sums cannot be exact)
            loss = self._differentiate(y, "conditional", "auto", 1, 0, self._needs_gradients)
            signs = -np.ones(len(loss.values))
            negated = Differentiable(-loss.values, lambda: loss.gradient().scaled(signs), None)
            return self._numbers(negated)
        values = np.minimum(self._batch.scores_of(outputs, self._tables) - sums.log_partitions, 0.0)

        def gradient() -> TableGradient:
            counts_of(self._batch, outputs, counts := sums.marginals.scaled(-np.ones(len(values))))
            return counts

        return self._numbers(Differentiable(values, gradient, -1))

    def loss(
        self,
        y: Any,
        *,
        objective: str = "margin",
        search: str = "auto",
        n_restarts: int = 20,
        random_state: Any = 0,
    ) -> Numbers:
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

        For a partial `y`, "conditional" sums over the outputs that it allows. The others take the
        best of those as `y`, and count mistakes only where something is known.
        """
        how = objective, search, n_restarts, random_state
        return self._numbers(self._differentiate(y, *how, self._needs_gradients))

    def loss_and_gradient(
        self,
        y: Any,
        *,
        objective: str = "margin",
        search: str = "auto",
        n_restarts: int = 20,
        random_state: Any = 0,
    ) -> tuple[Numbers, tuple[Numbers, ...]]:
        """`loss`, and for each table that was given, the gradient of the sum of the losses."""
        result = self._differentiate(y, objective, search, n_restarts, random_state, True)
        return self._numbers(result), self._tables_of(result.gradient())

    def _differentiate(
        self, y: Any, name: str, search: str, n_restarts: int, random_state: Any, is_wanted: bool
    ) -> Differentiable:
        """The losses. Their gradient is zeros, unless it `is_wanted`."""
        usable = {name: objective for name, objective in OBJECTIVES.items() if not objective.joint}
        if isinstance(name, str) and name in OBJECTIVES and OBJECTIVES[name].joint:
            raise ValueError(f"objective {name!r} needs a model of inputs; use {either(usable)}")
        objective, seed = look_up("objective", name, usable), options.seed(random_state)
        truths, masks = self._padded.encode(y)
        batch = replace(self._batch, truths=truths, masks=masks)
        if masks is not None:
            batch = replace(batch, truths=(truths := completed(batch, self._tables)))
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
        losses, amounts = np.zeros(len(batch)), np.full(len(batch), float(is_wanted))
        gradient = TableGradient.create(self._tables.layout, batch.space.new_scores())
        with Threads(self._n_threads) as threads:
            for examples, chosen, proposer in groups:
                if objective.soft and chosen.kind == "exact":
                    own = exact_sums(batch, examples, self._tables, amounts, gradient, threads)
                else:
                    loss = CandidateLoss(batch, objective, chosen, proposer, threads)
                    own = loss.differentiate(examples, self._tables, seed, amounts, gradient)
                losses[examples] = np.maximum(own, 0.0)
        is_exact = all(chosen.kind != "randomized" for _, chosen, _ in groups)
        factor = (1 if is_exact and masks is None else None) if objective.soft else 0
        return Differentiable(losses, lambda: gradient, factor)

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
            try:
                return chosen, search, list_outputs(batch.space, batch.sizes, chosen)
            except TooManyOutputsError as error:
                raise ValueError(f"{error}; choose another search") from None
        return chosen, search, search.proposer(batch.space, batch.sizes, n_restarts)

    @cached_property
    def _distribution(self) -> Distribution:
        return Distribution(self._batch, self._tables, self._n_threads, repr(self._structure))

    def _counts_of(self, outputs: Ints) -> TableGradient:
        counts_of(self._batch, outputs, counts := TableGradient.create(self._tables.layout))
        return counts

    # The subclass for tensors overrides the rest.

    _needs_gradients = False

    def _numbers(self, result: Differentiable) -> Numbers:
        return result.values

    def _tables_of(self, counts: TableGradient) -> tuple[Numbers, ...]:
        return self._padded.pad(counts)

    def _output(self, y: Ints) -> Any:
        return self._structure._decode(y)

    def _ranked(self, found: list[list[tuple[Ints, float]]]) -> list[list[Ranked]]:
        return [[Ranked(self._output(y), score) for y, score in own] for own in found]


def scored(
    structure: "BuiltIn",
    tables: dict[str, Any],
    lengths: Any,
    n_jobs: int | None,
    read_edges: EdgeReader | None = None,
) -> Scored:
    """`given`, from the tables by name. All but the first may be `None`."""
    first = next(iter(tables))
    tables = {name: own for name, own in tables.items() if own is not None or name == first}
    for name, table in tables.items():
        if isinstance(table, list | tuple) and any(map(is_tensor, table)):
            raise ValueError(f"{name} is a list of tensors; stack or pad them into one")
    if any(map(is_tensor, tables.values())):
        from skstruct.neural.given import ScoredTensors

        return ScoredTensors(structure, tables, lengths, n_jobs, read_edges)
    return Scored(structure, tables, lengths, n_jobs, read_edges)
