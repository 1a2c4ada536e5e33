"""Dense features give what the same numbers give as sparse rows."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from skstruct import MultiLabel, Tagger
from skstruct.guarantees.seen import signed_keys
from skstruct.linear import scaling
from skstruct.linear.dense import DenseRows

RANDOM = np.random.default_rng(0)
TAGS = RANDOM.integers(3, size=(60, 5))
VECTORS = RANDOM.normal(RANDOM.normal(size=(3, 40))[TAGS] / 3) * (RANDOM.random((60, 5, 40)) < 0.9)
VECTORS[..., 0] += 1e9  # which single precision would lose, if it came before centring
VECTORS[..., 1] = VECTORS[..., 1] > 0
DATA = {
    Tagger: (list(VECTORS), TAGS),
    MultiLabel: (np.vstack(VECTORS[:30]), np.eye(4)[TAGS[:30].ravel()]),
}


def keep_sparse(monkeypatch):
    monkeypatch.setattr(scaling, "WIDE", 10**6)


@pytest.mark.parametrize(
    "model",
    [
        Tagger(max_iter=3),
        Tagger(max_iter=5, objective="conditional", solver="lbfgs"),
        Tagger(max_iter=2, objective="max-loss"),
        MultiLabel(max_iter=3, l2=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize("least_product", [0, np.inf], ids=["by BLAS", "by kernels"])
def test_training_is_as_on_sparse_rows(model, least_product, monkeypatch):
    monkeypatch.setattr("skstruct.linear.problem.LEAST_PRODUCT", least_product)
    X, y = DATA[type(model)]
    dense = model.fit(X, y)._weights
    assert isinstance(model._task.problem(X).features.nodes, DenseRows)
    keep_sparse(monkeypatch)
    assert not isinstance(model._task.problem(X).features.nodes, DenseRows)
    np.testing.assert_allclose(model.fit(X, y)._weights, dense, atol=1e-5)


@pytest.mark.parametrize("estimator", DATA)
def test_a_model_predicts_and_knows_its_examples_as_on_sparse_rows(estimator, monkeypatch):
    def answers():
        problem = model._task.problem(X)
        scores = model.decision_function(X) if estimator is MultiLabel else 0.0
        keys = problem.keys().tolist(), signed_keys(problem).tolist()
        return (np.array(model.predict(X)).tolist(), keys), (model.predict_marginals(X), scores)

    X, y = DATA[estimator]
    model = estimator(max_iter=3).fit(X, y)
    exact, close = answers()
    assert [np.array(model.predict(X[i : i + 1])[0]).tolist() for i in range(9)] == exact[0][:9]
    keep_sparse(monkeypatch)
    assert answers()[0] == exact
    for own, other in zip(answers()[1], close, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-5)


def test_probabilities_do_not_depend_on_the_batch():
    X, y = DATA[Tagger]
    model = Tagger(max_iter=3).fit(X, y)
    alone = [model.predict_marginals([x])[0] for x in X]
    np.testing.assert_allclose(model.predict_marginals(X), alone, rtol=1e-10)


def test_neither_the_container_nor_threads_make_a_difference():
    X, y = DATA[Tagger]
    expected = Tagger(max_iter=3).fit(X, y).coef_
    for hold in (sparse.csr_array, np.asfortranarray, np.ndarray.tolist):
        assert np.array_equal(
            Tagger(max_iter=3, n_jobs=2).fit(list(map(hold, X)), y).coef_, expected
        )


def test_huge_values_do_not_overflow_and_bad_ones_are_named():
    X, y = DATA[Tagger]
    model = Tagger(max_iter=3, learning_rate=50).fit(X, y)
    huge = np.full((2, 40), 3e38)
    assert np.isfinite(model.log_probability([huge], model.predict([huge]))).all()
    huge[1, 7] = np.nan
    with pytest.raises(ValueError, match="example 1, item 1: feature 7 is nan"):
        model.predict([X[0], huge])


def test_fitting_makes_one_copy_of_the_input():
    X = np.random.default_rng(0).standard_normal((400, 20, 500), np.float32)
    y = (X[..., 0] > 0).tolist()
    Tagger(max_iter=1).fit(X[:9], y[:9]).predict(X[:20])
    tracemalloc.start()
    try:
        Tagger(max_iter=1).fit(X, y).predict(X)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * X.nbytes
    finally:
        tracemalloc.stop()
