"""What solvers ask of a risk."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.features.gradient import Gradient, pour
from skstruct.learning.objectives import Objective
from skstruct.learning.problem import Problem
from skstruct.search import Search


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
        pour(self.gradient, 1 / n, into)
        return loss / n

    def losses(self, weights: Floats, seed: int) -> Floats:
        """Each example's loss."""
        n = len(self.problem)
        return self.differentiate(np.arange(n), weights, seed, np.zeros(n), self.gradient)
