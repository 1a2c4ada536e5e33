"""An online pass on a cluster: each shard makes its own from one state, and the states are mixed.

A shard's say in a weight is its share of the squared gradients that the weight met in this pass
(Agarwal, Chapelle, Dudík and Langford 2014). So a feature that only one shard has keeps all that
it learned there.
"""

from typing import NamedTuple

import numpy as np

from skstruct.clusters.risk import ShardedRisk
from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.adagrad import DAMPING, OnlineState, make_pass
from skstruct.linear.solvers.protocol import Settings

_LEAST_SAY = 1e-12  # where only the penalties moved a weight, all shards have as much


class _Cells(NamedTuple):
    """Some cells of a state's tables. Training often touches few."""

    places: Ints
    weights: Floats
    squares: Floats
    steps: int

    @staticmethod
    def of(state: OnlineState, chosen: Bools) -> "_Cells":
        places = np.flatnonzero(chosen)
        narrow = places.astype(np.min_scalar_type(chosen.size))
        return _Cells(
            narrow, state.weights.take(places), state.squares.take(places), int(state.steps[0])
        )


def make_mixed_pass(
    risk: ShardedRisk, settings: Settings, state: OnlineState, number: int
) -> float:
    """As `make_pass`. The moves are mixed, and so is what they add to the lag."""
    says, moves, lags = np.zeros((3, state.weights.size), np.float32)
    weights, squares, total_loss = state.weights.ravel(), state.squares.ravel(), 0.0
    for loss, end, lag in risk.on_shards(
        _pass, settings, _Cells.of(state, _touched(state)), number
    ):
        places = end.places.astype(np.intp)
        say = end.squares - squares[places] + np.float32(_LEAST_SAY)
        says[places] += say
        moves[places] += say * (end.weights - weights[places])
        lags[places] += say * lag
        total_loss += loss
        state.steps[0] = max(state.steps[0], end.steps)
    places = np.flatnonzero(says != 0)
    says = says[places]
    weights[places] += moves[places] / says
    squares[places] += says
    state.lag.ravel()[places] += lags[places] / says
    return total_loss / len(risk.problem)


def _touched(state: OnlineState) -> Bools:
    touched: Bools = (state.squares != np.float32(DAMPING)) | (state.weights != 0)
    return touched


def _pass(
    risk: Risk, settings: Settings, start: _Cells, number: int
) -> tuple[float, _Cells, Floats]:
    """The summed loss, the cells that moved, and their lag, which began at 0."""
    state, places = OnlineState.create(risk.problem), start.places.astype(np.intp)
    state.weights.ravel()[places], state.squares.ravel()[places] = start.weights, start.squares
    state.steps[0] = start.steps
    loss = make_pass(risk, settings, state, number) * len(risk.problem)
    # The very first step leaves no lag.
    end = _Cells.of(state, state.lag != 0 if start.steps else _touched(state))
    return loss, end, state.lag.take(end.places)
