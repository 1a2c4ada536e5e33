"""Losses against their definitions, and gradients against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from problems import LISTED
from scipy import special

from skstruct.inference.objectives import OBJECTIVES
from skstruct.linear.methods import methods_for

COMPLETE = [
    (name, objective, search)
    for name, listed in LISTED.items()
    for objective in OBJECTIVES
    for search in ("exact", "exhaustive")
    if search
    in {method.search.name for method in methods_for(listed.problem, OBJECTIVES[objective])}
]


def evaluate(risk, weights):
    gradient = risk.problem.new_weights()
    return risk.evaluate(weights, 0, gradient), gradient


def assert_is_gradient(gradient, function, weights, directions):
    for direction in directions:
        change = function(weights + 1e-6 * direction) - function(weights - 1e-6 * direction)
        assert (gradient * direction).sum() == pytest.approx(change / 2e-6, abs=1e-6)


@pytest.mark.parametrize(("name", "objective", "search"), COMPLETE)
def test_complete_searches_give_the_loss_and_its_gradient(name, objective, search):
    listed = LISTED[name].weighted([1, 2, 0, 0.5, 3, 1])
    weights = listed.random_weights(1)
    loss, gradient = evaluate(listed.risk(objective, search), weights)
    assert loss == pytest.approx(listed.mean_loss(objective, weights))
    directions = map(listed.random_weights, (2, 3))
    assert_is_gradient(gradient, lambda w: listed.mean_loss(objective, w), weights, directions)


@pytest.mark.parametrize("name", LISTED)
@pytest.mark.parametrize("objective", sorted(set(OBJECTIVES) - {"generative"}))
def test_random_candidates_approach_the_loss_from_below(name, objective):
    listed = LISTED[name]
    weights = listed.random_weights(1)
    whole = listed.mean_loss(objective, weights)
    assert evaluate(listed.risk(objective, "uniform", 1), weights)[0] < whole
    assert evaluate(listed.risk(objective, "uniform", 1500), weights)[0] == pytest.approx(whole)
    assert 0 < evaluate(listed.risk(objective, "greedy"), weights)[0] <= whole + 1e-9


@pytest.mark.parametrize("name", LISTED)
def test_augmented_search_finds_the_worst_violation(name):
    listed = LISTED[name]
    weights = listed.random_weights(1)
    loss, _ = evaluate(listed.risk("margin", "augmented", 50), weights)
    assert loss == pytest.approx(listed.mean_loss("margin", weights))


@pytest.mark.parametrize("objective", ["slack", "conditional", "max-loss"])
def test_margins_stay_true_while_the_cost_fades(objective):
    listed = LISTED["chains"]
    weights = listed.random_weights(1)
    candidates = next(listed.risk(objective, "augmented").candidates(np.arange(6), weights, 0))
    scores = listed.phi @ weights.ravel()
    for example, outputs in enumerate(candidates.outputs):
        found = (listed.outputs == outputs[:, None]).all(axis=2).argmax(axis=1)
        expected = scores[example, listed.truths[example]] - scores[example, found]
        assert candidates.margins[example] == pytest.approx(expected)


@pytest.mark.parametrize(("name", "search"), [("forests", "exact"), ("grids", "exhaustive")])
@pytest.mark.parametrize("objective", ["margin", "conditional"])
def test_a_graph_needs_room_for_only_one_table(name, search, objective, monkeypatch):
    monkeypatch.setattr("skstruct.estimators.graph_labeler.features._MAX_KEPT_SCORES", 1)
    listed = LISTED[name]
    weights = listed.random_weights(1)
    loss, _ = evaluate(listed.risk(objective, search), weights)
    assert loss == pytest.approx(listed.mean_loss(objective, weights))


def test_a_loss_of_the_whole_output_replaces_the_spaces_own():
    listed = LISTED["chains"]
    binary = replace(listed.problem, task_loss=lambda truth, ys: (ys != truth).any(axis=1))
    weights = listed.random_weights(1)
    _, differences = listed.pieces("perceptron")
    violations = differences @ weights.ravel() + (np.arange(27) != listed.truths[:, None])
    loss, _ = evaluate(replace(listed, problem=binary).risk("margin", "exhaustive"), weights)
    assert loss == pytest.approx(violations.max(axis=1).mean())


def test_the_generative_sum_counts_a_repeated_input_once():
    listed = LISTED["chains"]
    nodes = listed.problem.features.nodes
    repeated = type(nodes).from_matrix(nodes.to_matrix()[[0, 1, 2] * 2 + list(range(6, 18))])
    problem = replace(listed.problem, features=listed.problem.features._replace(nodes=repeated))
    weights = listed.random_weights(1)
    scores = listed.phi[[0, 0, 2, 3, 4, 5]] @ weights.ravel()
    expected = special.logsumexp(scores[1:]) - scores[np.arange(6), listed.truths].mean()
    loss, _ = evaluate(replace(listed, problem=problem).risk("generative", "exact"), weights)
    assert loss == pytest.approx(expected)
