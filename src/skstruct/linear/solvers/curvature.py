"""L-BFGS's model of the inverse Hessian, in the vector-free form (Chen, Wang and Zhou 2014).

The two-loop recursion runs on a small table of dot products. So an iteration reads its long vectors
twice, and processes that each hold a slice of them add up their products once. The arithmetic is
compiled because it is bound by memory, and because BLAS would start its own threads.
"""

from collections.abc import Callable

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import LANES, load, splat, store, table

_SLOPE = 0  # its row; each step has an odd row, and its change of gradient has the next
_FIRST_ROWS = 15  # enough for the usual memory of six pairs
_GAP = 72  # after each vector, so that those whose length is a power of 2 do not collide in cache


class Curvature:
    """The slope, the latest steps, and the changes of gradient along them."""

    def __init__(self, memory: int, length: int, total: Callable[[Floats], Floats]) -> None:
        self._memory, self._length, self._total = memory, length, total
        self._vectors = table(_FIRST_ROWS, length + _GAP)
        self._products = np.zeros((_FIRST_ROWS, _FIRST_ROWS))
        self._steps: list[int] = []  # their rows, oldest first
        self._spare = 1

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def slope(self) -> Floats:
        slope: Floats = self._vectors[_SLOPE, : self._length]
        return slope

    def slope_norm(self) -> float:
        return float(np.sqrt(self._products[_SLOPE, _SLOPE]))

    def next_pair(self) -> tuple[Floats, Floats]:
        """Where to write the step and the change that `learn` will take."""
        return self._pair(self._spare)

    def pairs(self) -> list[tuple[Floats, Floats]]:
        """What must be learned, in order, to rebuild this."""
        return list(map(self._pair, self._steps))

    def learn(self) -> None:
        """Take in a new slope, and the next pair unless its curvature is not positive."""
        step, change = self._spare, self._spare + 1
        rows = _rows([*self._steps, step])
        lanes = table(len(rows), 2 * LANES)
        _multiply(self._vectors, rows, _SLOPE, change, lanes)
        products = lanes.reshape(-1, 2, LANES).sum(axis=2).T
        for row, own in zip((_SLOPE, change), self._total(products), strict=True):
            self._products[rows, row] = self._products[row, rows] = own
        if self._products[step, change] > 0:
            self._steps.append(step)
            self._spare = self._steps.pop(0) if len(self) > self._memory else step + 2
        if self._spare == len(self._vectors):
            self._grow()

    def descend(self, direction: Floats) -> None:
        """Set `direction` to −H⁻¹ times the slope."""
        rows = _rows(self._steps)
        products = self._products[np.ix_(rows, rows)]
        amounts, steps = np.zeros(len(rows)), range(1, len(rows), 2)
        amounts[_SLOPE] = -1.0

        def along(row: int, step: int) -> float:
            # Only the products of a step with its own and later changes are known, and needed.
            return float((amounts * products[row])[amounts != 0].sum() / products[step, step + 1])

        with np.errstate(all="ignore"):  # the line search refuses what is not finite
            for step in reversed(steps):
                amounts[step + 1] = -along(step, step)
            first_loop = amounts.copy()
            amounts *= products[-2, -1] / products[-1, -1] if steps else 1.0
            for step in steps:
                amounts[step] = -first_loop[step + 1] - along(step + 1, step)
        _combine(self._vectors, rows, amounts, direction.reshape(1, -1))

    def _pair(self, step: int) -> tuple[Floats, Floats]:
        return self._vectors[step, : self._length], self._vectors[step + 1, : self._length]

    def _grow(self) -> None:
        old, added = self._vectors, len(self._vectors) + 1
        self._vectors = table(len(old) + added, old.shape[1])
        self._vectors[: len(old)] = old
        self._products = np.pad(self._products, (0, added))


def _rows(steps: list[int]) -> Ints:
    return np.array([_SLOPE, *(row for step in steps for row in (step, step + 1))])


@kernel
def _multiply(vectors: Floats, rows: Ints, first: int, second: int, lanes: Floats) -> None:
    """Add up, lane by lane, the products of each of `rows` with two vectors."""
    for column in range(0, vectors.shape[1], LANES):
        one, other = load(vectors, first, column), load(vectors, second, column)
        for index in range(len(rows)):
            values = load(vectors, rows[index], column)
            store(lanes, index, 0, load(lanes, index, 0) + values * one)
            store(lanes, index, LANES, load(lanes, index, LANES) + values * other)


@kernel
def _combine(vectors: Floats, rows: Ints, amounts: Floats, into: Floats) -> None:
    for column in range(0, into.shape[1], LANES):
        combined = splat(0.0)
        for index in range(len(rows)):
            combined = combined + splat(amounts[index]) * load(vectors, rows[index], column)
        store(into, 0, column, combined)
