import itertools

import numpy as np
import pandas as pd
import pytest
from estimators.samples import CASES, refused
from sklearn.metrics import f1_score, get_scorer, precision_score, recall_score

from skstruct import MultiLabel

_, X, Y, X_NEW, Y_NEW = CASES["MultiLabel"]

# Indicators, which scaling leaves alone, and labels that are partly noise and come in two pairs.
_rng = np.random.default_rng(0)
BITS = _rng.integers(0, 2, (300, 8))
NOISY = np.repeat(BITS[:, :4] @ _rng.normal(size=(4, 2)) + _rng.normal(size=(300, 2)) > 0, 2, 1)


def set_scores(model, x, sets):
    """The score of each of `sets`, from the published weights."""
    pairs = np.einsum("si,ij,sj->s", sets, model.pair_coef_, sets) / 2
    return sets @ (model.coef_ @ x + model.intercept_) + pairs


@pytest.mark.parametrize("pairs", [True, False])
def test_prediction_is_the_best_set_under_the_published_weights(pairs):
    model = MultiLabel(pairs=pairs).fit(BITS, NOISY)
    assert model.pair_coef_.any() == pairs
    every_set = np.array(list(itertools.product([0, 1], repeat=4)))
    for x, predicted in zip(BITS[:30], model.predict(BITS[:30]), strict=True):
        best = set_scores(model, x, every_set).max()
        assert set_scores(model, x, predicted[None])[0] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("pairs", [True, False])
def test_decision_function_is_what_each_label_adds(pairs):
    model, inputs = MultiLabel(pairs=pairs).fit(BITS, NOISY), BITS[:30]
    decisions, predictions = model.decision_function(inputs), model.predict(inputs)
    np.testing.assert_array_equal(decisions > 0, predictions)
    own = np.eye(4, dtype=int)
    for x, decision, y in zip(inputs, decisions, predictions, strict=True):
        gains = set_scores(model, x, y | own) - set_scores(model, x, y & ~own)
        np.testing.assert_allclose(decision, gains, atol=1e-5)


def test_score_is_example_f1_and_other_scorers_work():
    model = MultiLabel().fit(X, Y)
    expected = f1_score(Y_NEW, model.predict(X_NEW), average="samples", zero_division=1)
    assert model.score(X_NEW, Y_NEW) == pytest.approx(expected)
    assert get_scorer("f1_micro")(model, X_NEW, Y_NEW) > 0.9
    assert get_scorer("roc_auc")(model, X_NEW, Y_NEW) > 0.9


def test_miss_cost_trades_precision_for_recall():
    low, high = (MultiLabel(miss_cost=cost).fit(BITS, NOISY).predict(BITS) for cost in (0.5, 4))
    for measure, better, worse in ((recall_score, high, low), (precision_score, low, high)):
        assert measure(NOISY, better, average="micro") > measure(NOISY, worse, average="micro")


@pytest.mark.parametrize(
    ("cardinality", "sizes"), [(7, [7]), ((5, 7), [5, 6, 7]), ((7, None), range(7, 17))]
)
def test_cardinality_bounds_every_prediction(cardinality, sizes):
    fits = np.isin(Y.sum(axis=1), sizes)
    model = MultiLabel(cardinality=cardinality).fit(X[fits], Y[fits])
    assert set(model.predict(X).sum(axis=1)) <= set(sizes)
    with refused(f"example {fits.argmin()} has", "the cardinality allows"):
        model.fit(X, Y)


def test_the_units_of_features_make_no_difference():
    def predictions(convert):
        return MultiLabel().fit(convert(X), Y).predict(convert(X_NEW))

    converted = predictions(lambda X: X * [1e-9, 1, 1e9, 3, 1] + [0, 1e6, 0, -5, 0])
    assert np.mean(converted == predictions(np.array)) > 0.99


def test_constant_features_and_labels():
    inputs = np.column_stack([X, np.zeros(len(X)), np.full(len(X), 0.1)])
    labels = np.column_stack([Y, np.zeros(len(Y)), np.ones(len(Y))])
    model = MultiLabel().fit(inputs, labels)
    assert (model.predict(inputs)[:, -2:] == [0, 1]).all()
    assert model.score(inputs, labels) > 0.9


def test_columns_are_matched_by_name():
    inputs, labels = pd.DataFrame(X).add_prefix("f"), pd.DataFrame(Y).add_prefix("label")
    model = MultiLabel().fit(inputs, labels)
    assert model.score(inputs.iloc[:, ::-1], labels.iloc[:, ::-1]) == model.score(X, Y)
    with refused("X lacks the column 'f2'"):
        model.predict(inputs.drop(columns="f2"))
    with refused("X has the column 'extra'"):
        model.predict(inputs.assign(extra=1))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_value_that_is_not_finite_is_located(value):
    spoiled = X.copy()
    spoiled[7, 3] = value
    with refused("example 7: feature 3"):
        MultiLabel().fit(spoiled, Y)
    with refused("example 7: feature 'f3'"):
        MultiLabel().fit(X, Y).predict(pd.DataFrame(spoiled).add_prefix("f"))


def test_a_missing_value_of_pandas_is_located():
    table = pd.DataFrame(X).add_prefix("f").astype("Int64")
    table.iloc[7, 3] = pd.NA
    with refused("example 7: feature 'f3'"):
        MultiLabel().fit(table, Y)


@pytest.mark.parametrize(
    ("inputs", "labels", "phrases"),
    [
        (np.eye(2), [0, 1], ["a row of 0 and 1", "MultiLabelBinarizer"]),
        (np.eye(2), np.array([0, 1]), ["a row of 0 and 1"]),
        (np.eye(2), [{1}, {2}], ["MultiLabelBinarizer"]),
        (np.eye(2), None, ["y must have a row of 0 and 1"]),
        (np.eye(2), [[0, 1], [1]], ["rows of one length"]),
        (np.eye(2), [[0, 1], [2, 0]], ["only 0 and 1", "2 at [1, 0]"]),
        (np.eye(2), np.zeros((2, 0)), ["number of labels"]),
        ([1, 2], np.eye(2), ["X must be a matrix"]),
        (None, np.eye(2), ["X must be a matrix"]),
        ([["a"], ["b"]], np.eye(2), ["X is not a matrix of numbers"]),
    ],
)
def test_wrong_training_data(inputs, labels, phrases):
    with refused(*phrases):
        MultiLabel().fit(inputs, labels)


def test_wrong_widths_after_fitting():
    model = MultiLabel().fit(X, Y)
    with refused("X has 4 features, but MultiLabel is expecting 5"):
        model.predict(X[:, 1:])
    with refused("y has 15 labels, but the model has 16"):
        model.score(X, Y[:, 1:])


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("cardinality", 17),
        ("cardinality", -1),
        ("cardinality", (3, 2)),
        ("cardinality", (1, 2, 3)),
        ("miss_cost", 0),
        ("pairs", "yes"),
    ],
)
def test_wrong_options(option, value):
    with refused(option):
        MultiLabel(**{option: value}).fit(X, Y)
