"""The online solver: passes of AdaGrad."""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.adagrad import OnlineState, make_pass
from skstruct.linear.solvers.protocol import Defaults, Epoch, Need, Run, Settings, Solver, State


class Online(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._state = OnlineState.create(risk.problem)
        self._state.weights[:] = start

    def advance(self, number: int) -> Epoch:
        return Epoch(make_pass(self.risk, self.settings, self._state, number))

    def weights(self) -> Floats:
        average = self.risk.problem.new_weights(np.float32)
        self._state.average(self.settings.l1 > 0, average)
        return average

    def state(self) -> State:
        return self._state._asdict()


def _defaults(defaults: Defaults, n_examples: int) -> Settings:
    return Settings(
        l1=defaults.online_l1,
        l2=defaults.online_l2,
        learning_rate=defaults.learning_rate,
        max_iter=defaults.passes,
        patience=5,
    )


ONLINE = Solver(
    "online",
    Online,
    _defaults,
    needs=Need.SEPARABLE,
    distributes=True,
)
