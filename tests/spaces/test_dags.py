"""Roots, least numbers of parents and labels of DAGs. The contract suite has the small graphs."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from skstruct import StructuredModel, load
from skstruct.compiled.random import Stream
from skstruct.inference.shapes import Shapes
from skstruct.structures import DAGs, Trees

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")

PATH = np.eye(3, k=1, dtype=int)


@pytest.mark.parametrize(
    ("structure", "y", "message"),
    [
        (DAGs(root="fixed"), PATH.T, r"example 0: node 0 is the root, but has the parents \[1\]"),
        (DAGs(root="fixed"), [[0, 1, 0], [0, 0, 0], [0, 0, 0]], "node 2 has no parent"),
        (DAGs(root="single"), [[0, 1, 1], [0, 0, 0], [0, 0, 0]], "one child, not 2"),
        (DAGs(root="any"), [[0, 0, 1], [0, 0, 1], [0, 0, 0]], "has 0 parents, but needs 1"),
        (DAGs(min_parents=2), PATH, "node 2 has 1 parent, but needs 2"),
        (DAGs(n_labels=2), 3 * PATH, r"1 to 2 for a label, but has 3 at \[0, 1\]"),
        (DAGs(n_labels=3), PATH, "n_labels is 3, but the edges have 2 labels"),
        (DAGs(n_labels=0), PATH, "n_labels must be"),
        (DAGs(min_parents=3), PATH, "more than max_parents"),
        (DAGs(min_parents=-1), PATH, "min_parents must be"),
        (DAGs(root=True), PATH, "root must be"),
    ],
)
def test_bad_options_and_graphs_are_refused(structure, y, message):
    x = np.ones((3, 3, 1) if structure.n_labels is None else (3, 3, 2, 1))
    with pytest.raises(ValueError, match=message):
        StructuredModel(structure).fit([x], [y])


@pytest.mark.parametrize("root", [None, "any", "fixed", "single"])
@pytest.mark.parametrize("least", [0, 1, 2, 3])
def test_draws_and_moves_keep_the_rules_on_larger_graphs(root, least):
    structure = DAGs(root=root, min_parents=least, max_parents=3, n_labels=2)
    space = structure._space(Shapes({"n": np.array([7]), "labels": np.array([2])}))
    rng, scores = np.random.default_rng(least), space.new_scores()
    for n in (0, 1, 2, 5, 7, 7):
        y, scores.unary[:] = np.zeros(n * n, np.int32), rng.normal(-1, 1, scores.unary.shape)
        space.draw(y, Stream.create(rng.integers(99)))
        space.begin(y, scores)
        for _ in range(3):
            structure._encode(y.reshape(n, n), (n, n, 2), "y")
            space.improve(y, scores)


@pytest.mark.slow
@pytest.mark.parametrize("root", ["any", "fixed", "single"])
def test_one_search_is_no_worse_than_the_best_tree_among_few_allowed_edges(root):
    rng, n = np.random.default_rng(0), 60
    scores = np.where(rng.random((10, n, n)) < 0.05, rng.normal(-1, 1, (10, n, n)), -np.inf)
    scores[:, range(n - 1), range(1, n)] = -3.0  # so that there is a tree
    trees = Trees(root=root).given(scores).argmax()
    for most in (1, 3):
        graphs = DAGs(root=root, max_parents=most).given(scores).argmax(n_restarts=1)
        gains = [
            own[graph == 1].sum() - own[tree, range(n)][tree >= 0].sum()
            for own, graph, tree in zip(scores, graphs, trees, strict=True)
        ]
        assert min(gains) > -1e-9
        assert (max(gains) > 1e-9) == (most > 1)


@pytest.mark.slow
def test_labelled_graphs_are_learned_from_sparse_features_and_saved(tmp_path):
    X, y = [], []
    for order in itertools.permutations(range(1, 5)):
        gaps = np.subtract.outer([0, *order], [0, *order]).T  # the child's rank less the parent's
        y.append(np.where((gaps == 1) | (gaps == 2), gaps, 0))
        X.append(sparse.kron(np.eye(9)[gaps.ravel()], np.eye(2), format="csr"))
    StructuredModel(DAGs(root="fixed", n_labels=2)).fit(X[:12], y[:12]).save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X[12:]), y[12:])


@pytest.mark.slow
def test_an_unknown_edge_takes_its_best_value():
    scores = np.random.default_rng(0).normal(size=(1, 3, 3, 2))
    scored = DAGs(root="fixed", n_labels=2).given(scores)

    def loss(value):
        return scored.loss([[[0, 1, value], [0, 0, 2], [0, 0, 0]]], objective="perceptron")[0]

    assert loss(None) == pytest.approx(min(map(loss, range(3))))
    assert loss({1, 2}) == pytest.approx(min(loss(1), loss(2)))
