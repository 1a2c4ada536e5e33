"""`predict_restarts="adaptive"`: as a number on small examples, and briefer on large ones."""

import copy

import numpy as np
import pytest
from scipy import ndimage

from skstruct import GraphLabeler, Matcher, MultiLabel
from skstruct.compiled.threads import Threads
from skstruct.grids import grid_graph
from skstruct.inference.candidates import CandidateSearch, Request


def images(sides, seed=0):
    rng = np.random.default_rng(seed)
    fields = [ndimage.gaussian_filter(rng.normal(size=(n, n, 3)), (2, 2, 0)) for n in sides]
    y = [field.argmax(axis=2) for field in fields]
    return [grid_graph(rng.normal(np.eye(3)[own], 0.8)) for own in y], y


@pytest.fixture(scope="module")
def labeler():
    return GraphLabeler(max_iter=5).fit(*images([12] * 6))


def with_options(model, **options):
    return copy.copy(model).set_params(**options)


def restart_scores(model, X):
    """For each example, the score that each restart reached."""
    predictor = model._predictor()
    problem = predictor.task.problem(X)
    search = CandidateSearch(problem.batch, predictor.options.proposer(problem), Threads(1))
    (found,) = search.find(np.arange(len(X)), problem.scorer(predictor.weights), Request(0))
    return [-own[np.isfinite(own)] for own in found.margins]


def n_without_gain(scores):
    return len(scores) - 1 - np.flatnonzero(scores > scores.max() - 1e-9)[0]


def test_patience_falls_with_size_and_a_number_keeps_its_meaning(labeler):
    X, _ = images([8, 20, 40], 1)
    small, middle, large = restart_scores(labeler, X)
    assert (len(small), n_without_gain(middle), len(large)) == (20, 3, 1)
    for option in 20, "auto":
        fixed = restart_scores(with_options(labeler, predict_restarts=option), X)
        assert list(map(len, fixed)) == [20] * 3
        assert fixed[0].tolist() == small.tolist()


def test_a_space_without_a_guess_keeps_some_patience():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(4, 3)), rng.integers(2, size=(4, 1200))
    for scores in restart_scores(MultiLabel(max_iter=1, pairs=True).fit(X, Y), X[:2]):
        assert n_without_gain(scores) == 4


def test_a_prediction_depends_on_neither_threads_nor_other_examples(labeler):
    X, _ = images([30, 5, 18, 18], 2)
    for x, y in zip(X, with_options(labeler, n_jobs=2).predict(X), strict=True):
        assert np.array_equal(labeler.predict([x])[0], y)


def test_one_search_of_a_large_image_scores_about_as_twenty_do(labeler):
    X, _ = images([40] * 3, 3)
    searches = labeler, with_options(labeler, predict_restarts=20)
    one, twenty = (sum(map(max, restart_scores(model, X))) for model in searches)
    assert one > twenty - 0.002 * abs(twenty)


def relabelled_graphs(shapes, seed):
    """Two shuffled views of a sparse graph, whose nodes have a very noisy colour."""
    rng, X, y = np.random.default_rng(seed), [], []
    for n_left, n_right in shapes:
        n, left, right = max(n_left, n_right), rng.permutation(n_left), rng.permutation(n_right)
        graph, colours = rng.random((n, n)) < 5 / n, rng.normal(size=(n, 3))
        features = np.square(colours[left, None] - rng.normal(colours, 0.5)[right])
        X.append((features, graph[left][:, left], graph[right][:, right]))
        y.append(np.r_[np.argsort(right), [-1] * n][left])
    return X, y


@pytest.mark.parametrize("partial", [False, True])
def test_one_search_matches_large_graphs(partial):
    model = Matcher(partial=partial, max_iter=5).fit(*relabelled_graphs([(20, 20)] * 8, 0))
    X, y = relabelled_graphs([(120, 120), (110, 130), (130, 110)], 1)
    assert list(map(len, restart_scores(model, X))) == [1] * 3
    assert model.score(X, y) > 0.95


def test_large_graphs_without_any_evidence_still_get_a_matching():
    model = Matcher(max_iter=2).fit(*relabelled_graphs([(8, 8)] * 4, 0))
    X = [(np.ones((n, m, 3)), np.zeros((n, n)), np.zeros((m, m))) for n, m in [(20, 20), (250, 0)]]
    full, empty = model.predict(X)
    assert sorted(full) == list(range(20))
    assert set(empty) == {-1}
