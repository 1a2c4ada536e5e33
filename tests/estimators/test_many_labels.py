"""Sparse weights, pruned Viterbi and shortlists, each against the plain way."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse

import skstruct
from skstruct import MultiLabel, Tagger
from skstruct.cli import main
from skstruct.constraints import Restricted
from skstruct.estimators.multilabel import estimator
from skstruct.formats import FormatError
from skstruct.formats.model_file import read_model, write_model
from skstruct.guarantees.platt import platt_curve
from skstruct.inference.chain.costs import Costs
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import sparse_online
from skstruct.linear.sparse_weights import MANY_LABELS, SparseWeights, raised
from skstruct.structures import Chains

N_LABELS = MANY_LABELS + 11


def tagged(n=120):
    """Every label occurs. A word is shared by three labels, and the next label is often known."""
    random = np.random.default_rng(0)
    starts = np.r_[np.arange(0, N_LABELS, 5), random.integers(N_LABELS, size=n)][:n]
    y = [((start + np.arange(random.integers(5, 9))) % N_LABELS).tolist() for start in starts]
    return [[f"w{label // 3}" for label in own] for own in y], y


def labelled(n=150, n_labels=N_LABELS):
    """Each label has a feature, and there is noise."""
    random = np.random.default_rng(0)
    Y = np.zeros((n, n_labels), int)
    Y[np.arange(n)[:, None], random.zipf(1.3, (n, 3)) % n_labels] = 1
    return sparse.csr_array(np.hstack([Y, random.random((n, 60)) < 0.05]).astype(float)), Y


def with_dense_weights(model):
    twin = pickle.loads(pickle.dumps(model))
    twin._weights = np.asarray(model._weights)
    return twin


@pytest.fixture(scope="module")
def tagger():
    return Tagger(max_iter=4).fit(*tagged())


@pytest.fixture(scope="module")
def labeller():
    return MultiLabel(max_iter=6).fit(*labelled(200))


def start_from_zero(monkeypatch):
    monkeypatch.setattr(sparse_online, "_FIRST_BIAS", 0.0)
    monkeypatch.setattr(sparse_online, "_FIRST_SQUARES", sparse_online.DAMPING)


def best_score(unary, transitions):
    scores = unary[0]
    for row in unary[1:]:
        scores = (scores[:, None] + transitions).max(axis=0) + row
    return scores.max()


@pytest.mark.parametrize("kind", ["wide", "narrow", "ties", "negative", "forbidden"])
def test_pruned_viterbi_is_exact(kind):
    random, n = np.random.default_rng(0), 70
    unary, pairs = random.normal(size=(20, 6, n)), random.normal(size=(n, n))
    pairs = {"wide": 5 * pairs, "narrow": pairs / 5, "negative": pairs - 9}.get(kind, pairs)
    if kind == "ties":
        unary, pairs = unary.round(), (pairs / 3).round()
    if kind == "forbidden":
        pairs[random.random((n, n)) < 0.7] = -np.inf
    found = Chains().given(unary, pairs).argmax()
    by_position = np.tile(pairs, (20, 5, 1, 1))  # which is never pruned
    assert np.array_equal(found, Chains().given(unary, by_position).argmax())
    for own, y in zip(unary, found, strict=True):
        score = own[np.arange(6), y].sum() + pairs[y[:-1], y[1:]].sum()
        assert score == pytest.approx(best_score(own, pairs))


def test_costs_are_those_of_their_matrix():
    costs = Costs.create(np.array([[1.0, 1, 1], [2, 9, 3]]), np.array([0, 1, 1])).scaled(0, 5)
    matrix = [[0, 1, 1], [10, 0, 3], [10, 9, 0]]
    assert costs.matrix().tolist() == matrix
    assert costs.highest.tolist() == [1, 10, 10]
    assert [[costs.between(a, b) for b in range(3)] for a in range(3)] == matrix


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (Tagger(max_iter=3), tagged),
        (Tagger(max_iter=3, l1=1e-3, l2=1e-3, label_costs={3: 2}), tagged),
        (MultiLabel(max_iter=3), labelled),
        (MultiLabel(max_iter=3, pairs=False), labelled),
    ],
    ids=["tagger", "penalties", "pairs", "no pairs"],
)
def test_sparse_training_takes_the_steps_of_dense_training(model, data, monkeypatch):
    start_from_zero(monkeypatch)
    kept = model.fit(*data())._weights
    monkeypatch.setattr(Problem, "suits_sparse", lambda problem: False)
    table = model.fit(*data())._weights
    assert (type(kept), type(table)) == (SparseWeights, np.ndarray)
    assert np.abs(table).max() > 0.05
    np.testing.assert_allclose(np.asarray(kept), table, atol=1e-5)


def test_untouched_weights_are_not_stored(tagger, tmp_path):
    tagger.save(path := tmp_path / "model")
    for model in (tagger, skstruct.load(path), pickle.loads(pickle.dumps(tagger))):
        assert len(model._weights.cells.values) < 0.2 * np.prod(model._weights.shape)
        assert np.array_equal(model.coef_, np.asarray(tagger._weights)[:-N_LABELS, :N_LABELS].T)
        assert model.predict(tagged()[0]) == tagger.predict(tagged()[0])


@pytest.mark.parametrize("fault", ["past the end", "out of order"])
def test_a_file_with_wrong_columns_is_refused(tagger, tmp_path, fault):
    tagger.save(path := tmp_path / "model")
    header, arrays = read_model(path)
    name = header["weights"]["columns"]["value"]
    arrays[name] = arrays[name] + np.uint16(9) if fault == "past the end" else arrays[name][::-1]
    write_model(path, header, arrays)
    with pytest.raises(FormatError, match="wrong columns"):
        skstruct.load(path)


def test_a_sparse_tagger_answers_as_a_dense_one(tagger):
    X, y = (own[:4] for own in tagged())
    dense = with_dense_weights(tagger)
    assert tagger.score(*tagged()) > 0.9
    assert [tagger.predict([x])[0] for x in X] == dense.predict(X)
    assert tagger.predict_top_k(X, 3) == dense.predict_top_k(X, 3)
    assert tagger.sample_gibbs(X, 1, scale=0.1) == dense.sample_gibbs(X, 1, scale=0.1)
    np.testing.assert_allclose(tagger.log_probability(X, y), dense.log_probability(X, y))
    assert np.array_equal(tagger.transitions_, dense.transitions_)
    fixed = [Restricted(x, fixed={1: 7}) for x in X]
    assert tagger.predict(fixed) == dense.predict(fixed) != dense.predict(X)


def test_a_sparse_labeller_answers_as_a_dense_one(labeller, tmp_path):
    X, Y = labelled(200)
    labeller.save(tmp_path / "model")
    dense = with_dense_weights(labeller)
    assert labeller.score(X, Y) > 0.9
    assert np.array_equal(skstruct.load(tmp_path / "model").predict(X), dense.predict(X))
    np.testing.assert_allclose(labeller.predict_proba(X), dense.predict_proba(X), atol=1e-5)
    assert np.array_equal(labeller.pair_coef_, dense.pair_coef_)
    assert np.array_equal(labeller.intercept_, dense.intercept_)
    ranked = labeller.predict_top_k(X[:2], 3)
    assert [own[0].output.tolist() for own in ranked] == labeller.predict(X[:2]).tolist()
    assert all(len({own.output.tobytes() for own in three}) == 3 for three in ranked)


@pytest.mark.parametrize(("name", "make"), [("labeller", labelled), ("tagger", tagged)])
def test_a_sparse_model_is_as_confident_as_a_dense_one(name, make, request):
    (X, Y), fitted = (own[-20:] for own in make(220)), request.getfixturevalue(name)
    own, dense = pickle.loads(pickle.dumps(fitted)), with_dense_weights(fitted)
    found, expected = (
        model.calibrate(X, Y, allow_repeats=True).predict_confidence(X[:3], n_draws=10)
        for model in (own, dense)
    )
    assert isinstance(own._weights, SparseWeights)
    assert np.array_equal(np.concatenate(found), np.concatenate(expected))


def test_a_shortlist_finds_the_best_pair_among_its_labels():
    X, Y = labelled()
    is_two = Y.sum(axis=1) == 2
    model = MultiLabel(cardinality=2, max_iter=3).fit(X[is_two], Y[is_two])
    model._weights = raised(model._weights, [model._task.n_columns + 1], [2], 1.0)
    unary, pairs = X[:20] @ model.coef_.T + model.intercept_, model.pair_coef_
    last = np.sort(unary)[:, -model._task.shortlist, None]
    unary[unary < last] = -np.inf
    first, second = np.array(list(itertools.combinations(range(N_LABELS), 2))).T
    best = (unary[:, first] + unary[:, second] + pairs[first, second]).argmax(axis=1)
    found = np.nonzero(model.predict(X[:20]))[1].reshape(-1, 2)
    assert found.tolist() == np.column_stack([first[best], second[best]]).tolist()


def test_starting_outside_the_margin_touches_fewer_weights(monkeypatch):
    model, (X, Y) = MultiLabel(max_iter=6), labelled()
    few, score = len(model.fit(X, Y)._weights.cells.values), model.score(X, Y)
    start_from_zero(monkeypatch)
    assert few < len(model.fit(X, Y)._weights.cells.values) / 2
    assert score > model.score(X, Y) - 0.05


def test_unknown_labels_and_threads():
    X, Y = labelled()
    hidden = np.where(np.random.default_rng(1).random(Y.shape) < 0.1, np.nan, Y)
    one, two = (MultiLabel(max_iter=5, n_jobs=n).fit(X, hidden) for n in (1, 2))
    assert one.score(X, Y) > 0.8
    assert np.array_equal(one.coef_, two.coef_)


def test_a_sparse_run_resumes_and_starts_warm(tmp_path):
    X, y = tagged()
    options = {"dev": (X[:20], y[:20]), "checkpoint": tmp_path / "checkpoint"}

    def stop(record):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Tagger(max_iter=2).fit(X, y, callback=stop, **options)
    resumed, whole = Tagger(max_iter=2).fit(X, y, **options), Tagger(max_iter=2)
    assert np.array_equal(resumed.coef_, whole.fit(X, y, dev=options["dev"]).coef_)
    first_loss = whole.history_[0]["loss"]
    whole.set_params(warm_start=True).fit(X, y)
    assert isinstance(whole._weights, SparseWeights)
    assert whole.history_[0]["loss"] < first_loss


def test_raising_cells_adds_those_that_are_missing(tagger):
    rows, columns = [0, 5, len(tagger._weights) - 1], [0, 100, N_LABELS - 1]
    expected = np.asarray(tagger._weights)
    expected[np.ix_(rows, columns)] += 0.5
    assert np.array_equal(raised(tagger._weights, rows, columns, 0.5), expected)


def test_pooling_scores_keeps_their_curve():
    random = np.random.default_rng(0)
    scores = random.normal(size=1_100_000)
    is_true = random.random(len(scores)) < 1 / (1 + np.exp(1 - 2 * scores))
    assert platt_curve(scores, is_true) == pytest.approx([2, -1], abs=0.02)


def test_a_sparse_labeller_holds_out_few_examples(monkeypatch):
    def noting(trials):
        sizes.extend(len(trial.problem) for trial in trials)
        return curve(trials)

    sizes, curve = [], estimator._curve
    monkeypatch.setattr(estimator, "_HELD_OUT", 10)
    monkeypatch.setattr(estimator, "_curve", noting)
    MultiLabel(max_iter=1).fit(*labelled(200))
    assert sizes == [10]


def test_inspect_shows_sparse_weights_without_making_them_dense(
    tagger, tmp_path, capsys, monkeypatch
):
    def shown(name):
        assert main(["inspect", str(tmp_path / name), "--top", "20"]) == 0
        return capsys.readouterr().out.partition("feature")[2].splitlines()[-45:]

    tagger.save(tmp_path / "sparse")
    with_dense_weights(tagger).save(tmp_path / "dense")
    expected = shown("dense")
    monkeypatch.delattr(Tagger, "coef_")
    assert len(expected) == 45
    assert shown("sparse") == expected


def test_a_large_sparse_model_is_saved_without_calibrating(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("skstruct.cli.training._MOST_CALIBRATED", 1000)
    sentences = (map("{}\tT{}\n".format, *pair) for pair in zip(*tagged(), strict=True))
    (path := tmp_path / "tags.tsv").write_text("\n".join(map("".join, sentences)))
    arguments = "train", "tag", path, "--dev", path, "--epochs", 1, "-o", tmp_path / "model"
    assert main(list(map(str, arguments))) == 0
    assert "so many weights" in capsys.readouterr().err
    assert skstruct.load(tmp_path / "model").gibbs_scale_ is None
