"""The paper's quantities from the engine, against feature vectors that are written out."""

import math

import numpy as np
import pytest
from estimators.planted import candidates, plant
from estimators.samples import refused, sentences
from guarantees import noisy

from skstruct import MultiLabel, StructuredModel, Tagger
from skstruct.datasets import make_sets
from skstruct.guarantees import n_random_outputs, perturbation_scale, theorem_1, theorem_2
from skstruct.structures import DAGs, Sets, Trees

STRUCTURES = {
    "sets": (Sets(cardinality=2), 5),
    "sets of any size": (Sets(), 4),
    "trees": (Trees(), 4),
    "rooted trees": (Trees(root="fixed"), 4),
    "dags": (DAGs(exact=True), 3),
}
N = 30


class Written:
    def __init__(self, structure, size):
        self.X, self.y, _ = plant(structure, [size] * N, pairs=False)
        self.model = StructuredModel(structure, max_iter=3, l2=0.05).fit(self.X, self.y)
        self.analysis = self.model.analyze(self.X, self.y)
        self.outputs, marks = candidates(structure, size)
        true = [[np.array_equal(y, other) for other in self.outputs].index(True) for y in self.y]
        phi = marks @ np.reshape(self.X, (N, marks.shape[1], -1))
        self.differences = phi[range(N), true][:, None] - phi
        self.margins = self.differences @ self.model.coef_
        self.hamming = np.abs(self.differences).sum(axis=2)
        n_different = np.abs(marks[true][:, None] - marks).sum(axis=2)
        is_free = structure == STRUCTURES["sets of any size"][0]
        self.distortions = n_different / (size if is_free else 2 * marks[0].sum())


@pytest.fixture(scope="module", params=STRUCTURES)
def written(request):
    return Written(*STRUCTURES[request.param])


@pytest.mark.parametrize(
    ("empirical", "squared_norm", "n", "n_weights", "delta", "beta", "s", "r", "expected"),
    [
        (0.25, 1, 100, 105, 0.05, 0.5, 3, 1365, (0.563567, 122.167630, 74)),
        (0, 0.01, 100, 435, 0.05, 0.8, 9, 7776, (0.206730, 38.391491, 11)),
        (0.1, 4, 10**4, 190, 0.01, 0.85, 6, 1280, (0.159380, 201.481854, 590)),
        (0.05, 2, 10**10, 1000, 0.05, 0.5, 5, 10**6, (0.050066, 0.466294, 737)),
    ],
)
def test_formulas(empirical, squared_norm, n, n_weights, delta, beta, s, r, expected):
    shared = {"squared_norm": squared_norm, "n": n, "n_weights": n_weights, "delta": delta}
    first = theorem_1(empirical, **shared)
    second = theorem_2(empirical, **shared, n_outputs=r, sparsity=s, beta=beta, test_set=True)
    size = n_random_outputs(squared_norm=squared_norm, n=n, beta=beta)
    assert (first.value, second.value, size) == pytest.approx(expected, abs=1e-6)
    assert (first.confidence, second.confidence) == (1 - delta / 2, 1 - 2 * delta)
    assert all(second.conditions.values())
    assert ("vacuous" in str(second)) == second.is_vacuous == (expected[1] > 1)
    assert not second.is_guarantee
    assert "no guarantee" in str(second)


@pytest.mark.parametrize(
    "change",
    [
        {"exact_maximum": False},
        {"fixed_features": False},
        {"n": 1},
        {"squared_norm": 0},
        {"squared_norm": 2000},
    ],
)
def test_theorem_1_needs_each_condition(change):
    met = {
        "squared_norm": 1,
        "n": 100,
        "n_weights": 10,
        "exact_maximum": True,
        "fixed_features": True,
    }
    assert theorem_1(0.1, **met).is_guarantee
    assert "97.5% confidence" in str(theorem_1(0.1, **met))
    assert not theorem_1(0.1, **met | change).is_guarantee
    assert "no guarantee" in str(theorem_1(0.1, **met | change))


@pytest.mark.parametrize(("sparsity", "holds"), [(2, False), (3, True), (4, True), (5, False)])
def test_the_range_of_sparsity(sparsity, holds):
    sizes = {"squared_norm": 1, "n": 100, "n_weights": 105, "n_outputs": 10**400}
    bound = theorem_2(0, **sizes, sparsity=sparsity, beta=0)
    assert all(bound.conditions.values()) == holds


def test_margin_hamming_and_distortion(written):
    for index in (0, len(written.outputs) // 2):
        found = written.analysis.compare([written.outputs[index]] * N)
        expected = np.array([written.margins, written.hamming, written.distortions])[..., index]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_theorem_1_on_a_model(written):
    analysis, is_close = written.analysis, written.hamming >= written.margins
    bound = analysis.theorem_1(fixed_features=True)
    assert bound.terms["empirical"] == pytest.approx((written.distortions * is_close).max(1).mean())
    assert bound.terms["perturbation"] == pytest.approx(np.square(written.model.coef_).sum() / N)
    assert bound.is_guarantee
    alpha = math.sqrt(2 * math.log(2 * N * len(written.model.coef_) / analysis.squared_norm))
    assert bound.scale == pytest.approx(1 / alpha)
    assert f"1/α = {bound.scale:.6g}" in str(bound)
    assert not analysis.theorem_1("greedy", fixed_features=True).is_guarantee


def test_features_learned_from_the_examples_are_not_fixed():
    X, y = noisy.anywhere(60, np.random.default_rng(0))
    model = MultiLabel(max_iter=2, l2=0.1).fit(X[:30], y[:30])
    seen, new = model.analyze(X[:30], y[:30]), model.analyze(X[30:], y[30:])
    assert not seen.theorem_1(fixed_features=True).is_guarantee
    assert new.theorem_1(fixed_features=True).is_guarantee
    assert new.n_weights == 3 * (2 + 1) + math.comb(3, 2)


def test_padding_is_not_counted_as_weights():
    data = make_sets(60)
    model = StructuredModel(data.structure, max_iter=1).fit(data.X, data.y)
    assert model.analyze(data.X, data.y).n_weights == math.comb(15, 2)


def test_beta_of_outputs_too_many_to_list():
    X, y = [np.ones((12, 12, 1))], [[-1] + [0] * 11]
    model = StructuredModel(Trees(root="fixed"), max_iter=1).fit(X, y)
    with refused("too many to list", "assumption_a"):
        model.analyze(X, y).uniform_beta()


def test_the_maximum_skips_outputs_that_the_truth_beats_by_their_distance():
    X = [np.array([[value], [0.0], [0.9 * value]]) for value in (1, 2)]
    model = StructuredModel(Sets(cardinality=1), l2=0).fit(X, [[1, 0, 0]] * 2)
    assert model.coef_[0] > 1
    assert model.analyze(X, [[1, 0, 0], [0, 1, 0]]).theorem_1().terms["empirical"] == 0.5


def test_theorem_2_on_a_model(written):
    bound = written.analysis.theorem_2("uniform", beta=0.5)
    assert 0 < bound.terms["empirical"] <= written.analysis.theorem_1().terms["empirical"]
    expected = theorem_2(
        bound.terms["empirical"],
        squared_norm=np.square(written.model.coef_).sum(),
        n=N,
        n_weights=len(written.model.coef_),
        n_outputs=len(written.outputs),
        sparsity=4,
        beta=0.5,
    )
    assert bound.terms == pytest.approx(expected.terms)
    assert bound.conditions["Assumption A"] is False


def test_assumption_a(written):
    analysis, beta = written.analysis, (written.distortions < 1).mean(axis=1).max()
    assert analysis.uniform_beta() == pytest.approx(beta)
    exact = analysis.assumption_a("exhaustive")
    assert (exact.low, exact.high, exact.limit, exact.holds) == (beta, beta, 1, beta < 1)
    drawn = analysis.assumption_a("uniform", beta=0.3)
    assert beta - 0.1 < drawn.low <= beta <= drawn.high < beta + 0.15
    assert drawn.holds is False
    assert analysis.assumption_a("uniform", beta=0.3, n_draws=1).holds is None


def test_assumption_b(written):
    directions = written.differences / np.maximum(written.hamming, 1e-300)[..., None]
    norm = np.linalg.norm(directions.mean(axis=1), axis=1).max()
    exact, drawn = map(written.analysis.assumption_b, ("exhaustive", "uniform"))
    assert (exact.low, exact.high) == pytest.approx((norm, norm))
    assert drawn.estimate == pytest.approx(norm, abs=0.03)
    assert drawn.low < norm < drawn.high
    assert (exact.limit, exact.holds) == (0.5 / math.sqrt(N), False)


def test_assumption_b_limits_the_weights_too():
    X, y = [np.array([[0.0], [1.0], [-1.0]])] * 4, [[1, 0, 0]] * 4
    for rate, holds in ((0.1, True), (100, False)):
        model = StructuredModel(Sets(cardinality=1), learning_rate=rate, l2=0)
        check = model.fit(X, [[0, 1, 0]] * 4).analyze(X, y).assumption_b("exhaustive")
        assert (check.high, check.holds) == (0, holds)
        assert list(check.conditions.values()) == [True, holds]


def test_claims_viii_and_ix_hold_for_climbs_on_the_score_alone(written):
    assert written.analysis.assumption_c("exhaustive").holds
    greedy = written.analysis.assumption_c("greedy")
    assert (greedy.estimate, greedy.holds) == (0, None)
    assert written.analysis.assumption_c("augmented").holds is False


def test_lemma_1_holds():
    X, y, _ = plant(Sets(cardinality=2), [5] * N, pairs=False, n_features=1)
    model = StructuredModel(Sets(cardinality=2), l2=0.1).fit(X, y)
    analysis = model.analyze(X, y)
    sizes = {"squared_norm": analysis.squared_norm, "n": N, "n_weights": 1}
    assert 1 < analysis.squared_norm < N

    def chance_of_a_far_output(scale):
        draws = zip(*model.sample_gibbs(X, 40, scale=scale), strict=True)
        compared = map(analysis.compare, draws)
        return np.mean([(each.hamming < each.margin).any() for each in compared])

    limit = analysis.squared_norm / N
    assert chance_of_a_far_output(1 / perturbation_scale(**sizes)) <= limit
    assert chance_of_a_far_output(100) > limit


def test_a_tagger_of_real_size():
    X, y = sentences(20)
    model = Tagger().fit(X, y)
    longest = max(map(len, X))
    assert model.analyze(X, y).uniform_beta() == pytest.approx(1 - (3 / 4) ** longest)
    assert model.analyze(X, y, measure="binary").uniform_beta() == 4.0 ** -min(map(len, X))
    with refused("too many to list"):
        model.analyze(X, y).theorem_1()
    with refused("proposal must be"):
        model.analyze(X, y).assumption_a("exact")
    with refused("example 0", "cannot give"):
        model.analyze([["dog"]], [["new"]])
    with refused("example 1 is empty"):
        model.analyze([["dog"], []], [["N"], []])
