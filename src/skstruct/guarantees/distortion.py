"""The distortion d ∈ [0, 1] of outputs from the true ones."""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.linear.problem import Problem

MEASURES = "part-wise", "binary"


def check_measure(measure: Any) -> str:
    if not isinstance(measure, str) or measure not in MEASURES:
        raise ValueError(f"measure must be 'part-wise' or 'binary', not {measure!r}")
    return measure


def distortion_of(losses: Floats, worst_losses: Floats, measure: str) -> Floats:
    """Distortions from losses with unit costs. An output that cannot be wrong has 0."""
    if measure == "binary":
        return (losses > 0).astype(float)
    return np.minimum(losses / np.maximum(worst_losses, 1e-300), 1.0)


class Truths:
    """The true outputs of a problem, kept apart from it so that no search can use them.

    `outputs` are end to end. `is_possible`, of shape (examples,), says which the model can give.
    """

    def __init__(self, problem: Problem, outputs: Ints, is_possible: Bools, measure: str) -> None:
        self.measure, self.is_possible = check_measure(measure), is_possible
        self.outputs = np.split(outputs, bounds_of(problem.sizes)[1:-1])
        self.examples = np.flatnonzero(problem.sizes)  # an empty one has nothing to get right
        self._space_of, self._sizes = problem.space_of, problem.sizes
        self._worst_losses = np.array(
            [self._space_of(i).worst_loss(self.outputs[i]) for i in range(len(problem))]
        )

    def distortions(self, decoded: Ints, examples: Ints) -> Floats:
        """Shape (examples,), for outputs given end to end. An impossible truth counts as 1."""
        outputs = np.split(decoded, bounds_of(self._sizes[examples])[1:-1])
        pairs = zip(examples.tolist(), outputs, strict=True)
        losses = np.array([self._space_of(i).loss(self.outputs[i], y) for i, y in pairs])
        distortions = distortion_of(losses, self._worst_losses[examples], self.measure)
        return np.where(self.is_possible[examples], distortions, 1.0)
