"""What every space must do, checked against its outputs as listed from the definition."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from space_cases import all_cases

from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.random import Stream
from skstruct.inference.space import Ability


def cases_with(ability):
    cases = [case for case in all_cases() if case.can(ability)]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


every_case = cases_with(Ability.NONE)
every_scale = pytest.mark.parametrize("scale", [0.0, 1.0, 30.0, 400.0, 8e5])
seeds = st.integers(0, 2**32)
few = settings(max_examples=8)


class Tally:
    """A visitor that counts parts of any kind."""

    def __init__(self):
        self.counts = Counter()

    def __getattr__(self, method):
        def add(*arguments):
            *where, amount = arguments
            self.counts[method.removeprefix("add_"), *where] += amount
            return 0.0

        return add


@kernel
def draw_all(spaces, example, outputs, random):
    for y in outputs:
        for_example(spaces, example).draw(y, random)


@kernel
def climb(spaces, example, path, scores, gains):
    """Fill `path` with the output after each round of moves from its first row."""
    space = for_example(spaces, example)
    space.begin(path[0], scores)
    for step in range(1, len(path)):
        for place in range(path.shape[1]):
            path[step, place] = path[step - 1, place]
        gains[step] = space.improve(path[step], scores)


@kernel
def find_best(spaces, example, y, scores):
    for_example(spaces, example).argmax(y, scores)


@kernel
def find_marginals(spaces, example, size, scores, into):
    return for_example(spaces, example).marginals(size, scores, into)


def run(function, case, *arguments):
    """Call a kernel on a case's space, interpreted if that is plain Python."""
    if not isinstance(case.spaces, tuple):
        function = getattr(function, "py_func", function)
    return function(case.spaces, case.example, *arguments)


def pick(case, seed):
    return np.array(case.outputs[seed % len(case.outputs)], np.int32)


@cases_with(Ability.LIST)
def test_lists_and_counts_its_outputs(case):
    assert sorted(case.space.outputs(case.size)) == sorted(case.outputs)
    assert case.space.n_outputs(case.size) == len(case.outputs)


@every_case
def test_draws_outputs_and_uniformly_if_it_says_so(case):
    draws = np.empty((60 * len(case.outputs), case.size), np.int32)
    run(draw_all, case, draws, Stream.create(1))
    seen = Counter(map(tuple, draws.tolist()))
    assert set(seen) <= set(case.outputs)
    if case.can(Ability.DRAW):
        assert len(seen) == len(case.outputs)
        assert len(seen) == 1 or stats.chisquare(list(seen.values())).pvalue > 1e-3


@every_case
@few
@given(seed=seeds, ties=st.booleans())
def test_moves_stay_inside_and_gain_what_they_say(case, seed, ties):
    scores = case.random_scores(seed, ties=ties)
    path, gains = np.tile(pick(case, seed), (25, 1)), np.zeros(25)
    run(climb, case, path, scores, gains)
    assert set(map(tuple, path.tolist())) <= set(case.outputs)
    assert gains[1:] == pytest.approx(np.diff([case.score(y, scores) for y in path]), abs=1e-9)
    assert gains.min() == gains[-1] == 0


@every_case
def test_restarts_find_the_optimum(case):
    for seed in range(5):
        scores, reached = case.random_scores(seed), []
        for start in np.random.default_rng(seed).integers(2**30, size=100):
            path = np.tile(pick(case, start), (25, 1))
            run(climb, case, path, scores, np.zeros(25))
            reached.append(case.score(path[-1], scores))
        assert max(reached) == pytest.approx(case.all_scores(scores).max())


@every_case
@few
@given(seed=seeds, other_seed=seeds)
def test_score_and_visit_agree_with_the_parts(case, seed, other_seed):
    y, other, scores = pick(case, seed), pick(case, other_seed), case.random_scores(seed)
    assert case.space.score(y, scores) == pytest.approx(case.score(y, scores))
    whole, difference = Tally(), Tally()
    case.space.visit(y, y[:0], 1.0, whole)
    assert whole.counts == case.counts(y)
    case.space.visit(y, other, 2.0, difference)
    case.space.visit(other, y, -2.0, difference)
    expected = case.counts(y)
    expected.subtract(case.counts(other))
    assert difference.counts == Counter({part: 2 * count for part, count in expected.items()})


@every_case
@few
@given(seed=seeds)
def test_loss_is_bounded_and_spares_only_the_truth(case, seed):
    truth = pick(case, seed)
    losses = np.array([case.space.loss(truth, np.array(y)) for y in case.outputs])
    assert [y for y, loss in zip(case.outputs, losses, strict=True) if loss <= 0] == [tuple(truth)]
    assert losses.max() <= case.space.worst_loss(truth) + 1e-9


@cases_with(Ability.COST)
@few
@given(seed=seeds)
def test_add_cost_adds_the_loss(case, seed):
    truth, scores = pick(case, seed), case.random_scores(0, scale=0.0)
    losses = np.array([case.space.loss(truth, np.array(y)) for y in case.outputs])
    case.space.add_cost(truth, scores, 0.5)
    assert case.all_scores(scores) - case.score(truth, scores) == pytest.approx(0.5 * losses)


@cases_with(Ability.FAVOUR)
@few
@given(seed=seeds)
def test_favour_raises_just_the_outputs_with_that_value(case, seed):
    y, place, scores = pick(case, seed), seed % case.size, case.random_scores(0, scale=0.0)
    case.space.favour(case.size, place, y[place], 3.0, scores)
    expected = [0.0 if other[place] == y[place] else -3.0 for other in case.outputs]
    assert case.all_scores(scores) - case.score(y, scores) == pytest.approx(expected)


@cases_with(Ability.FAVOUR)
def test_spread_bounds_the_scores(case):
    scores = case.random_scores(0)
    assert np.ptp(case.all_scores(scores)) <= scores.spread(*case.space.extent(case.size))


@cases_with(Ability.ARGMAX)
@every_scale
@few
@given(seed=seeds, ties=st.booleans())
def test_argmax_is_the_best_output(case, scale, seed, ties):
    y, scores = pick(case, seed), case.random_scores(seed, scale, ties)
    run(find_best, case, y, scores)
    assert tuple(y) in case.outputs
    assert case.score(y, scores) == pytest.approx(case.all_scores(scores).max(), rel=1e-12)


@cases_with(Ability.MARGINALS)
@every_scale
@few
@given(seed=seeds, ties=st.booleans())
def test_marginals_are_expected_counts(case, scale, seed, ties):
    scores, marginals = case.random_scores(seed, scale, ties), case.random_scores(0)
    listed = case.all_scores(scores)
    log_partition = run(find_marginals, case, case.size, scores, marginals)
    assert log_partition == pytest.approx(special.logsumexp(listed), rel=1e-12)
    expected = case.random_scores(0, scale=0.0)
    for (kind, *cell), count in case.expected_counts(special.softmax(listed)).items():
        getattr(expected, f"add_{kind}")(*cell, count)
    tolerance = 1e-13 * max(scale, 1)
    np.testing.assert_allclose(marginals.unary, expected.unary, rtol=0, atol=tolerance)
    np.testing.assert_allclose(marginals.pair, expected.pair, rtol=0, atol=tolerance)
