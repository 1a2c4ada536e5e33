"""What scikit-learn expects of every estimator."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators.samples import CASES, as_lists, refused, weights
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skstruct import GraphLabeler, Matcher, MultiLabel, Tagger
from skstruct.compat import CRF


def test_defaults_learn_the_rule(case, fitted):
    assert fitted.score(case.X_new, case.y_new) > 0.9


def test_options_before_fitting(case):
    model = case.make(l2=0.25)
    assert "l2=0.25" in repr(model)
    assert "l1" not in repr(model)
    assert repr(clone(model)) == repr(model)
    assert model.set_params(max_iter=3).get_params()["max_iter"] == 3


def test_a_clone_is_unfitted_and_learns_the_same(case, fitted):
    twin = clone(fitted)
    assert not hasattr(twin, "coef_")
    assert weights(twin.fit(case.X, case.y)) == weights(fitted)


def test_fitting_changes_neither_options_nor_data(case):
    model, data = case.make(), copy.deepcopy((case.X, case.y))
    options = repr(model.get_params())
    model.fit(*data)
    assert repr(model.get_params()) == options
    assert list(map(as_lists, data)) == [as_lists(case.X), as_lists(case.y)]


def test_fitting_again_starts_afresh(case, fitted):
    model = case.make().fit(case.X_new, case.y_new)
    assert weights(model.fit(case.X, case.y)) == weights(fitted)


def test_a_failed_fit_keeps_the_earlier_model(case, fitted):
    model = copy.deepcopy(fitted)
    with refused("X has 200 examples but y has 199"):
        model.fit(case.X, case.y[1:])
    assert as_lists(model.predict(case.X_new)) == as_lists(fitted.predict(case.X_new))


def test_use_before_fitting(case, tmp_path):
    with pytest.raises(NotFittedError):
        case.make().predict(case.X)
    with pytest.raises(NotFittedError):
        case.make().score(case.X, case.y)
    with pytest.raises(NotFittedError):
        case.make().save(tmp_path / "model")


def test_no_examples(case, fitted):
    with refused("no examples"):
        case.make().fit([], [])
    with refused("no examples"):
        fitted.score(case.X[:0], case.y[:0])
    assert len(fitted.predict(case.X[:0])) == 0


def test_pipeline(case, fitted):
    pipeline = make_pipeline(FunctionTransformer(copy.deepcopy), case.make()).fit(case.X, case.y)
    assert as_lists(pipeline.predict(case.X_new)) == as_lists(fitted.predict(case.X_new))
    assert pipeline.score(case.X_new, case.y_new) == fitted.score(case.X_new, case.y_new)


def test_cross_validation_in_two_processes(case):
    X, y = case.X, case.y
    expected = [
        case.make().fit(X[100:], y[100:]).score(X[:100], y[:100]),
        case.make().fit(X[:100], y[:100]).score(X[100:], y[100:]),
    ]
    assert cross_validate(case.make(), X, y, cv=2, n_jobs=2)["test_score"].tolist() == expected


def test_grid_search_in_two_processes(case):
    grid = {"l1": [1e3, 0.0]}  # the first leaves no weights
    search = GridSearchCV(case.make(), grid, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(case.X, case.y).best_params_ == {"l1": 0.0}
    assert search.score(case.X_new, case.y_new) > 0.9


def test_grid_search_reaches_the_options_of_a_structure():
    case = CASES["StructuredModel"]
    search = GridSearchCV(case.make(), {"structure__root": ["fixed"]}, cv=KFold(2))
    assert search.fit(case.X, case.y).best_estimator_.structure.root == "fixed"
    assert case.make().structure.root == "any"


def test_pickling(case, fitted):
    twin = pickle.loads(pickle.dumps(fitted))
    assert as_lists(twin.predict(case.X_new)) == as_lists(fitted.predict(case.X_new))


def test_weights_in_score_count_as_copies(any_case):
    """A model that has barely been trained gets some examples right, and others wrong."""
    model = any_case.make(max_iter=1).fit(any_case.X[:2], any_case.y[:2])
    X, y = any_case.X_new, any_case.y_new
    if isinstance(model, Matcher):  # which learns even from that
        y = [own[::-1] if index % 2 else own for index, own in enumerate(y)]
    X, y = [any_case.X[0], *X], [any_case.y[0], *y]
    counts = np.arange(len(y))[::-1] ** 2 % 7 + 5 * (np.arange(len(y)) == 0)
    copies = ([own[index] for index in np.repeat(np.arange(len(y)), counts)] for own in (X, y))
    weighted = model.score(X, y, sample_weight=counts / 4)
    assert weighted == pytest.approx(model.score(*copies))
    assert weighted != pytest.approx(model.score(X, y))
    with refused("one number for each of 25 examples"):
        model.score(X, y, sample_weight=counts[1:])


def test_weighted_scores_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    sample_weight = rng.uniform(size=60)
    _, X, y, X_new, y_new = CASES["MultiLabel"]
    model = MultiLabel().fit(X[:9], y[:9])
    options = {"average": "samples", "zero_division": 1, "sample_weight": sample_weight}
    expected = f1_score(y_new, model.predict(X_new), **options)
    assert model.score(X_new, y_new, sample_weight=sample_weight) == pytest.approx(expected)
    _, X, y, X_new, y_new = CASES["Tagger"]
    X, X_new = ([[{"word": word} for word in x] for x in own] for own in (X, X_new))
    for model in Tagger().fit(X[:1], y[:1]), CRF().fit(X[:1], y[:1]):
        sides = map(np.concatenate, (y_new, model.predict(X_new)))
        expected = accuracy_score(*sides, sample_weight=sample_weight.repeat([*map(len, y_new)]))
        assert model.score(X_new, y_new, sample_weight=sample_weight) == pytest.approx(expected)


def test_weights_in_score_with_unknown_and_new_labels():
    tagger = Tagger().fit([["a", "b"]], [["A", "B"]])
    X, y = [["a", "b"], ["a", "b"], ["a"]], [["A", None], [{"A", "B"}, "A"], [None]]
    assert tagger.score(X, y, sample_weight=[3, 1, 9]) == 4 / 5
    with refused("nothing can be scored", "sample_weight"):
        tagger.score(X, y, sample_weight=[0, 0, 1])
    model = MultiLabel().fit(["red", "blue"], [["r"], ["b"]])
    assert model.score(["red", "blue"], [["r"], ["new"]], sample_weight=[3, 1]) == 3 / 4


def test_a_routed_search_over_a_pipeline_finds_the_best_model(any_case):
    """A pipeline passes `sample_weight=None` to `score`. If that fails, the first model wins."""
    steps = FunctionTransformer(_spoiled), any_case.make(max_iter=3)
    grid = {"functiontransformer__kw_args": [{"keep": False}, {"keep": True}]}
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(make_pipeline(*steps), grid, cv=2, refit=False, error_score=0)
        with warnings.catch_warnings(action="ignore"):
            search.fit(any_case.X, any_case.y)
    assert search.best_index_ == 1
    assert search.best_score_ > 0


def _spoiled(X, keep=True):
    return X if keep else X[::-1]


@pytest.mark.skipif(
    sklearn.__version__ == "1.6.0", reason="its pipelines route no weights to score"
)
def test_routed_weights_decide_which_model_is_best():
    """The first feature misleads on one example in ten, and the second on two others."""
    y = np.arange(20)[:, None] % 2
    X = y ^ np.tile([[1, 0], [0, 1], [0, 1], *[[0, 0]] * 7], (2, 1))
    grid = {"functiontransformer__kw_args": [{"indices": [own], "axis": 1} for own in (0, 1)]}
    with config_context(enable_metadata_routing=True):
        model = MultiLabel(miss_cost=1).set_fit_request(sample_weight=False)
        steps = FunctionTransformer(np.take), model.set_score_request(sample_weight=True)
        search = GridSearchCV(make_pipeline(*steps), grid, cv=KFold(2), error_score="raise")
        assert search.fit(X, y).best_index_ == 0
        assert search.fit(X, y, sample_weight=[9, *[1] * 9] * 2).best_index_ == 1


def test_lists_of_label_names_under_plain_folds():
    X, y = ["red sky", "blue sky", "blue"] * 4, [["r", "s"], ["b", "s"], ["b"]] * 4
    assert cross_validate(MultiLabel(), X, y, cv=KFold(2))["test_score"].tolist() == [1, 1]


def test_the_names_of_features():
    table, y = pd.DataFrame({"b": [1, 0], "a": [0, 1]}), [[0, 1], [1, 0]]
    for model in MultiLabel().fit(table, y), Tagger().fit([table, table], y):
        assert model.feature_names_in_.tolist() == ["b", "a"]
        assert model.feature_names_in_.dtype == object
    unnamed = MultiLabel().fit(table.to_numpy(), y), MultiLabel().fit(["b", "a"], y)
    for model in *unnamed, MultiLabel(), Tagger().fit([["b", "a"]] * 2, y):
        assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize(
    ("model", "x", "phrase"),
    [
        (MultiLabel(), np.zeros(0), "0 feature(s)"),
        (Tagger(), np.zeros((2, 0)), "no features"),
        (Tagger(), [{}, {}], "no features"),
        (GraphLabeler(), (np.zeros((2, 0)), [(0, 1)]), "have features"),
        (Matcher(), np.zeros((2, 2, 0)), "no features"),
    ],
)
def test_data_with_no_features_is_refused(model, x, phrase):
    with refused(phrase):
        model.fit([x, x], [[0, 1], [1, 0]])
