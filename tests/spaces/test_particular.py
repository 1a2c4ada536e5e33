"""What holds of one space alone, at sizes that the contract suite cannot list."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, special, stats
from space_cases.trees import tree_case

from skstruct.compiled.random import Stream
from skstruct.inference.chain.sums import ChainSums
from skstruct.inference.dag import Dag
from skstruct.inference.subset import Subset
from skstruct.inference.tree.space import ANY_ROOT, FIXED_ROOT, Tree
from skstruct.structures import Chains, Labelings, Matchings, Trees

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
    scored = Trees(root="fixed").given([arcs])
    weights = np.exp(arcs) * (1 - np.eye(n))
    weights[:, 0] = 0
    graph = nx.DiGraph(np.where(weights > 0, arcs + 99, 0))
    ranked = itertools.islice(nx.ArborescenceIterator(graph, minimum=False), 1 if seed else 3)
    for (y, _), best in zip(scored.top_k(3)[0], ranked, strict=False):
        assert {(y[node], node) for node in range(1, n)} == set(best.edges)
    laplacian = (np.diag(weights.sum(axis=0)) - weights)[1:, 1:]
    assert scored.log_partition()[0] == pytest.approx(np.linalg.slogdet(laplacian)[1])


def test_every_partial_annotation_of_three_words():
    """Each word's head is fixed, or open. Some leave only the root, and some no tree at all."""
    case = tree_case(4, "single", pairs=False)
    for heads in itertools.product([None, 0, 1, 2, 3], repeat=3):
        arcs = case.random_scores(0).reshape(4, 4)
        for word, head in enumerate(heads, 1):
            arcs[[other for other in range(4) if head not in (None, other)], word] = -np.inf
        listed, scored = case.all_scores(arcs.ravel()), case.given(arcs.ravel())
        if listed.max() == -np.inf:
            with pytest.raises(ValueError, match="example 1 has no possible output"):
                scored.log_partition()
            continue
        assert scored.log_partition()[1] == pytest.approx(special.logsumexp(listed))
        assert case.join(scored.marginals()) == pytest.approx(special.softmax(listed) @ case.counts)


@pytest.mark.parametrize("root", ["any", "fixed", "single"])
def test_trees_are_sampled_exactly_where_a_cycle_traps_random_walks(root):
    case = tree_case(5, root, pairs=False)
    arcs = case.random_scores(0).reshape(5, 5)
    arcs[[1, 2, 3, 4], [2, 1, 4, 3]] += [50, 50, 5, 5]
    expected = 3000 * special.softmax(case.all_scores(arcs.ravel()))
    drawn = map(case.index, case.given(arcs.ravel()).sample(3000, random_state=0)[1])
    seen, is_common = np.bincount(list(drawn), minlength=len(expected)), expected > 5
    assert is_common.sum() > 10
    tallies = ([*counts[is_common], counts[~is_common].sum()] for counts in (seen, expected))
    assert stats.chisquare(*tallies).pvalue > 1e-3


def log_forward(unary, transitions):
    forward = unary[0]
    for row in unary[1:]:
        forward = special.logsumexp(forward[:, None] + transitions, axis=0) + row
    return special.logsumexp(forward)


@pytest.mark.parametrize("scale", [1, 10, 1e3])
@pytest.mark.parametrize("forbidden", [[], [(0, 2), (1, 1)], [(0, 1), (0, 2), (1, 0), (2, 0)]])
def test_long_chains_stay_exact(scale, forbidden):
    """Under the last constraints a label can fall far behind and still win in the end."""
    rng = np.random.default_rng(0)
    unary, transitions = rng.normal(0, scale, (500, 3)), rng.normal(0, min(scale, 30), (3, 3))
    unary[:, 0] += scale * np.repeat([-5, 8], 250)
    for pair in forbidden:
        transitions[pair] = -np.inf
    scored = Chains().given([unary], transitions)
    assert scored.log_partition()[0] == pytest.approx(log_forward(unary, transitions), rel=1e-12)
    assert scored.marginals()[0].sum(axis=2) == pytest.approx(np.ones((1, 500)))


def test_a_label_that_cannot_be_reached_may_score_high():
    unary, transitions = np.tile([90.0, 0, 0], (40, 1)), np.zeros((3, 3))
    unary[0, 0] = transitions[1:, 0] = -np.inf
    marginals, _ = Chains().given([unary], transitions).marginals()
    assert marginals[0] == pytest.approx(np.tile([0, 0.5, 0.5], (40, 1)))


def test_forbidden_parts_keep_a_chain_off_the_slow_path(monkeypatch):
    rng = np.random.default_rng(0)
    unary, transitions = rng.normal(0, 3, (30, 5)), rng.normal(0, 3, (5, 5))
    unary[::3, 1] = transitions[0, 2:4] = transitions[4, 4] = -np.inf
    scored = Chains().given([unary], transitions)
    space = scored._batch.space
    monkeypatch.delattr(ChainSums, "log_forward")  # from the interpreter, which runs the next line
    found = space.marginals(
        30, scored._tables.score_example(0, space.new_scores()), space.new_scores()
    )
    assert found == pytest.approx(log_forward(unary, transitions))


def test_a_path_is_a_chain():
    """The nodes are shuffled, and the edges point either way."""
    rng, n = np.random.default_rng(0), 300
    unary, steps = rng.normal(size=(1, n, 4)), rng.normal(size=(1, n - 1, 4, 4))
    steps[rng.random(steps.shape) < 0.1] = -np.inf
    nodes, is_back = rng.permutation(n), rng.random(n - 1) < 0.5
    edges = np.column_stack([nodes[:-1], nodes[1:]])
    edges[is_back] = edges[is_back, ::-1]
    pairwise = np.where(is_back[:, None, None], steps.swapaxes(2, 3), steps)
    chain = Chains().given(unary, steps)
    graph = Labelings().given(unary[:, np.argsort(nodes)], pairwise, edges)
    assert graph.log_partition() == pytest.approx(chain.log_partition())
    assert graph.entropy() == pytest.approx(chain.entropy())
    assert graph.marginals()[0][:, nodes] == pytest.approx(chain.marginals()[0])
    for (y, score), (expected, expected_score) in zip(
        *graph.top_k(3), *chain.top_k(3), strict=True
    ):
        assert (y[nodes].tolist(), score) == (expected.tolist(), pytest.approx(expected_score))


def test_large_matchings_against_scipy():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((40, 55)) < 0.8, -np.inf, rng.normal(size=(40, 55)))
    [y] = Matchings().given([scores]).argmax()
    assert y.tolist() == optimize.linear_sum_assignment(scores, maximize=True)[1].tolist()
