"""Solvers of the dual problem: Frank-Wolfe and exponentiated gradient.

Give each example a distribution α over its outputs. The weights are the sum over examples and
outputs of α · slope · (φ(truth) − φ(y)), divided by 2 · l2 · n. The dual objective is the mean of
Σ α · offset (under a soft maximum, plus the entropy of α), less l2‖w‖². It never exceeds the
optimum.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, bounds_of
from skstruct.linear.gradient import add_entries, flush_into
from skstruct.linear.part_vectors import PartVectors
from skstruct.linear.risks import CandidateRisk, Risk
from skstruct.linear.solvers.protocol import (
    Defaults,
    Epoch,
    Need,
    Run,
    Settings,
    Solver,
    State,
    alike,
)

# An entry of an example's expected gradient has these three fields.
_FIELDS = {"rows": np.int32, "columns": np.int32, "entries": np.float64}
# θ starts at this much against each unit of loss, so that the weights start near 0.
_FIRST_CONFIDENCE = 8.0
_GROWTH = 1.2
_MOST_HALVINGS = 8


class _DualAscent(Run):
    """Visits examples in random order until the duality gap is `tol` times the objective.

    An approximate search bounds nothing, so it has no gap.
    """

    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._weights = start
        self._values = np.zeros(len(risk.problem))  # each example's term of the dual
        self._scale = -1 / (2 * settings.l2 * len(risk.problem))  # from gradients to weights

    def update(self, example: int, seed: int) -> float:
        """Change the weights and the example's term of the dual; return the loss that it saw."""
        raise NotImplementedError

    def advance(self, number: int) -> Epoch:
        risk, settings, n = self.risk, self.settings, len(self._values)
        seed, order = settings.seed_for(number), settings.order_for(number, n)
        loss = sum(self.update(example, seed) for example in order.tolist()) / n
        if risk.search.kind == "randomized":
            return Epoch(loss)
        loss = float((risk.importances * risk.losses(self._weights, seed)).mean())
        penalty = settings.l2 * float(np.square(self._weights).sum())
        gap = max(loss + 2 * penalty - float(self._values.mean()), 0.0)
        extras = {"objective": loss + penalty, "duality_gap": gap}
        return Epoch(loss, extras, gap <= settings.tol * (loss + penalty))

    def weights(self) -> Floats:
        return self._weights.copy()

    def state(self) -> State:
        return {"weights": self._weights, "values": self._values}


class _FrankWolfe(_DualAscent):
    """Block-coordinate Frank-Wolfe (Lacoste-Julien, Jaggi, Schmidt and Pletscher 2013).

    An example's term of the dual is its expected offset.
    """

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


class _View(NamedTuple):
    """An example under the current weights, with an entry for each part or for each output."""

    violations: Floats
    offsets: Floats
    costs: Floats
    truth: Floats


class _OverParts:
    """θ has an entry for each part, and the space's own algorithm gives the marginals."""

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

    def add_gradient(self, change: Floats) -> None:
        self._vectors.add_counts(self._example, change, self._risk.gradient)


class _OverOutputs:
    """θ has an entry for each output, all of which are listed."""

    def __init__(self, risk: Risk) -> None:
        assert isinstance(risk, CandidateRisk)
        self._risk = risk

    def view(self, example: int, weights: Floats) -> _View:
        self._candidates = next(self._risk.candidates(np.array([example]), weights, 0))
        offsets, self._slopes = self._risk.objective.terms(self._candidates)
        listed = slice(int(np.isfinite(self._candidates.margins).sum()))
        offsets, costs = offsets[0, listed], self._candidates.losses[0, listed]
        violations = offsets - self._slopes[0, listed] * self._candidates.margins[0, listed]
        return _View(violations, offsets, costs, np.zeros(len(offsets)))

    def expect(self, theta: Floats) -> tuple[float, Floats]:
        odds = np.exp(theta - theta.max())
        return float(theta.max() + np.log(odds.sum())), odds / odds.sum()

    def add_gradient(self, change: Floats) -> None:
        amounts = np.zeros_like(self._slopes)
        amounts[0, : len(change)] = change * self._slopes[0, : len(change)]
        self._risk.add_differences(self._candidates, amounts, self._risk.gradient)


class _Exponentiated(_DualAscent):
    """Online exponentiated gradient (Collins, Globerson, Koo, Carreras and Bartlett 2008).

    An example's distribution is α = softmax(θ). A step adds η times the violations to θ; under a
    soft maximum it also forgets that share of θ. Where violations are sums over parts, so is θ.
    """

    def __init__(self, risk: Risk, settings: Settings, start: Floats) -> None:
        super().__init__(risk, settings, start)
        self._layout = _OverOutputs(risk) if risk.search.kind == "exhaustive" else _OverParts(risk)
        self._rates = np.full(len(risk.problem), 0.5)
        thetas = [self._first_theta(example) for example in range(len(risk.problem))]
        self._thetas, self._bounds = np.concatenate(thetas), bounds_of(list(map(len, thetas)))

    def state(self) -> State:
        return {**super().state(), "rates": self._rates, "thetas": self._thetas}

    def _first_theta(self, example: int) -> Floats:
        view = self._layout.view(example, self._weights)
        theta = -_FIRST_CONFIDENCE * view.costs
        marginals, entropy = self._distribution(theta)
        self._layout.add_gradient(marginals - view.truth)
        self._commit(example, view, marginals, entropy)
        return theta

    def update(self, example: int, seed: int) -> float:
        """Halve the example's own rate until a step raises the dual."""
        view = self._layout.view(example, self._weights)
        theta = self._thetas[self._bounds[example] : self._bounds[example + 1]]
        old_marginals, old_entropy = self._distribution(theta)
        is_soft = self.risk.objective.soft
        for _ in range(_MOST_HALVINGS):
            rate = self._rates[example]
            moved = theta + rate * (view.violations - theta if is_soft else view.violations)
            marginals, entropy = self._distribution(moved)
            self._layout.add_gradient(marginals - old_marginals)
            length = np.square(self.risk.gradient.packed()[1]).sum()
            gain = ((marginals - old_marginals) * view.violations).sum() + entropy - old_entropy
            if gain + self._scale * self.risk.importances[example] * length / 2 > -1e-12:
                theta[:] = moved
                self._rates[example] = min(rate * _GROWTH, 1.0 if is_soft else 100.0)
                self._commit(example, view, marginals, entropy)
                break
            flush_into(self.risk.gradient, 0.0, self._weights)
            self._rates[example] = rate / 2
        return 0.0  # the search is exact, so the loss is measured after the pass

    def _distribution(self, theta: Floats) -> tuple[Floats, float]:
        """α or its marginals, and its entropy if the dual counts that."""
        log_partition, marginals = self._layout.expect(theta)
        is_soft = self.risk.objective.soft
        return marginals, log_partition - float((marginals * theta).sum()) if is_soft else 0.0

    def _commit(self, example: int, view: _View, marginals: Floats, entropy: float) -> None:
        importance = self.risk.importances[example]
        flush_into(self.risk.gradient, self._scale * importance, self._weights)
        self._values[example] = importance * (
            ((marginals - view.truth) * view.offsets).sum() + entropy
        )


def _dual_solver(name: str, run: type[_DualAscent], needs: Need) -> Solver:
    def settings(defaults: Defaults, n_examples: int) -> Settings:
        return Settings(l2=defaults.l2, max_iter=10 * defaults.passes, tol=1e-3)

    needs |= Need.SEPARABLE | Need.NONZERO_OPTIMUM | Need.WHOLE_TARGETS
    return Solver(name, run, settings, needs, warm_starts=False, penalties={"l2": True})


FRANK_WOLFE = _dual_solver("frank-wolfe", _FrankWolfe, Need.PIECEWISE_LINEAR)
EXPONENTIATED = _dual_solver("exponentiated", _Exponentiated, Need.EXACT_SEARCH | Need.MARGINALS)
