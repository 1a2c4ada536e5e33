"""A risk as a function of one flat vector, for the solvers that evaluate it whole."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import table
from skstruct.linear.risks import Risk


class FlatRisk(Risk):
    """Its weights are a vector of the free ones alone, padded to a multiple of `LANES`.

    A subclass may hold just a slice of every vector, while other processes run the same solver on
    the other slices. So a solver passes each of its sums over a vector through `total`.
    """

    def __init__(self, risk: Risk) -> None:
        self.problem, self._risk = risk.problem, risk
        self._weights, self._gradient = risk.problem.new_weights(), risk.problem.new_weights()
        self._places = np.flatnonzero(risk.problem.free_weights())
        self._shape = self._weights.shape

    @staticmethod
    def of(risk: Risk) -> "FlatRisk":
        return risk if isinstance(risk, FlatRisk) else FlatRisk(risk)

    def new_vector(self) -> Floats:
        vector: Floats = table(1, len(self._places))[0]
        return vector

    def vector_of(self, weights: Floats) -> Floats:
        vector = self.new_vector()
        vector[: len(self._places)] = weights.take(self._places)
        return vector

    def weights_of(self, vector: Floats) -> Floats:
        weights = table(*self._shape)
        scatter(vector, self._places, weights.ravel())
        return weights

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        """Return the mean loss, and overwrite a vector with its gradient."""
        scatter(weights, self._places, self._weights.ravel())
        loss = self._risk.evaluate(self._weights, seed, self._gradient)
        collect(self._gradient.ravel(), self._places, into)
        return loss

    def total(self, sums: Floats) -> Floats:
        """These sums over whole vectors. Every process gets the very same numbers."""
        return sums


@kernel
def scatter(vector: Floats, places: Ints, cells: Floats) -> None:
    for index in range(len(places)):
        cells[places[index]] = vector[index]


@kernel
def collect(cells: Floats, places: Ints, vector: Floats) -> None:
    """Move the cells at these places into a vector, and zero them. No others are read."""
    for index in range(len(places)):
        vector[index] = cells[places[index]]
        cells[places[index]] = 0.0
