"""What the contract suite cannot see of partitions: moves, hidden links and cluster numbers."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special
from space_cases.partitions import clusters_of, forest_case, forest_loss

from skstruct import StructuredModel, load
from skstruct.structures import Partitions

FORESTS = forest_case(5, "links")
CLUSTERS = list(map(clusters_of, FORESTS.outputs))
every_linkage = pytest.mark.parametrize("linkage", ["all", "best"])
seeds = st.integers(0, 2**32)


def improved(table, y):
    scored, y = Partitions().given([table]), np.array(y, np.int32)
    space = scored._batch.space
    space.improve(y, scored._tables.score_example(0, space.new_scores()))
    return y.tolist()


def test_clusters_merge_and_split_where_no_item_would_move_alone():
    halves = [0, 1, 0, 1, 0, 1]
    inside = 5.0 * np.equal.outer(halves, halves)
    assert improved(inside + 1, halves) == [0] * 6
    assert improved(inside - 1, [0] * 6) == halves


@pytest.mark.slow
@given(seed=seeds, ties=st.booleans(), forbid=st.sampled_from([0.0, 0.2]))
def test_top_k_has_each_partition_once_with_its_best_links(seed, ties, forbid):
    scores = FORESTS.random_scores(seed, ties=ties, forbid=forbid)
    best = {y: score for score, y in sorted(zip(FORESTS.all_scores(scores), CLUSTERS, strict=True))}
    expected = sorted(filter(np.isfinite, best.values()), reverse=True)[:20]
    for search in ("exact", "greedy", "exhaustive"):
        (found,) = Partitions(linkage="best").given([scores.reshape(5, 5)]).top_k(20, search=search)
        assert len({tuple(y) for y, _ in found}) == len(found)
        assert [score for _, score in found] == pytest.approx(expected)
        assert [best[tuple(y)] for y, _ in found] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["links", "pairs", "b-cubed"])
@pytest.mark.parametrize("seed", range(4))
def test_losses_take_all_the_links_that_give_the_true_clusters(loss, seed):
    scores = FORESTS.random_scores(seed, forbid=0.1 * (seed % 2))
    listed = FORESTS.all_scores(scores)
    allowed = [y for y, own in zip(CLUSTERS, listed, strict=True) if own > -np.inf]
    truth = sorted(allowed, key=max)[3 * seed]
    true = np.where([y == truth for y in CLUSTERS], listed, -np.inf)
    costs = [forest_loss(loss, truth, forest) for forest in FORESTS.outputs]
    scored = Partitions(linkage="best", loss=loss).given([scores.reshape(5, 5)])
    y = [7 - 3 * np.array(truth)]

    value, (gradient,) = scored.loss_and_gradient(y)
    assert value == pytest.approx([(listed + costs).max() - true.max()])
    difference = FORESTS.counts[(listed + costs).argmax()] - FORESTS.counts[true.argmax()]
    assert gradient.ravel() == pytest.approx(difference)

    value, (gradient,) = scored.loss_and_gradient(y, objective="conditional")
    assert value == pytest.approx([special.logsumexp(listed) - special.logsumexp(true)])
    assert scored.log_probability(y) == pytest.approx(-value)
    shares = special.softmax(listed) - special.softmax(true)
    assert gradient.ravel() == pytest.approx(shares @ FORESTS.counts, abs=1e-9)


@pytest.mark.slow
def test_a_truth_whose_links_are_all_forbidden_is_named():
    with pytest.raises(ValueError, match="example 0 needs a part that is -inf"):
        Partitions(linkage="best").given([np.where(np.eye(3), 0, -np.inf)]).loss([[0, 0, 0]])


@pytest.mark.slow
@every_linkage
def test_finds_planted_clusters_among_hundreds_of_items_beside_an_empty_example(linkage):
    rng = np.random.default_rng(0)
    truth = rng.zipf(1.5, 400) % 40
    table = np.where(np.equal.outer(truth, truth), 1, -1) + rng.uniform(-0.9, 0.9, (400, 400))
    np.fill_diagonal(table, 0)
    scored = Partitions(linkage=linkage).given([table, table], lengths=[400, 0])
    found, nothing = scored.argmax(n_restarts=2)
    assert (np.equal.outer(found, found) == np.equal.outer(truth, truth)).all()
    assert len(nothing) == 0
    assert scored.loss([truth, []], objective="perceptron", n_restarts=2) == pytest.approx([0, 0])
    assert [len(own) for own in scored.top_k(3, n_restarts=2)] == [3, 1]


def noisy_points(count):
    rng = np.random.default_rng(0)
    y = [rng.integers(3, size=n) for n in rng.integers(4, 10, count)]
    points = [own + rng.normal(0, 0.25, len(own)) for own in y]
    gaps = [abs(np.subtract.outer(own, own)) for own in points]
    return [np.stack([gap, 1 - np.eye(len(gap))], axis=2) for gap in gaps], y


@pytest.mark.slow
@every_linkage
def test_renumbering_changes_nothing_and_confidence_is_by_pair(linkage, tmp_path):
    (X, y), results = noisy_points(60), []
    for own in (y, [100 - 7 * own for own in y]):
        model = StructuredModel(Partitions(linkage=linkage, loss="b-cubed"), predict_restarts=5)
        model.fit(X[:30], own[:30]).calibrate(X[30:45], own[30:45]).save(tmp_path / "model")
        model, new = load(tmp_path / "model"), (X[45:], own[45:])
        numbers = [model.coef_, model.score(*new), model.certify(*new).bound]
        results.append(np.concatenate([*numbers, *model.predict_confidence(X[45:])], axis=None))
    assert results[0].tolist() == results[1].tolist()
    assert model.score(X, y) > 0.85
    flat = [sparse.csr_array(x.reshape(-1, 2)) for x in X[45:]]
    confidences = model.predict_confidence(flat)
    assert [own.shape for own in confidences] == [x.shape[:2] for x in X[45:]]
    together = ([np.equal.outer(o, o) for o in side] for side in (y[45:], model.predict(flat)))
    true, found, confidence = (np.concatenate(o, axis=None) for o in (*together, confidences))
    assert confidence[true != found].mean() < confidence[true == found].mean() - 0.1


@pytest.mark.slow
def test_a_model_gives_probabilities_to_partitions_and_takes_a_loss_over_them():
    X, y = noisy_points(20)
    model = StructuredModel(Partitions(linkage="best"), objective="conditional").fit(X, y)
    outputs = sorted({own[:4] for own in CLUSTERS})
    log_probabilities = model.log_probability([X[0][:4, :4]] * len(outputs), outputs)
    assert np.exp(log_probabilities).sum() == pytest.approx(1)
    model.set_params(objective="margin", loss=lambda true, own: float(np.mean(true != own)))
    assert model.fit(X, y).score(X, y) > 0.7


def test_bad_options_and_outputs_are_named():
    faults = {
        "unknown linkage 'single'; use 'all' or 'best'": {"linkage": "single"},
        "unknown loss 'links'; use 'auto', 'pairs' or 'b-cubed'": {"loss": "links"},
    }
    for fault, options in faults.items():
        with pytest.raises(ValueError, match=re.escape(fault)):
            Partitions(**options).given(np.zeros((1, 2, 2)))
    for linkage, y in itertools.product(["all", "best"], [[0], [0, None], [0.5, 1], "ab"]):
        with pytest.raises(ValueError, match="example 0 must have a whole number, its cluster"):
            Partitions(linkage=linkage).given(np.zeros((1, 2, 2))).loss([y])
