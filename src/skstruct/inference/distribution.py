"""p(y) ∝ exp score(y) under given tables: its exact sums, their derivatives, and samples."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch
from skstruct.inference.candidates import CandidateSearch, Request
from skstruct.inference.curvature import add_listed_curvature, exact_curvature
from skstruct.inference.marginals import exact_sums, listed_sums, normalise
from skstruct.inference.search import Listing, Samples, TooManyOutputsError, list_outputs
from skstruct.inference.space import Ability
from skstruct.inference.tables import TableGradient, Tables

_WITHOUT_SUMS = "argmax, top_k and the losses that take a maximum work at any size"


class Distribution:
    """Each example uses its space's algorithm if it has one, and otherwise lists its outputs."""

    def __init__(self, batch: Batch, tables: Tables, n_threads: int, name: str) -> None:
        self._batch, self._tables, self._n_threads = batch, tables, n_threads
        space, everything = batch.space, np.arange(len(batch))
        is_exact = np.full(len(batch), Ability.MARGINALS in space.abilities())
        for example in everything[~is_exact].tolist():
            is_exact[example] = Ability.MARGINALS in for_example(space, example).abilities()
        self._exact, self._listed = everything[is_exact], everything[~is_exact]
        self._cause = cause = f"{name} has no algorithm for sums and samples under these scores"
        if len(self._listed) and Ability.LIST not in space.abilities():
            raise ValueError(f"{cause}, and no method outputs to list them by; {_WITHOUT_SUMS}")
        self.log_partitions, self.marginals = self._sum()

    @cached_property
    def _listing(self) -> Listing:
        try:
            return list_outputs(self._batch.space, self._batch.sizes, self._listed)
        except TooManyOutputsError as error:
            raise ValueError(f"{error}; {self._cause}; {_WITHOUT_SUMS}") from None

    def _sum(self) -> tuple[Floats, TableGradient]:
        batch, tables, exact, listed = self._batch, self._tables, self._exact, self._listed
        totals, counts = np.empty(len(batch)), TableGradient.create(tables.layout)
        with Threads(self._n_threads) as threads:
            if len(exact):
                totals[exact] = exact_sums(
                    batch, exact, tables, np.ones(len(batch)), counts, threads
                )
            if len(listed):
                totals[listed] = listed_sums(batch, listed, tables, self._listing, counts, threads)
        require_outputs(np.arange(len(batch)), totals, is_certain=True)
        return totals, counts

    @cached_property
    def _finite_scores(self) -> tuple[Floats, Floats]:
        """A part that never occurs may score −∞, which is 0 here."""
        unary, pair = self._tables.unary, self._tables.pair
        return np.where(unary > -np.inf, unary, 0.0), np.where(pair > -np.inf, pair, 0.0)

    def entropies(self) -> Floats:
        return np.maximum(self.log_partitions - self.marginals.dot(*self._finite_scores), 0.0)

    def entropy_gradient(self) -> TableGradient:
        return self.curvature(*self._finite_scores).scaled(-np.ones(len(self._batch)))

    def curvature(self, unary: Floats, pair: Floats) -> TableGradient:
        """The derivative of the marginals, as the scores move in this direction."""
        batch, tables = self._batch, self._tables
        direction = Tables.create(tables.layout, batch.sizes, unary, pair)
        with Threads(self._n_threads) as threads:
            change = exact_curvature(batch, self._exact, tables, direction, threads)
            add_listed_curvature(
                batch, self._listed, tables, direction, self._listing, change, threads
            )
        return change

    def samples(self, n: int, seed: int) -> list[Ints]:
        """For each example, (draw, place)."""
        exact, sizes = self._exact, self._batch.sizes
        batch = replace(self._batch, keys=np.arange(len(sizes), dtype=np.uint64))
        samples: dict[int, Ints] = {}
        with Threads(self._n_threads) as threads:
            if len(exact):
                search = CandidateSearch(batch, Samples(n), threads)
                draws = search.proposals(exact, self._tables, seed)
                pieces = np.split(draws, bounds_of(sizes[exact])[1:-1], axis=1)
                samples.update(zip(exact.tolist(), pieces, strict=True))
            search = CandidateSearch(batch, self._listing, threads)
            for found in search.find(self._listed, self._tables, Request(0)):
                _, rows = normalise(-found.margins)
                for example, outputs, row in zip(found.examples, found.outputs, rows, strict=True):
                    picks = np.random.default_rng([seed, example]).choice(len(row), n, p=row)
                    samples[example] = outputs[picks, : sizes[example]]
        return [samples[example] for example in range(len(sizes))]


def require_outputs(examples: Ints, scores: Floats, is_certain: bool) -> None:
    for example in examples[scores == -np.inf]:
        if is_certain:
            raise ValueError(f"example {example} has no possible output: -inf forbids them all")
        raise ValueError(
            f"example {example} may have no possible output: -inf forbids all that the search "
            "found; forbid fewer parts, or raise n_restarts"
        )
