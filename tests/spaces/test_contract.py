"""What every space must do, checked against its outputs and parts as listed from the definition."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from space_cases import all_cases

from skstruct import StructuredModel
from skstruct.compiled.random import Stream
from skstruct.compiled.threads import Threads
from skstruct.inference.candidates import CandidateSearch
from skstruct.inference.search import LocalSearch
from skstruct.inference.space import Ability, begin
from skstruct.inference.tables import TableGradient

# Methods that are called from Python run in the interpreter, where hashes warn as they wrap around.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")

CASES = all_cases()
OBJECTIVES = "margin", "slack", "max-loss", "perceptron", "conditional"
SCALES = 0.0, 1.0, 30.0, 400.0, 8e5


# Kernels are compiled anew for each space, so the quick tier compiles them for these alone.
QUICK = "chain", "stepwise-chain", "tree"


def cases_with(ability=Ability.NONE, where=lambda case: True, compiles=True):
    def marks(case):
        return [pytest.mark.slow] if compiles and not case.name.startswith(QUICK) else []

    cases = [case for case in CASES if case.can(ability) and where(case)]
    params = [pytest.param(case, id=case.name, marks=marks(case)) for case in cases]
    return pytest.mark.parametrize("case", params)


every_case, every_case_interpreted = cases_with(), cases_with(compiles=False)
seeds, shares = st.integers(0, 2**32), st.sampled_from([0.0, 0.1, 0.5])
few, some = settings(max_examples=4), settings(max_examples=12)


def pick(case, seed, scores=None):
    """An output, without a part that the scores forbid."""
    is_allowed = np.isfinite(case.all_scores(case.counts[0] if scores is None else scores))
    allowed = np.flatnonzero(is_allowed)
    return np.array(case.outputs[allowed[seed % len(allowed)]], np.int32)


def losses_from(case, truth):
    return np.array([case.loss(tuple(truth), y) for y in case.outputs], float)


def as_entries(case, counts):
    """The counts that a space wrote, by entry of the user's tables."""
    gradient = TableGradient.create(case.blank._tables.layout)
    gradient.add_counts(1, counts, case.space.extents(len(case.outputs[0])), 1.0)
    return case.join(case.blank._padded.pad(gradient))


def scores_of_all(case, tables):
    return np.array([case.space.score(np.array(y, np.int32), tables) for y in case.outputs[:200]])


# The methods of the space.


@cases_with(Ability.LIST, compiles=False)
def test_lists_and_counts_its_outputs(case):
    size = len(case.outputs[0])
    assert sorted(map(tuple, case.space.outputs(size))) == sorted(case.outputs)
    is_bound = case.name.startswith("checked")  # it does not ask the user's function
    assert is_bound or case.space.n_outputs(size) == len(case.outputs)


@cases_with(Ability.DRAW)
def test_draws_uniformly(case):
    search = CandidateSearch(case.blank._batch, LocalSearch(60 * len(case.outputs), 0), Threads(1))
    seen = Counter(map(case.index, search.proposals(np.array([1]), case.blank._tables, 1)))
    assert len(seen) == len(case.outputs)
    assert len(seen) == 1 or stats.chisquare(list(seen.values())).pvalue > 1e-3


@every_case_interpreted
@few
@given(seed=seeds, ties=st.booleans())
def test_moves_stay_inside_and_gain_what_they_say(case, seed, ties):
    scores, space, y = case.random_scores(seed, ties=ties), case.space, pick(case, 0)
    tables, listed, gain = case.space_scores(scores), case.all_scores(scores), None
    space.draw(y, Stream.create(seed))
    begin(space, y, tables)
    for _ in range(25):
        before = listed[case.index(y)]
        gain = space.improve(y, tables)
        assert 0 <= gain == pytest.approx(listed[case.index(y)] - before, abs=1e-9)
        if gain == 0:
            break
    assert gain == 0


@every_case_interpreted
@few
@given(seed=seeds, other_seed=seeds, forbid=shares)
def test_score_and_visit_agree_with_the_parts(case, seed, other_seed, forbid):
    y, other, space = pick(case, seed), pick(case, other_seed), case.space
    scores = case.random_scores(seed, forbid=forbid)
    expected = case.all_scores(scores)[case.index(y)]
    assert space.score(y, case.space_scores(scores)) == pytest.approx(expected)
    whole, difference = space.new_scores(), space.new_scores()
    space.visit(y, y[:0], 1.0, whole)
    assert as_entries(case, whole).tolist() == case.counts[case.index(y)].tolist()
    space.visit(y, other, 2.0, difference)
    space.visit(other, y, -2.0, difference)
    expected = 2 * (case.counts[case.index(y)] - case.counts[case.index(other)])
    assert as_entries(case, difference).tolist() == expected.tolist()


@every_case_interpreted
@few
@given(seed=seeds)
def test_loss_is_as_defined_and_bounded(case, seed):
    truth = pick(case, seed)
    losses = np.array([case.space.loss(truth, np.array(y, np.int32)) for y in case.outputs])
    assert losses == pytest.approx(losses_from(case, truth))
    assert losses.max() <= case.space.worst_loss(truth) + 1e-9


@cases_with(Ability.COST, compiles=False)
@few
@given(seed=seeds)
def test_add_cost_adds_the_loss(case, seed):
    truth, tables = pick(case, seed), case.space_scores(case.random_scores(0, scale=0.0))
    case.space.add_cost(truth, tables, 0.5)
    added = scores_of_all(case, tables) - case.space.score(truth, tables)
    assert added == pytest.approx(0.5 * losses_from(case, truth)[:200])


@cases_with(Ability.FAVOUR, compiles=False)
@few
@given(seed=seeds)
def test_favour_raises_just_the_outputs_with_that_value(case, seed):
    y, tables = pick(case, seed), case.space_scores(case.random_scores(0, scale=0.0))
    place = seed % len(y)
    case.space.favour(len(y), place, y[place], 3.0, tables)
    expected = [0.0 if other[place] == y[place] else -3.0 for other in case.outputs[:200]]
    assert scores_of_all(case, tables) - case.space.score(y, tables) == pytest.approx(expected)


# Inference on given scores, some of which are −∞.


@every_case
@some
@given(seed=seeds, scale=st.sampled_from(SCALES), ties=st.booleans(), forbid=shares)
def test_argmax_is_the_best_output(case, seed, scale, ties, forbid):
    scores = case.random_scores(seed, scale, ties, forbid)
    listed, y = case.all_scores(scores), case.given(scores).argmax()[1]
    assert listed[case.index(y)] == pytest.approx(listed.max(), rel=1e-12)


@every_case
@pytest.mark.parametrize("forbid", [0.0, 0.2])
def test_restarts_find_the_optimum(case, forbid):
    n_restarts = 1000 if case.name == "all-6x4" else 100  # its starts are far from uniform
    for seed in range(3):
        scores = case.random_scores(seed, forbid=forbid)
        y = case.given(scores).argmax(search="greedy", n_restarts=n_restarts)[1]
        listed = case.all_scores(scores)
        assert listed[case.index(y)] == pytest.approx(listed.max())


@cases_with(where=lambda case: case.ranks_all)
@few
@given(seed=seeds, scale=st.sampled_from(SCALES), ties=st.booleans(), forbid=shares)
def test_top_k_lists_the_allowed_outputs_once_and_in_order(case, seed, scale, ties, forbid):
    scores = case.random_scores(seed, scale, ties, forbid)
    listed = case.all_scores(scores)
    outputs, reported = zip(*case.given(scores).top_k(40)[1], strict=True)
    found = list(map(case.index, outputs))
    assert len(set(found)) == len(found)
    assert reported == pytest.approx(listed[found], abs=1e-6)
    assert reported == pytest.approx(np.sort(listed[listed > -np.inf])[::-1][:40], abs=1e-6)


@cases_with(Ability.FAVOUR, where=lambda case: case.ranks_all)
def test_top_k_by_local_search(case):
    scores = case.random_scores(1, forbid=0.05)
    listed = case.all_scores(scores)
    outputs, reported = zip(*case.given(scores).top_k(3, search="greedy")[1], strict=True)
    assert reported == pytest.approx(listed[list(map(case.index, outputs))])
    assert reported == pytest.approx(np.sort(listed[listed > -np.inf])[::-1][:3])


@every_case
@some
@given(seed=seeds, scale=st.sampled_from(SCALES), ties=st.booleans(), forbid=shares)
def test_sums_are_those_over_all_outputs(case, seed, scale, ties, forbid):
    scores, y = case.random_scores(seed, scale, ties, forbid), pick(case, seed)
    scored, listed = case.given(scores), case.all_scores(scores)
    log_partition, probabilities = special.logsumexp(listed), special.softmax(listed)
    rounding = 1e-13 * max(scale, 1)
    assert scored.log_partition()[1] == pytest.approx(log_partition, abs=rounding)
    marginals = case.join(scored.marginals())
    np.testing.assert_allclose(marginals, probabilities @ case.counts, 0, rounding)
    entropy = stats.entropy(probabilities)
    assert scored.entropy()[1] == pytest.approx(entropy, abs=rounding * max(scale / 10, 1))
    expected = listed[case.index(y)] - log_partition
    assert scored.log_probability(case.batch_of(y))[1] == pytest.approx(expected, abs=rounding)


@every_case
@pytest.mark.parametrize("forbid", [0.0, 0.2])
def test_samples_follow_the_distribution(case, forbid):
    scores, n = case.random_scores(2, 0.7, forbid=forbid), 4000
    expected = n * special.softmax(case.all_scores(scores))
    seen = np.bincount(
        list(map(case.index, case.given(scores).sample(n, random_state=1)[1])), None, len(expected)
    )
    assert not seen[expected == 0].any()
    bins = np.unique(
        np.where(expected < 5, expected.argmax(), range(len(seen))), return_inverse=True
    )
    seen, expected = np.bincount(bins[1], seen), np.bincount(bins[1], expected)
    assert len(seen) == 1 or stats.chisquare(seen, expected).pvalue > 1e-4


def defined_loss(case, objective, truth, scores):
    listed, losses = case.all_scores(scores), losses_from(case, truth)
    is_allowed, index = listed > -np.inf, case.index(truth)
    margins, losses = listed[index] - listed[is_allowed], losses[is_allowed]
    distances = np.abs(case.counts[is_allowed] - case.counts[index]).sum(axis=1)
    distortions = losses / max(case.space.worst_loss(truth), 1e-9)
    return {
        "margin": max(losses - margins),
        "slack": max(losses * (1 - margins)),
        "max-loss": max(distortions * (1 + distances - margins)),
        "perceptron": max(-margins),
        "conditional": special.logsumexp(-margins),
    }[objective]


@every_case
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_losses_are_as_defined_and_gradients_match_finite_differences(case, objective):
    for seed, forbid in enumerate([0.0, 0.15]):
        scores = case.random_scores(seed, forbid=forbid)
        truth, scored = pick(case, 7, scores), case.given(scores)
        losses, gradient = scored.loss_and_gradient(case.batch_of(truth), objective=objective)
        assert losses[1] == pytest.approx(defined_loss(case, objective, truth, scores))
        assert scored.loss(case.batch_of(truth), objective=objective).tolist() == losses.tolist()
        step = 1e-6 * case.random_scores(9)
        above, below = (defined_loss(case, objective, truth, scores + s) for s in (step, -step))
        assert case.join(gradient) @ step == pytest.approx((above - below) / 2, abs=1e-11)


@every_case
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_randomized_losses_are_lower_bounds_with_their_own_gradients(case, objective):
    scores, step = case.random_scores(3, forbid=0.05), 1e-7 * case.random_scores(9)
    listed = case.all_scores(scores)
    truth = np.array(case.outputs[np.where(listed > -np.inf, listed, np.inf).argmin()], np.int32)
    y, search = case.batch_of(truth), "augmented" if case.can(Ability.COST) else "greedy"
    options = {"objective": objective, "search": "greedy" if objective == "perceptron" else search}
    options["n_restarts"] = 50
    losses, gradient = case.given(scores).loss_and_gradient(y, **options)
    assert losses[1] <= defined_loss(case, objective, truth, scores) + 1e-9
    assert losses[1] > 0 or defined_loss(case, "perceptron", truth, scores) == 0
    above, below = (case.given(scores + s).loss(y, **options)[1] for s in (step, -step))
    assert case.join(gradient) @ step == pytest.approx((above - below) / 2, abs=1e-11)


@cases_with(where=lambda case: case.counts.any(axis=1).all())
def test_an_example_without_outputs_is_named(case):
    scores = np.full(case.counts.shape[1], -np.inf)
    scored, y = case.given(scores), case.batch_of(case.outputs[0])
    calls = [scored.argmax, scored.log_partition, scored.marginals, scored.entropy]
    calls += [lambda: scored.top_k(2), lambda: scored.sample(1), lambda: scored.log_probability(y)]
    for call in [*calls, lambda: scored.argmax(search="greedy", n_restarts=2)]:
        with pytest.raises(ValueError, match=r"example 1 (has|may have) no possible output"):
            call()
    with pytest.raises(ValueError, match=r"example 1 has the part \w+\[.*\], which is -inf"):
        scored.loss(y)


# The same structure under linear weights.


@cases_with(where=lambda case: case.is_public and len(case.outputs) > 1)
def test_a_structured_model_learns_it(case):
    rng, planted = np.random.default_rng(0), np.array([2.0, -1.0])
    features = rng.integers(-8, 9, (40, case.counts.shape[1], 2)) / 8 + [1 / 64, 0]
    X = [case.as_input(case.split(own)) for own in features]
    y = [case.as_output(case.outputs[case.all_scores(own @ planted).argmax()]) for own in features]
    model = StructuredModel(case.structure, predict_search="greedy", search="greedy").fit(X, y)
    assert model.score(X, y) > 0.75
    weights = [model.coef_, model.pair_coef_]
    for own, predicted in zip(features[:5], model.predict(X[:5]), strict=True):
        tables = map(np.matmul, case.split(own), weights)
        listed = case.all_scores(np.concatenate(list(tables), axis=None))
        assert listed[case.index(predicted)] == pytest.approx(listed.max(), abs=1e-5)
