"""Online exponentiated gradient (Collins, Globerson, Koo, Carreras and Bartlett 2008).

An example's distribution over outputs is α = softmax(θ). A step adds η times the violations to θ;
under a soft maximum it also forgets that share of θ. Where violations are sums over parts, so is θ.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, bounds_of
from skstruct.inference.space import Ability
from skstruct.linear.gradient import flush_into
from skstruct.linear.part_vectors import PartVectors
from skstruct.linear.risks import CandidateRisk, Risk
from skstruct.linear.solvers.duality import DUAL_PENALTIES, DualAscent, dual_defaults
from skstruct.linear.solvers.protocol import Settings, Solver, State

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
        assert isinstance(risk, CandidateRisk)
        self._risk = risk

    def view(self, example: int, weights: Floats) -> _View:
        self._rivals = next(self._risk.candidates(np.array([example]), weights, 0))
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


class _Exponentiated(DualAscent):
    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._layout = _OverOutputs(risk) if risk.search.covers == "all" else _OverParts(risk)
        self._rates = np.full(len(risk.problem), 0.5)
        thetas = [self._first_theta(example) for example in range(len(risk.problem))]
        self._thetas, self._bounds = np.concatenate(thetas), bounds_of(list(map(len, thetas)))

    def state(self) -> State:
        return {**super().state(), "rates": self._rates, "thetas": self._thetas}

    def _first_theta(self, example: int) -> Floats:
        view = self._layout.view(example, self._weights)
        theta = -_FIRST_CONFIDENCE * view.costs
        chances, entropy = self._distribution(theta)
        self._layout.credit(chances - view.truth)
        self._commit(example, view, chances, entropy)
        return theta

    def update(self, example: int, seed: int) -> float:
        """Halve the example's own rate until a step raises the dual."""
        view = self._layout.view(example, self._weights)
        theta = self._thetas[self._bounds[example] : self._bounds[example + 1]]
        old_chances, old_entropy = self._distribution(theta)
        is_soft = self.risk.objective.soft
        for _ in range(_MOST_HALVINGS):
            rate = self._rates[example]
            moved = theta + rate * (view.violations - theta if is_soft else view.violations)
            chances, entropy = self._distribution(moved)
            self._layout.credit(chances - old_chances)
            length = np.square(self.risk.gradient.packed()[1]).sum()
            gain = ((chances - old_chances) * view.violations).sum() + entropy - old_entropy
            if gain + self._scale * self.risk.importances[example] * length / 2 > -1e-12:
                theta[:] = moved
                self._rates[example] = min(rate * _GROWTH, 1.0 if is_soft else 100.0)
                self._commit(example, view, chances, entropy)
                break
            flush_into(self.risk.gradient, 0.0, self._weights)
            self._rates[example] = rate / 2
        return 0.0  # the search is exact, so the loss is measured after the pass

    def _distribution(self, theta: Floats) -> tuple[Floats, float]:
        """α or its marginals, and its entropy if the dual counts that."""
        log_partition, chances = self._layout.expect(theta)
        is_soft = self.risk.objective.soft
        return chances, log_partition - float((chances * theta).sum()) if is_soft else 0.0

    def _commit(self, example: int, view: _View, chances: Floats, entropy: float) -> None:
        importance = self.risk.importances[example]
        flush_into(self.risk.gradient, self._scale * importance, self._weights)
        self._values[example] = importance * (
            ((chances - view.truth) * view.offsets).sum() + entropy
        )


EXPONENTIATED = Solver(
    "exponentiated",
    _Exponentiated,
    dual_defaults,
    suits=lambda objective, search, problem: (
        search.covers != "nothing"
        and (search.covers == "all" or Ability.MARGINALS in problem.space.abilities())
        and not objective.joint
        and (objective.soft or objective.uses_loss)
    ),
    warm_starts=False,
    penalties=DUAL_PENALTIES,
)
