"""An online pass on a cluster: each shard makes its own from one state, and the states are mixed.

A shard's say in a weight is its share of the squared gradients that the weight met in this pass
(Agarwal, Chapelle, Dudík and Langford 2014). So a feature that only one shard has keeps all that
it learned there.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.learning.risks import Risk
from skstruct.learning.risks.sharded import ShardedRisk
from skstruct.learning.solvers.adagrad import DAMPING, OnlineState, clock_after, make_pass
from skstruct.learning.solvers.protocol import Settings

_LEAST_SAY = 1e-12  # where only the penalties moved a weight, all shards have as much


class _Packed(NamedTuple):
    """The cells of a state that training has touched, which are often few."""

    cells: Ints
    weights: Floats
    squares: Floats
    lag: Floats
    steps: int

    @staticmethod
    def of(state: OnlineState) -> "_Packed":
        is_touched = state.squares != np.float32(DAMPING)
        is_touched |= np.logical_or(state.weights, state.lag)
        cells = np.flatnonzero(is_touched)
        weights, squares, lag = (table.take(cells) for table in state[:3])
        narrow = cells.astype(np.min_scalar_type(state.weights.size))
        return _Packed(narrow, weights, squares, lag, int(state.steps[0]))

    def write(self, state: OnlineState) -> None:
        cells = self.cells.astype(np.intp)
        for table, values in zip(state[:3], self[1:4], strict=True):
            table.put(cells, values)
        state.steps[0] = self.steps


def make_mixed_pass(
    risk: ShardedRisk, settings: Settings, state: OnlineState, number: int
) -> float:
    """As `make_pass`. Both the last iterates and their averages are mixed."""
    says, moves, leads = np.zeros((3, state.weights.size), np.float32)
    total_loss, steps = 0.0, 0
    for loss, end in risk.on_shards(_pass, settings, _Packed.of(state), number):
        cells = end.cells.astype(np.intp)
        say = end.squares - state.squares.take(cells) + np.float32(_LEAST_SAY)
        says[cells] += say
        moves[cells] += say * (end.weights - state.weights.take(cells))
        leads[cells] += say * end.lag / np.float32(clock_after(end.steps))
        total_loss, steps = total_loss + loss, max(steps, end.steps)
    cells = np.flatnonzero(says)
    says = says[cells]
    weights = state.weights.take(cells) + moves[cells] / says
    lag = leads[cells] / says * np.float32(clock_after(steps))
    _Packed(cells, weights, state.squares.take(cells) + says, lag, steps).write(state)
    return total_loss / len(risk.problem)


def _pass(risk: Risk, settings: Settings, start: _Packed, number: int) -> tuple[float, _Packed]:
    state = OnlineState.create(risk.problem)
    start.write(state)
    return make_pass(risk, settings, state, number) * len(risk.problem), _Packed.of(state)
