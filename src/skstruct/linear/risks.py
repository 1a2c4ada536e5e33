"""The mean loss of a training set under linear weights, and its gradient: all that solvers see."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Examples, run
from skstruct.inference.candidates import Candidates
from skstruct.inference.losses import CandidateLoss
from skstruct.inference.marginals import ExactSums
from skstruct.inference.objectives import OBJECTIVES, Objective
from skstruct.inference.search import EXACT, EXHAUSTIVE, Search, TooManyOutputsError, check_listable
from skstruct.inference.space import Ability
from skstruct.linear.gradient import Gradient, flush_into
from skstruct.linear.prediction import scores_of
from skstruct.linear.problem import Problem
from skstruct.linear.scorer import Features, FeatureVisitor, LinearBackward

# Threads take whole chunks of examples, whose gradients are added in order. The data alone sets the
# chunks, so rounding does not depend on the threads. Sizes count the places of outputs.
_USUAL_CHUNKS = 8
_SMALLEST_CHUNK = 2_000
_LARGEST_CHUNK = 50_000


class Risk:
    """An objective's loss on a problem. Results never depend on the number of threads."""

    def __init__(
        self, problem: Problem, objective: Objective, search: Search, threads: Threads
    ) -> None:
        self.problem, self.objective, self.search = problem, objective, search
        self.threads = threads
        self.importances = problem.relative_importances()

    @cached_property
    def gradient(self) -> Gradient:
        """Empty between uses."""
        return self.problem.new_gradient()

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


class CandidateRisk(Risk):
    """The loss over the candidates that a search finds."""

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
        self._loss = CandidateLoss(problem.batch, objective, search, proposer, threads)

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        def work(scorer: Any, backward: Any) -> Floats:
            return self._loss.differentiate(examples, scorer, seed, amounts, backward)

        if self.objective.needs_distances:  # which are measured on the features themselves
            scorer = self.problem.scorer(weights)
            return work(scorer, scorer.backward(gradient))
        return self.problem.differentiate(examples, weights, gradient, work)

    def candidates(self, examples: Ints, weights: Floats, seed: int) -> Iterator[Candidates]:
        return self._loss.candidates(examples, self.problem.scorer(weights), seed)

    def add_differences(self, found: Candidates, amounts: Floats, gradient: Gradient) -> None:
        """Add `amounts[slot, candidate]` times φ(x, candidate) − φ(x, truth)."""
        self._loss.add_differences(found, amounts, LinearBackward(self.problem.features, gradient))


def chunks_of(problem: Problem) -> list[Ints]:
    """The examples in order, cut into pieces of about equal work. Some may be empty."""
    bounds = problem.examples.bounds
    total = int(bounds[-1])
    count = max(min(_USUAL_CHUNKS, total // _SMALLEST_CHUNK), total // _LARGEST_CHUNK, 1)
    cuts = np.searchsorted(bounds, np.arange(1, count) * total // count)
    return np.split(np.arange(len(problem)), cuts)


class MarginalRisk(Risk):
    """The conditional loss summed over every output, through the marginals of parts."""

    def __init__(
        self, problem: Problem, objective: Objective, search: Search, threads: Threads
    ) -> None:
        super().__init__(problem, objective, search, threads)
        self._chunks = chunks_of(problem)
        self._sums = [ExactSums(problem.batch) for _ in self._chunks[: threads.count]]
        self._gradients = [problem.new_gradient() for _ in self._sums]

    def differentiate(
        self, examples: Ints, weights: Floats, seed: int, amounts: Floats, gradient: Gradient
    ) -> Floats:
        return self._on_thread(0, examples, weights, amounts, gradient)

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        def work(thread: int, chunk: Ints) -> float:
            gradient = self._gradients[thread]
            losses = self._on_thread(thread, chunk, weights, self.importances, gradient)
            return float((losses * self.importances[chunk]).sum())

        def gather(thread: int) -> None:
            flush_into(self._gradients[thread], 1 / len(self.problem), into)

        return sum(self.threads.map(work, self._chunks, then=gather)) / len(self.problem)

    def _on_thread(
        self, thread: int, examples: Ints, weights: Floats, amounts: Floats, gradient: Gradient
    ) -> Floats:
        def work(scorer: Any, backward: Any) -> Floats:
            return self._sums[thread].differentiate(examples, scorer, amounts, backward)

        return self.problem.differentiate(examples, weights, gradient, work)


class JointRisk(Risk):
    """log Σ Z(x) − s(truth), where log Z(x) is the conditional loss plus s(truth).

    It is no sum over examples, so it can only be evaluated whole.
    """

    def __init__(self, conditional: Risk) -> None:
        problem = conditional.problem
        super().__init__(problem, conditional.objective, conditional.search, conditional.threads)
        self._conditional = conditional
        self._space = private_copy(problem.space)
        _, self._inputs = np.unique(problem.examples.keys, return_index=True)

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        true_scores = scores_of(self.problem, weights, self.problem.examples.truths)
        observed = self.importances / len(self.problem)
        log_partitions = (self._conditional.losses(weights, seed) + true_scores)[self._inputs]
        expected = np.zeros(len(self.problem))
        expected[self._inputs] = scipy.special.softmax(log_partitions)
        self._conditional.differentiate(self._inputs, weights, seed, expected, self.gradient)
        arguments = self.problem.examples, self._space, self.problem.features, self.gradient
        run(self._space, _add_truths, *arguments, expected - observed)
        flush_into(self.gradient, 1.0, into)
        return float(scipy.special.logsumexp(log_partitions) - (observed * true_scores).sum())


@kernel
def _add_truths(
    examples: Examples, spaces: Any, features: Features, gradient: Gradient, amounts: Floats
) -> None:
    for example in range(len(amounts)):
        truth = examples.truths[examples.span(example)]
        visitor = FeatureVisitor(features, example, gradient)
        for_example(spaces, example).visit(truth, truth[:0], amounts[example], visitor)


def make_risk(
    problem: Problem, objective: Objective, search: Search, restarts: int, threads: Threads
) -> Risk:
    if objective.joint and search.kind == "exhaustive":
        _check_listable(problem, objective)
    risk: Risk
    if objective.soft and search.kind == "exact":
        risk = MarginalRisk(problem, objective, search, threads)
    else:
        risk = CandidateRisk(problem, objective, search, threads, restarts)
    return JointRisk(risk) if objective.joint else risk


def conditional_losses(problem: Problem, weights: Floats, threads: Threads) -> Floats:
    """(example,): exactly −log p(target)."""
    search = EXACT if Ability.MARGINALS in problem.space.abilities() else EXHAUSTIVE
    return make_risk(problem, OBJECTIVES["conditional"], search, 1, threads).losses(weights, 0)


def _check_listable(problem: Problem, objective: Objective) -> None:
    try:
        check_listable(problem.space, problem.sizes)
    except TooManyOutputsError as error:
        raise ValueError(
            f"{error}, and objective {objective.name!r} sums over them all; "
            "score no pairs, or choose another objective"
        ) from None
