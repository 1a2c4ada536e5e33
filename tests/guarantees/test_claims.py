"""The paper's claims, each shown true or refuted. Those that need a model are in test_analysis."""

import math
from fractions import Fraction

import numpy as np
import pytest
from estimators.samples import refused
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from skstruct import StructuredModel
from skstruct.guarantees import change_of_measure, n_random_outputs, perturbation_scale, theorem_2
from skstruct.inference.dag import Dag
from skstruct.structures import Sets, Trees

seeds = st.integers(0, 2**32 - 1)


def analyze(structure, x, y, **options):
    return StructuredModel(structure, max_iter=1).fit([x], [y]).analyze([x], [y], **options)


def tree_analysis(parents, root="any"):
    return analyze(Trees(root=root), np.ones((len(parents), len(parents), 1)), parents)


def one_of(phi):
    """Outputs with these feature vectors, of which the first is the true one."""
    return analyze(Sets(cardinality=1), np.array(phi, float), np.eye(len(phi))[0])


def directions(differences):
    return differences / np.maximum(np.abs(differences).sum(axis=1, keepdims=True), 1e-300)


@given(seeds)
def test_claim_i_holds(seed):
    rng = np.random.default_rng(seed)
    first, other = rng.dirichlet(np.ones(6), 2)
    second, is_near = 0.8 * first + 0.2 * other, np.arange(6) == first.argmin()
    beta = change_of_measure(first[is_near].sum(), np.abs(first - second).sum() / 2)
    assert second[is_near].sum() <= beta + 1e-12


def test_claim_i_is_tight_and_has_a_limit():
    assert change_of_measure(0.25, 0.5) == 0.75  # from (1/4, 3/4) to (3/4, 1/4)
    with refused("less than 1"):
        change_of_measure(0.5, 0.5)


@pytest.mark.parametrize("n_outputs", [2, 3, 10])
def test_claim_ii_holds(n_outputs):
    y = np.eye(n_outputs)[0]
    analysis = analyze(Sets(cardinality=1), np.ones((n_outputs, 1)), y, measure="binary")
    check = analysis.assumption_a("exhaustive", beta=0.5)
    assert check.holds
    assert check.estimate == analysis.uniform_beta() == 1 / n_outputs


@pytest.mark.parametrize("v", [2, 3, 4, 5, 6])
def test_claim_iii_is_false_up_to_three_nodes_and_loose_above(v):
    path, star = list(range(-1, v - 1)), [-1] + [0] * (v - 1)
    for analysis in map(tree_analysis, (path, star)):
        check = analysis.assumption_a("exhaustive", beta=(v - 2) / (v - 1))
        assert check.holds == (v > 3)
        assert check.estimate == pytest.approx(1 - (1 - 1 / v) ** (v - 1))
        assert check.estimate == pytest.approx(analysis.uniform_beta())


def test_claim_iii_is_false_with_a_fixed_root():
    assert tree_analysis([-1, 0, 0, 0, 0], root="fixed").uniform_beta() == 1


@pytest.mark.parametrize(("v", "b", "count"), [(4, 2, 60), (5, 2, 1280), (5, 3, 420)])
def test_claim_iv_is_false(v, b, count):
    graphs = np.array(list(Dag.create(v, max_parents=b, exact=True, pairs=False).outputs(v * v)))
    assert len(graphs) == count
    least = Fraction(int((graphs @ graphs.T == 0).sum(axis=1).min()), count)
    assert least < Fraction(b, b * b + 3 * b + 2)
    assert (least == Fraction(37, 1280)) == ((v, b) == (5, 2))


def test_claim_v_is_false():
    analysis = analyze(Sets(cardinality=4), np.ones((15, 1)), np.arange(15) < 4)
    check = analysis.assumption_a("exhaustive", beta=0.5)
    assert check.holds is False
    assert (check.estimate, analysis.uniform_beta()) == pytest.approx([1 - 330 / 1365] * 2)


def test_claim_vi_needs_cells_of_equal_size():
    truth, cells, limit = np.zeros((1, 4)), 3 * np.eye(4), 1 / 2  # n = 1 = |P|/4
    equal = np.vstack([truth, cells, cells])
    unequal = np.vstack([truth, cells, *[cells[:1]] * 8])
    assert one_of(equal).assumption_b("exhaustive").estimate <= limit
    assert one_of(unequal).assumption_b("exhaustive").estimate > limit


@given(seeds, st.integers(1, 4))
def test_claim_vii_holds(seed, n):
    rng = np.random.default_rng(seed)
    differences = 3.0 * rng.choice([-1, 1], (5, 4 * n))
    mean = rng.dirichlet(np.full(5, 0.1)) @ directions(differences)
    assert np.linalg.norm(mean) <= 1 / (2 * math.sqrt(n)) + 1e-12


def test_algorithm_1_makes_cycles():
    """In the path 0 → 1 → 2, node 2 is before node 1 in post-order, so it may become its parent."""
    with refused("on a cycle"):
        tree_analysis([-1, 2, 1])


def test_lemma_2_holds():
    rng, chances_found = np.random.default_rng(0), []
    for _ in range(2000):
        differences, w = rng.normal(size=(4, 2)), rng.normal(size=2) * rng.uniform(0.5, 3)
        chances = rng.dirichlet(np.ones(4))
        if chances @ directions(differences) @ w <= 1 / 2:
            chance = chances[np.abs(differences).sum(axis=1) < differences @ w].sum()
            assert chance <= math.exp(-1 / (32 * w @ w))
            chances_found.append(chance)
    assert max(chances_found) > 0.5


def test_theorem_2_is_false():
    w, n, n_weights, many = 1.1, 10**10, 44, 999_999
    # Kinds of output, of which the first is the true one.
    phi, distortions = np.array([2, 1, 3, 4]), np.array([0, 1, 0.1, 1])
    chances = np.array([1, many, many, 1]) / (2 * many + 2)
    differences = phi[0] - phi
    assert chances[distortions == 1].sum() >= 1 - 0.5  # Assumption A
    assert abs(chances @ np.sign(differences)) <= 1 / (2 * math.sqrt(n)) <= 1 / (2 * w)  # B
    # C holds, as the proposal is uniform.

    losses = distortions * (np.abs(differences) >= differences * w)
    assert losses.tolist() == [0, 0, 0.1, 1]
    size = n_random_outputs(squared_norm=w**2, n=n, beta=0.5)
    empirical = 0.1 + 0.9 * (1 - (1 - chances[3]) ** size)  # at most, in expectation
    sizes = {"squared_norm": w**2, "n": n, "n_weights": n_weights}
    bound = theorem_2(empirical, **sizes, n_outputs=2 * many + 2, sparsity=3, beta=0.5)
    assert all(bound.conditions.values())
    assert bound.value == pytest.approx(0.2453, abs=1e-4)
    # Any positive weight picks the last kind.
    gibbs_distortion = special.ndtr(perturbation_scale(**sizes) * w) * distortions[phi.argmax()]
    assert gibbs_distortion > 0.999
