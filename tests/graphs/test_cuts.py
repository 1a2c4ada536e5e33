"""Minimum cuts and expansion moves, against enumeration and SciPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

from skstruct import GraphLabeler
from skstruct.compiled.jit import refer
from skstruct.grids import grid_graph
from skstruct.inference.graph.expansion import expand
from skstruct.structures import Labelings

seeds = st.integers(0, 2**32)


def random_graph(rng, n_nodes, n_labels, ties=False):
    """With a cycle, and perhaps loops and repeated edges."""
    edges = np.r_[[(0, 1), (2, 1), (0, 2)], rng.integers(n_nodes, size=(2 * n_nodes, 2))]
    shapes = (n_nodes, n_labels), (len(edges), n_labels, n_labels)
    unary, pairwise = (rng.normal(size=shape) for shape in shapes)
    return (unary.round(), pairwise.round(), edges) if ties else (3 * unary, pairwise, edges)


def submodular(pairwise):
    excess = pairwise[:, 0, 1] + pairwise[:, 1, 0] - pairwise[:, 0, 0] - pairwise[:, 1, 1]
    return np.where(excess[:, None, None] > 0, -pairwise, pairwise)


def scores_of(outputs, unary, pairwise, edges):
    outputs = np.array(outputs)
    of_edges = pairwise[np.arange(len(edges)), outputs[:, edges[:, 0]], outputs[:, edges[:, 1]]]
    return unary[np.arange(len(unary)), outputs].sum(axis=1) + of_edges.sum(axis=1)


def all_scores(unary, pairwise, edges):
    outputs = list(itertools.product(range(unary.shape[1]), repeat=len(unary)))
    return outputs, scores_of(outputs, unary, pairwise, edges)


def scored(unary, pairwise, edges):
    return Labelings().given([unary], [pairwise], edges)


def grid_edges(side):
    return grid_graph(np.zeros((side, side)))[1]


@given(seed=seeds, n_nodes=st.integers(3, 8), n_labels=st.integers(2, 4), is_metric=st.booleans())
def test_an_expansion_never_loses_and_is_the_best_for_a_metric(seed, n_nodes, n_labels, is_metric):
    rng = np.random.default_rng(seed)
    unary, pairwise, edges = random_graph(rng, n_nodes, n_labels)
    if is_metric:
        pairwise = -abs(pairwise[:, :1, :1] * np.subtract.outer(*[np.arange(n_labels)] * 2))
    own = scored(unary, pairwise, edges)
    space, y = own._batch.space.at(0), rng.integers(n_labels, size=n_nodes, dtype=np.int32)
    reachable = list(itertools.product(*([label, 1] for label in y)))
    scores = scores_of(reachable, unary, pairwise, edges)
    tables = own._tables.score_example(0, space.new_scores())
    expand(y, 1, n_labels, space.blocks.links, tables.unary, refer(tables), space.network)
    assert scores[reachable.index(tuple(y))] >= (scores.max() if is_metric else scores[0]) - 1e-9


@pytest.mark.slow
@given(seed=seeds, ties=st.booleans(), low=st.sampled_from([None, -np.inf, -1e30]))
def test_two_labels_are_solved_exactly_if_submodular(seed, ties, low):
    rng = np.random.default_rng(seed)
    unary, pairwise, edges = random_graph(rng, 10, 2, ties)
    pairwise = submodular(pairwise)
    if low is not None:
        unary[rng.random(10) < 0.2, 0] = low
        pairwise[rng.random(len(edges)) < 0.2, 0, 1] = low
    (outputs, scores), own = all_scores(unary, pairwise, edges), scored(unary, pairwise, edges)
    for options in ({"search": "exact"}, {"search": "greedy", "n_restarts": 1}):
        assert tuple(own.argmax(**options)[0]) == outputs[scores.argmax()]
    best = np.sort(scores[scores > -1e20])[::-1][:5]
    assert [score for _, score in own.top_k(len(best), search="exact")[0]] == pytest.approx(best)
    margin = (scores + np.subtract(1, outputs).sum(axis=1)).max() - scores[-1]
    for search in ("exact", "augmented"):
        assert own.loss([outputs[-1]], search=search, n_restarts=2) == pytest.approx([margin])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_large_cut_has_the_capacity_of_scipys_maximum_flow(seed):
    rng, n = np.random.default_rng(seed), 900
    edges = np.unique(rng.integers(n, size=(4 * n, 2)), axis=0) if seed % 2 else grid_edges(30)
    costs, weights = rng.integers(30, size=(n, 2)), rng.integers(8, size=(len(edges), 2))
    pairwise = np.zeros((len(edges), 2, 2))
    pairwise[:, 1, 0], pairwise[:, 0, 1] = -weights.T
    capacities = np.zeros((n + 2, n + 2), np.int32)
    capacities[n, :n], capacities[:n, n + 1] = costs.T
    np.add.at(capacities, (edges, edges[:, ::-1]), weights)
    flow = csgraph.maximum_flow(sparse.csr_array(capacities), n, n + 1).flow_value
    found = scored(-costs, pairwise, edges).argmax(search="exact")
    assert scores_of(found, -costs, pairwise, edges) == [-flow]


@pytest.mark.slow
def test_each_example_is_exact_or_not_by_its_own_scores():
    unary, pairwise, edges = random_graph(np.random.default_rng(0), 12, 2)
    tables = [submodular(pairwise), pairwise]
    both = Labelings().given([unary, unary], tables, edges)
    with pytest.raises(ValueError, match=r"'exact' does not work with .* on example 1"):
        both.argmax(search="exact")
    for y, own in zip(both.argmax(), tables, strict=True):
        outputs, scores = all_scores(unary, own, edges)
        assert tuple(y) == outputs[scores.argmax()]


@pytest.mark.slow
def test_one_search_of_a_large_image_finds_the_constant_labelling_that_strong_edges_demand():
    unary, edges = np.random.default_rng(0).normal(size=(400, 4)), grid_edges(20)
    (y,) = scored(unary, np.tile(500 * np.eye(4), (len(edges), 1, 1)), edges).argmax(n_restarts=1)
    assert set(y) == {unary.sum(axis=0).argmax()}


@pytest.mark.slow
def test_a_labeler_that_learned_to_smooth_predicts_the_optimum_in_one_search():
    rng, (rows, columns) = np.random.default_rng(0), np.mgrid[:4, :4]
    y = [rows + columns > limit for limit in rng.integers(6, size=60)]
    X = [grid_graph(own + rng.normal(size=own.shape)) for own in y]
    model = GraphLabeler(predict_restarts=1).fit(X[:40], y[:40])
    found = model.predict(X[40:])
    assert np.array_equal(found, model.set_params(predict_search="exhaustive").predict(X[40:]))
