"""Partial targets on given scores, for every structure that takes them, against enumeration."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from space_cases import all_cases

from skstruct.structures import Chains, Matchings, Sets, Trees

RNG = np.random.default_rng(0)
UNARY, TRANSITIONS = RNG.normal(size=(2, 4, 3)), RNG.normal(size=(3, 3))


def _one_of_each_kind():
    """Each kind of space compiles anew, so one case stands for it."""
    cases = {}
    for case in all_cases():
        if case.is_public and case.blank._structure._values(case.shapes(case.length)[0]):
            cases[type(case.blank._batch.space)] = case
    for case in cases.values():
        is_quick = type(case.blank._batch.space).__name__ == "Chain"
        yield pytest.param(case, id=case.name, marks=() if is_quick else pytest.mark.slow)


def _annotation(case, rng):
    """The entries of a partial output, and each output's mistakes against them."""
    one, other = (case.outputs[i] for i in rng.integers(len(case.outputs), size=2))
    entries = np.empty(len(one), object)
    entries[:] = [[a, None, {a, b}][rng.integers(3)] for a, b in zip(one, other, strict=True)]
    entries[-1] = None
    allowed = [{entry} if isinstance(entry, int) else entry for entry in entries]
    mistakes = [
        sum(own is not None and value not in own for own, value in zip(allowed, y, strict=True))
        for y in case.outputs
    ]
    return entries.reshape(case.as_output(one).shape), np.array(mistakes)


@pytest.mark.parametrize("case", list(_one_of_each_kind()))
def test_losses_and_gradients_agree_with_enumeration(case):
    for seed in range(12):
        scores = case.random_scores(seed, scale=[1, 30][seed % 2], forbid=0.2 * (seed % 3 == 0))
        entries, mistakes = _annotation(case, np.random.default_rng(seed))
        scored, y = case.given(scores), [case.batch_of(case.outputs[0])[0], entries]
        every = case.all_scores(scores)
        allowed = np.where(mistakes == 0, every, -np.inf)
        if allowed.max() == -np.inf:
            with pytest.raises(ValueError, match=r"example 1: .*satisfies its partial annotation"):
                scored.loss(y)
            continue
        losses, gradient = scored.loss_and_gradient(y, objective="conditional")
        assert losses[1] == pytest.approx(logsumexp(every) - logsumexp(allowed), abs=1e-7)
        assert scored.log_probability(y)[1] == pytest.approx(-losses[1])
        if gradient[-1].ndim > len(case.shapes(case.length)[-1]):  # no table is shared
            expected = (softmax(every) - softmax(allowed)) @ case.counts
            assert case.join(gradient) == pytest.approx(expected, abs=1e-7)
        assert scored.loss(y)[1] == pytest.approx((every + mistakes).max() - allowed.max())
        slack = np.nanmax(
            np.where(mistakes, mistakes, np.nan) * (1 + every - allowed.max()), initial=0
        )
        assert scored.loss(y, objective="slack")[1] == pytest.approx(slack)


def _loss(y, **options):
    return Chains().given(UNARY, TRANSITIONS, lengths=[4, 2]).loss(y, **options).tolist()


def test_every_form_of_a_mask_gives_the_same_loss():
    expected = _loss([[0, None, 2, None], [None, 1]], objective="conditional")
    numbers = np.array([[0, np.nan, 2, np.nan], [np.nan, 1, -100, -100]])
    mask = (numbers[..., None] == np.arange(3)) | np.isnan(numbers)[..., None]
    for y in (numbers, mask, [[{0}, {0, 1, 2}, 2, np.nan], [None, 1]]):
        assert _loss(y, objective="conditional") == pytest.approx(expected)


@pytest.mark.parametrize("objective", ["margin", "conditional", "perceptron"])
def test_whole_and_wholly_unknown_examples_beside_partial_ones(objective):
    whole = _loss([[0, 1, 2, 0], [1, 1]], objective=objective)
    assert _loss([[0, 1, 2, 0], [None, None]], objective=objective) == pytest.approx([whole[0], 0])


@pytest.mark.parametrize("search", ["augmented", "greedy", "uniform", "exhaustive"])
def test_other_searches_find_the_loss_of_a_small_example(search):
    y = [[0, None, {1, 2}, None], [None, 1]]
    assert _loss(y, search=search, n_restarts=1000) <= [loss + 1e-9 for loss in _loss(y)]
    if search != "greedy":  # which finds only local maxima of the score
        assert _loss(y, search=search, n_restarts=1000) == pytest.approx(_loss(y))


@pytest.mark.parametrize(
    ("structure", "shape", "y", "message"),
    [
        (
            Chains(),
            (2, 3),
            [None, 3],
            "example 0 has the int 3 at place 1, but .* 0 to 2",
        ),
        (Chains(), (2, 3), [{0, -1}, 1], "at place 0"),
        (Chains(), (2, 3), [set(), 1], r"set\(\) at place 0"),
        (Chains(), (2, 3), [None, "a"], "at place 1"),
        (Chains(), (2, 3), [None], r"shape \(2,\)"),
        *(
            pytest.param(*fault, "example 0: no output satisfies", marks=pytest.mark.slow)
            for fault in [
                (Trees(), (3, 3), [1, 0, None]),
                (Sets(cardinality=1), (3,), [1, 1, None]),
                (Matchings(), (3, 3), [0, {0}, None]),
            ]
        ),
    ],
)
def test_a_bad_annotation_is_named(structure, shape, y, message):
    with pytest.raises(ValueError, match=message):
        structure.given(np.zeros((1, *shape))).loss([y])
