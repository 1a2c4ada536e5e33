"""GraphLabeler, against scores worked out from its public weights and listed labellings."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.base import clone

from skstruct import GraphLabeler, load
from skstruct.cli.adapters.python_only import GraphLabelerAdapter
from skstruct.formats import FormatError
from skstruct.formats.model_file import read_model, write_model
from skstruct.grids import grid_graph
from skstruct.inference.objectives import OBJECTIVES

LABELS = "a", "b", "c"


def sample(n_graphs, seed=0):
    """Edges with loops and repeats, and features of 0 and 1, which scaling leaves as they are."""
    rng, X, y = np.random.default_rng(seed), [], []
    for size in rng.integers(1, 6, n_graphs):
        labels, edges = rng.integers(3, size=size), rng.integers(size, size=(2 * size - 2, 2))
        nodes = np.hstack([np.eye(3)[labels], rng.integers(2, size=(size, 6))])
        nodes[rng.random(size) < 0.2, :3] = 0
        is_same = labels[edges[:, 0]] == labels[edges[:, 1]]
        X.append((nodes, edges, np.column_stack([is_same, rng.integers(2, size=len(edges))])))
        y.append([LABELS[label] for label in labels])
    return X, y


X, Y = sample(40)
X_NEW, Y_NEW = sample(30, seed=1)


@pytest.fixture(scope="module")
def model():
    return GraphLabeler().fit(X, Y)


def listed(model, x):
    """Every labelling of a graph, as numbers, and its score."""
    nodes, edges, edge_features = x
    unary = np.c_[nodes, np.ones(len(nodes))] @ model.coef_.T
    pair = model.edge_coef_ @ np.c_[edge_features, np.ones(len(edges))].T
    ys = np.array(list(itertools.product(range(3), repeat=len(nodes))))
    of_edges = pair[ys[:, edges[:, 0]], ys[:, edges[:, 1]], np.arange(len(edges))]
    return ys, unary[np.arange(len(nodes)), ys].sum(axis=1) + of_edges.sum(axis=1)


def as_lists(outputs):
    return [y.tolist() for y in outputs]


@pytest.mark.parametrize("directed", [True, False])
def test_inference_agrees_with_listing(directed):
    model = GraphLabeler(directed=directed).fit(X, Y)
    is_symmetric = np.allclose(model.edge_coef_, model.edge_coef_.transpose(1, 0, 2), atol=1e-5)
    assert is_symmetric != directed
    results = model.predict(X_NEW), model.predict_top_k(X_NEW, 3), model.predict_marginals(X_NEW)
    logs = model.log_probability(X_NEW, results[0])
    for x, y, top, marginals, log in zip(X_NEW, *results, logs, strict=True):
        ys, scores = listed(model, x)
        assert y.tolist() == [LABELS[label] for label in ys[scores.argmax()]]
        assert [score for _, score in top] == pytest.approx(np.sort(scores)[:-4:-1], abs=1e-4)
        expected = np.tensordot(special.softmax(scores), np.eye(3)[ys], 1)
        np.testing.assert_allclose(marginals, expected, atol=1e-4)
        assert log == pytest.approx(special.log_softmax(scores).max(), abs=1e-4)


def test_conditional_training_ends_where_the_gradient_of_the_listed_loss_is_zero():
    options = {"objective": "conditional", "solver": "lbfgs", "l2": 0.05, "tol": 1e-12}
    model = GraphLabeler(**options).fit(X, Y)

    def objective():
        losses = []
        for x, y in zip(X, Y, strict=True):
            truth = np.ravel_multi_index([LABELS.index(label) for label in y], [3] * len(y))
            losses.append(-special.log_softmax(listed(model, x)[1])[truth])
        return np.mean(losses) + 0.05 * np.square(model._weights).sum()

    step = np.zeros_like(model._weights)
    step[:, :3] = 1e-4 * np.random.default_rng(0).normal(size=(len(step), 3))
    model._weights += step
    ahead = objective()
    model._weights -= 2 * step
    assert abs(ahead - objective()) / 2e-4 < 1e-3


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_learns(objective):
    assert GraphLabeler(objective=objective).fit(X, Y).score(X_NEW, Y_NEW) > 0.75


def test_forests_are_solved_exactly_and_other_graphs_refuse_that():
    chains = [(nodes, list(itertools.pairwise(range(len(nodes))))) for nodes, *_ in X]
    model = GraphLabeler().fit(chains, Y)
    assert (model.settings_["search"], model.settings_["directed"]) == ("exact", False)
    exact = as_lists(model.predict(chains))
    assert exact == as_lists(model.set_params(predict_search="exhaustive").predict(chains))
    with pytest.raises(ValueError, match="'exact' does not work"):
        GraphLabeler(search="exact").fit(X, Y)


def test_containers_edge_order_and_threads_change_nothing(model):
    changed = [(sparse.csc_matrix(n), e[::-1].tolist(), sparse.coo_array(f[::-1])) for n, e, f in X]
    other = clone(model).set_params(n_jobs=2).fit(changed, list(map(np.array, Y)))
    np.testing.assert_array_equal(other.coef_, model.coef_)
    np.testing.assert_array_equal(other.edge_coef_, model.edge_coef_)


def test_graphs_without_nodes_or_edges(model):
    padded = GraphLabeler().fit([([], []), *X, (np.zeros((0, 9)), [], [])], [[], *Y, []])
    np.testing.assert_array_equal(padded.edge_coef_, model.edge_coef_)
    assert as_lists(model.predict([([], []), (np.eye(9)[:3], [])])) == [[], list(LABELS)]
    assert model.predict([]) == []
    assert GraphLabeler().fit([(np.eye(2), [])], [[4, 5]]).score([(np.eye(2), [])], [[4, 5]]) == 1


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([3, -1], int),
        (np.array([7, 2], np.uint8), np.uint8),
        ([True, False], bool),
        ([(0, 1), (1, 0)], object),
        (["a", 1], object),
        ([2**70, 1], object),
    ],
)
def test_labels_keep_their_type(labels, dtype, tmp_path):
    graphs = [(np.eye(2), [(0, 1)])]
    GraphLabeler().fit(graphs, [labels]).save(tmp_path / "model")
    (predicted,) = load(tmp_path / "model").predict(graphs)
    assert (predicted.tolist(), predicted.dtype) == (list(labels), dtype)


def test_labels_of_images_keep_their_shape():
    images = np.random.default_rng(0).normal(size=(30, 2, 3))
    graphs, labels = [grid_graph(image) for image in images], (images > 0).astype(int)
    model = GraphLabeler().fit(graphs[:20], labels[:20], dev=(graphs[:5], labels[:5].tolist()))
    assert np.mean(np.array(model.predict(graphs)) == labels) == model.score(graphs, labels) > 0.9
    assert model.predict_top_k(graphs[:1], 2)[0][1].output.shape == (2, 3)
    assert model.predict_marginals(graphs[:1])[0].shape == (2, 3, 2)
    model.calibrate(graphs[20:], labels[20:].reshape(10, 6))
    assert model.predict_confidence(graphs[:1], n_draws=3)[0].shape == (2, 3)
    with pytest.raises(ValueError, match="example 0 has 2 rows of 3 nodes"):
        model.score(graphs, labels.transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"label_costs": {"rare": 9}}, None),
        ({"label_costs": {"rare": {"usual": 9}}}, None),
        ({"loss": lambda true, _: 9 if true[0] == "rare" else 1}, None),
        ({}, [9, 1, 1]),
    ],
)
def test_costs_and_weights_favour_the_dear_label(options, weights):
    graphs, labels = [([[1]], [])] * 3, [["rare"], ["usual"], ["usual"]]
    plain = GraphLabeler(objective="slack", max_iter=300)
    assert plain.fit(graphs, labels).predict(graphs)[0] == "usual"
    dear = plain.set_params(**options).fit(graphs, labels, sample_weight=weights)
    assert dear.predict(graphs)[0] == "rare"


def test_guarantees(model):
    assert 1 - model.score(X_NEW, Y_NEW) < model.certify(X_NEW, Y_NEW).bound < 0.5
    assert 0 < GraphLabeler(pac_bayes=True).fit(X, Y).certificate_.bound < 1
    with pytest.raises(ValueError, match="trained on"):
        model.certify(X, Y)
    rewired = [(nodes, edges[:, ::-1], features) for nodes, edges, features in X if len(edges) > 4]
    assert model.certify(rewired, model.predict(rewired)).n_repeats == 0


def test_warm_start(model):
    model = clone(model).set_params(l1=0).fit(X, Y)  # a penalty would keep the loss up
    warm = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, max_iter=1).fit(X, Y)
    assert warm.history_[0]["loss"] < model.history_[0]["loss"] / 2
    with pytest.raises(ValueError, match="directed has changed"):
        warm.set_params(directed=False).fit(X, Y)


def test_a_saved_model_is_whole_and_is_checked(model, tmp_path):
    model.save(path := tmp_path / "model")
    assert as_lists(load(path).predict(X_NEW)) == as_lists(model.predict(X_NEW))
    header, arrays = read_model(path)
    header["task"]["labels"].pop()
    write_model(path, header, arrays)
    with pytest.raises(FormatError, match="weights has a wrong shape"):
        load(path)


def test_inspection_names_the_strongest_edge_weight(model):
    adapter, weights = GraphLabelerAdapter(model), model.edge_coef_
    source, target, feature = np.unravel_index(abs(weights).argmax(), weights.shape)
    partner = f"{LABELS[target]}, {['x0', 'x1', 'bias'][feature]}"
    assert adapter.weights()[1].largest(1, None)[0][:2] == (LABELS[source], partner)
    assert (adapter.summary()["node_features"], adapter.summary()["edge_features"]) == (9, 2)


NODES = np.zeros((2, 9))


@pytest.mark.parametrize(
    ("x", "fault"),
    [
        (NODES, "a graph is"),
        ((NODES, [(0, 2)], [[0, 0]]), "edge 0 names node 2, but the nodes are 0 to 1"),
        ((NODES, [(-1, 0)], [[0, 0]]), "edge 0 names node -1"),
        ((NODES, [(0.5, 0)], [[0, 0]]), "edge 0 names node 0.5"),
        (([], [(0, 0)], [[0, 0]]), "there are no nodes"),
        ((NODES, [0, 1], [[0, 0]]), r"shape \(n_edges, 2\)"),
        ((NODES, [(0, 1), (0,)], [[0, 0]]), "pairs of node numbers"),
        ((NODES, sparse.eye_array(2)), "pairs of node numbers"),
        ((NODES, [(0, 1)]), "has no edge_features, but 2"),
        ((NODES, [(0, 1)], [[0, 0]] * 2), "1 edge but 2 rows"),
        ((NODES, [(0, 1)], [[0]]), "edge_features has 1 feature, but 2"),
        ((NODES, [(0, 1)], [[0, np.nan]]), "edge 0: feature 1 is nan"),
        ((NODES[:, 1:], []), "node_features has 8 features, but 9"),
        ((NODES[0], []), "node_features must be a matrix"),
    ],
)
def test_bad_graphs_are_refused_by_number(model, x, fault):
    with pytest.raises(ValueError, match=f"example 1.*{fault}"):
        model.predict([X[0], x])
    with pytest.raises(ValueError, match=f"example 1.*{fault}"):
        GraphLabeler().fit([X[0], x], [Y[0], ["a", "b"]])


def test_bad_labels_and_options_are_refused():
    with pytest.raises(ValueError, match="example 0 has 2 items but 1 label"):
        GraphLabeler().fit([(NODES, [])], [["a"]])
    with pytest.raises(ValueError, match="every graph is empty"):
        GraphLabeler().fit([([], [])], [[]])
    with pytest.raises(ValueError, match="directed must be"):
        GraphLabeler(directed="yes").fit(X, Y)


def test_a_large_image_keeps_few_tables():
    image = np.random.default_rng(0).random((200, 200))
    small = grid_graph(image[:4, :5], edge_features="contrast")
    model = GraphLabeler(max_iter=1).fit([small], [np.arange(20)])
    problem = model._task.problem([grid_graph(image, edge_features="contrast")])
    assert problem.space.max_kinds > 70_000
    assert sum(array.nbytes for array in problem.features.new_memory(problem.space)) < 80 * 2**20
