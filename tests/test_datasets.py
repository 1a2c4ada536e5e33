"""The generators, against enumeration written out here."""

import itertools

import networkx as nx
import numpy as np
import pytest

from skstruct import StructuredModel
from skstruct.datasets import make_dags, make_sets, make_trees


def graphs(n_nodes, n_edges, is_valid):
    for edges in itertools.combinations(itertools.permutations(range(n_nodes), 2), n_edges):
        if is_valid(nx.DiGraph(edges)):
            yield [parent * n_nodes + child for parent, child in edges]


def is_full_dag(graph):
    degrees = sorted(degree for _, degree in graph.in_degree)
    return degrees == [0, 1, 2, 2] and nx.is_directed_acyclic_graph(graph)


def tree_edges(y):
    return [parent * len(y) + child for child, parent in enumerate(y) if parent >= 0]


def score(data, x, members):
    elements, pairs = x
    side = np.prod(elements.shape[:-1])
    pair_scores = (pairs @ data.pair_coef).reshape(side, side)
    members = list(members)
    return (elements @ data.coef).ravel()[members].sum() + pair_scores[members][:, members].sum()


SMALL = {
    "trees": (make_trees, {"n_nodes": 4}, list(graphs(4, 3, nx.is_arborescence)), tree_edges),
    "dags": (make_dags, {"n_nodes": 4}, list(graphs(4, 5, is_full_dag)), np.flatnonzero),
    "sets": (
        make_sets,
        {"n_elements": 7, "cardinality": 3},
        list(itertools.combinations(range(7), 3)),
        np.flatnonzero,
    ),
}


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("options", [{}, {"truth": "gaussian"}, {"n_features": 3}])
def test_true_outputs_score_highest(name, options):
    generate, size, outputs, members = SMALL[name]
    data = generate(5, **size, **options)
    assert data.is_exact
    for x, y in zip(data.X, data.y, strict=True):
        assert set(members(y)) in map(set, outputs)
        best = max(score(data, x, output) for output in outputs)
        assert score(data, x, members(y)) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    ("generate", "n_pairs"), [(make_trees, 435), (make_dags, 190), (make_sets, 105)]
)
def test_the_defaults_give_each_pair_its_own_feature_half_of_the_time(generate, n_pairs):
    data = generate(40)
    assert (len(data.coef), len(data.pair_coef)) == (0, n_pairs)
    assert 0 <= data.pair_coef.min() < data.pair_coef.max() <= 1
    counts = sum(pairs.tocsr() for _, pairs in data.X).tocoo()
    assert counts.nnz == len(set(counts.row)) == len(set(counts.col)) == n_pairs
    assert counts.sum() / (40 * n_pairs) == pytest.approx(0.5, abs=0.03)


def test_a_seed_fixes_the_data_and_more_samples_extend_it():
    first, longer, other = make_sets(3), make_sets(5), make_sets(3, random_state=1)
    assert np.array_equal(first.y, longer.y[:3])
    assert np.array_equal(first.pair_coef, longer.pair_coef)
    assert not np.array_equal(first.pair_coef, other.pair_coef)


def test_shared_features_are_learned_past_enumeration():
    size = {"n_elements": 60, "cardinality": 6, "density": 0.1, "n_features": 4}
    data = make_sets(80, **size, truth="gaussian", n_restarts=50)
    assert not data.is_exact
    model = StructuredModel(data.structure).fit(data.X[:50], data.y[:50])
    assert model.score(data.X[50:], data.y[50:]) > 0.75  # a guess scores 0.1


@pytest.mark.parametrize(
    ("generate", "options", "fault"),
    [
        (make_trees, {"n_samples": 0}, "n_samples must be a whole number"),
        (make_trees, {"n_nodes": 2}, "n_nodes must be a whole number of at least 3"),
        (make_trees, {"n_nodes": 10**6}, "n_nodes must be at most 70"),
        (make_trees, {"truth": "normal"}, "truth must be 'uniform' or 'gaussian'"),
        (make_dags, {"max_parents": 0}, "max_parents must be"),
        (make_dags, {"density": 1.5}, "density must be at most 1"),
        (make_dags, {"density": float("nan")}, "density must be a number"),
        (make_sets, {"n_elements": 3}, "n_elements must be a whole number of at least 4"),
        (make_sets, {"cardinality": (1, 2)}, "cardinality must be"),
        (make_sets, {"n_features": 0}, "n_features must be"),
        (make_sets, {"n_restarts": 0}, "n_restarts must be"),
        (make_sets, {"random_state": -1}, "random_state must be"),
    ],
)
def test_a_wrong_option_is_named(generate, options, fault):
    with pytest.raises(ValueError, match=fault):
        generate(**options)
