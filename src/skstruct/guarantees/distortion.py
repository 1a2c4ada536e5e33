"""The distortion d ∈ [0, 1] of outputs from the true ones."""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.inference.targets import Masks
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
    Under `masks`, a partial output's distortion is over the places that are not unknown.
    """

    def __init__(
        self,
        problem: Problem,
        outputs: Ints,
        is_possible: Bools,
        measure: str,
        masks: Masks | None = None,
    ) -> None:
        self.measure, self.is_possible = check_measure(measure), is_possible
        self.masks, self._bounds = masks, bounds_of(problem.sizes)
        self.outputs = np.split(outputs, self._bounds[1:-1])
        self._space_of, self._sizes = problem.space_of, problem.sizes
        self._is_partial: Bools = np.zeros(len(problem), bool)
        self._worst_losses: Floats = np.zeros(len(problem))
        if masks is not None:
            self._is_partial = masks.are_partial(self._bounds)
            self._worst_losses = masks.worst_losses(self._bounds)
        for example in np.flatnonzero(~self._is_partial).tolist():
            self._worst_losses[example] = self._space_of(example).worst_loss(self.outputs[example])
        # An example that is empty, or wholly unknown, has nothing to get right.
        is_unknown = self._is_partial & (self._worst_losses == 0)
        self.examples = np.flatnonzero(problem.sizes * ~is_unknown)

    def unit(self, whole: str) -> str:
        """What a certificate compares, given what it does for whole outputs."""
        return whole if self.masks is None else f"known {whole}"

    def distortions(self, decoded: Ints, examples: Ints) -> Floats:
        """Shape (examples,), for outputs given end to end. An impossible truth counts as 1."""
        outputs = np.split(decoded, bounds_of(self._sizes[examples])[1:-1])
        pairs = zip(examples.tolist(), outputs, strict=True)
        losses = np.array([self._loss(example, y) for example, y in pairs])
        distortions = distortion_of(losses, self._worst_losses[examples], self.measure)
        return np.where(self.is_possible[examples], distortions, 1.0)

    def _loss(self, example: int, y: Ints) -> float:
        if self.masks is not None and self._is_partial[example]:
            return self.masks.cost_of(int(self._bounds[example]), y)
        return self._space_of(example).loss(self.outputs[example], y)
