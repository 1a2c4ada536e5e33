"""An online pass on a cluster: each shard makes its own from one state, and the states are mixed.

Each weight is averaged over the shards in proportion to their squared gradients for it in this pass
(Agarwal, Chapelle, Dudík and Langford 2014). So a feature that only one shard has keeps all that
it learned there.
"""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.online import DAMPING, Online, OnlineState, make_pass
from skstruct.linear.solvers.protocol import Epoch, Settings

_LEAST_SHARE = 1e-12  # so that shards count equally where only the penalties moved a weight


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


class MixedOnline(Online):
    """The online solver for a `ShardedRisk`. It mixes the updates, and what they add to the lag."""

    def advance(self, number: int) -> Epoch:
        risk: Any = self.risk
        state, total_loss = self._state, 0.0
        shares, moves, lags = np.zeros((3, state.weights.size), np.float32)
        weights, squares = state.weights.ravel(), state.squares.ravel()
        start = _Cells.of(state, _touched(state))
        for loss, end, lag in risk.on_shards(_pass, self.settings, start, number):
            places = end.places.astype(np.intp)
            share = end.squares - squares[places] + np.float32(_LEAST_SHARE)
            shares[places] += share
            moves[places] += share * (end.weights - weights[places])
            lags[places] += share * lag
            total_loss += loss
            state.steps[0] = max(state.steps[0], end.steps)
        places = np.flatnonzero(shares != 0)
        shares = shares[places]
        weights[places] += moves[places] / shares
        squares[places] += shares
        state.lag.ravel()[places] += lags[places] / shares
        return Epoch(total_loss / len(risk.problem))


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
