import copy
from dataclasses import replace

import numpy as np
import pytest
from estimators.samples import as_lists, refused
from guarantees import noisy

import skstruct
from skstruct import MultiLabel, StructuredModel
from skstruct.guarantees import calibration_error
from skstruct.structures import DAGs


@pytest.fixture(scope="module")
def calibrated(case, fitted):
    return copy.deepcopy(fitted).calibrate(case.X_new, case.y_new)


@pytest.fixture(scope="module")
def labeller():
    return MultiLabel(pairs=False, miss_cost=1).fit(*noisy.anywhere(500, np.random.default_rng(0)))


def test_samples_follow_the_gaussian_formula(labeller):
    samples = np.array(labeller.sample_gibbs(noisy.GRID, 2000, scale=1.5))
    expected = noisy.gibbs_chances(labeller, noisy.GRID, 1.5)
    assert np.abs(expected - labeller.predict(noisy.GRID)).max() > 0.3
    np.testing.assert_allclose(samples.mean(axis=1), expected, atol=0.045)


def test_gibbs_distortion_follows_the_gaussian_formula(labeller):
    X, y = noisy.anywhere(40, np.random.default_rng(1))
    wrong = np.abs(y - noisy.gibbs_chances(labeller, X, 1.5))
    expected = {"part-wise": wrong.mean(), "binary": 1 - (1 - wrong).prod(axis=1).mean()}
    for measure, distortion in expected.items():
        found = labeller.gibbs_distortion(X, y, scale=1.5, measure=measure, n_draws=1000)
        assert found == pytest.approx(distortion, abs=0.015)


def test_confidence_is_the_chance_that_a_draw_agrees(labeller):
    model = copy.deepcopy(labeller).calibrate(*noisy.anywhere(300, np.random.default_rng(1)))
    ones = noisy.gibbs_chances(model, noisy.GRID, model.gibbs_scale_)
    found = model.predict_confidence(noisy.GRID, n_draws=2000)
    np.testing.assert_allclose(found, np.maximum(ones, 1 - ones), atol=0.045)


@pytest.mark.parametrize("objective", ["margin", "perceptron"])
def test_confidence_is_calibrated_whatever_the_size_of_the_weights(objective):
    rng = np.random.default_rng(2)
    model = MultiLabel(pairs=False, miss_cost=1, objective=objective).fit(*noisy.anywhere(500, rng))
    X, y = noisy.anywhere(5000, rng)
    confidence = model.calibrate(*noisy.anywhere(2000, rng)).predict_confidence(X)
    is_right = model.predict(X) == y
    assert calibration_error(confidence.ravel(), is_right.ravel()) < 0.04
    assert is_right[confidence < 0.7].mean() < 0.7 < 0.93 < is_right[confidence > 0.9].mean()


def test_no_noise_gives_the_predictions(case, fitted):
    samples = fitted.sample_gibbs(case.X_new, 2, scale=0)
    assert as_lists(samples) == [[output] * 2 for output in as_lists(fitted.predict(case.X_new))]


def test_confidence_has_the_shape_of_the_predictions(case, calibrated):
    found, predicted = calibrated.predict_confidence(case.X), calibrated.predict(case.X)
    assert [own.shape for own in found] == [np.shape(y)[:1] for y in predicted]
    assert len(calibrated.predict_confidence(case.X[:0])) == 0


def test_confidence_of_each_edge():
    X = np.random.default_rng(0).normal(size=(20, 3, 3, 2))
    y = np.triu(X[..., 0] > 0, 1)
    model = StructuredModel(DAGs(), max_iter=2).fit(X[:10], y[:10]).calibrate(X[10:], y[10:])
    confidence = np.array(model.predict_confidence(X))
    assert (np.diagonal(confidence, axis1=1, axis2=2) == 1).all()
    assert confidence.min() < 0.8


def test_batches_threads_and_saving_change_nothing(case, fitted, tmp_path):
    model = copy.deepcopy(fitted).calibrate(case.X_new, case.y_new)
    # A model that makes no mistakes would have no doubts at its own scale.
    model._evidence = replace(model._evidence, gibbs_scale=2 * model.gibbs_scale_)
    whole = as_lists(model.predict_confidence(case.X))
    doubtful = [index for index, values in enumerate(whole) if min(values, default=1) < 1][:3]
    assert doubtful
    model.save(tmp_path / "model")
    loaded = skstruct.load(tmp_path / "model").set_params(n_jobs=2)
    assert as_lists(loaded.predict_confidence(case.X[::-1])) == whole[::-1]
    for index in doubtful:
        assert as_lists(model.predict_confidence(case.X[index : index + 1])) == [whole[index]]


def test_an_unfitted_scale_is_never_used(case, fitted, calibrated):
    retrained = copy.deepcopy(calibrated).set_params(warm_start=True).fit(case.X, case.y)
    for model in (fitted, retrained):
        assert model.gibbs_scale_ is None
        with refused("not calibrated", "calibrate"):
            model.predict_confidence(case.X_new)
        with refused("not calibrated", "give a scale"):
            model.sample_gibbs(case.X_new, 1)


def test_calibration_refuses_the_training_data(case, fitted):
    with refused("trained on 100 of these 100 examples", "calibration"):
        copy.deepcopy(fitted).calibrate(case.X[:100], case.y[:100])


@pytest.mark.parametrize("scale", [-1, np.nan, 1e300, "large"])
def test_wrong_scales(labeller, scale):
    with refused("scale must be a number"):
        labeller.sample_gibbs(noisy.GRID, 1, scale=scale)


def test_calibration_error():
    confidences, is_right = [0.2, 0.4, 0.9, 1.0], [True, False, True, False]
    assert calibration_error(confidences, is_right, n_bins=2) == pytest.approx((0.4 + 0.9) / 4)
    with refused("of one length"):
        calibration_error(confidences, is_right[1:])
    with refused("from 0 to 1"):
        calibration_error([np.nan], [True])
