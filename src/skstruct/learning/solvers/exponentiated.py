"""Online exponentiated gradient (Collins, Globerson, Koo, Carreras and Bartlett 2008).

An example's distribution over outputs is α = softmax(θ). A step adds η times the violations to θ;
under a soft maximum it also forgets that share of θ. Where violations are sums over parts, so is θ.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.features.gradient import pour
from skstruct.learning.parts import PartVectors
from skstruct.learning.risks import Risk
from skstruct.learning.risks.rival import RivalRisk
from skstruct.learning.solvers.duality import DUAL_PENALTIES, ascend, dual_defaults
from skstruct.learning.solvers.protocol import Epoch, Settings, Solver

# θ starts at this much against each unit of loss, so that the weights start near 0.
_FIRST_CONFIDENCE = 8.0
_GROWTH = 1.2
_MOST_HALVINGS = 8


class _View(NamedTuple):
    """An example under the current weights, with an entry for each part or for each output."""

    violations: Floats
    offsets: Floats
    costs: Floats
    truth: Floats


class _OverParts:
    def __init__(self, risk: Risk) -> None:
        self._risk, self._vectors = risk, PartVectors(risk.problem)

    def view(self, example: int, weights: Floats) -> _View:
        self._example = example
        costs = self._vectors.costs(example)
        offsets = (self._risk.objective.cost_scale or 0.0) * costs
        scores = self._vectors.scores(example, weights)
        return _View(scores + offsets, offsets, costs, self._vectors.truth(example))

    def expect(self, theta: Floats) -> tuple[float, Floats]:
        return self._vectors.expect(self._example, theta)

    def credit(self, change: Floats) -> None:
        self._vectors.credit(self._example, change, self._risk.gradient)


class _OverOutputs:
    def __init__(self, risk: Risk) -> None:
        assert isinstance(risk, RivalRisk)
        self._risk = risk

    def view(self, example: int, weights: Floats) -> _View:
        self._rivals = next(self._risk.rivals(np.array([example]), weights, 0))
        offsets, self._slopes = self._risk.objective.terms(self._rivals)
        listed = slice(int(np.isfinite(self._rivals.margins).sum()))
        offsets, costs = offsets[0, listed], self._rivals.losses[0, listed]
        violations = offsets - self._slopes[0, listed] * self._rivals.margins[0, listed]
        return _View(violations, offsets, costs, np.zeros(len(offsets)))

    def expect(self, theta: Floats) -> tuple[float, Floats]:
        odds = np.exp(theta - theta.max())
        return float(theta.max() + np.log(odds.sum())), odds / odds.sum()

    def credit(self, change: Floats) -> None:
        amounts = np.zeros_like(self._slopes)
        amounts[0, : len(change)] = change * self._slopes[0, : len(change)]
        self._risk.credit(self._rivals, amounts, self._risk.gradient)


class _Dual:
    def __init__(self, risk: Risk, l2: float, weights: Floats) -> None:
        n = len(risk.problem)
        self._risk, self._weights, self._scale = risk, weights, -1 / (2 * l2 * n)
        self._layout = _OverOutputs(risk) if risk.search.covers == "all" else _OverParts(risk)
        self._rates, self.values = np.full(n, 0.5), np.zeros(n)
        self._thetas: list[Floats] = []
        for example in range(n):
            view = self._layout.view(example, weights)
            self._thetas.append(-_FIRST_CONFIDENCE * view.costs)
            chances, entropy = self._distribution(self._thetas[example])
            self._layout.credit(chances - view.truth)
            self._commit(example, view, chances, entropy)

    def update(self, example: int, seed: int) -> float:
        """Halve the example's own rate until a step raises the dual."""
        view, theta = self._layout.view(example, self._weights), self._thetas[example]
        old_chances, old_entropy = self._distribution(theta)
        is_soft = self._risk.objective.soft
        for _ in range(_MOST_HALVINGS):
            rate = self._rates[example]
            moved = theta + rate * (view.violations - theta if is_soft else view.violations)
            chances, entropy = self._distribution(moved)
            self._layout.credit(chances - old_chances)
            length = np.square(self._risk.gradient.packed()[1]).sum()
            gain = ((chances - old_chances) * view.violations).sum() + entropy - old_entropy
            if gain + self._scale * self._risk.importances[example] * length / 2 > -1e-12:
                self._thetas[example] = moved
                self._rates[example] = min(rate * _GROWTH, 1.0 if is_soft else 100.0)
                self._commit(example, view, chances, entropy)
                break
            pour(self._risk.gradient, 0.0, self._weights)
            self._rates[example] = rate / 2
        return 0.0  # the search is exact, so the loss is measured after the pass

    def _distribution(self, theta: Floats) -> tuple[Floats, float]:
        """α or its marginals, and its entropy if the dual counts that."""
        log_partition, chances = self._layout.expect(theta)
        is_soft = self._risk.objective.soft
        return chances, log_partition - float((chances * theta).sum()) if is_soft else 0.0

    def _commit(self, example: int, view: _View, chances: Floats, entropy: float) -> None:
        importance = self._risk.importances[example]
        pour(self._risk.gradient, self._scale * importance, self._weights)
        self.values[example] = importance * (
            ((chances - view.truth) * view.offsets).sum() + entropy
        )


def _epochs(risk: Risk, settings: Settings, weights: Floats) -> Iterator[Epoch]:
    dual = _Dual(risk, settings.l2, weights)
    return ascend(risk, settings, weights, dual.values, dual.update)


EXPONENTIATED = Solver(
    "exponentiated",
    _epochs,
    dual_defaults,
    suits=lambda objective, search, problem: (
        search.covers != "nothing"
        and not objective.joint
        and (objective.soft or objective.uses_loss)
    ),
    resumes=False,
    penalties=DUAL_PENALTIES,
)
