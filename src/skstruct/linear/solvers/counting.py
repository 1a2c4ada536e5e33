"""The generative objective in closed form, for problems that have one."""

from skstruct.compiled.arrays import Floats
from skstruct.linear.prediction import scores_of
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.protocol import Epoch, Need, Run, Settings, Solver, State


class _Counting(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        assert risk.problem.estimate is not None
        self._weights = risk.problem.estimate(risk.problem)

    def advance(self, number: int) -> Epoch:
        problem = self.risk.problem
        log_probabilities = scores_of(problem, self._weights, problem.examples.truths)
        loss = -float((self.risk.importances * log_probabilities).mean())
        return Epoch(loss, has_converged=True)

    def weights(self) -> Floats:
        return self._weights.copy()

    def state(self) -> State:
        return {}


COUNTING = Solver(
    "counting",
    _Counting,
    defaults=lambda defaults, n_examples: Settings(max_iter=1),
    needs=Need.CLOSED_FORM,
    warm_starts=False,
    penalties={},
)
