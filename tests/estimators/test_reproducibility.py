"""The seed alone fixes results: not threads, processes, or the rest of the batch."""

import multiprocessing
import tempfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import joblib
import pytest
from estimators.samples import CASES, as_lists, weights

from skstruct.inference import candidates


@pytest.fixture(scope="module")
def erratic(case):
    """A model whose predictions are the best of a few draws, and so show its random stream."""
    return case.fit(predict_search="uniform", predict_restarts=50, n_jobs=2)


def test_the_seed_matters(case):
    first, again, other = (case.fit(max_iter=2, random_state=seed) for seed in (1, 1, 2))
    assert weights(first) == weights(again) != weights(other)


@pytest.mark.parametrize(("objective", "search"), [("margin", "uniform"), ("max-loss", "greedy")])
def test_one_or_four_threads_learn_the_same(case, objective, search, monkeypatch):
    # Every batch is shared out, however fast the machine, and is slow enough for threads to meet.
    monkeypatch.setattr(candidates, "_SECONDS_WORTH_THREADS", 0)
    options = {"objective": objective, "search": search, "n_restarts": 500, "max_iter": 1}
    submit = ThreadPoolExecutor.submit
    with mock.patch.object(ThreadPoolExecutor, "submit", autospec=True, side_effect=submit) as spy:
        threaded = case.fit(n_jobs=4, **options)
    assert spy.call_count > 30
    assert weights(threaded) == weights(case.fit(n_jobs=1, **options))


@pytest.mark.parametrize("search", ["greedy", "uniform"])
def test_a_prediction_does_not_depend_on_its_batch(case, search):
    model, X = case.fit(predict_search=search, predict_restarts=1), case.X_new
    together = as_lists(model.predict(X))
    assert [as_lists(model.predict(X[i : i + 1]))[0] for i in range(len(X))] == together
    assert as_lists(model.predict(X[::-1]))[::-1] == together
    assert as_lists(model.set_params(n_jobs=4).predict(X)) == together


def test_prediction_options_may_change_after_fitting(case):
    model = case.fit(predict_search="uniform", predict_restarts=1)
    scores = [
        model.set_params(**options).score(case.X_new, case.y_new)
        for options in ({}, {"predict_restarts": 100}, {"predict_search": "greedy"})
    ]
    assert scores[0] < scores[1] < scores[2] or scores[0] < scores[1] == scores[2] == 1


def test_several_threads_share_a_model(case, erratic, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    batches = [case.X[start:] for start in range(8)]
    with ThreadPoolExecutor(4) as pool:
        shared = list(map(as_lists, pool.map(erratic.predict, batches)))
    assert shared == [as_lists(erratic.predict(batch)) for batch in batches]
    assert not list(tmp_path.iterdir())


def predict_in_a_worker(model, X, **options):
    run = joblib.Parallel(n_jobs=2, timeout=300, **options)
    [predicted] = run([joblib.delayed(model.predict)(X)])
    return as_lists(predicted)


def test_worker_processes(case, erratic):
    assert predict_in_a_worker(erratic, case.X_new) == as_lists(erratic.predict(case.X_new))


def test_workers_that_get_the_weights_as_a_read_only_memory_map():
    case = CASES["Tagger"]
    assert predict_in_a_worker(case.fit(), case.X_new, max_nbytes=0) == case.y_new


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_fork_after_threads_have_run(case, erratic):
    expected = as_lists(erratic.predict(case.X_new))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(erratic.predict, [case.X_new]).get(timeout=120)
    assert as_lists(result) == expected
