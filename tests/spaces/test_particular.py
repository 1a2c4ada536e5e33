"""What holds of one space alone, at sizes that the contract suite cannot list."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import special, stats
from space_cases import chain_case

from skstruct.compiled.random import Stream
from skstruct.inference.chain.space import Chain
from skstruct.inference.dag import Dag
from skstruct.inference.subset import Subset
from skstruct.inference.tree.space import ANY_ROOT, FIXED_ROOT, Tree

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")  # random words


@pytest.mark.parametrize(
    ("space", "size", "count"),
    [
        (Tree.create(6, rooting=ANY_ROOT, pairs=True), 6, 7776),
        (Tree.create(6, rooting=FIXED_ROOT, pairs=True), 6, 1296),
        (Dag.create(5, max_parents=2, exact=True, pairs=True), 25, 1280),
        (Dag.create(5, max_parents=3, exact=True, pairs=True), 25, 420),
        (Dag.create(5, max_parents=2, exact=False, pairs=True), 25, 13956),
        (Subset.create(np.ones((2, 15)), least=4, most=4, pairs=True), 15, 1365),
    ],
)
def test_known_counts(space, size, count):
    assert space.n_outputs(size) == len(set(space.outputs(size))) == count


def test_dags_are_counted_as_robinson_counted_them():
    assert Dag.create(8, max_parents=7, exact=False, pairs=False).n_outputs(64) == 783702329343


@pytest.mark.parametrize("exact", [False, True])
def test_large_dags_are_valid(exact):
    y = np.zeros(900, np.int32)
    Dag.create(30, max_parents=3, exact=exact, pairs=False).draw(y, Stream.create())
    edges = y.reshape(30, 30)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    assert edges.sum(axis=0).max() == 3
    assert not exact or sorted(edges.sum(axis=0)) == [0, 1, 2] + [3] * 27


def test_large_subsets_have_binomial_sizes():
    space, y = Subset.create(np.ones((2, 2000)), pairs=True), np.zeros(2000, np.int32)
    space.draw(y, Stream.create())
    assert abs(y.sum() - 1000) < 100


@pytest.mark.parametrize("seed", range(5))
def test_large_trees_against_networkx_and_the_laplacian(seed):
    n = 25
    arcs = np.random.default_rng(seed).standard_normal((n, n))
    space, y = Tree.create(n, rooting=FIXED_ROOT, pairs=False), np.zeros(n, np.int32)
    scores = space.new_scores()
    scores.unary[0, : n * n] = arcs.ravel()
    space.argmax(y, scores)
    weights = np.exp(arcs) * (1 - np.eye(n))
    weights[:, 0] = 0
    best = nx.maximum_spanning_arborescence(nx.DiGraph(np.where(weights > 0, arcs + 99, 0)))
    assert {(y[node], node) for node in range(1, n)} == set(best.edges)
    laplacian = (np.diag(weights.sum(axis=0)) - weights)[1:, 1:]
    log_partition = space.marginals(n, scores, space.new_scores())
    assert log_partition == pytest.approx(np.linalg.slogdet(laplacian)[1])


def test_long_chains_with_extreme_items_stay_normalised():
    space, rng = Chain.create(1 - np.eye(3), 500), np.random.default_rng(0)
    scores, marginals = space.new_scores(), space.new_scores()
    scores.unary[:, :3], scores.pair[:, :3] = (
        rng.normal(0, 1e3, (500, 3)),
        rng.normal(0, 30, (3, 3)),
    )
    log_partition = space.marginals(500, scores, marginals)
    assert log_partition == pytest.approx(space.sums.log_forward(500, scores), rel=1e-12)
    assert marginals.unary.sum(axis=1) == pytest.approx(np.ones(500))


def test_chains_are_sampled_from_their_distribution():
    case, random = chain_case(3, 2), Stream.create()
    scores, y, seen = case.random_scores(0, 0.7), np.zeros(3, np.int32), Counter()
    for draw in range(3000):
        case.space.sample(y, scores, draw == 0, random)
        seen[tuple(y)] += 1
    expected = 3000 * special.softmax(case.all_scores(scores))
    assert stats.chisquare([seen[y] for y in case.outputs], expected).pvalue > 1e-3
