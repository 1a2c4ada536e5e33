"""An online pass on a cluster: each shard makes its own from one state, and the states are mixed.

Each weight is averaged over the shards in proportion to their squared gradients for it in this pass
(Agarwal, Chapelle, Dudík and Langford 2014). So a feature that only one shard has keeps all that
it learned there. A pass often moves few weights, and only those travel.
"""

from typing import NamedTuple

import numpy as np

from skstruct.clusters.peers import Peers, cut
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import table
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.online import OnlineState, make_pass
from skstruct.linear.solvers.protocol import Epoch, Run, Settings, State

_LEAST_SHARE = 1e-12  # so that shards count equally where only the penalties moved a weight


class _Cells(NamedTuple):
    """Some cells of the flattened tables, in order, with a few numbers for each."""

    places: Ints
    values: Floats  # (cell, number)

    def split(self, starts: list[int]) -> list["_Cells"]:
        cuts = np.searchsorted(self.places, np.array(starts[1:], self.places.dtype))
        return list(map(_Cells, np.split(self.places, cuts), np.split(self.values, cuts)))

    def plus(self, other: "_Cells") -> "_Cells":
        both = _Cells(
            *(
                np.empty((len(a) + len(b), *a.shape[1:]), a.dtype)
                for a, b in zip(self, other, strict=True)
            )
        )
        count = _merge(self, other, both)
        return _Cells(both.places[:count], both.values[:count])


class MixedOnline(Run):
    """One member's part. It mixes its own rows, and its weights and state are those rows alone."""

    def __init__(
        self, risk: Risk, settings: Settings, start: Floats, peers: Peers, share: float
    ) -> None:
        super().__init__(risk, settings, start)
        self._peers, self._share = peers, share
        # The shard's pass moves one state, and the other keeps where all shards began.
        self._moving, self._mixed = (OnlineState.create(risk.problem) for _ in range(2))
        weights, squares, lag, steps = self._mixed
        slices = cut(len(weights), peers.count)
        self._starts, rows = [rows.start * weights.shape[1] for rows in slices], slices[peers.rank]
        self._own = OnlineState(weights[rows], squares[rows], lag[rows], steps)
        self._place_type = np.promote_types(np.uint32, np.min_scalar_type(weights.size))
        places = np.flatnonzero(start)
        self._own.weights.put(places, start.take(places))
        self._spread(places + self._starts[peers.rank])

    def advance(self, number: int) -> Epoch:
        moving, mixed, peers = self._moving, self._mixed, self._peers
        moving.steps[0] = mixed.steps[0]
        loss = make_pass(self.risk, self.settings, moving, number) * self._share
        size = moving.weights.size
        moves = _Cells(np.empty(size, self._place_type), np.empty((size, 3), np.float32))
        count = _take_moves(_flat(moving), _flat(mixed), moves)
        blocks = _Cells(moves.places[:count], moves.values[:count]).split(self._starts)
        summed = peers.reduce_scatter(blocks, _Cells.plus)
        _mix(summed, _flat(mixed))
        self._spread(summed.places)
        losses, steps = zip(*peers.all_gather((loss, int(moving.steps[0]))), strict=True)
        mixed.steps[0] = max(steps)
        return Epoch(sum(losses))

    def weights(self) -> Floats:
        n_rows, width = self._own.weights.shape
        average = table(n_rows, width, np.float32)
        self._own.average(self.settings.l1 > 0, average)
        return average

    def state(self) -> State:
        return self._own._asdict()

    def restore(self, state: State) -> None:
        before = self._own.weights.copy(), self._own.squares.copy()
        super().restore(state)
        changed = (self._own.weights != before[0]) | (self._own.squares != before[1])
        self._spread(np.flatnonzero(changed) + self._starts[self._peers.rank])

    def _spread(self, places: Ints) -> None:
        """Tell all members of these cells of this one's rows, and hear of theirs."""
        values = np.column_stack([own.take(places) for own in self._mixed[:2]])
        for cells in self._peers.all_gather(_Cells(places.astype(self._place_type), values)):
            for state in self._mixed, self._moving:
                _put(cells, _flat(state))


def _flat(state: OnlineState) -> OnlineState:
    return OnlineState(state.weights.ravel(), state.squares.ravel(), state.lag.ravel(), state.steps)


@kernel
def _take_moves(end: OnlineState, start: OnlineState, moves: _Cells) -> int:
    """List each moved cell's share, and that times its move and its lag, which goes back to 0."""
    count = 0
    for place in range(len(end.weights)):
        move, lag = end.weights[place] - start.weights[place], end.lag[place]
        if move != 0 or lag != 0 or end.squares[place] != start.squares[place]:
            share = end.squares[place] - start.squares[place] + _LEAST_SHARE
            moves.places[count], end.lag[place] = place, 0
            moves.values[count, 0] = share
            moves.values[count, 1] = share * move
            moves.values[count, 2] = share * lag
            count += 1
    return count


@kernel
def _merge(first: _Cells, second: _Cells, both: _Cells) -> int:
    i = j = count = 0
    while i < len(first.places) or j < len(second.places):
        has_first, has_second = i < len(first.places), j < len(second.places)
        if has_first and has_second:
            has_first = first.places[i] <= second.places[j]
            has_second = second.places[j] <= first.places[i]
        both.places[count] = first.places[i] if has_first else second.places[j]
        for column in range(both.values.shape[1]):
            value = first.values[i, column] if has_first else 0.0
            both.values[count, column] = value + (second.values[j, column] if has_second else 0.0)
        i, j, count = i + has_first, j + has_second, count + 1
    return count


@kernel
def _mix(summed: _Cells, state: OnlineState) -> None:
    for index in range(len(summed.places)):
        place, share = summed.places[index], summed.values[index, 0]
        state.squares[place] += share
        state.weights[place] += summed.values[index, 1] / share
        state.lag[place] += summed.values[index, 2] / share


@kernel
def _put(cells: _Cells, state: OnlineState) -> None:
    for index in range(len(cells.places)):
        state.weights[cells.places[index]] = cells.values[index, 0]
        state.squares[cells.places[index]] = cells.values[index, 1]
