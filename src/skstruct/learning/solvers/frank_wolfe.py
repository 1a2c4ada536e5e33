"""Block-coordinate Frank-Wolfe (Lacoste-Julien, Jaggi, Schmidt and Pletscher 2013)."""

from collections.abc import Iterator

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.features.gradient import Gradient, pour
from skstruct.learning.risks import Risk
from skstruct.learning.solvers.duality import DUAL_PENALTIES, ascend, dual_defaults
from skstruct.learning.solvers.protocol import Epoch, Settings, Solver


def _epochs(risk: Risk, settings: Settings, weights: Floats) -> Iterator[Epoch]:
    n, gradient = len(risk.problem), risk.gradient
    scale = -1 / (2 * settings.l2 * n)
    # For each example, the expected gradient as (rows, columns, values), and the expected offset.
    nowhere = np.zeros(0, np.int32)
    blocks: list[tuple[Ints, Ints, Floats]] = [(nowhere, nowhere, np.zeros(0))] * n
    offsets = np.zeros(n)

    def update(example: int, seed: int) -> float:
        """Move the example's distribution towards its worst rival, by the best step."""
        loss = risk.add_gradient(np.array([example]), weights, seed)
        rows, values = gradient.packed()
        offset_change = loss - (values * weights[rows]).sum() - offsets[example]
        _subtract(gradient, *blocks[example])
        rows, direction = gradient.packed()
        gain = offset_change + (direction * weights[rows]).sum()
        curvature = -scale * np.square(direction).sum()
        step = 0.0 if gain <= 0 else 1.0 if gain >= curvature else gain / curvature
        if step > 0:
            old_rows, old_columns, old_values = blocks[example]
            block = step * direction
            block[gradient.slots[old_rows] - 1, old_columns] += old_values
            slots, columns = np.nonzero(block)
            blocks[example] = rows[slots], columns.astype(np.int32), block[slots, columns]
            offsets[example] += step * offset_change
        pour(gradient, step * scale, weights)
        return loss

    return ascend(risk, settings, weights, offsets, update)


@kernel
def _subtract(gradient: Gradient, rows: Ints, columns: Ints, values: Floats) -> None:
    for entry in range(len(values)):
        gradient.add(rows[entry], columns[entry], -values[entry])


FRANK_WOLFE = Solver(
    "frank-wolfe",
    _epochs,
    dual_defaults,
    # Without a loss, weights of 0 are the optimum.
    suits=lambda objective, search, problem: objective.uses_loss and not objective.soft,
    resumes=False,
    penalties=DUAL_PENALTIES,
)
