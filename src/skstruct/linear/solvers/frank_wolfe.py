"""Block-coordinate Frank-Wolfe (Lacoste-Julien, Jaggi, Schmidt and Pletscher 2013)."""

import numpy as np

from skstruct.compiled.arrays import Floats, bounds_of
from skstruct.linear.gradient import add_entries, flush_into
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.duality import DUAL_PENALTIES, DualAscent, dual_defaults
from skstruct.linear.solvers.protocol import Settings, Solver, State, alike

# An entry of an example's expected gradient has these three fields.
_FIELDS = {"rows": np.int32, "columns": np.int32, "entries": np.float64}


class _FrankWolfe(DualAscent):
    """An example's term of the dual is its expected offset."""

    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._blocks = [tuple(np.zeros(0, kind) for kind in _FIELDS.values())] * len(risk.problem)

    def update(self, example: int, seed: int) -> float:
        """Move the example's distribution towards its worst candidate, by the best step."""
        weights, gradient = self._weights, self.risk.gradient
        loss = self.risk.add_gradient(np.array([example]), weights, seed)
        rows, values = gradient.packed()
        offset_change = loss - (values * weights[rows]).sum() - self._values[example]
        old_rows, old_columns, old_values = self._blocks[example]
        add_entries(gradient, old_rows, old_columns, -old_values)
        rows, direction = gradient.packed()
        gain = offset_change + (direction * weights[rows]).sum()
        curvature = -self._scale * np.square(direction).sum()
        step = 0.0 if gain <= 0 else 1.0 if gain >= curvature else gain / curvature
        if step > 0:
            block = step * direction
            block[gradient.slots[old_rows] - 1, old_columns] += old_values
            slots, columns = np.nonzero(block)
            self._blocks[example] = rows[slots], columns.astype(np.int32), block[slots, columns]
            self._values[example] += step * offset_change
        flush_into(gradient, step * self._scale, weights)
        return loss

    def state(self) -> State:
        fields = map(np.concatenate, zip(*self._blocks, strict=True))
        sizes = np.array([len(rows) for rows, _, _ in self._blocks])
        return {**super().state(), **dict(zip(_FIELDS, fields, strict=True)), "sizes": sizes}

    def restore(self, state: State) -> None:
        for name, own in super().state().items():
            own[...] = alike(state[name], own)
        cuts = bounds_of(alike(state["sizes"], np.zeros(len(self._blocks), int)))[1:-1]
        total = state["entries"].size
        fields = [alike(state[name], np.zeros(total, kind)) for name, kind in _FIELDS.items()]
        np.ravel_multi_index(fields[:2], self._weights.shape)  # refuses a cell outside the table
        self._blocks = list(zip(*(np.split(field, cuts) for field in fields), strict=True))


FRANK_WOLFE = Solver(
    "frank-wolfe",
    _FrankWolfe,
    dual_defaults,
    # Without a loss, weights of 0 are the optimum.
    suits=lambda objective, search, problem: objective.uses_loss and not objective.soft,
    warm_starts=False,
    penalties=DUAL_PENALTIES,
)
