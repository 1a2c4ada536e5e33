import copy
import math

import numpy as np
import pytest
from estimators.samples import refused, sentences
from guarantees import noisy
from scipy import special, stats

import skstruct
from skstruct import MultiLabel, Tagger
from skstruct.guarantees import kl_upper_bound
from skstruct.guarantees.kl import monte_carlo_bound


@pytest.fixture(scope="module")
def labeller():
    return MultiLabel(pairs=False).fit(*noisy.on_grid(600, np.random.default_rng(0)))


@pytest.mark.parametrize("mean", [0, 0.01, 0.5, 0.9])
@pytest.mark.parametrize("budget", [1e-4, 0.1, 1])
def test_the_bound_spends_the_budget(mean, budget):
    bound = kl_upper_bound(mean, budget)
    assert bound > mean
    assert special.kl_div([mean, 1 - mean], [bound, 1 - bound]).sum() == pytest.approx(budget)


def test_the_ends_of_the_bound():
    assert [kl_upper_bound(1, 0.1), kl_upper_bound(0.5, 1e3), kl_upper_bound(0.3, 0)] == [1, 1, 0.3]


@pytest.mark.parametrize("risk", [0.02, 0.3, 0.8])
def test_exact_chances_of_failure_on_coins(risk):
    heads, delta = np.arange(201), 0.05
    by_kl = np.array([kl_upper_bound(count / 200, math.log(1 / delta) / 200) for count in heads])
    by_either = np.array([monte_carlo_bound((heads[1:] <= n) * 1.0, delta) for n in heads])
    for bounds in (by_kl, by_either):
        assert 0 < stats.binom.pmf(heads, 200, risk)[bounds < risk].sum() <= delta


def test_draws_that_hardly_vary_give_a_tighter_bound_that_is_still_sound():
    """The worst case for it: a steady value, and rarely 1."""
    steady = np.full(500, 0.05)
    bound = monte_carlo_bound(steady, 0.01)
    assert bound < 0.061 < 0.08 < kl_upper_bound(0.05, math.log(1 / 0.01) / 500)
    chance_of_one = (bound - 0.05) / 0.95
    assert (1 - chance_of_one) ** 500 <= 0.01


def test_the_bound_fails_no_more_often_than_delta(labeller):
    risk, rng = noisy.true_distortion(labeller.predict(noisy.GRID)), np.random.default_rng(1)
    samples = (noisy.on_grid(100, rng) for _ in range(200))
    certificates = [labeller.certify(X, y, delta=0.2, allow_repeats=True) for X, y in samples]
    bounds = np.array([certificate.bound for certificate in certificates])
    assert np.mean([c.distortion for c in certificates]) == pytest.approx(risk, abs=0.005)
    assert (bounds < risk).mean() <= 0.2
    assert bounds.mean() < risk + 0.08


def test_distortion_is_by_example_and_ignores_costs():
    model = Tagger(label_costs={"N": 5}).fit(*sentences(200))
    X = [["dog", "sees"], [], ["red", "dog", "sees", "Oslo"], ["sees"]]
    y = [["N", "N"], [], ["A", "N", "V", "D"], ["V"]]
    certificate = model.certify(X, y, delta=0.1)
    assert (certificate.distortion, certificate.n_examples) == (0.25, 3)
    assert certificate.bound == pytest.approx(kl_upper_bound(0.25, math.log(10) / 3))
    assert model.certify(X, y, measure="binary").distortion == pytest.approx(2 / 3)
    for phrase in ("90% confidence", "25.00% on 3 held-out", "independently"):
        assert phrase in str(certificate)


def test_an_unknown_label_counts_as_wrong():
    model = Tagger().fit(*sentences(50))
    with pytest.warns(UserWarning, match="cannot give the outputs of 1 "):
        certificate = model.certify([["red"]], [["new"]])
    assert (certificate.distortion, certificate.bound, certificate.is_vacuous) == (1, 1, True)
    assert "vacuous" in str(certificate)


def test_every_estimator_refuses_what_it_saw_even_after_saving(case, tmp_path):
    X, y, X_new, y_new = case.X, case.y, case.X_new, case.y_new
    model = case.make(max_iter=3).fit(X[:150], y[:150], dev=(X[150:], y[150:]))
    model.calibrate(X_new[:30], y_new[:30]).save(tmp_path / "model")
    model = skstruct.load(tmp_path / "model")
    certificate = model.certify(X_new[30:], y_new[30:])
    assert certificate.distortion < certificate.bound < 0.5
    with refused("trained on 50 of these 50"):
        model.certify(X[99:49:-1], y[99:49:-1])
    with refused("tuned on 40 of these 40"):
        model.certify(X[160:], y[160:])
    with refused("tuned on 30 of these 60"):
        model.certify(X_new, y_new)


def test_a_warm_start_remembers_and_a_fresh_one_forgets(case, fitted):
    model = copy.deepcopy(fitted).set_params(warm_start=True, max_iter=1)
    for _ in range(2):
        model.fit(case.X_new, case.y_new)
    for X, y in ((case.X[:50], case.y[:50]), (case.X_new[:50], case.y_new[:50])):
        with refused("trained on 50 of these 50"):
            model.certify(X, y)
    model.set_params(warm_start=False).fit(case.X_new, case.y_new)
    assert model.certify(case.X, case.y).n_examples == 200


def test_a_few_repeats_are_kept_and_reported():
    X, y = noisy.anywhere(300, np.random.default_rng(0))
    certificate = MultiLabel(pairs=False).fit(X[:200], y[:200]).certify(X[195:], y[195:])
    assert (certificate.n_examples, certificate.n_repeats) == (105, 5)
    assert "had seen the inputs of 5," in str(certificate)


@pytest.mark.parametrize("n", [30, 100, 2000])
def test_few_possible_inputs_repeat_by_nature(n):
    rng = np.random.default_rng(0)
    training = noisy.on_grid(n, rng)
    model = MultiLabel(pairs=False, max_iter=1).fit(*training)
    fresh = noisy.on_grid(500, rng)
    for use in (model.certify, model.calibrate):
        with refused("trained on", "allow_repeats"):
            use(*fresh)
        with refused("trained on"):
            use(*training, allow_repeats=True)
    certificate = model.certify(*fresh, allow_repeats=True)
    assert certificate.n_repeats > 100
    assert "Any number was allowed" in str(certificate)
    assert model.calibrate(*fresh, allow_repeats=True).gibbs_scale_ > 0


@pytest.mark.parametrize("n_more", [0, 15])
def test_copies_in_the_training_set_excuse_nothing(n_more):
    X, y = sentences(100)
    model = Tagger(max_iter=1).fit(X[:40] * 3 + X[:n_more], y[:40] * 3 + y[:n_more])
    for use in (model.certify, model.calibrate):
        for n in (2, 40, 100):
            with refused(f"trained on {min(n, 40)} of these {n} "):
                use(X[:n], y[:n])


def test_duplicates_cannot_shrink_the_bound():
    X, y = sentences(140)
    model, X, y = Tagger(max_iter=1).fit(X[100:], y[100:]), X[:100], y[:100]
    with refused("100 of these 200 examples duplicate"):
        model.certify(X * 2, y * 2)
    with refused("999 of these 1,000 examples duplicate"):
        model.certify(X[:1] * 1000, y[:1] * 1000)
    assert model.certify(X + X[:5], y + y[:5]).n_duplicates == 5


@pytest.mark.parametrize(
    "options", [{"delta": 0}, {"delta": 1}, {"delta": np.nan}, {"delta": "5%"}, {"measure": "f1"}]
)
def test_wrong_options(labeller, options):
    with refused(*options, "must be"):
        labeller.certify(*noisy.anywhere(5, np.random.default_rng(0)), **options)
