"""The vector arithmetic of L-BFGS and OWL-QN.

It is compiled because each pass over vectors this long is bound by memory, and because BLAS would
take threads of its own. Vectors are flat, with a length that is a multiple of `LANES`.
"""

from collections import deque

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import LANES, load, splat, store, total


def dot(first: Floats, second: Floats) -> float:
    return _dot(first.reshape(-1, LANES), second.reshape(-1, LANES))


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
def steepest_slope(point: Floats, gradient: Floats, l1: float, slope: Floats) -> None:
    """The subgradient of least length, once l1‖w‖₁ is added."""
    for index in range(len(point)):
        below, above = gradient[index] - l1, gradient[index] + l1
        at_zero = max(below, 0.0) + min(above, 0.0)
        slope[index] = above if point[index] > 0 else below if point[index] < 0 else at_zero


@kernel
def step_in_orthant(
    point: Floats, slope: Floats, direction: Floats, step: float, moved: Floats
) -> None:
    """Step where the direction is downhill, and stop at 0 any weight that would change sign."""
    for index in range(len(point)):
        is_downhill = direction[index] * slope[index] < 0
        weight = point[index] + (step * direction[index] if is_downhill else 0.0)
        moved[index] = 0.0 if weight * point[index] < 0 else weight


def norm(vector: Floats) -> float:
    return float(np.sqrt(dot(vector, vector)))
