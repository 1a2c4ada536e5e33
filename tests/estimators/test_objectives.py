"""Objectives, costs and the options of training, as a user of an estimator meets them."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from estimators.samples import CASES, as_lists, label_sets, refused, sentences, weights

from skstruct import MultiLabel, StructuredModel, Tagger, load
from skstruct.inference.objectives import OBJECTIVES
from skstruct.linear.methods import methods_for
from skstruct.structures import Sets

TO_THE_OPTIMUM = {"objective": "conditional", "solver": "lbfgs", "l2": 0.01, "tol": 1e-12}


def one_less_f1(true, predicted):
    return 1 - 2 * (true & predicted).sum() / (true.sum() + predicted.sum())


def problem_of(model, sample):
    return model._for_training(*model._learn_task(*sample(2)))


def documented_methods():
    """Each (objective, search, solver) of the manual's table, in its order."""
    page = (Path(__file__).parents[2] / "docs/objectives.md").read_text(encoding="utf-8")
    section = page.split("## Which go together")[1].split("\n## ")[0]
    rows = (row.split("|") for row in re.findall(r"(?m)^\| (`.*) \|$", section))
    names = ([re.findall("`(.+?)`", cell) for cell in row] for row in rows)
    return [method for row in names for method in itertools.product(*row)]


@pytest.mark.parametrize("objective", ["slack", "max-loss", "conditional", "perceptron"])
def test_changing_the_objective_alone_learns_the_rule(case, fitted, objective):
    model = case.fit(objective=objective)
    assert model.settings_["objective"] == objective
    assert model.score(case.X_new, case.y_new) > 0.85
    assert weights(model) != weights(fitted)


@pytest.mark.parametrize(("name", "solver"), [("Tagger", "counting"), ("StructuredModel", "lbfgs")])
def test_generative_needs_no_other_option(name, solver):
    case = CASES[name]
    model = case.fit(objective="generative")
    assert model.settings_["solver"] == solver
    assert model.score(case.X_new, case.y_new) > 0.9


def test_generative_needs_label_sets_few_enough_to_list():
    X, y = label_sets(60)
    assert MultiLabel(objective="generative").fit(X, y[:, :3]).score(X, y[:, :3]) > 0.8
    with refused("example 0", "too many to list"):
        MultiLabel(objective="generative").fit(X, np.tile(y, 2))


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"objective": "crf"}, ["unknown objective 'crf'", "'margin'", "'conditional'"]),
        ({"objective": "slack", "search": "exact"}, ["'exact'", "'slack'", "use 'augmented'"]),
        ({"solver": "lbfgs"}, ["'lbfgs'", "'margin'", "use 'online'", "'exponentiated'"]),
        (
            {"objective": "conditional", "search": "greedy", "solver": "lbfgs"},
            ["'lbfgs'", "'greedy'", "use 'online' or 'subgradient'"],
        ),
        ({"loss": one_less_f1, "search": "exact"}, ["'exact'", "and loss", "use 'augmented'"]),
        ({"solver": "frank-wolfe", "l1": 0.1}, ["takes no l1", "use 'online'"]),
        ({"solver": "frank-wolfe", "l2": 0}, ["needs l2 above 0"]),
    ],
)
def test_an_impossible_combination_names_those_that_work(options, phrases):
    with refused(*phrases):
        CASES["Tagger"].fit(**options)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_manual_lists_the_combinations_that_work_best_first(objective):
    def working(problem):
        methods = methods_for(problem, OBJECTIVES[objective])
        return [tuple(piece.name for piece in method) for method in methods]

    documented = [method for method in documented_methods() if method[0] == objective]
    inexact = [method for method in documented if "exact" not in method]
    chain = problem_of(Tagger(), sentences)
    pairs, no_pairs = (problem_of(MultiLabel(pairs=flag), label_sets) for flag in (True, False))
    assert working(chain) == documented
    assert working(pairs) == inexact
    assert working(no_pairs) == [method for method in documented if "counting" not in method]
    with_loss = replace(chain, task_loss=one_less_f1)
    assert working(with_loss) == (inexact if objective == "margin" else documented)


def test_slack_fits_at_no_loss_what_margin_cannot_at_the_same_norm():
    """Choose one of three elements. The two candidates cost 1 and 10, and their margins are w."""
    x, costs, norm = np.array([[0, 0], [-1, 0], [0, -1]]), np.array([0, 1, 10]), np.sqrt(2)

    def fit(objective):
        model = StructuredModel(Sets(cardinality=1), objective=objective, search="exhaustive")
        model.set_params(loss=lambda _, predicted: costs @ predicted, l2=0.5 / norm)
        model.set_params(solver="exponentiated", tol=1e-6, max_iter=1000)
        return model.fit([x], [[1, 0, 0]]).coef_

    def margin_loss(w):
        return (costs + w @ x.T).max(axis=-1)

    slack, margin = fit("slack"), fit("margin")
    assert np.linalg.norm([slack, margin], axis=1) == pytest.approx(norm, abs=0.01)
    assert (costs * (1 + x @ slack)).max() < 0.01

    angles = np.linspace(0, 2 * np.pi, 3601)
    least = margin_loss(norm * np.column_stack([np.cos(angles), np.sin(angles)])).min()
    assert least > 8
    assert margin_loss(margin) == pytest.approx(least, abs=0.01)
    assert margin[0] < 0.01  # all its weight goes to the costly candidate, and none to the other


def test_a_loss_that_does_not_decompose_changes_what_is_learned():
    """Doubtful elements are wrong twice in a large set, and right once as the whole of a set."""
    sure, doubtful = [1, 0], [0, 1]
    X, y = [np.array([doubtful]), np.array([sure] * 4 + [doubtful] * 2)], [[1], [1] * 4 + [0] * 2]
    model = StructuredModel(Sets(), objective="slack", search="exhaustive", l2=0.01)
    model.set_params(solver="frank-wolfe", max_iter=500)
    assert as_lists(model.fit(X, y).predict(X)) == [[0], y[1]]
    assert as_lists(model.set_params(loss=one_less_f1).fit(X, y).predict(X)) == [[1], [1] * 6]


@pytest.mark.parametrize("value", [-1, np.nan, None])
def test_a_loss_must_give_a_cost(value):
    with refused("loss must give a finite number of at least 0"):
        CASES["Tagger"].fit(loss=lambda true, predicted: value)


def test_a_saved_model_predicts_without_its_loss_and_asks_for_it_to_train(tmp_path):
    X, y = label_sets(30)
    model = MultiLabel(loss=one_less_f1, max_iter=2).fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.predict(X) == model.predict(X)).all()
    with refused("does not hold the loss function"):
        loaded.fit(X, y)
    assert weights(loaded.set_params(loss=one_less_f1).fit(X, y)) == weights(model)


@pytest.mark.parametrize("label_costs", [{"rare": 10}, {"rare": {"common": 10}}])
def test_a_costly_tag_is_given_a_margin_of_its_cost(label_costs):
    model = Tagger(label_costs=label_costs, solver="frank-wolfe", l2=1e-3, tol=1e-6)
    model.fit([["a"], ["B"]], [["common"], ["rare"]])
    ranked = model.predict_top_k([["a"], ["B"]], 2)
    margins = [best.score - second.score for best, second in ranked]
    assert margins == pytest.approx([1, 10], abs=0.02)


def test_a_costly_label_is_given_a_margin_of_its_cost():
    X = y = np.array([[0, 0], [1, 1]])
    model = MultiLabel(label_costs={1: 5}, miss_cost=2, pairs=False, solver="frank-wolfe")
    model.set_params(l2=1e-3, tol=1e-6, max_iter=5000).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), [[-1, -5], [2, 10]], atol=0.05)


def test_costs_must_name_labels_and_be_of_use():
    with refused("label_costs names 'Q'"):
        CASES["Tagger"].fit(label_costs={"Q": 2})
    with pytest.warns(UserWarning, match="'perceptron' makes no use of label_costs"):
        CASES["Tagger"].fit(objective="perceptron", label_costs={"N": 2}, max_iter=1)


@pytest.mark.parametrize("options", [TO_THE_OPTIMUM, {"solver": "subgradient", "l2": 0.01}])
def test_sample_weights_equal_repeats(options):
    rng = np.random.default_rng(0)
    X, y, counts = rng.integers(2, size=(20, 4)), rng.integers(2, size=(20, 3)), np.arange(20) % 4

    def learned(*examples, **extras):
        return weights(MultiLabel(pairs=False, **options).fit(*examples, **extras))

    repeated = pytest.approx(learned(X.repeat(counts, 0), y.repeat(counts, 0)), abs=1e-4)
    assert learned(X, y, sample_weight=counts) == repeated
    assert learned(X, y) != repeated


def test_sample_weights_stay_with_their_sequences_when_one_is_empty():
    X, y = [[], ["a"], ["a"]], [[], ["A"], ["B"]]
    model = Tagger(**TO_THE_OPTIMUM).set_params(l2=1e-6).fit(X, y, sample_weight=[9, 1, 3])
    np.testing.assert_allclose(model.predict_marginals([["a"]]), [[[0.25, 0.75]]], atol=1e-3)


@pytest.mark.parametrize(
    ("sample_weight", "cause"),
    [([1], "each of 2 examples"), ([1, -1], "example 1"), ([0, 0], "all 0"), ("ab", "numbers")],
)
def test_wrong_sample_weights_are_refused(sample_weight, cause):
    with refused(cause):
        Tagger().fit(*sentences(2), sample_weight=sample_weight)


def test_a_warm_start_goes_on_from_the_optimum():
    X, y = sentences(30)
    model = Tagger(**TO_THE_OPTIMUM).fit(X, y)
    first, best = (model.history_[epoch]["objective"] for epoch in (0, -1))
    model.set_params(warm_start=True, max_iter=1).fit(X, y)
    assert model.history_[0]["objective"] == pytest.approx(best)
    assert first > 2 * best


def test_a_warm_start_keeps_features_and_labels_and_what_was_learned():
    case = CASES["Tagger"]
    model = case.fit(warm_start=True)
    names = model.feature_names_
    assert model.fit([["the", "zebra"]], [["D", "N"]]).feature_names_ == names
    assert model.score(case.X_new, case.y_new) > 0.9
    with refused("example 1", "without warm_start"):
        model.fit([["the"], ["oh"]], [["D"], ["new"]])
    with refused("'frank-wolfe' takes no warm_start", "use 'online'"):
        model.set_params(solver="frank-wolfe").fit(case.X, case.y)


@pytest.mark.parametrize(
    ("solver", "most_kept"), [("online", 0.5), ("subgradient", 0.2), ("lbfgs", 0.2)]
)
def test_l1_drops_the_features_that_are_noise(solver, most_kept):
    """The last steps of `online` are noisy themselves, and revive some weights."""
    X = np.random.default_rng(0).normal(size=(200, 20))
    y = (X[:, :2] > 0).astype(int)
    model = MultiLabel(objective="conditional", solver=solver, pairs=False)
    assert model.fit(X, y).coef_.all()
    kept = model.set_params(l1=0.05).fit(X, y).coef_ != 0
    assert kept.diagonal().all()
    assert kept.mean() < most_kept
