import math
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from estimators.samples import as_lists, refused, sentences, weights
from estimators.test_invalid_models import MISSING, ModelFile
from guarantees import noisy
from scipy import sparse

import skstruct
from skstruct import MultiLabel, Tagger
from skstruct.guarantees import kl_upper_bound, pac_bayes
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.kl import monte_carlo_bound


@pytest.fixture
def few_draws(monkeypatch):
    """The bound is looser, and as sound."""
    monkeypatch.setattr(pac_bayes, "_DRAWS", 60)


def test_every_estimator(case, few_draws, tmp_path):
    model = case.fit(pac_bayes=True, pac_bayes_delta=0.1)
    certificate = model.certificate_
    assert (certificate.n_examples, certificate.delta) == (60, 0.1)
    gibbs = model.gibbs_distortion(case.X_new, case.y_new, scale=certificate.scale, n_draws=10)
    assert gibbs < certificate.bound < 0.45
    for phrase in ("90% confidence", "the Gibbs decoder", "is not what is bounded"):
        assert phrase in str(certificate)
    model.save(tmp_path / "model")
    assert skstruct.load(tmp_path / "model").certificate_ == certificate
    with refused("trained on 200 of these 200"):
        model.certify(case.X, case.y)
    with refused("without warm_start"):
        model.set_params(warm_start=True).fit(case.X, case.y)
    assert model.set_params(pac_bayes=False).fit(case.X, case.y).certificate_ is None


@pytest.mark.filterwarnings("ignore:.*duplicate an earlier input")  # here they recur by chance
def test_the_bound_fails_no_more_often_than_delta(few_draws):
    rng, risks, certificates = np.random.default_rng(0), [], []
    for seed in range(20):
        model = MultiLabel(
            pairs=False, max_iter=2, pac_bayes=True, pac_bayes_delta=0.2, random_state=seed
        )
        certificates.append(certificate := model.fit(*noisy.on_grid(300, rng)).certificate_)
        ones = noisy.gibbs_chances(model, noisy.GRID, certificate.scale)
        risks.append(noisy.true_distortion(ones))
    bounds = np.array([certificate.bound for certificate in certificates])
    assert np.mean([c.distortion for c in certificates]) == pytest.approx(np.mean(risks), abs=0.02)
    assert (bounds < risks).mean() <= 0.2
    assert bounds.max() < 0.6


def test_the_posterior_leaves_a_poor_prior_and_pays_for_it(monkeypatch):
    sampled = Mock(wraps=monte_carlo_bound)
    monkeypatch.setattr(pac_bayes, "monte_carlo_bound", sampled)
    X, y = noisy.on_grid(1000, np.random.default_rng(0))
    model = MultiLabel(pairs=False, miss_cost=1).fit(X, y)
    problem, trained = model._task.problem(X), model._weights
    prior = trained * np.float32([[-1], [1], [1]])
    truths = Truths(problem, y.ravel(), np.ones(len(y), bool), "part-wise")
    with model._predictor().options.threads() as threads:
        decoder = model._predictor().decoder(problem, threads)
        bound = pac_bayes.PacBayes(decoder, truths, 0.05, np.random.default_rng(0))
        posterior = bound.choose_posterior(prior, trained)
        certificate = bound.certify(posterior, pac_bayes.Scope("outputs", "exact", None))
    divergence = np.square(posterior.weights - prior).sum() / (2 * certificate.scale**2)
    assert certificate.divergence == pytest.approx(divergence, rel=1e-5)
    assert divergence > 1
    # δ is 0.01 for the draws, and 0.04 shared among seven scales.
    empirical = monte_carlo_bound(sampled.call_args.args[0], 0.01)
    budget = (divergence + math.log(7 * 2 * math.sqrt(1000) / 0.04)) / 1000
    assert certificate.bound == pytest.approx(kl_upper_bound(empirical, budget))


def test_nothing_of_the_prior_comes_from_the_other_examples(few_draws, monkeypatch):
    monkeypatch.setattr(pac_bayes, "_STEPS", [0.0])  # so that the model is its prior
    X, y = sentences(100)
    X = [[*x, f"word{index}"] for index, x in enumerate(X)]
    y = [[*tags, "N"] for tags in y]
    first = Tagger(pac_bayes=True).fit(X, y)
    others = [i for i in range(100) if f"word=word{i}" not in first.feature_names_]
    assert len(others) == first.certificate_.n_examples == 30
    for index in others:
        X[index], y[index] = ["new", "words"], ["new tag", "N"]
    second = Tagger(pac_bayes=True).fit(X, y, dev=(X, y))
    assert weights(second) == weights(first)
    assert (second.certificate_.distortion, second.certificate_.is_vacuous) == (1, True)


@pytest.mark.parametrize("container", [np.ndarray.tolist, pd.DataFrame, sparse.coo_array])
def test_containers_and_threads_change_nothing(few_draws, container):
    X, y = noisy.on_grid(60, np.random.default_rng(0))
    model = MultiLabel(pairs=False, max_iter=2, pac_bayes=True)
    importances = np.arange(60)
    expected = model.fit(X, y, sample_weight=importances).certificate_, as_lists(model.predict(X))
    model.set_params(n_jobs=2).fit(container(X), container(y), sample_weight=importances)
    assert (model.certificate_, as_lists(model.predict(X))) == expected


@pytest.mark.parametrize("options", [{"objective": "generative"}, {"solver": "frank-wolfe"}])
def test_solvers_that_cannot_start_from_the_prior(few_draws, options):
    X, y = sentences(100)
    model = Tagger(pac_bayes=True, max_iter=3, **options).fit(iter(X), iter(y))
    assert model.certificate_.bound < 0.6


def test_the_certificate_names_its_decoder(few_draws):
    X, y = sentences(30)
    model = Tagger(pac_bayes=True, max_iter=1, predict_search="greedy", predict_restarts=3)
    assert "by greedy search with up to 3 restarts." in str(model.fit(X, y).certificate_)
    assert "by exact search." in str(model.set_params(predict_search="auto").fit(X, y).certificate_)
    with refused("not calibrated", "scale=model.certificate_.scale"):
        model.sample_gibbs(X, 1)


def test_faults():
    X, y = sentences(30)
    with refused("example 29 has"):
        Tagger(pac_bayes=True).fit(X, [*y[:-1], ["N"]])
    with refused("at least 2 examples"):
        Tagger(pac_bayes=True).fit([X[0], []], [y[0], []])
    with refused("pac_bayes_delta must be"):
        Tagger(pac_bayes=True, pac_bayes_delta=5).fit(X, y)
    with refused("pac_bayes must be True or False"):
        Tagger(pac_bayes="yes").fit(X, y)


def test_faults_of_a_model_file(few_draws, tmp_path):
    file = ModelFile(Tagger(pac_bayes=True).fit(*sentences(30)), tmp_path)
    for place, change in [
        ("trained_on", MISSING),
        ("tuned_on.keys", MISSING),
        ("scale", MISSING),
        ("trained_on.keys", np.flip),
        ("tuned_on.keys", lambda keys: keys.astype(float)),
        ("scale", -1.0),
        ("scale", 1e300),
        ("certificate.bound", 2),
        ("certificate.distortion", 1.0),
        ("certificate.measure", "\x1b[2J"),
        ("certificate.n_examples", "many"),
        ("certificate.scale", None),
    ]:
        file.assert_refused(f"evidence.{place}", change)


def test_many_copies_among_the_examples_are_reported():
    X, y = sentences(30)
    with pytest.warns(UserWarning, match="duplicate an earlier input"):
        Tagger(pac_bayes=True, max_iter=1).fit(X * 3, y * 3)
