"""What every space must do, checked against its outputs as listed from the definition."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from space_cases import CASES

from skstruct.compiled.jit import kernel
from skstruct.compiled.random import Stream
from skstruct.spaces.protocol import Ability

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
tractable = pytest.mark.parametrize(
    "case",
    [case for case in CASES if Ability.EXACT in case.space.abilities()],
    ids=lambda case: case.name,
)
seeds = st.integers(0, 2**32)
few = settings(max_examples=8)


@kernel
def draw_all(space, outputs, random):
    for y in outputs:
        space.draw(y, random)


@kernel
def climb(space, path, scores, gains):
    """Fill `path` with the output after each round of moves from its first row."""
    space.begin(path[0], scores)
    for step in range(1, len(path)):
        for place in range(path.shape[1]):
            path[step, place] = path[step - 1, place]
        gains[step] = space.improve(path[step], scores)


@kernel
def solve(space, y, scores, marginals):
    space.argmax(y, scores)
    return space.marginals(len(y), scores, marginals)


def pick(case, seed):
    return np.array(case.outputs[seed % len(case.outputs)], np.int32)


@every_case
def test_lists_and_counts_its_outputs(case):
    assert sorted(case.space.outputs(case.size)) == sorted(case.outputs)
    assert case.space.n_outputs(case.size) == len(case.outputs)


@every_case
def test_draws_uniformly(case):
    draws = np.empty((60 * len(case.outputs), case.size), np.int32)
    draw_all(case.space, draws, Stream.create(1))
    seen = Counter(map(tuple, draws.tolist()))
    assert set(seen) == set(case.outputs)
    assert len(seen) == 1 or stats.chisquare(list(seen.values())).pvalue > 1e-3


@every_case
@few
@given(seed=seeds, ties=st.booleans())
def test_moves_stay_inside_and_gain_what_they_say(case, seed, ties):
    scores = case.random_scores(seed, ties=ties)
    path, gains = np.tile(pick(case, seed), (25, 1)), np.zeros(25)
    climb(case.space, path, scores, gains)
    assert set(map(tuple, path.tolist())) <= set(case.outputs)
    assert gains[1:] == pytest.approx(np.diff([case.score(y, scores) for y in path]), abs=1e-9)
    assert gains.min() == gains[-1] == 0


@every_case
def test_restarts_find_the_optimum(case):
    for seed in range(5):
        scores, reached = case.random_scores(seed), []
        for start in np.random.default_rng(seed).integers(2**30, size=100):
            path = np.tile(pick(case, start), (25, 1))
            climb(case.space, path, scores, np.zeros(25))
            reached.append(case.score(path[-1], scores))
        assert max(reached) == pytest.approx(case.all_scores(scores).max())


@every_case
@few
@given(seed=seeds, other_seed=seeds)
def test_score_and_visit_agree_with_the_parts(case, seed, other_seed):
    y, other, scores = pick(case, seed), pick(case, other_seed), case.random_scores(seed)
    assert case.space.score(y, scores) == pytest.approx(case.score(y, scores))
    whole, difference = case.space.new_scores(), case.space.new_scores()
    case.space.visit(y, y[:0], 1.0, whole)
    case.space.visit(y, other, 2.0, difference)
    case.space.visit(other, y, -2.0, difference)
    of_y, of_other = (
        case.expected_counts([output == tuple(z) for output in case.outputs]) for z in (y, other)
    )
    for table in range(2):
        np.testing.assert_array_equal(whole[table], of_y[table])
        np.testing.assert_array_equal(difference[table], 2 * (of_y[table] - of_other[table]))


@every_case
@few
@given(seed=seeds)
def test_loss_is_bounded_and_is_what_add_cost_adds(case, seed):
    truth, scores = pick(case, seed), case.space.new_scores()
    losses = np.array([case.space.loss(truth, np.array(y)) for y in case.outputs])
    assert [y for y, loss in zip(case.outputs, losses, strict=True) if loss <= 0] == [tuple(truth)]
    assert losses.max() <= case.space.worst_loss(truth) + 1e-9
    case.space.add_cost(truth, scores, 0.5)
    assert case.all_scores(scores) - case.score(truth, scores) == pytest.approx(0.5 * losses)


@every_case
@few
@given(seed=seeds)
def test_favour_raises_just_the_outputs_with_that_value(case, seed):
    y, place, scores = pick(case, seed), seed % case.size, case.space.new_scores()
    case.space.favour(case.size, place, y[place], 3.0, scores)
    expected = [0.0 if other[place] == y[place] else -3.0 for other in case.outputs]
    assert case.all_scores(scores) - case.score(y, scores) == pytest.approx(expected)


@every_case
def test_spread_bounds_the_scores(case):
    scores = case.random_scores(0)
    assert np.ptp(case.all_scores(scores)) <= scores.spread(*case.space.extent(case.size))


@tractable
@pytest.mark.parametrize("scale", [0.0, 1.0, 30.0, 400.0, 8e5])
@few
@given(seed=seeds, ties=st.booleans())
def test_exact_inference(case, scale, seed, ties):
    scores, marginals = case.random_scores(seed, scale, ties), case.random_scores(0)
    y, listed = pick(case, seed), case.all_scores(scores)
    log_partition = solve(case.space, y, scores, marginals)
    assert tuple(y) in case.outputs
    assert case.score(y, scores) == pytest.approx(listed.max(), rel=1e-12)
    assert log_partition == pytest.approx(special.logsumexp(listed), rel=1e-12)
    expected = case.expected_counts(special.softmax(listed))
    tolerance = 1e-13 * max(scale, 1)
    np.testing.assert_allclose(marginals.unary, expected.unary, rtol=0, atol=tolerance)
    np.testing.assert_allclose(marginals.pair, expected.pair, rtol=0, atol=tolerance)
