"""The generative loss, whose sum runs over the distinct inputs and all of their outputs."""

import numpy as np
from scipy import special

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import for_example, kernel
from skstruct.features.gradient import Gradient, pour
from skstruct.features.protocol import Creditor
from skstruct.learning.probabilities import scores_of
from skstruct.learning.problem import Examples, Workspace
from skstruct.learning.risks.base import Risk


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
        pour(self.gradient, 1.0, into)
        return float(special.logsumexp(log_partitions) - (observed * true_scores).sum())


@kernel
def _add_truths(
    examples: Examples, workspace: Workspace, amounts: Floats, gradient: Gradient
) -> None:
    for example in range(len(amounts)):
        truth = examples.truths[examples.span(example)]
        creditor = Creditor(examples.features, example, gradient)
        for_example(workspace.space, example).visit(truth, truth[:0], amounts[example], creditor)
