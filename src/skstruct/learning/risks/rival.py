"""The loss over the rivals that a search finds."""

from collections.abc import Iterator

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import Gradient
from skstruct.features.protocol import Creditor, add_difference
from skstruct.learning.objectives import Objective
from skstruct.learning.problem import Examples, Problem
from skstruct.learning.risks.base import Risk
from skstruct.learning.rivals import Request, RivalFinder, Rivals
from skstruct.search import Search
from skstruct.spaces.protocol import Ability, Space
from skstruct.spaces.scores import Scores

# Where the violation is not score plus cost, no one weight on the cost leads to its maximum, so
# each climb gives the cost this share of the weight that the climb before gave it.
_COST_DECAY = 0.5
_MOST_KEPT_DISTANCES = 2**25


class RivalRisk(Risk):
    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        search: Search,
        threads: Threads,
        restarts: int = 1,
    ) -> None:
        super().__init__(problem, objective, search, threads)
        finder = search.finder(problem.space, problem.sizes, restarts)
        self._finder = RivalFinder(problem, finder, threads)
        self._task_loss = problem.task_loss if objective.uses_loss else None
        is_part_wise = self._task_loss is None and Ability.COST in problem.space.abilities()
        is_aimed = objective.cost_scale == 1 and is_part_wise
        self._request = Request(
            seed=0,
            cost_scale=float(search.augments or (search.covers == "best" and is_aimed)),
            cost_decay=_COST_DECAY if search.augments and not is_aimed else 1.0,
            distances=objective.needs_distances,
            fingerprints=objective.soft,
        )
        self._distances: dict[int, Floats] = {}  # by example

    def rivals(self, examples: Ints, weights: Floats, seed: int) -> Iterator[Rivals]:
        request = self._request._replace(seed=seed)
        is_kept = request.distances and self._distances.keys() >= set(examples.tolist())
        if is_kept:
            request = request._replace(distances=False)
        for rivals in self._finder.find(examples, weights, request):
            if is_kept:
                rivals.distances[:] = [self._distances[example] for example in rivals.examples]
            elif request.distances and self.search.covers == "all":
                self._keep_distances(rivals)
            if self._task_loss is not None:
                self._apply_task_loss(rivals)
            yield rivals

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        losses, done = np.empty(len(examples)), 0
        for rivals in self.rivals(examples, weights, seed):
            piece = losses[done : done + len(rivals.examples)]
            offsets, slopes = self.objective.terms(rivals)
            shares = np.zeros_like(slopes)
            if self.objective.soft:
                self._share_softly(offsets - rivals.margins, rivals.fingerprints, piece, shares)
            else:
                _pick_worst(offsets, slopes, rivals, piece, shares)
            self.credit(rivals, shares * amounts[rivals.examples, None], gradient)
            done += len(piece)
        return losses

    def credit(self, rivals: Rivals, amounts: Floats, gradient: Gradient) -> None:
        """Add `amounts[slot, rival]` times φ(x, rival) − φ(x, truth)."""
        examples, workspace = self.problem.examples, self._finder.workspaces[0]
        is_dense = self.objective.soft and self.search.covers == "all"
        if is_dense and isinstance(workspace.spare, Scores):
            _add_counted(examples, workspace.space, workspace.spare, rivals, amounts, gradient)
        else:
            self.problem.run(_add_rivals, examples, workspace.space, rivals, amounts, gradient)

    def _keep_distances(self, rivals: Rivals) -> None:
        """H is slow to measure, and listed rivals are the same in every pass."""
        if len(self.problem) * rivals.distances.shape[1] <= _MOST_KEPT_DISTANCES:
            rows = zip(rivals.examples.tolist(), rivals.distances.copy(), strict=True)
            self._distances.update(rows)

    def _share_softly(
        self, violations: Floats, fingerprints: Ints, losses: Floats, shares: Floats
    ) -> None:
        """The sum counts the true output and each distinct rival once."""
        violations[fingerprints == 0] = -np.inf
        if self.search.covers != "all":
            order = np.argsort(fingerprints, axis=1, kind="stable")
            slots, places = np.nonzero(np.diff(np.take_along_axis(fingerprints, order, 1)) == 0)
            violations[slots, order[slots, places + 1]] = -np.inf
        highest = violations.max(axis=1, initial=0.0)
        np.exp(violations - highest[:, None], out=shares)
        norms = shares.sum(axis=1) + np.exp(-highest)
        shares /= norms[:, None]
        losses[:] = highest + np.log(norms)

    def _apply_task_loss(self, rivals: Rivals) -> None:
        assert self._task_loss is not None
        examples = self.problem.examples
        for slot, example in enumerate(rivals.examples.tolist()):
            truth = examples.truths[examples.span(example)]
            found = np.isfinite(rivals.margins[slot])
            outputs = rivals.outputs[slot, found, : len(truth)]
            rivals.losses[slot, found] = self._task_loss(truth, outputs)
        rivals.worst_losses[:] = 1.0
        if self.objective.needs_distances and rivals.losses.max() > 1:
            raise ValueError(
                f"objective {self.objective.name!r} needs a loss of at most 1, "
                f"but it gave {rivals.losses.max():g}"
            )


@kernel
def _pick_worst(
    offsets: Floats, slopes: Floats, rivals: Rivals, losses: Floats, shares: Floats
) -> None:
    """A mistake that ties with the true output is picked, or nothing would move weights of 0."""
    for slot in range(len(losses)):
        losses[slot], worst = 0.0, -1
        for rival in range(offsets.shape[1]):
            violation = offsets[slot, rival] - slopes[slot, rival] * rivals.margins[slot, rival]
            is_tie = worst < 0 and violation == 0 and rivals.losses[slot, rival] > 0
            if violation > losses[slot] or is_tie:
                losses[slot], worst = violation, rival
        if worst >= 0:
            shares[slot, worst] = slopes[slot, worst]


@kernel
def _add_rivals(
    examples: Examples, space: Space, rivals: Rivals, amounts: Floats, gradient: Gradient
) -> None:
    """One thread adds, in a fixed order, so that rounding cannot depend on the thread count."""
    for slot, example in enumerate(rivals.examples):
        truth = examples.truths[examples.span(example)]
        creditor = Creditor(examples.features, example, gradient)
        for rival in range(amounts.shape[1]):
            if amounts[slot, rival] != 0:
                y = rivals.outputs[slot, rival, : len(truth)]
                add_difference(
                    for_example(space, example), y, truth, amounts[slot, rival], creditor
                )


@kernel
def _add_counted(
    examples: Examples,
    spaces: Space,
    counts: Scores,
    rivals: Rivals,
    amounts: Floats,
    gradient: Gradient,
) -> None:
    """Where rivals outnumber parts, count the parts first and add each one's features once."""
    for slot, example in enumerate(rivals.examples):
        space, truth = for_example(spaces, example), examples.truths[examples.span(example)]
        counts.clear(*space.extent(len(truth)))
        total = 0.0
        for rival in range(amounts.shape[1]):
            if amounts[slot, rival] != 0:
                y = rivals.outputs[slot, rival, : len(truth)]
                space.visit(y, truth[:0], amounts[slot, rival], counts)
                total += amounts[slot, rival]
        space.visit(truth, truth[:0], -total, counts)
        examples.features.credit_counts(example, counts, 1.0, gradient)
