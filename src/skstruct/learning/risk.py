"""The training loss and its gradient: all that a solver sees of the data."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import Gradient, pour
from skstruct.features.protocol import Creditor, add_difference
from skstruct.learning.objectives import Objective
from skstruct.learning.problem import Examples, Problem
from skstruct.learning.rivals import Request, RivalFinder, Rivals
from skstruct.search import Search
from skstruct.spaces.protocol import Space


class Risk:
    """An objective's loss on a problem, over the rivals that a search finds."""

    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        search: Search,
        restarts: int,
        threads: Threads,
    ) -> None:
        self.problem = problem
        self._objective = objective
        self._rivals = RivalFinder(
            problem, search.finder(problem.space, problem.sizes, restarts), threads
        )
        self._cost_scale = float(
            search.augments or (search.covers == "best" and objective.adds_cost)
        )

    def add_gradient(self, examples: Ints, weights: Floats, seed: int, gradient: Gradient) -> float:
        """Add the gradient of these examples' summed loss to `gradient`, and return that sum."""
        request = Request(seed, self._cost_scale, self._objective.needs_distances)
        space = self._rivals.workspaces[0].space
        total = 0.0
        for rivals in self._rivals.find(examples, weights, request):
            losses, slopes = self._objective.weigh(rivals)
            _add_rivals(self.problem.examples, space, rivals, slopes, gradient)
            total += losses.sum()
        return total

    def evaluate(self, weights: Floats, seed: int) -> tuple[float, Floats]:
        """The mean loss over all examples, and its gradient."""
        n = len(self.problem)
        gradient, mean_gradient = self.problem.new_gradient(), self.problem.new_weights()
        loss = self.add_gradient(np.arange(n), weights, seed, gradient)
        pour(gradient, 1 / n, mean_gradient)
        return loss / n, mean_gradient


@kernel
def _add_rivals(
    examples: Examples, space: Space, rivals: Rivals, slopes: Floats, gradient: Gradient
) -> None:
    """One thread adds, in a fixed order, so that rounding cannot depend on the thread count."""
    for slot, example in enumerate(rivals.examples):
        truth = examples.truths[examples.span(example)]
        creditor = Creditor(examples.features, example, gradient)
        for rival in range(slopes.shape[1]):
            if slopes[slot, rival] != 0:
                y = rivals.outputs[slot, rival, : len(truth)]
                add_difference(space, y, truth, slopes[slot, rival], creditor)
