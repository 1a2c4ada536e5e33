"""The k best of outputs with many places, against enumeration and against searching every place."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skstruct.inference import searched_branches
from skstruct.inference.matching.space import Assignment
from skstruct.inference.tree.space import Tree
from skstruct.structures import Chains, Labelings, Matchings, Sets, Trees

seeds, kinds = st.integers(0, 2**32), st.sampled_from(["plain", "ties", "forbidden", "tiny"])


def random_scores(rng, shape, kind):
    scores = rng.normal(size=shape) * (1e-6 if kind == "tiny" else 1)
    if kind == "forbidden":
        scores[rng.random(shape) < 0.2] = -np.inf
    return scores.round() if kind == "ties" else scores


def best_scores(scored, k, **options):
    (found,) = scored.top_k(k, **options)
    assert len({y.tobytes() for y, _ in found}) == len(found)
    return pytest.approx([score for _, score in found], abs=1e-11)


def by_every_place(scored, k):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searched_branches, "_FEW_PLACES", 1000)
        patch.delattr(Tree, "ranking")
        patch.delattr(Assignment, "branch_scores")
        return [score for _, score in scored.top_k(k)[0]]


@given(seeds, kinds, st.integers(1, 6))
def test_sets(seed, kind, k):
    scores = random_scores(np.random.default_rng(seed), 30, kind)
    sums = sorted(map(sum, itertools.combinations(scores, 3)), reverse=True)
    assert sums[:k] == best_scores(Sets(cardinality=3).given([scores]), k)


@pytest.mark.parametrize("root", ["any", "fixed", "single"])
@settings(max_examples=25)
@given(seeds, kinds)
def test_trees(root, seed, kind):
    scored = Trees(root=root).given(random_scores(np.random.default_rng(seed), (1, 18, 18), kind))
    assert by_every_place(scored, 12) == best_scores(scored, 12)


@pytest.mark.slow
@given(seeds, kinds, st.booleans(), st.sampled_from([15, 20, 25]))
def test_matchings(seed, kind, partial, n_right):
    scores = random_scores(np.random.default_rng(seed), (1, 20, n_right), kind)
    scored = Matchings(partial=partial).given(scores)
    assert by_every_place(scored, 6) == best_scores(scored, 6)


@given(seeds, kinds, st.booleans(), st.integers(0, 4), st.integers(1, 4))
def test_every_matching_in_order(seed, kind, partial, n_right, n_left):
    scores = random_scores(np.random.default_rng(seed), (n_left, n_right), kind)
    np.fill_diagonal(scores, 0.5)  # so that some matching is allowed
    sums = [
        sum(scores[pair] for pair in zip(lefts, rights, strict=True))
        for count in range(0 if partial else min(scores.shape), min(scores.shape) + 1)
        for lefts in itertools.combinations(range(n_left), count)
        for rights in itertools.permutations(range(n_right), count)
    ]
    allowed = sorted(filter(np.isfinite, sums), reverse=True)
    assert allowed == best_scores(Matchings(partial=partial).given([scores]), 300)


@pytest.mark.slow
@pytest.mark.parametrize("search", ["exact", "greedy"])
@given(seeds, st.sampled_from(["plain", "ties"]))
def test_a_path_ranks_as_a_chain_does(search, seed, kind):
    rng, edges = np.random.default_rng(seed), list(itertools.pairwise(range(80)))
    tables = random_scores(rng, (1, 80, 3), kind), random_scores(rng, (1, 79, 3, 3), kind)
    expected = [score for _, score in Chains().given(*tables).top_k(7)[0]]
    assert expected == best_scores(Labelings().given(*tables, edges), 7, search=search)


def test_searches_do_not_grow_with_the_places(monkeypatch):
    counts, search = [], searched_branches.SearchedBranches._search

    def counted(self, branch, stop, *rest):
        counts.append(stop - branch.depth)
        return search(self, branch, stop, *rest)

    monkeypatch.setattr(searched_branches.SearchedBranches, "_search", counted)
    scores = np.random.default_rng(0).normal(size=5000)
    (found,) = Sets().given([scores]).top_k(5)
    flips = np.sort(np.abs(scores))[:4]
    losses = sorted(np.array(list(itertools.product((0, 1), repeat=4))) @ flips)[:5]
    assert [found[0].score - score for _, score in found] == pytest.approx(losses, abs=1e-9)
    assert sum(counts) < 80
