"""An objective's loss over the outputs that a search finds, and its gradient as counts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, select_pieces
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch, Examples, run
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.completion import AllowedSearch
from skstruct.inference.marginals import add_counted
from skstruct.inference.objectives import Objective
from skstruct.inference.scores import Backward, Scorer, Scores
from skstruct.inference.search import AUGMENTED, PROPOSAL, UNIFORM, LocalSearch, Proposer, Search
from skstruct.inference.space import Ability

# Where the violation is not score plus cost, no one weight on the cost leads to its maximum. So
# each restart gives the cost this share of the weight that the one before gave it.
_COST_DECAY = 0.5
_MAX_KEPT_DISTANCES = 2**25


class CandidateLoss:
    """The largest violation, or their soft maximum, over the candidates that a search finds.

    For a partial target, the best allowed output that the same search finds is the truth.
    """

    def __init__(
        self,
        batch: Batch,
        objective: Objective,
        search: Search,
        proposer: Proposer,
        threads: Threads,
    ) -> None:
        self._allowed, self._first_truths = None, batch.examples.truths
        if batch.masks is not None:
            batch = replace(batch)  # which gives it truths of its own to overwrite
            # Draws that do not climb would hardly ever be allowed.
            own = LocalSearch(proposer.n_proposals()) if search in (UNIFORM, PROPOSAL) else proposer
            self._allowed = AllowedSearch(batch, own, threads)
        self._batch, self._objective = batch, objective
        self._is_listed = search.kind == "exhaustive"
        self._search = CandidateSearch(batch, proposer, threads)
        self._task_loss = batch.task_loss if objective.uses_loss else None
        is_part_wise = self._task_loss is None and Ability.COST in batch.space.abilities()
        is_score_plus_cost = objective.cost_scale == 1 and is_part_wise
        self._request = Request(
            seed=0,
            cost_scale=float(search.augments or (search.kind == "exact" and is_score_plus_cost)),
            cost_decay=_COST_DECAY if search is AUGMENTED and not is_score_plus_cost else 1.0,
            distances=objective.needs_distances,
            fingerprints=objective.soft,
            worst_losses=objective.needs_distances,
        )
        # Where candidates outnumber parts, it is quicker to count the parts first.
        self._counts = batch.space.new_scores() if objective.soft and self._is_listed else None
        self._distances: dict[int, Floats] = {}  # by example

    def candidates(self, examples: Ints, scorer: Scorer, seed: int) -> Iterator[Candidates]:
        """In pieces, each valid until the next is asked for."""
        if seed != self._request.seed:
            self._request = self._request._replace(seed=seed)
        request = self._request
        if self._allowed is not None:
            bounds, truths, _ = self._batch.examples
            places = select_pieces(bounds, examples)[1]
            truths[places] = self._first_truths[places]  # so that no pass depends on earlier ones
            self._allowed.fill(examples, scorer, seed, truths)
        is_kept = request.distances and self._distances.keys() >= set(examples.tolist())
        if is_kept:
            request = request._replace(distances=False)
        for found in self._search.find(examples, scorer, request):
            if is_kept:
                found.distances[:] = [self._distances[example] for example in found.examples]
            elif request.distances and self._is_listed and self._allowed is None:
                self._keep_distances(found)
            if self._task_loss is not None:
                self._apply_task_loss(found)
            yield found

    def differentiate(
        self, examples: Ints, scorer: Scorer, seed: int, amounts: Floats, backward: Backward
    ) -> Floats:
        """Return these examples' losses, and add `amounts[example]` times each one's gradient."""
        losses, done = np.empty(len(examples)), 0
        for found in self.candidates(examples, scorer, seed):
            piece = losses[done : done + len(found.examples)]
            offsets, slopes = self._objective.terms(found)
            shares = np.zeros(slopes.shape)
            if self._objective.soft:
                self._soft_maximum(offsets - found.margins, found, piece, shares)
            else:
                _maximum(offsets, slopes, found, piece, shares)
            self.add_differences(found, shares * amounts[found.examples, None], backward)
            done += len(piece)
        return losses

    def add_differences(self, found: Candidates, amounts: Floats, backward: Backward) -> None:
        """Add `amounts[slot, candidate]` times the candidate's counts less the truth's."""
        examples, space = self._batch.examples, self._search.workspaces[0].space
        if isinstance(self._counts, Scores):
            run(space, add_counted, examples, space, self._counts, found, amounts, backward)
        else:
            run(space, _add_differences, examples, space, found, amounts, backward)

    def _keep_distances(self, found: Candidates) -> None:
        """H is slow to measure, and listed candidates are the same in every pass."""
        if len(self._batch) * found.distances.shape[1] <= _MAX_KEPT_DISTANCES:
            rows = zip(found.examples.tolist(), found.distances.copy(), strict=True)
            self._distances.update(rows)

    def _soft_maximum(
        self, violations: Floats, found: Candidates, losses: Floats, shares: Floats
    ) -> None:
        """log Σ exp violation, counting the true output and each distinct candidate once.

        For a partial target, the same sum over the allowed candidates is taken away.
        """
        fingerprints = found.fingerprints
        violations[fingerprints == 0] = -np.inf
        if not self._is_listed:
            order = np.argsort(fingerprints, axis=1, kind="stable")
            slots, places = np.nonzero(np.diff(np.take_along_axis(fingerprints, order, 1)) == 0)
            violations[slots, order[slots, places + 1]] = -np.inf
        losses[:], shares[:] = _log_sum_with_truth(violations)
        if self._allowed is not None:
            is_allowed = (found.losses == 0) & self._batch.are_partial[found.examples, None]
            log_sums, own = _log_sum_with_truth(np.where(is_allowed, violations, -np.inf))
            losses -= log_sums
            shares -= own

    def _apply_task_loss(self, found: Candidates) -> None:
        assert self._task_loss is not None
        examples = self._batch.examples
        for slot, example in enumerate(found.examples.tolist()):
            truth = examples.truths[examples.span(example)]
            is_used = np.isfinite(found.margins[slot])
            outputs = found.outputs[slot, is_used, : len(truth)]
            found.losses[slot, is_used] = self._task_loss(truth, outputs)
        found.worst_losses[:] = 1.0
        if self._objective.needs_distances and found.losses.max() > 1:
            raise ValueError(
                f"objective {self._objective.name!r} needs a loss of at most 1, "
                f"but it gave {found.losses.max():g}"
            )


def _log_sum_with_truth(violations: Floats) -> tuple[Floats, Floats]:
    """From (slot, candidate) to log (1 + Σ exp violation), and each candidate's share of it."""
    highest = violations.max(axis=1, initial=0.0)
    weights = np.exp(violations - highest[:, None])
    norms = weights.sum(axis=1) + np.exp(-highest)
    return highest + np.log(norms), weights / norms[:, None]


@kernel
def _maximum(
    offsets: Floats, slopes: Floats, found: Candidates, losses: Floats, shares: Floats
) -> None:
    """A mistake that ties with the true output is picked, or nothing would move scores of 0."""
    for slot in range(len(losses)):
        losses[slot], worst = 0.0, -1
        for index in range(offsets.shape[1]):
            violation = offsets[slot, index] - slopes[slot, index] * found.margins[slot, index]
            is_tie = worst < 0 and violation == 0 and found.losses[slot, index] > 0
            if violation > losses[slot] or is_tie:
                losses[slot], worst = violation, index
        if worst >= 0:
            shares[slot, worst] = slopes[slot, worst]


@kernel
def _add_differences(
    examples: Examples, spaces: Any, found: Candidates, amounts: Floats, backward: Backward
) -> None:
    """One thread adds, in a fixed order, so that rounding cannot depend on the thread count."""
    for slot, example in enumerate(found.examples):
        truth = examples.truths[examples.span(example)]
        for index in range(amounts.shape[1]):
            if amounts[slot, index] != 0:
                y, space = found.outputs[slot, index, : len(truth)], for_example(spaces, example)
                backward.add_difference(example, space, y, truth, amounts[slot, index])
