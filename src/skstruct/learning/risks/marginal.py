"""The conditional loss summed over every output, through the marginals of parts."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import Gradient, pour
from skstruct.learning.objectives import Objective
from skstruct.learning.problem import Examples, Problem, Workspace
from skstruct.learning.risks.base import Risk
from skstruct.search import Search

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
            pour(self._workspaces[thread].gradient, 1 / len(self.problem), into)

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
