"""Every solver of one convex objective reaches the optimum that SciPy finds."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from problems import LISTED
from scipy import optimize

IMPORTANCES = [1, 2, 0, 0.5, 3, 1]
L2 = 0.1


def objective_at(listed, objective, weights, l1):
    penalty = l1 * abs(weights).sum() + L2 * np.square(weights).sum()
    return listed.mean_loss(objective, weights) + penalty


@functools.cache
def optimum(name, objective, l1):
    """Weights are split into positive and negative halves, and a maximum into constraints."""
    listed = LISTED[name].weighted(IMPORTANCES)
    used = np.flatnonzero(abs(listed.phi).sum(axis=(0, 1)))
    n, is_smooth = len(used), objective in ("conditional", "generative")

    def weights_of(point):
        weights = np.zeros(listed.phi.shape[2])
        weights[used] = point[:n] - point[n : 2 * n]
        return weights

    def value(point):
        weights, slacks = weights_of(point), point[2 * n :]
        loss = np.average(slacks, weights=IMPORTANCES)
        loss = listed.mean_loss(objective, weights) if is_smooth else loss
        return loss + l1 * point[: 2 * n].sum() + L2 * weights @ weights

    offsets, gradients = listed.pieces(objective)
    rows = gradients[..., used].reshape(-1, n)
    matrix = np.hstack([-rows, rows, np.repeat(np.eye(6), offsets.shape[1], axis=0)])
    constraints = [] if is_smooth else optimize.LinearConstraint(matrix, lb=offsets.ravel())
    start = np.concatenate([np.zeros(2 * n), offsets.max(axis=1)])
    bounds = optimize.Bounds(0, np.inf)
    found = optimize.minimize(
        value, start, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-12
    )
    return objective_at(listed, objective, weights_of(found.x), l1), weights_of(found.x)


@pytest.mark.parametrize("name", ["chains", "trees"])
@pytest.mark.parametrize(
    ("objective", "search", "solver", "l1", "epochs", "tolerance"),
    [
        ("conditional", "exact", "lbfgs", 0, 200, 1e-8),
        ("conditional", "exact", "lbfgs", 0.1, 200, 1e-8),
        ("conditional", "exhaustive", "lbfgs", 0.1, 200, 1e-8),
        ("conditional", "exact", "exponentiated", 0, 100, 1e-6),
        ("conditional", "exhaustive", "exponentiated", 0, 100, 1e-6),
        ("conditional", "exact", "subgradient", 0.1, 500, 1e-4),
        ("conditional", "exact", "online", 0.1, 500, 1e-3),
        ("generative", "exact", "lbfgs", 0, 200, 1e-8),
        ("generative", "exhaustive", "subgradient", 0, 500, 1e-4),
        ("margin", "exact", "frank-wolfe", 0, 600, 5e-3),
        ("margin", "exact", "exponentiated", 0, 200, 5e-3),
        ("margin", "exhaustive", "exponentiated", 0, 200, 5e-3),
        ("margin", "exact", "subgradient", 0.1, 3000, 2e-2),
        ("margin", "exact", "online", 0, 1500, 1e-2),
        ("margin", "exact", "online", 0.1, 1500, 1e-2),
        ("slack", "exhaustive", "frank-wolfe", 0, 1000, 1e-2),
        ("slack", "exhaustive", "exponentiated", 0, 1000, 5e-3),
        ("slack", "exhaustive", "online", 0, 5000, 1.5e-2),
        ("max-loss", "exhaustive", "frank-wolfe", 0, 600, 5e-3),
        ("max-loss", "exhaustive", "subgradient", 0, 3000, 1e-2),
    ],
)
def test_reaches_the_optimum(name, objective, search, solver, l1, epochs, tolerance):
    listed = LISTED[name].weighted(IMPORTANCES)
    settings = {"l1": l1, "l2": L2, "max_iter": epochs, "learning_rate": 0.5}
    weights, history = listed.solve(objective, search, solver, **settings)
    best, _ = optimum(name, objective, l1)
    assert objective_at(listed, objective, weights, l1) == pytest.approx(best, rel=tolerance)
    if solver in ("frank-wolfe", "exponentiated"):
        duals = [epoch["objective"] - epoch["duality_gap"] for epoch in history]
        assert np.diff(duals).min() > -1e-9
        assert best * (1 - tolerance) < duals[-1] < best + 1e-7


@pytest.mark.parametrize("solver", ["lbfgs", "subgradient", "online"])
def test_l1_gives_exact_zeros_where_the_optimum_has_them(solver):
    listed = LISTED["chains"].weighted(IMPORTANCES)
    settings = {"l1": 0.3, "l2": L2, "max_iter": 300, "learning_rate": 0.3}
    weights = listed.solve("conditional", "exact", solver, **settings)[0][:, :3]
    is_zero = abs(optimum("chains", "conditional", 0.3)[1].reshape(5, 8)[:, :3]) < 1e-5
    assert 0 < is_zero.sum() < is_zero.size
    assert (weights[is_zero] == 0).mean() > (0.5 if solver == "online" else 0.99)


@pytest.mark.parametrize("solver", ["frank-wolfe", "exponentiated"])
def test_dual_solvers_stop_at_the_tolerance(solver):
    _, history = LISTED["chains"].solve("margin", "exact", solver, l2=L2, max_iter=999, tol=0.05)
    gaps = [epoch["duality_gap"] / epoch["objective"] for epoch in history]
    assert gaps[-1] <= 0.05 < min(gaps[:-1])


def test_an_approximate_search_claims_no_gap():
    _, history = LISTED["chains"].solve("margin", "augmented", "frank-wolfe", l2=L2, max_iter=2)
    assert [sorted(epoch) for epoch in history] == [["epoch", "loss", "seconds"]] * 2


@pytest.mark.parametrize("solver", ["lbfgs", "online"])
def test_weights_that_are_not_free_stay_zero(solver):
    listed, free = LISTED["chains"], np.arange(15).reshape(5, 3) % 2 == 0
    listed = replace(listed, problem=replace(listed.problem, free=free))
    weights, _ = listed.solve("conditional", "exact", solver, l2=L2, max_iter=20)
    np.testing.assert_array_equal(weights[:, :3] != 0, free)


def test_the_subgradient_method_takes_the_papers_steps():
    listed = LISTED["paired trees"]
    offsets, gradients = listed.pieces("max-loss")
    start = expected = listed.random_weights(4).ravel()
    for step in 1 / np.sqrt([1, 2, 3]):
        worst = (offsets + gradients @ expected).argmax(axis=1)
        expected = expected - step * (gradients[np.arange(6), worst].mean(0) + 2 * L2 * expected)
    weights, _ = listed.solve(
        "max-loss", "exhaustive", "subgradient", start=start, l2=L2, max_iter=3
    )
    assert weights.ravel() == pytest.approx(expected)
