"""The online solver: AdaGrad on small batches, with an average that favours the later iterates."""

from typing import NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, maximum, prefetch, splat, sqrt, store
from skstruct.linear.gradient import READ_AHEAD, Gradient
from skstruct.linear.problem import Problem
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.protocol import Defaults, Epoch, Need, Run, Settings, Solver, State

# The batch size depends on the data alone, never on the number of threads.
LARGEST_BATCH = 32
_LEAST_BATCHES = 50
# Without it, the first gradient of a weight would make a full step however faint it was.
DAMPING = 1e-2


@compiled_methods
class _Iterate(NamedTuple):
    """The average is `weights - lag / clock`, so a step writes only to the rows that it moves."""

    weights: Floats
    squares: Floats  # each weight's sum of squared gradients, plus the damping
    lag: Floats  # the sum of each move times the clock when it was made
    rate: float

    def step_size(self, row: int, block: int) -> Floats:
        return splat(self.rate) / sqrt(load(self.squares, row, block))

    def shift(self, row: int, block: int, move: Floats, clock: float) -> None:
        store(self.weights, row, block, load(self.weights, row, block) + move)
        store(self.lag, row, block, load(self.lag, row, block) + splat(clock) * move)


@kernel
def _descend(iterate: _Iterate, gradient: Gradient, clock: float) -> int:
    n_rows = int(gradient.used[0])
    for slot in range(n_rows):
        row, coming = gradient.rows[slot], gradient.rows[min(slot + READ_AHEAD, n_rows - 1)]
        for array in (iterate.weights, iterate.squares, iterate.lag):
            prefetch(array, coming)
        for block in range(0, iterate.weights.shape[1], LANES):
            slope = load(gradient.values, slot, block)
            store(iterate.squares, row, block, load(iterate.squares, row, block) + slope * slope)
            iterate.shift(row, block, splat(0.0) - iterate.step_size(row, block) * slope, clock)
    gradient.reset()
    return n_rows


@kernel
def _shrink(iterate: _Iterate, l1: float, l2: float, clock: float) -> None:
    zero = splat(0.0)
    for row in range(len(iterate.weights)):
        for block in range(0, iterate.weights.shape[1], LANES):
            old, step = load(iterate.weights, row, block), iterate.step_size(row, block)
            pull = step * splat(l1)
            new = maximum(old - pull, zero) - maximum(zero - old - pull, zero)
            iterate.shift(row, block, new / (splat(1.0) + step * splat(2 * l2)) - old, clock)


@kernel
def _average(iterate: _Iterate, clock: float, sparse: bool, average: Floats) -> None:
    for row in range(len(average)):
        for column in range(average.shape[1]):
            weight = iterate.weights[row, column]
            is_pruned = sparse and weight == 0
            average[row, column] = 0.0 if is_pruned else weight - iterate.lag[row, column] / clock


class Descent(Protocol):
    """What a pass moves. Neither method counts a step."""

    @property
    def weights(self) -> Floats: ...

    @property
    def steps(self) -> Ints: ...

    def descend(self, gradient: Gradient, rate: float) -> int:
        """Step against a gradient, empty it, and return the number of rows that it had."""

    def shrink(self, rate: float, l1: float, l2: float) -> None:
        """The proximal step of both penalties, on every weight."""


class OnlineState(NamedTuple):
    """The tables of an `_Iterate`, and the number of steps so far."""

    weights: Floats
    squares: Floats
    lag: Floats
    steps: Ints  # one number

    @staticmethod
    def create(problem: Problem) -> "OnlineState":
        weights, squares, lag = (problem.new_weights(np.float32) for _ in range(3))
        squares[:] = DAMPING
        if problem.free is not None:
            squares[~problem.free_weights()] = np.inf  # which makes their steps 0
        return OnlineState(weights, squares, lag, np.zeros(1, np.int64))

    def iterate(self, rate: float) -> _Iterate:
        return _Iterate(self.weights, self.squares, self.lag, rate)

    def step(self, gradient: Gradient, rate: float) -> None:
        """Step against a gradient, with no penalty, and empty it."""
        self.descend(gradient, rate)
        self.steps[0] += 1

    def descend(self, gradient: Gradient, rate: float) -> int:
        return _descend(self.iterate(rate), gradient, clock_after(int(self.steps[0])))

    def shrink(self, rate: float, l1: float, l2: float) -> None:
        _shrink(self.iterate(rate), l1, l2, clock_after(int(self.steps[0])))

    def average(self, sparse: bool, into: Floats) -> None:
        _average(self.iterate(0.0), max(clock_after(int(self.steps[0])), 1.0), sparse, into)


def clock_after(steps: int) -> float:
    """The iterate after step t counts t times in the average, and this is the total."""
    return steps * (steps + 1) / 2


def make_pass(risk: Risk, settings: Settings, state: Descent, number: int) -> float:
    """Move `state` by one pass over the risk's examples, and return their mean loss."""
    n, rate = len(risk.problem), settings.learning_rate
    batch_size = min(max(n // _LEAST_BATCHES, 1), LARGEST_BATCH)
    seed, order = settings.seed_for(number), settings.order_for(number, n)
    loss, rows_moved, penalised = 0.0, 0, 0
    for start in range(0, n, batch_size):
        stop = min(start + batch_size, n)
        loss += risk.add_gradient(order[start:stop], state.weights, seed)
        rows_moved += state.descend(risk.gradient, rate)
        # The penalties touch every row, so they wait until the steps have done as much work.
        if (settings.l1 or settings.l2) and (rows_moved >= len(state.weights) or stop == n):
            owed = stop - penalised
            state.shrink(rate, owed * settings.l1, owed * settings.l2)
            rows_moved, penalised = 0, stop
        state.steps[0] += 1
    return loss / n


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
    bytes_per_weight=lambda settings: 16,  # the three tables, and their average
    distributes=True,
)
