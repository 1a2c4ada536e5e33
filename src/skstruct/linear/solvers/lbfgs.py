"""L-BFGS, and with an L1 penalty its orthant-wise form, OWL-QN (Andrew and Gao 2007).

An iteration allocates no vector: fresh memory would cost more than the arithmetic.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import kernel
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.curvature import Curvature
from skstruct.linear.solvers.flat import FlatRisk
from skstruct.linear.solvers.protocol import Epoch, Need, Run, Settings, Solver, State, alike

_MOST_HALVINGS = 40
_SUFFICIENT_DECREASE = 1e-4
_PERIOD = 10  # training stops when this many iterations lower the objective by `tol` of itself


class _Trial(NamedTuple):
    """What is known of a point before its loss."""

    promised: float  # the change of the objective on the way there, if the slope held
    squares: float
    magnitudes: float
    n_active: float


class Lbfgs(Run):
    def __init__(self, risk: Risk, settings: Settings, start: Floats, memory: int = 6) -> None:
        super().__init__(risk, settings, start)
        self._flat, self._memory = FlatRisk.of(risk), memory
        self._begin_at(self._flat.vector_of(start))
        self._recent = deque([self._objective], _PERIOD + 1)

    def advance(self, number: int) -> Epoch:
        has_moved, objective, recent = self._line_search(), self._objective, self._recent
        extras = {
            "objective": objective,
            "gradient_norm": self._curvature.slope_norm(),
            "weight_norm": math.sqrt(self._point.squares),
            "active_weights": int(self._point.n_active),
        }
        recent.append(objective)
        has_settled = recent[0] - objective <= self.settings.tol * abs(objective)
        return Epoch(self._loss, extras, not has_moved or (len(recent) > _PERIOD and has_settled))

    def weights(self) -> Floats:
        return self._flat.weights_of(self._vector)

    def state(self) -> State:
        state = {"vector": self._vector, "recent": np.array(self._recent)}
        for index, (step, change) in enumerate(self._curvature.pairs()):
            state |= {f"step {index}": step, f"change {index}": change}
        return state

    def restore(self, state: State) -> None:
        self._begin_at(alike(state["vector"], self._vector).copy())
        self._recent = deque(map(float, state["recent"]), _PERIOD + 1)
        for index in range(sum(name.startswith("step") for name in state)):
            for name, own in zip(("step", "change"), self._curvature.next_pair(), strict=True):
                own[:] = alike(state[f"{name} {index}"], own)
            self._curvature.learn()

    def _begin_at(self, vector: Floats) -> None:
        new = self._flat.new_vector
        self._vector, self._gradient = vector, new()  # of all but the L1 penalty
        self._direction, self._trial_vector, self._trial_gradient = new(), new(), new()
        self._curvature = Curvature(self._memory, len(vector), self._flat.total)
        trial = self._propose(0.0)
        self._accept(trial, *self._evaluate(trial))

    def _line_search(self) -> bool:
        """Backtrack to a sufficient decrease, and say whether there was one."""
        self._curvature.descend(self._direction)
        step = 1.0 if self._curvature else 1 / max(self._curvature.slope_norm(), 1e-300)
        for _ in range(_MOST_HALVINGS):
            trial = self._propose(step)
            if not -trial.promised > 1e-16 * abs(self._objective):
                break
            loss, objective = self._evaluate(trial)
            if objective <= self._objective + _SUFFICIENT_DECREASE * trial.promised:
                self._accept(trial, loss, objective)
                return True
            step /= 2
        return False

    def _propose(self, step: float) -> _Trial:
        slope, (move, _) = self._curvature.slope, self._curvature.next_pair()
        has_l1 = self.settings.l1 > 0
        sums = _step(self._vector, slope, self._direction, step, has_l1, self._trial_vector, move)
        return _Trial(*self._flat.total(np.array(sums)).tolist())

    def _evaluate(self, trial: _Trial) -> tuple[float, float]:
        """The loss and the objective."""
        settings = self.settings
        loss = self._flat.evaluate(self._trial_vector, settings.seed, self._trial_gradient)
        return loss, loss + (settings.l2 * trial.squares + settings.l1 * trial.magnitudes)

    def _accept(self, trial: _Trial, loss: float, objective: float) -> None:
        self._point, self._loss, self._objective = trial, loss, objective
        self._vector, self._trial_vector = self._trial_vector, self._vector
        slope, (_, change) = self._curvature.slope, self._curvature.next_pair()
        l1, l2 = float(self.settings.l1), float(self.settings.l2)
        _penalise(self._vector, self._trial_gradient, l1, l2, self._gradient, change, slope)
        self._curvature.learn()


@kernel
def _step(
    point: Floats,
    slope: Floats,
    direction: Floats,
    step: float,
    in_orthant: bool,
    moved: Floats,
    move: Floats,
) -> tuple[float, float, float, float]:
    """Fill `moved` and `move`, and return the sums of a `_Trial`.

    In an orthant, a weight moves only downhill, and stops at 0 rather than change sign.
    """
    if in_orthant:
        for index in range(len(point)):
            old, change = point[index], step * direction[index]
            new = old + (change if direction[index] * slope[index] < 0 else 0.0)
            moved[index] = 0.0 if new * old < 0 else new
    promised, squares, magnitudes, n_active = 0.0, 0.0, 0.0, 0
    for index in range(len(point)):
        new = moved[index] if in_orthant else point[index] + step * direction[index]
        moved[index], move[index] = new, new - point[index]
        promised += slope[index] * move[index]
        squares += new * new
        magnitudes += abs(new)
        n_active += new != 0
    return promised, squares, magnitudes, float(n_active)


@kernel
def _penalise(
    point: Floats,
    of_loss: Floats,
    l1: float,
    l2: float,
    gradient: Floats,
    change: Floats,
    slope: Floats,
) -> None:
    """Renew the gradient. The slope is the subgradient of least length, once l1‖w‖₁ is added."""
    for index in range(len(point)):
        weight = point[index]
        new = of_loss[index] + 2 * l2 * weight
        change[index], gradient[index] = new - gradient[index], new
        below, above = new - l1, new + l1
        at_zero = max(below, 0.0) + min(above, 0.0)
        slope[index] = above if weight > 0 else below if weight < 0 else at_zero


LBFGS = Solver(
    "lbfgs",
    Lbfgs,
    defaults=lambda defaults, n_examples: Settings(l2=defaults.l2, max_iter=200, tol=1e-4),
    needs=Need.SMOOTH | Need.EXACT_SEARCH,
    # Three tables, six vectors for a line search, and two for each of six remembered steps.
    bytes_per_weight=lambda settings: 8 * (9 + 2 * min(settings.max_iter - 1, 6)),
    distributes=True,
)
