"""The training loss and its gradient: all that a solver sees of the data."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.objectives import Objective
from skstruct.inference.scores import Scores
from skstruct.inference.search import Search, TooManyOutputsError, check_listable
from skstruct.inference.space import Ability, Space
from skstruct.linear.gradient import Gradient, flush_into
from skstruct.linear.prediction import scores_of
from skstruct.linear.problem import Examples, Problem, Workspace
from skstruct.linear.scorer import FeatureCounter, add_difference


class Risk:
    """An objective's loss on a problem. Results never depend on the number of threads."""

    def __init__(
        self, problem: Problem, objective: Objective, search: Search, threads: Threads
    ) -> None:
        self.problem, self.objective, self.search = problem, objective, search
        self.threads = threads
        self.importances = problem.relative_importances()
        self.gradient = problem.new_gradient()  # empty between uses

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        """Return these examples' losses, and add `amounts[example]` times each one's gradient."""
        raise NotImplementedError

    def add_gradient(self, examples: Ints, weights: Floats, seed: int) -> float:
        """Return the weighted sum of these examples' losses; add its gradient to `gradient`."""
        losses = self.differentiate(examples, weights, seed, self.importances, self.gradient)
        return float((losses * self.importances[examples]).sum())

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        """Return the mean loss over all examples, and add its gradient to a full table."""
        n = len(self.problem)
        loss = self.add_gradient(np.arange(n), weights, seed)
        flush_into(self.gradient, 1 / n, into)
        return loss / n

    def losses(self, weights: Floats, seed: int) -> Floats:
        """Each example's loss."""
        n = len(self.problem)
        return self.differentiate(np.arange(n), weights, seed, np.zeros(n), self.gradient)


# Where the violation is not score plus cost, no one weight on the cost leads to its maximum, so
# each climb gives the cost this share of the weight that the climb before gave it.
_COST_DECAY = 0.5
_MOST_KEPT_DISTANCES = 2**25


class CandidateRisk(Risk):
    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        search: Search,
        threads: Threads,
        restarts: int = 1,
    ) -> None:
        super().__init__(problem, objective, search, threads)
        proposer = search.proposer(problem.space, problem.sizes, restarts)
        self._proposer = CandidateSearch(problem, proposer, threads)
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

    def candidates(self, examples: Ints, weights: Floats, seed: int) -> Iterator[Candidates]:
        request = self._request._replace(seed=seed)
        is_kept = request.distances and self._distances.keys() >= set(examples.tolist())
        if is_kept:
            request = request._replace(distances=False)
        for candidates in self._proposer.find(examples, weights, request):
            if is_kept:
                candidates.distances[:] = [
                    self._distances[example] for example in candidates.examples
                ]
            elif request.distances and self.search.covers == "all":
                self._keep_distances(candidates)
            if self._task_loss is not None:
                self._apply_task_loss(candidates)
            yield candidates

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        losses, done = np.empty(len(examples)), 0
        for candidates in self.candidates(examples, weights, seed):
            piece = losses[done : done + len(candidates.examples)]
            offsets, slopes = self.objective.terms(candidates)
            shares = np.zeros_like(slopes)
            if self.objective.soft:
                self._share_softly(
                    offsets - candidates.margins, candidates.fingerprints, piece, shares
                )
            else:
                _pick_worst(offsets, slopes, candidates, piece, shares)
            self.credit(candidates, shares * amounts[candidates.examples, None], gradient)
            done += len(piece)
        return losses

    def credit(self, candidates: Candidates, amounts: Floats, gradient: Gradient) -> None:
        """Add `amounts[slot, candidate]` times φ(x, candidate) − φ(x, truth)."""
        examples, workspace = self.problem.examples, self._proposer.workspaces[0]
        is_dense = self.objective.soft and self.search.covers == "all"
        if is_dense and isinstance(workspace.spare, Scores):
            _add_counted(examples, workspace.space, workspace.spare, candidates, amounts, gradient)
        else:
            self.problem.run(_add_rivals, examples, workspace.space, candidates, amounts, gradient)

    def _keep_distances(self, candidates: Candidates) -> None:
        """H is slow to measure, and listed candidates are the same in every pass."""
        if len(self.problem) * candidates.distances.shape[1] <= _MOST_KEPT_DISTANCES:
            rows = zip(candidates.examples.tolist(), candidates.distances.copy(), strict=True)
            self._distances.update(rows)

    def _share_softly(
        self, violations: Floats, fingerprints: Ints, losses: Floats, shares: Floats
    ) -> None:
        """The sum counts the true output and each distinct candidate once."""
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

    def _apply_task_loss(self, candidates: Candidates) -> None:
        assert self._task_loss is not None
        examples = self.problem.examples
        for slot, example in enumerate(candidates.examples.tolist()):
            truth = examples.truths[examples.span(example)]
            found = np.isfinite(candidates.margins[slot])
            outputs = candidates.outputs[slot, found, : len(truth)]
            candidates.losses[slot, found] = self._task_loss(truth, outputs)
        candidates.worst_losses[:] = 1.0
        if self.objective.needs_distances and candidates.losses.max() > 1:
            raise ValueError(
                f"objective {self.objective.name!r} needs a loss of at most 1, "
                f"but it gave {candidates.losses.max():g}"
            )


@kernel
def _pick_worst(
    offsets: Floats, slopes: Floats, candidates: Candidates, losses: Floats, shares: Floats
) -> None:
    """A mistake that ties with the true output is picked, or nothing would move weights of 0."""
    for slot in range(len(losses)):
        losses[slot], worst = 0.0, -1
        for candidate in range(offsets.shape[1]):
            violation = (
                offsets[slot, candidate]
                - slopes[slot, candidate] * candidates.margins[slot, candidate]
            )
            is_tie = worst < 0 and violation == 0 and candidates.losses[slot, candidate] > 0
            if violation > losses[slot] or is_tie:
                losses[slot], worst = violation, candidate
        if worst >= 0:
            shares[slot, worst] = slopes[slot, worst]


@kernel
def _add_rivals(
    examples: Examples, space: Space, candidates: Candidates, amounts: Floats, gradient: Gradient
) -> None:
    """One thread adds, in a fixed order, so that rounding cannot depend on the thread count."""
    for slot, example in enumerate(candidates.examples):
        truth = examples.truths[examples.span(example)]
        creditor = FeatureCounter(examples.features, example, gradient)
        for candidate in range(amounts.shape[1]):
            if amounts[slot, candidate] != 0:
                y = candidates.outputs[slot, candidate, : len(truth)]
                add_difference(
                    for_example(space, example), y, truth, amounts[slot, candidate], creditor
                )


@kernel
def _add_counted(
    examples: Examples,
    spaces: Space,
    counts: Scores,
    candidates: Candidates,
    amounts: Floats,
    gradient: Gradient,
) -> None:
    """Where candidates outnumber parts, count the parts first and add each one's features once."""
    for slot, example in enumerate(candidates.examples):
        space, truth = for_example(spaces, example), examples.truths[examples.span(example)]
        counts.clear(*space.extent(len(truth)))
        total = 0.0
        for candidate in range(amounts.shape[1]):
            if amounts[slot, candidate] != 0:
                y = candidates.outputs[slot, candidate, : len(truth)]
                space.visit(y, truth[:0], amounts[slot, candidate], counts)
                total += amounts[slot, candidate]
        space.visit(truth, truth[:0], -total, counts)
        examples.features.credit_counts(example, counts, 1.0, gradient)


# Threads take whole shards, whose gradients are added in order. The data alone sets the shards,
# so rounding does not depend on the threads. Sizes count the places of outputs.
_USUAL_SHARDS = 8
_SMALLEST_SHARD = 2_000
_LARGEST_SHARD = 50_000


class MarginalRisk(Risk):
    def __init__(
        self, problem: Problem, objective: Objective, search: Search, threads: Threads
    ) -> None:
        super().__init__(problem, objective, search, threads)
        bounds = problem.examples.bounds
        total = int(bounds[-1])
        count = max(min(_USUAL_SHARDS, total // _SMALLEST_SHARD), total // _LARGEST_SHARD, 1)
        cuts = np.searchsorted(bounds, np.arange(1, count) * total // count)
        self._shards = np.split(np.arange(len(problem)), cuts)
        self._workspaces = [problem.new_workspace() for _ in range(min(threads.count, count))]

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        return self._run(self._workspaces[0], examples, weights, amounts, gradient)

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        def work(thread: int, shard: Ints) -> float:
            workspace = self._workspaces[thread]
            losses = self._run(workspace, shard, weights, self.importances, workspace.gradient)
            return float((losses * self.importances[shard]).sum())

        def gather(thread: int) -> None:
            flush_into(self._workspaces[thread].gradient, 1 / len(self.problem), into)

        return sum(self.threads.map(work, self._shards, then=gather)) / len(self.problem)

    def _run(
        self, workspace: Workspace, batch: Ints, weights: Floats, amounts: Floats, into: Gradient
    ) -> Floats:
        losses = np.empty(len(batch))
        _expect(self.problem.examples, batch, weights, amounts, workspace, into, losses)
        return losses


@kernel
def _expect(
    examples: Examples,
    batch: Ints,
    weights: Floats,
    amounts: Floats,
    workspace: Workspace,
    gradient: Gradient,
    losses: Floats,
) -> None:
    scores, counts = workspace.scores, workspace.spare
    examples.features.score_shared(weights, scores)
    for slot, example in enumerate(batch):
        space, truth = (
            for_example(workspace.space, example),
            examples.truths[examples.span(example)],
        )
        examples.features.score_example(example, weights, scores)
        losses[slot] = space.marginals(len(truth), scores, counts) - space.score(truth, scores)
        if amounts[example] != 0:
            space.visit(truth, truth[:0], -1.0, counts)
            examples.features.credit_counts(example, counts, amounts[example], gradient)


class JointRisk(Risk):
    """log Σ Z(x) − s(truth), where log Z(x) is the conditional loss plus s(truth).

    It is no sum over examples, so it can only be evaluated whole.
    """

    def __init__(self, conditional: Risk) -> None:
        problem = conditional.problem
        super().__init__(problem, conditional.objective, conditional.search, conditional.threads)
        self._conditional = conditional
        self._workspace = problem.new_workspace()
        _, self._inputs = np.unique(problem.examples.keys, return_index=True)

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        true_scores = scores_of(self.problem, weights, self.problem.examples.truths)
        observed = self.importances / len(self.problem)
        log_partitions = (self._conditional.losses(weights, seed) + true_scores)[self._inputs]
        expected = np.zeros(len(self.problem))
        expected[self._inputs] = special.softmax(log_partitions)
        self._conditional.differentiate(self._inputs, weights, seed, expected, self.gradient)
        arguments = self.problem.examples, self._workspace, expected - observed, self.gradient
        self.problem.run(_add_truths, *arguments)
        flush_into(self.gradient, 1.0, into)
        return float(special.logsumexp(log_partitions) - (observed * true_scores).sum())


@kernel
def _add_truths(
    examples: Examples, workspace: Workspace, amounts: Floats, gradient: Gradient
) -> None:
    for example in range(len(amounts)):
        truth = examples.truths[examples.span(example)]
        creditor = FeatureCounter(examples.features, example, gradient)
        for_example(workspace.space, example).visit(truth, truth[:0], amounts[example], creditor)


def make_risk(
    problem: Problem, objective: Objective, search: Search, restarts: int, threads: Threads
) -> Risk:
    if objective.joint and search.covers == "all":
        _check_listable(problem, objective)
    risk: Risk
    if objective.soft and search.covers == "best":
        risk = MarginalRisk(problem, objective, search, threads)
    else:
        risk = CandidateRisk(problem, objective, search, threads, restarts)
    return JointRisk(risk) if objective.joint else risk


def _check_listable(problem: Problem, objective: Objective) -> None:
    try:
        check_listable(problem.space, problem.sizes)
    except TooManyOutputsError as error:
        raise ValueError(
            f"{error}, and objective {objective.name!r} sums over them all; "
            "score no pairs, or choose another objective"
        ) from None
