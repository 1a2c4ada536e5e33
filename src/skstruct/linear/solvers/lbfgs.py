"""L-BFGS, and with an L1 penalty its orthant-wise form, OWL-QN (Andrew and Gao 2007).

Vectors are flat, with a length that is a multiple of `LANES`. Their arithmetic is compiled because
each pass over vectors this long is bound by memory, and because BLAS would start its own threads.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import LANES, load, padded, splat, store, total
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.protocol import Epoch, Need, Run, Settings, Solver, State, alike

_MOST_HALVINGS = 40
_SUFFICIENT_DECREASE = 1e-4
_PERIOD = 10  # training stops when this many iterations lower the objective by `tol` of itself


class _Point(NamedTuple):
    vector: Floats
    loss: float
    objective: float
    gradient: Floats  # of all but the L1 penalty


class _Function:
    """The objective as a function of the free weights alone."""

    def __init__(self, risk: Risk, settings: Settings) -> None:
        self._risk, self._settings = risk, settings
        self._weights, self._gradient = risk.problem.new_weights(), risk.problem.new_weights()
        self._free = np.flatnonzero(risk.problem.free_weights())

    def vector_of(self, weights: Floats) -> Floats:
        vector = np.zeros(padded(len(self._free)))
        vector[: len(self._free)] = weights.ravel()[self._free]
        return vector

    def weights_of(self, vector: Floats) -> Floats:
        weights = self._risk.problem.new_weights()
        _scatter(vector, self._free, weights.ravel())
        return weights

    def at(self, vector: Floats) -> _Point:
        l1, l2 = self._settings.l1, self._settings.l2
        _scatter(vector, self._free, self._weights.ravel())
        loss = self._risk.evaluate(self._weights, self._settings.seed, self._gradient)
        gradient = 2 * l2 * vector
        _collect(self._gradient.ravel(), self._free, gradient)
        penalty = l2 * dot(vector, vector) + (l1 * float(np.abs(vector).sum()) if l1 else 0.0)
        return _Point(vector, loss, loss + penalty, gradient)


class Lbfgs(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats, memory: int = 6) -> None:
        super().__init__(risk, settings, start)
        self._function, self._curvature = _Function(risk, settings), Curvature(memory)
        self._move_to(self._function.at(self._function.vector_of(start)))
        self._recent = deque([self._point.objective], _PERIOD + 1)

    def advance(self, number: int) -> Epoch:
        previous, recent = self._point, self._recent
        point = _line_search(
            self._function, previous, self._slope, self._curvature, self.settings.l1
        )
        self._move_to(point)
        extras = {
            "objective": point.objective,
            "gradient_norm": norm(self._slope),
            "weight_norm": norm(point.vector),
            "active_weights": int(np.count_nonzero(point.vector != 0)),
        }
        recent.append(point.objective)
        has_settled = recent[0] - point.objective <= self.settings.tol * abs(point.objective)
        has_converged = point is previous or (len(recent) > _PERIOD and has_settled)
        return Epoch(point.loss, extras, has_converged)

    def weights(self) -> Floats:
        return self._function.weights_of(self._point.vector)

    def state(self) -> State:
        state = {"vector": self._point.vector, "recent": np.array(self._recent)}
        for index, (step, change) in enumerate(self._curvature.pairs()):
            state |= {f"step {index}": step, f"change {index}": change}
        return state

    def restore(self, state: State) -> None:
        def vector(name: str) -> Floats:
            return alike(state[name], self._point.vector)

        self._move_to(self._function.at(vector("vector")))
        self._recent = deque(map(float, state["recent"]), _PERIOD + 1)
        for index in range(sum(name.startswith("step") for name in state)):
            self._curvature.learn(vector(f"step {index}"), vector(f"change {index}"))

    def _move_to(self, point: _Point) -> None:
        self._point, self._slope = point, _slope(point, self.settings.l1)


def _slope(point: _Point, l1: float) -> Floats:
    if not l1:
        return point.gradient
    slope = np.empty_like(point.vector)
    _pseudo_gradient(point.vector, point.gradient, l1, slope)
    return slope


def _line_search(
    function: _Function, point: _Point, slope: Floats, curvature: "Curvature", l1: float
) -> _Point:
    """Backtrack to a sufficient decrease. At the optimum, return the point itself."""
    direction = curvature.descend(slope)
    step = 1.0 if curvature else 1 / max(norm(direction), 1e-300)
    for _ in range(_MOST_HALVINGS):
        if l1:
            vector = np.empty_like(point.vector)
            _step_in_orthant(point.vector, slope, direction, step, vector)
        else:
            vector = point.vector + step * direction
        move = vector - point.vector
        promised = dot(slope, move)
        if not -promised > 1e-16 * abs(point.objective):
            break
        trial = function.at(vector)
        if trial.objective <= point.objective + _SUFFICIENT_DECREASE * promised:
            curvature.learn(move, trial.gradient - point.gradient)
            return trial
        step /= 2
    return point


@kernel
def _scatter(vector: Floats, places: Ints, table: Floats) -> None:
    for index, place in enumerate(places):
        table[place] = vector[index]


@kernel
def _collect(table: Floats, places: Ints, vector: Floats) -> None:
    """Add the table's entries at these places to a vector, and zero them. No others are read."""
    for index, place in enumerate(places):
        vector[index] += table[place]
        table[place] = 0.0


def dot(first: Floats, second: Floats) -> float:
    return _dot(first.reshape(-1, LANES), second.reshape(-1, LANES))


def norm(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))


class Curvature:
    """The latest steps and the changes of gradient along them, which model the inverse Hessian."""

    def __init__(self, memory: int) -> None:
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)
        self._scale = 1.0

    def __len__(self) -> int:
        return len(self._pairs)

    def pairs(self) -> list[tuple[Floats, Floats]]:
        """What `learn` must be given, in order, to rebuild this."""
        return [(step.ravel(), change.ravel()) for step, change, _ in self._pairs]

    def learn(self, step: Floats, change: Floats) -> None:
        product = dot(step, change)
        if product > 0:
            self._pairs.append((step.reshape(-1, LANES), change.reshape(-1, LANES), product))
            self._scale = product / dot(change, change)

    def descend(self, gradient: Floats) -> Floats:
        """−H⁻¹ times a gradient, by the two-loop recursion, with each update fused to a product."""
        direction = (-gradient).reshape(-1, LANES)
        pending, factor, coefficients = direction, 0.0, []
        for step, change, product in reversed(self._pairs):
            coefficients.append(_update(direction, 1.0, factor, pending, step) / product)
            pending, factor = change, -coefficients[-1]
        scale = self._scale
        for step, change, product in self._pairs:
            projection = _update(direction, scale, factor, pending, change) / product
            pending, factor, scale = step, coefficients.pop() - projection, 1.0
        _update(direction, 1.0, factor, pending, direction)
        return direction.ravel()


@kernel
def _dot(first: Floats, second: Floats) -> float:
    product = splat(0.0)
    for row in range(len(first)):
        product += load(first, row, 0) * load(second, row, 0)
    return total(product)


@kernel
def _update(vector: Floats, scale: float, factor: float, added: Floats, other: Floats) -> float:
    """Set `vector` to scale · (vector + factor · added), and return its product with `other`."""
    product = splat(0.0)
    for row in range(len(vector)):
        updated = splat(scale) * (load(vector, row, 0) + splat(factor) * load(added, row, 0))
        store(vector, row, 0, updated)
        product += updated * load(other, row, 0)
    return total(product)


@kernel
def _pseudo_gradient(point: Floats, gradient: Floats, l1: float, slope: Floats) -> None:
    """The subgradient of least length, once l1‖w‖₁ is added."""
    for index in range(len(point)):
        below, above = gradient[index] - l1, gradient[index] + l1
        at_zero = max(below, 0.0) + min(above, 0.0)
        slope[index] = above if point[index] > 0 else below if point[index] < 0 else at_zero


@kernel
def _step_in_orthant(
    point: Floats, slope: Floats, direction: Floats, step: float, moved: Floats
) -> None:
    """Step where the direction is downhill, and stop at 0 any weight that would change sign."""
    for index in range(len(point)):
        is_downhill = direction[index] * slope[index] < 0
        weight = point[index] + (step * direction[index] if is_downhill else 0.0)
        moved[index] = 0.0 if weight * point[index] < 0 else weight


LBFGS = Solver(
    "lbfgs",
    Lbfgs,
    defaults=lambda defaults, n_examples: Settings(l2=defaults.l2, max_iter=200, tol=1e-4),
    needs=Need.SMOOTH | Need.EXACT_SEARCH,
    distributes=True,
)
