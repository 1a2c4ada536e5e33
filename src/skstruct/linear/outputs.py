"""A risk as a function of a network's outputs, which is all that the network's solver sees."""

from __future__ import annotations

from typing import Protocol

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints, bounds_of, select_pieces
from skstruct.compiled.lanes import table
from skstruct.linear.problem import Text
from skstruct.linear.risks import Risk
from skstruct.linear.solvers import State
from skstruct.linear.solvers.online import OnlineState


class OutputLoss(Protocol):
    importances: Floats  # (example,), with a mean of 1

    def differentiate(self, examples: Ints, outputs: Floats, seed: int) -> tuple[float, Floats]:
        """The weighted sum of these examples' losses, and its gradient by `outputs`.

        Both arrays have a row for each item of the examples. Any linear weights take a step.
        """

    def weights(self) -> Floats:
        """A new table of the linear weights that prediction uses beside the network."""

    def state(self) -> State:
        """The very arrays that it works on."""


class AddedScores:
    """The network gives each item a score for each label, which adds to those of its features.

    In training, each item has an indicator feature of its own, whose row of weights holds those
    scores. So the risk gives their gradient as that of a row, under any objective and constraints.
    In prediction the scores are features instead, and their weights are an identity matrix.
    """

    def __init__(
        self, risk: Risk, n_items: Ints, n_features: int, rate: float, earlier: Floats | None
    ) -> None:
        """`n_items` is by example. The rows of the items follow those of `n_features` features."""
        self._risk, self._rate, self.importances = risk, rate, risk.importances
        self._first_rows = n_features + bounds_of(n_items)
        self._n_labels = risk.problem.features.weights_shape()[1]
        self._state = OnlineState.create(risk.problem)
        start, stop = self._first_rows[[0, -1]]
        self._state.squares[start:stop] = np.inf  # which makes their steps 0
        if earlier is not None:
            self._state.weights[:start] = earlier[:start]
            self._state.weights[stop:] = earlier[start + self._n_labels :]

    @staticmethod
    def training_features(texts: list[Text]) -> scipy.sparse.csr_array:
        return scipy.sparse.eye_array(sum(map(len, texts)), dtype=np.float32, format="csr")

    def differentiate(self, examples: Ints, outputs: Floats, seed: int) -> tuple[float, Floats]:
        rows, gradient = select_pieces(self._first_rows, examples)[1], self._risk.gradient
        self._state.weights[rows, : self._n_labels] = outputs
        loss = self._risk.add_gradient(examples, self._state.weights, seed)
        slots = gradient.slots[rows, None]
        slopes = np.where(slots > 0, gradient.values[slots[:, 0] - 1, : self._n_labels], 0.0)
        self._state.step(gradient, self._rate)
        return loss, slopes

    def weights(self) -> Floats:
        average, (start, stop) = np.empty_like(self._state.weights), self._first_rows[[0, -1]]
        self._state.average(False, average)
        weights = table(len(average) - (stop - start) + self._n_labels, self._n_labels, np.float32)
        identity = np.eye(self._n_labels, average.shape[1])
        return np.concatenate([average[:start], identity, average[stop:]], out=weights)

    def state(self) -> State:
        return self._state._asdict()
