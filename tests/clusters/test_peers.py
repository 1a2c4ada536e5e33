"""Sums among members, who are threads here, against the same sums made in one place."""

import math
import operator
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
from estimators.samples import CASES

from skstruct import Tagger
from skstruct.clusters.mixing import MixedOnline
from skstruct.clusters.peers import Peers, cut
from skstruct.compiled.threads import Threads
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import EXACT
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Settings
from skstruct.linear.solvers.online import OnlineState, make_pass

COUNTS = [1, 2, 3, 5, 8, 13, 64]


class Post:
    def __init__(self, rank, letters):
        self.rank, self.letters, self.sizes = rank, letters, []

    def send(self, rank, tag, message):
        self.sizes.append(len(message))
        self.letters.setdefault((rank, tag), Future()).set_result(deepcopy(message))

    def receive(self, tag):
        return self.letters.setdefault((self.rank, tag), Future()).result(120)


def on_each(count, work):
    letters = {}
    posts = [Post(rank, letters) for rank in range(count)]
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda post: work(Peers(post.rank, count, post)), posts)), posts


@pytest.mark.parametrize("count", COUNTS)
def test_each_gets_its_own_sum_and_then_all_sums_in_few_messages(count):
    def work(peers):
        blocks = [[(peers.rank, to)] for to in range(count)]
        return peers.all_gather(sorted(peers.reduce_scatter(blocks, operator.iadd)))

    results, posts = on_each(count, work)
    assert results == [[[(rank, to) for rank in range(count)] for to in range(count)]] * count
    assert {len(post.sizes) for post in posts} == {2 * math.ceil(math.log2(count))}
    assert {sum(post.sizes) for post in posts} == {2 * (count - 1)}


@pytest.mark.parametrize("count", COUNTS)
def test_all_round_a_total_alike(count):
    numbers = np.random.default_rng(0).lognormal(sigma=5, size=(count, 20))
    totals, _ = on_each(count, lambda peers: tuple(peers.total(numbers[peers.rank])))
    assert len(set(totals)) == 1
    assert totals[0] == pytest.approx(numbers.sum(axis=0))


@pytest.mark.parametrize("count", COUNTS)
def test_a_call_reaches_each_once(count):
    reached, level, depth = Counter([0]), [0], -1
    while level:
        level = [child for rank in level for child in Peers(rank, count, None).children()]
        reached.update(level)
        depth += 1
    assert reached == Counter(range(count))
    assert depth <= math.ceil(math.log2(count))


@pytest.mark.parametrize("l2", [0.0, 1e-3])
def test_mixing_is_the_weighted_mean_of_the_passes(l2):
    X, y, count = CASES["Tagger"].X, CASES["Tagger"].y, 3
    task, problem = Tagger()._learn_task(X, y)
    settings, start = Settings(learning_rate=0.1, l2=l2), problem.new_weights()
    shards = [task.training_problem(X[own], y[own]) for own in cut(len(X), count)]
    risks = [make_risk(own, OBJECTIVES["margin"], EXACT, 1, Threads(1)) for own in shards]

    def work(peers):
        rows = cut(len(start), count)[peers.rank]
        run = MixedOnline(risks[peers.rank], settings, start[rows], peers, 1 / count)
        run.advance(1)
        first = deepcopy(run.state())
        run.advance(2)
        return first, run.state()

    first, second = (
        OnlineState(
            *(np.concatenate([own[name] for own in states]) for name in OnlineState._fields[:3]),
            states[0]["steps"],
        )
        for states in zip(*on_each(count, work)[0], strict=True)
    )
    for number, (before, after) in enumerate(
        [(OnlineState.create(problem), first), (first, second)]
    ):
        ends = [deepcopy(before) for _ in risks]
        for risk, end in zip(risks, ends, strict=True):
            make_pass(risk, settings, end, number + 1)
        shares = np.array([end.squares - before.squares for end in ends], float)
        assert after.squares == pytest.approx(before.squares + shares.sum(axis=0), rel=1e-5)
        moved = shares.any(axis=0)
        for name in "weights", "lag":
            values = np.array([getattr(end, name)[moved] for end in ends])
            mean = np.average(values, axis=0, weights=shares[:, moved])
            assert getattr(after, name)[moved] == pytest.approx(mean, rel=1e-4, abs=1e-4)
