"""Options, history and early stopping."""

import numpy as np
import pytest
from estimators.samples import CASES, refused, weights

from skstruct.validation.options import n_threads


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("objective", "hinge"),
        ("search", "tabu"),
        ("search", None),
        ("solver", "newton"),
        ("predict_search", "tabu"),
        ("max_iter", 0),
        ("max_iter", 2.5),
        ("max_iter", True),
        ("learning_rate", 0),
        ("learning_rate", "fast"),
        ("l1", -1),
        ("l2", np.nan),
        ("l2", np.inf),
        ("n_restarts", 0),
        ("predict_restarts", 0),
        ("patience", 0),
        ("n_jobs", 0),
        ("random_state", "seed"),
        ("random_state", -1),
    ],
)
def test_a_wrong_option_is_named_before_training(case, option, value):
    epochs = []
    with refused(option, repr(value)):
        case.make(**{option: value}).fit(case.X, case.y, callback=epochs.append)
    assert epochs == []


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    assert list(map(n_threads, [None, 3, -1, -2, -99, 10**9])) == [1, 3, 8, 7, 1, 32]


def test_methods_that_do_not_go_together_name_those_that_do():
    with refused("search 'exact' does not work with objective 'max-loss'", "'greedy'"):
        CASES["Tagger"].fit(objective="max-loss", search="exact")
    with refused("predict_search 'exact' does not work", "'greedy'"):
        CASES["MultiLabel"].fit(predict_search="exact")


@pytest.mark.parametrize("objective", ["margin", "max-loss"])
@pytest.mark.parametrize("search", ["greedy", "augmented"])
def test_randomized_searches_learn_the_rule(case, objective, search):
    assert case.fit(objective=objective, search=search).score(case.X_new, case.y_new) > 0.85


def test_settings_repeat_the_fit(case, fitted):
    names = "objective", "solver", "max_iter", "learning_rate", "l1", "l2"
    settings = {name: fitted.settings_[name] for name in names}
    assert "auto" not in settings.values()
    assert weights(case.fit(**settings)) == weights(fitted)


def test_penalties(case):
    free = np.array(weights(case.fit(l2=0)))
    assert np.linalg.norm(weights(case.fit(l2=10))) < np.linalg.norm(free) / 2
    assert np.count_nonzero(weights(case.fit(l1=1))) < np.count_nonzero(free)


def test_history(case, capsys):
    records = []
    model = case.make(max_iter=4).fit(case.X, case.y, callback=records.append)
    assert records == model.history_
    assert [record["epoch"] for record in records] == [1, 2, 3, 4]
    assert model.n_iter_ == model.best_epoch_ == 4
    assert records[-1]["loss"] < records[0]["loss"]
    assert capsys.readouterr() == ("", "")


def test_verbose_writes_a_line_an_epoch_to_standard_error(case, capsys):
    case.fit(max_iter=2, verbose=1)
    out, err = capsys.readouterr()
    assert out == ""
    assert [line.partition(":")[0] for line in err.splitlines()] == ["epoch 1", "epoch 2"]


def test_development_data_picks_the_best_epoch(case):
    dev = case.X_new, case.y_new
    model = case.make(max_iter=8, patience=None).fit(case.X[:20], case.y[:20], dev=dev)
    scores = [record["dev_score"] for record in model.history_]
    assert len(scores) == 8
    assert model.score(*dev) == scores[model.best_epoch_ - 1] == max(scores)


@pytest.mark.parametrize("patience", [1, 3])
def test_early_stopping_returns_to_the_best_epoch(patience):
    case = CASES["MultiLabel"]
    contrary = case.X, 1 - case.y  # the more is learned, the worse it scores
    model = case.make(max_iter=50, patience=patience, miss_cost=3).fit(case.X, case.y, dev=contrary)
    assert model.n_iter_ == model.best_epoch_ + patience < 50
    assert weights(model) == weights(case.fit(max_iter=model.best_epoch_, miss_cost=3))


def test_wrong_development_data(case):
    with refused("dev must be a pair"):
        case.make().fit(case.X, case.y, dev=case.X_new)
    with refused("development data", "60 examples but y has 59"):
        case.make().fit(case.X, case.y, dev=(case.X_new, case.y_new[1:]))
