"""The high-order space, against a definition of each kind of part from a tree's heads alone."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parsing.grammar import TEST, heads_of, is_tree, random_heads
from space_cases.dependencies import parts_of

from skstruct.compiled.random import Stream
from skstruct.inference.search import LocalSearch
from skstruct.inference.tree import parts as kinds
from skstruct.inference.tree.high_order import Dependency
from skstruct.linear.gradient import Gradient

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")  # hashes, uncompiled

orders = pytest.mark.parametrize("order", [2, 3])
lengths = st.integers(1, 12)
pairs_of_trees = lengths.flatmap(lambda n: st.tuples(random_heads(n), random_heads(n)))


def rooted(heads):
    return np.array([-1, *heads], np.int32)


class Tally(Counter):
    def part(self, kind, words, amount):
        self[kind, *words] += amount
        return 0.0


class RandomScores:
    """An arbitrary score for each part. Every head is a candidate, and the first form a chain."""

    def __init__(self, n, seed):
        self._seed = seed
        self._heads = {
            word: [word - 1, *(head for head in range(n + 1) if head not in (word - 1, word))]
            for word in range(1, n + 1)
        }

    def part(self, kind, words, amount):
        key = hash((self._seed, kind, *(int(word) + 1 for word in words)))
        return amount * random.Random(key).gauss(0, 1 if kind == kinds.ARC else 0.3)

    def total(self, heads, order):
        return sum(self.part(part[0], part[1:], n) for part, n in parts_of(heads, order).items())

    def n_candidates(self, word):
        return len(self._heads[word])

    def candidate(self, word, rank):
        return self._heads[word][rank]

    def odds(self, word, rank):
        return 1.0


def visited(order, heads, other=None):
    y, tally = rooted(heads), Tally()
    Dependency.create(len(y), order).visit(y, y[:0] if other is None else rooted(other), 1.0, tally)
    return tally


@orders
@given(lengths.flatmap(random_heads))
def test_visit_finds_each_part_once(order, heads):
    assert visited(order, heads) == parts_of(heads, order)


def test_valency_stops_counting():
    heads = [8] * 7 + [0] + [8] * 7
    assert visited(3, heads) == parts_of(heads, 3)


@orders
@given(pairs_of_trees)
def test_two_visits_give_the_difference_of_two_trees(order, trees):
    first, second = trees
    found, expected = visited(order, first, second), parts_of(first, order)
    found.subtract(visited(order, second, first))
    expected.subtract(parts_of(second, order))
    assert found == expected
    assert not visited(order, first, first)


@orders
@given(st.integers(1, 7), st.integers(0, 1000))
def test_each_sweep_keeps_a_tree_and_gains_what_it_says(order, n, seed):
    space, scores, y = Dependency.create(n + 1, order), RandomScores(n, seed), rooted([0] * n)
    stream = Stream.create()
    stream.restart(seed, 0)
    space.draw(y, stream)
    space.begin(y, scores)
    gain = None
    while gain != 0:
        before = scores.total(y[1:].tolist(), order)
        gain = space.improve(y, scores)
        heads = y[1:].tolist()
        assert is_tree(heads)
        assert gain >= 0
        assert scores.total(heads, order) == pytest.approx(before + gain)
    for word, head in itertools.product(range(n), range(n + 1)):
        if is_tree(neighbour := [*heads[:word], head, *heads[word + 1 :]]):
            assert scores.total(neighbour, order) <= before + 1e-4


@orders
@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_restarts_find_the_best_of_all_trees(order, n):
    trees = list(filter(is_tree, map(list, itertools.product(range(n + 1), repeat=n))))
    space, y, stream = Dependency.create(n + 1, order), rooted([0] * n), Stream.create()
    for seed in range(5):
        scores, found = RandomScores(n, seed), []
        for restart in range(20):
            stream.restart(seed, restart)
            LocalSearch(1).propose(restart, y, space, scores, stream)
            found.append(y[1:].tolist())
        assert max(trees, key=lambda heads: scores.total(heads, order)) in found


class RootLovingScores(RandomScores):
    def part(self, kind, words, amount):
        is_top = kind == kinds.ARC and words[0] == 0 and words[1] in (2, 4)
        return super().part(kind, words, amount) + 100 * amount * is_top


@orders
def test_one_root_where_arcs_favour_two(order):
    y = rooted([0] * 5)
    LocalSearch(1).propose(
        0, y, Dependency.create(6, order), RootLovingScores(5, 0), Stream.create()
    )
    assert is_tree(y[1:].tolist())
    assert 0 in (y[2], y[4])


class AddingFeatures:
    def __init__(self, features, gradient):
        self._features, self._gradient = features, gradient

    def part(self, kind, words, amount):
        self._features.add_part(0, kind, words, amount, self._gradient)
        return 0.0


@orders
def test_a_score_is_the_weights_times_the_gradient(parser_of, order):
    """The scores are from compiled code and its cache, and the gradient from the interpreter."""
    model, X = parser_of(order), TEST[0][:1]
    problem = model._task.problem(X)
    [ranked] = model.predict_top_k(X, 3)
    for tree, score in ranked:
        gradient, y = Gradient.create(*model._weights.shape), rooted(heads_of(tree))
        problem.space.visit(y, y[:0], 1.0, AddingFeatures(problem.features, gradient))
        rows, values = gradient.packed()
        assert np.vdot(model._weights[rows], values) == pytest.approx(score, abs=1e-3)
        assert abs(score) > 0.1
