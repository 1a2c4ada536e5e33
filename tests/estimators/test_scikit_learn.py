"""What scikit-learn expects of every estimator."""

import copy
import pickle

import pytest
from estimators.samples import CASES, as_lists, refused, weights
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer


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
