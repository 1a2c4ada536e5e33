"""What held-out data chooses, and the probabilities of labels."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from skstruct import MultiLabel, Tagger, load
from skstruct.guarantees import calibration_error
from skstruct.metrics import tagging_report


def sentences(n, seed, chance):
    """The second word is always an entity, and the fourth is one by chance."""
    random = np.random.default_rng(seed)
    X = [["the", "sure", "and", str(word), "too"] for word in random.integers(900, size=n)]
    return X, [["O", "B-X", "O", "B-X" if random.random() < chance else "O", "O"] for _ in X]


def rows(n, seed, n_labels=30):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 5))
    logits = X @ np.random.default_rng(0).normal(size=(5, n_labels)) - 2
    chances = 1 / (1 + np.exp(-logits))
    return X, (random.random(chances.shape) < chances).astype(int), chances


def test_a_threshold_changes_every_o_alike():
    X, y = sentences(50, 0, 0.5)
    model = Tagger(miss_cost=1).fit(X, y)
    before = {tuple(tags): score for tags, score in model.predict_top_k(X[:1], 32)[0]}
    model._weights = model._task.with_threshold(model._weights, 0.75)
    for tags, score in model.predict_top_k(X[:1], 32)[0]:
        assert score == pytest.approx(before[tuple(tags)] + 0.75 * tags.count("O"), abs=1e-4)


@pytest.mark.parametrize(("chance", "sign"), [(0, 1), (1, -1)])
def test_development_data_chooses_between_precision_and_recall(chance, sign):
    train, dev = sentences(300, 0, 0.3), sentences(300, 1, chance)
    chosen, fixed = (Tagger(miss_cost=cost).fit(*train, dev=dev) for cost in ("auto", 3))
    f1 = [tagging_report(dev[1], own.predict(dev[0]))["entity_f1"] for own in (chosen, fixed)]
    assert f1[0] > f1[1]
    assert np.sign(chosen.settings_["threshold"]) == sign
    assert "threshold" not in fixed.settings_


def test_iterators_give_the_model_that_lists_give():
    X, y = sentences(300, 0, 0.3)
    models = Tagger().fit(X, y), Tagger().fit(iter(X), iter(y))
    assert models[0].settings_["threshold"] == models[1].settings_["threshold"]
    assert (models[0].transitions_ == models[1].transitions_).all()


def test_a_first_fit_chooses_alike_with_warm_start():
    X, y, _ = rows(250, 1, n_labels=4)
    cold, warm = (MultiLabel(warm_start=own, max_iter=2).fit(X, y) for own in (False, True))
    assert (cold.predict_proba(X) == warm.predict_proba(X)).all()


def test_a_label_is_always_given_if_every_example_had_one():
    X, y, _ = rows(600, 1, n_labels=4)
    some = y.any(axis=1)
    model = MultiLabel(pairs=False).fit(X[some], y[some])
    assert model.predict(X).any(axis=1).all()
    assert not MultiLabel(pairs=False).fit(X, y).predict(X).any(axis=1).all()
    assert not model.set_params(warm_start=True).fit(X, y).predict(X).any(axis=1).all()


@pytest.mark.parametrize("pairs", [False, True])
def test_probabilities_are_near_the_true_ones(pairs, tmp_path):
    X, y, chances = rows(1000, 2)
    model = MultiLabel(pairs=pairs).fit(*rows(600, 1)[:2])
    found = model.predict_proba(X)
    assert calibration_error(found.ravel(), y.ravel() == 1) < 0.02
    assert log_loss(y.ravel(), found.ravel()) < 1.15 * log_loss(y.ravel(), chances.ravel())
    model.save(tmp_path / "model")
    assert (load(tmp_path / "model").predict_proba(X) == found).all()


def test_with_a_cost_of_ones_own_probabilities_need_calibrate():
    X, y, _ = rows(1000, 2)
    model = MultiLabel(pairs=False, miss_cost=8).fit(*rows(600, 1)[:2])
    with pytest.warns(UserWarning, match="not calibrated"):
        assert calibration_error(model.predict_proba(X).ravel(), y.ravel() == 1) > 0.1
    model.calibrate(*rows(300, 3)[:2])
    assert calibration_error(model.predict_proba(X).ravel(), y.ravel() == 1) < 0.02
