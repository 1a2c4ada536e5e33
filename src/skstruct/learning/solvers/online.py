"""AdaGrad on small batches, returning an average of the iterates that favours the later ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, maximum, prefetch, splat, sqrt, store
from skstruct.features.gradient import READ_AHEAD, Gradient
from skstruct.learning.risks import Risk
from skstruct.learning.solvers.protocol import Advice, Epoch, Settings, Solver

# The batch size depends on the data alone, never on the number of threads.
_LARGEST_BATCH = 32
_LEAST_BATCHES = 50
# Without it, the first gradient of a weight would make a full step however faint it was.
_DAMPING = 1e-2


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
    """Step against a gradient, empty it, and return the number of rows that it had."""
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
    """The proximal step of both penalties, on every weight."""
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


def _epochs(risk: Risk, settings: Settings, initial: Floats) -> Iterator[Epoch]:
    problem, n = risk.problem, len(risk.problem)
    weights, squares, lag = (problem.new_weights(np.float32) for _ in range(3))
    iterate = _Iterate(weights, squares, lag, settings.learning_rate)
    weights[:], squares[:] = initial, _DAMPING
    if problem.free is not None:
        squares[~problem.free_weights()] = np.inf  # which makes their steps 0
    batch_size = min(max(n // _LEAST_BATCHES, 1), _LARGEST_BATCH)
    steps, clock = 0, 0.0  # the iterate after step t counts t times in the average

    def average() -> Floats:
        result = problem.new_weights(np.float32)
        _average(iterate, clock, settings.l1 > 0, result)
        return result

    for epoch in range(1, settings.max_iter + 1):
        seed, order = settings.seed_for(epoch), settings.order_for(epoch, n)
        loss, rows_moved, penalised = 0.0, 0, 0
        for start in range(0, n, batch_size):
            stop = min(start + batch_size, n)
            loss += risk.add_gradient(order[start:stop], weights, seed)
            rows_moved += _descend(iterate, risk.gradient, clock)
            # The penalties touch every row, so they wait until the steps have done as much work.
            if (settings.l1 or settings.l2) and (rows_moved >= len(weights) or stop == n):
                owed = stop - penalised
                _shrink(iterate, owed * settings.l1, owed * settings.l2, clock)
                rows_moved, penalised = 0, stop
            steps += 1
            clock += steps
        yield Epoch(loss / n, average)


def _defaults(advice: Advice, n_examples: int) -> Settings:
    return Settings(
        l2=advice.online_l2, learning_rate=advice.learning_rate, max_iter=advice.passes, patience=5
    )


ONLINE = Solver(
    "online", _epochs, _defaults, suits=lambda objective, search, problem: not objective.joint
)
