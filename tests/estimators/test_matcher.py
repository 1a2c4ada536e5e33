"""`Matcher`, against its score as the manual defines it, over listed assignments."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import optimize, sparse, special
from sklearn.base import clone

from skstruct import Matcher, load
from skstruct.cli.adapters.python_only import MatcherAdapter
from skstruct.formats import FormatError


def make(shapes, seed=0, *, noise=0.4, strays=0):
    """Two shuffled, noisy views of a graph with two edge features. Strays are in one view only."""
    rng, X, y = np.random.default_rng(seed), [], []
    for n_left, n_right in shapes:
        n = max(n_left, n_right) + strays
        left, right = rng.permutation(n_left), n - 1 - rng.permutation(n_right)
        points = rng.normal(size=(n, 3))
        edges = rng.uniform(1, 2, (n, n, 2)) * (rng.random((n, n, 1)) < min(0.5, 4 / n))
        seen = edges * rng.uniform(0.9, 1.1, edges.shape)
        features = np.square(points[left, None] - rng.normal(points, noise)[right])
        X.append((features, edges[np.ix_(left, left)], seen[np.ix_(right, right)]))
        y.append(np.array([right.tolist().index(i) if i in right else -1 for i in left], int))
    return X, y


X, Y = make([(4, 4), (3, 5), (5, 3)] * 10)
X_NEW, Y_NEW = make([(4, 4), (3, 5), (5, 3)] * 10, 1)
BARE = [x[0] for x in X]


@pytest.fixture(scope="module")
def model():
    return Matcher().fit(X, Y)


def scaled(values, scaler):
    return (values - scaler.shifts) / scaler.scales


def score_by_definition(model, x, y):
    (features, left, right), task = x, model._task
    pairs = [(i, j) for i, j in enumerate(y) if j >= 0]
    score = sum(scaled(features[p], task.scaler) @ model.coef_ + model.intercept_ for p in pairs)
    for (i, j), (k, m) in itertools.permutations(pairs, 2):
        if left[i, k].any() and right[j, m].any():
            a, b = scaled(left[i, k], task.edge_scaler), scaled(right[j, m], task.edge_scaler)
            score += model.edge_intercept_ + (model.edge_coef_.T * [abs(a - b), a * b]).sum()
    return score


def listed(model, x):
    n_left, n_right = x[0].shape[:2]
    choices = [*range(n_right), *[-1] * (n_left - n_right)]
    outputs = np.array(sorted(set(itertools.permutations(choices, n_left))))
    return outputs, np.array([score_by_definition(model, x, y) for y in outputs])


def same(first, second):
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def test_predictions_and_top_k_are_the_best_by_definition(model):
    some = X_NEW[:6]
    for x, y, top in zip(some, model.predict(some), model.predict_top_k(some, 8), strict=True):
        outputs, scores = listed(model, x)
        assert y.tolist() == outputs[scores.argmax()].tolist()
        assert [score for _, score in top] == pytest.approx(np.sort(scores)[::-1][:8], abs=1e-4)


def test_probabilities_are_sums_over_assignments(model):
    logs = model.log_probability(X_NEW[:3], Y_NEW[:3])
    for i, table in enumerate(model.predict_marginals(iter(X_NEW[:3]))):
        outputs, scores = listed(model, X_NEW[i])
        chosen = outputs[:, :, None] == np.arange(X_NEW[i][0].shape[1])
        expected = np.tensordot(special.softmax(scores), chosen, 1)
        np.testing.assert_allclose(table, expected, atol=1e-5)
        true_score = score_by_definition(model, X_NEW[i], Y_NEW[i])
        assert logs[i] == pytest.approx(true_score - special.logsumexp(scores), abs=1e-4)


def test_conditional_training_ends_where_finite_differences_vanish():
    model = Matcher(objective="conditional", solver="lbfgs", l2=0.1, tol=1e-12).fit(X[:6], Y[:6])
    weights = model._weights.copy()

    def objective(shift):
        model._weights = weights + shift
        penalty = 0.1 * np.square(model._weights).sum()
        return penalty - model.log_probability(X[:6], Y[:6]).mean()

    assert model.edge_coef_.all()
    for step in 1e-4 * np.eye(weights.size):
        assert (objective(step) - objective(-step)) / 2e-4 == pytest.approx(0, abs=1e-4)


def test_without_graphs_prediction_is_exact():
    model = Matcher().fit(BARE, Y)
    assert model.settings_["search"] == "exact"
    large = [x[0] for x in make([(40, 60), (60, 40)])[0]]
    for x, y in zip(large, model.predict(large), strict=True):
        scores = scaled(x, model._task.scaler) @ model.coef_
        rows, columns = optimize.linear_sum_assignment(scores, maximize=True)
        assert y[rows].tolist() == columns.tolist()
        assert (y >= 0).sum() == 40


def test_edges_settle_what_vague_features_cannot_in_large_graphs():
    train, (X_test, y_test) = make([(20, 20)] * 10), make([(150, 150)], 1)
    assert Matcher(predict_restarts=5).fit(*train).score(X_test, y_test) > 0.95
    bare = Matcher().fit([x[0] for x in train[0]], train[1])
    assert bare.score([x[0] for x in X_test], y_test) < 0.5


def test_partial_learns_to_leave_strays_unmatched():
    train, test = (make([(6, 6)] * 30, seed, noise=0.1, strays=2) for seed in (0, 1))
    assert Matcher(partial=True).fit(*train).score(*test) > 0.95
    with pytest.raises(ValueError, match=r"example 0 leaves .* partial=True"):
        Matcher().fit(*train)


def test_a_side_may_be_empty(model):
    X_empty, y_empty = make([(0, 3), (3, 0)])
    assert same(model.predict(X_empty), [[], [-1, -1, -1]])
    assert [table.shape for table in model.predict_marginals(X_empty)] == [(0, 3), (3, 0)]
    assert Matcher().fit(X_empty + X, y_empty + Y).score(X_NEW, Y_NEW) > 0.9
    assert model.predict([]) == []


def test_the_form_of_a_graph_makes_no_difference(model):
    def weights(form):
        return Matcher().fit([(x[0], form(x[1]), form(x[2])) for x in X], Y)._weights

    layers = weights(lambda graph: [sparse.coo_array(layer) for layer in graph.transpose(2, 0, 1)])
    np.testing.assert_array_equal(layers, model._weights)
    single = weights(lambda graph: graph[:, :, :1])
    np.testing.assert_array_equal(weights(lambda graph: sparse.csr_matrix(graph[:, :, 0])), single)
    looped = weights(lambda graph: (graph[:, :, 0] + np.eye(len(graph))).tolist())
    np.testing.assert_array_equal(looped, single)


@pytest.mark.parametrize(
    "options",
    [
        *({"objective": name} for name in ("slack", "max-loss", "generative", "perceptron")),
        {"solver": "frank-wolfe"},
        {"loss": lambda truth, y: float((truth != y).any())},
    ],
    ids=lambda options: next(iter(options)),
)
def test_other_methods_learn(options):
    assert Matcher(**options).fit(X, Y).score(X_NEW, Y_NEW) > 0.85


def test_threads_and_copies_change_nothing(model, tmp_path):
    model.save(tmp_path / "model")
    threaded = clone(model).set_params(n_jobs=2).fit(X, Y)
    for other in (threaded, load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other._weights, model._weights)
        assert same(other.predict(X_NEW), model.predict(X_NEW))


def test_weights_development_data_and_warm_starts():
    misleading = [np.roll(y, 1) for y in Y]
    weights = [1] * len(X) + [0] * len(X)
    model = Matcher().fit(X * 2, Y + misleading, sample_weight=weights, dev=(X_NEW, Y_NEW))
    assert model.history_[model.best_epoch_ - 1]["dev_score"] == model.score(X_NEW, Y_NEW) > 0.9
    assert model.set_params(warm_start=True, max_iter=1).fit(X[:1], Y[:1]).score(X, Y) > 0.9
    with pytest.raises(ValueError, match="partial has changed"):
        model.set_params(partial=True).fit(X, Y)


def test_guarantees():
    model = Matcher(pac_bayes=True).fit(X, Y)
    certificate = model.certificate_
    assert model.gibbs_distortion(X_NEW, Y_NEW, scale=certificate.scale) < certificate.bound < 0.6
    assert 1 - model.score(X_NEW, Y_NEW) < model.certify(X_NEW, Y_NEW).bound < 0.5
    with pytest.raises(ValueError, match="trained on 30"):
        model.certify(X, Y)
    confidences = model.calibrate(X_NEW, Y_NEW).predict_confidence(X[:3])
    assert [len(row) for row in confidences] == [4, 3, 5]


def test_inputs_that_differ_only_in_a_graph_are_told_apart(model):
    features, left, right = X[0]
    variants = [X[0], (features, right, left), (features, left, 2 * right), X[0]]
    keys = model._task.problem(variants).examples.keys
    assert len(set(keys)) == 3
    assert keys[0] == keys[3]


F, A, B = X[0]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ((F, A), Y[0], "example 1 is a tuple"),
        (F, Y[0], "example 1 has no graphs"),
        ((F[0], A, B), Y[0], r"example 1 must have the shape \(n_left"),
        (([[[1], [1, 2]]], A, B), Y[0], "example 1 has rows of different lengths"),
        ((F[:, :, :2], A, B), Y[0], "example 1 has 2 features, but 3"),
        ((F.astype(str), A, B), Y[0], "example 1 is not a matrix of numbers"),
        ((F * np.nan, A, B), Y[0], r"example 1, pair \(0, 0\): feature 0 is nan"),
        ((F, A[:3], B), Y[0], "left graph of example 1 must be 4 by 4"),
        ((F, None, B), Y[0], "left graph of example 1"),
        ((F, A, B[:, :, 0]), Y[0], "right graph of example 1 has 1 feature, but 2"),
        ((F, A, B + np.inf), Y[0], r"right graph of example 1, edge \(0, 1\)"),
        (X[0], [0, 1, 2], "example 1 must have an integer for each of its 4"),
        (X[0], [0, 1, 2, 3.5], "example 1 must have an integer"),
        (X[0], [0, 1, 2, 4], "example 1 matches item 3 to 4"),
        (X[0], [0, 1, -2, 3], "example 1 matches item 2 to -2"),
        (X[0], [0, 1, 2, 2], "example 1 uses right item 2 more than once"),
    ],
)
def test_bad_input_names_the_example(model, x, y, message):
    for method in (Matcher().fit, model.score):
        with pytest.raises(ValueError, match=message):
            method([X[0], x], [Y[0], y])


def test_a_damaged_file_is_refused(model, tmp_path):
    damaged = pickle.loads(pickle.dumps(model))
    object.__setattr__(damaged._task, "partial", "yes")
    damaged.save(tmp_path / "model")
    with pytest.raises(FormatError, match="partial must be True or False"):
        load(tmp_path / "model")


def test_inspect_names_the_weights(model):
    adapter = MatcherAdapter(model)
    assert adapter.summary()["edge_features"] == 2
    shown = {row[:2]: row[2] for table in adapter.weights() for row in table.largest(20, None)}
    assert shown["pair", "x2"] == model.coef_[2]
    assert shown["edge", "x1 distance"] == model.edge_coef_[1, 0]
