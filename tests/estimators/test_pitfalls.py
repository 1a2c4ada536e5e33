"""Likely uses that could go wrong without a word."""

import copy
import itertools

import numpy as np
import pandas as pd
import pytest
from estimators.samples import refused
from scipy import sparse
from sklearn.datasets import make_multilabel_classification

from skstruct import MultiLabel, StructuredModel, Tagger, load
from skstruct.cli import main
from skstruct.compat import CRF
from skstruct.formats import FormatError
from skstruct.structures import Sets

X, Y = make_multilabel_classification(n_samples=150, random_state=0)
TOKENS, TAGS = [["a", "b"], ["b"]], [["A", "B"], ["B"]]


def test_a_tagger_matches_data_frames_by_name():
    frame, tags = pd.DataFrame({"p": [1, 0, 0, 1], "q": [0, 1, 1, 0]}), list("PQQP")
    tagger = Tagger().fit([frame, frame[["q", "p"]]], [tags, tags])
    assert tagger.predict([frame[["q", "p"]], frame.to_numpy()]) == [tags, tags]
    assert tagger.feature_names_[-2:] == ["p", "q"]
    with refused("example 0 lacks the column 'q'"):
        tagger.predict([frame.rename(columns={"q": "r"})])


def test_a_loss_never_meets_equal_outputs_in_development_data():
    def loss(true, other):
        assert (true != other).any()
        return float((true != other).mean())

    model = MultiLabel(loss=loss, max_iter=2).fit(X[:100], Y[:100], dev=(X[100:], Y[100:]))
    best = model.history_[model.best_epoch_ - 1]["dev_score"]
    assert best == pytest.approx(-(model.predict(X[100:]) != Y[100:]).mean())


def test_max_loss_learns_with_many_labels():
    truths = np.eye(120, dtype=int)[np.arange(600) % 120]
    inputs = np.hstack([truths, np.random.default_rng(0).random((600, 60)) < 0.3])
    assert MultiLabel(objective="max-loss").fit(inputs, truths).score(inputs, truths) > 0.9


def test_few_labels_get_fitted_probabilities_whatever_the_costs():
    models = [MultiLabel(objective="conditional", miss_cost=c).fit(X, Y) for c in (1, 9)]
    assert models[0].settings_["search"] == "exhaustive"
    first, second = (model.predict_marginals(X) for model in models)
    np.testing.assert_array_equal(first, second)
    assert first.mean(axis=0) == pytest.approx(Y.mean(axis=0), abs=0.03)


def test_a_warm_start_refuses_another_shape():
    model = MultiLabel(warm_start=True, max_iter=1).fit(X, Y)
    with refused("pairs has changed"):
        model.set_params(pairs=False).fit(X, Y)
    data = [np.eye(3)], [[1, 0, 0]]
    model = StructuredModel(Sets(), warm_start=True, max_iter=1).fit(*data)
    with refused("structure has changed"):
        model.set_params(structure__cardinality=1).fit(*data)


def test_the_solver_follows_the_penalties():
    assert Tagger(objective="generative", l2=0.1).fit(TOKENS, TAGS).settings_["solver"] == "lbfgs"
    with refused("takes no l2; use 'lbfgs' or 'subgradient'"):
        Tagger(objective="generative", solver="counting", l2=0.1).fit(TOKENS, TAGS)


def test_the_command_line_explains_a_crf(tmp_path, capsys):
    CRF(max_iterations=1).fit([[["a"], ["b"]]], [["A", "B"]]).save(tmp_path / "model")
    assert main(["inspect", str(tmp_path / "model")]) == 1
    assert "cannot use a CRF" in capsys.readouterr().err


def test_the_command_line_warns_before_replacing_words(tmp_path, capsys):
    Tagger().fit(TOKENS, TAGS).save(tmp_path / "model")
    for text, is_suspect in ("Hello world\n", True), ("a _\n", False), ("a B\n", False):
        (tmp_path / "text").write_text(text)
        assert main(["predict", str(tmp_path / "model"), str(tmp_path / "text")]) == 0
        assert ("one token a line" in capsys.readouterr().err) == is_suspect


@pytest.mark.parametrize("container", [sparse.csc_array, sparse.csr_array, sparse.csc_matrix])
def test_a_sparse_index_out_of_range_is_refused_before_any_conversion(container):
    broken = container((np.ones(2), [0, 10**8], [0, 1, 2]), shape=(2, 2))
    with refused("X is not a matrix of numbers"):
        MultiLabel().fit(broken, np.eye(2))
    with refused("y is not a valid sparse matrix"):
        MultiLabel().fit(np.eye(2), broken)
    with refused("X is not a valid sparse matrix"):
        MultiLabel(pac_bayes=True).fit(broken, np.eye(2))
    with refused("example 0 is not a matrix of numbers"):
        Tagger().fit([broken], [["A", "B"]])


def test_a_number_too_large_for_a_float_is_a_value_error():
    huge = 10**400
    with refused("too large"):
        MultiLabel().fit([[huge], [1]], np.eye(2))
    for items in ([[huge], [1]], [{"a": huge}, {"a": 1}]):
        with refused("example 0"):
            Tagger().fit([items], [["A", "B"]])
    with refused("sample_weight"):
        Tagger().fit(TOKENS, TAGS, sample_weight=[huge, 1])


def test_weights_refuse_a_change_that_would_not_reach_the_model(fitted):
    names = [name for name in dir(fitted) if name.endswith(("coef_", "transitions_", "intercept_"))]
    for weights in (getattr(fitted, name) for name in names):
        assert np.isscalar(weights) or not weights.flags.writeable


def test_auto_restarts_are_the_default_ones(fitted):
    auto, usual = (copy.copy(fitted), copy.copy(fitted))
    auto.predict_restarts = "auto"
    usual.predict_restarts = type(fitted).predict_restarts
    assert auto._predictor().options.restarts() == usual._predictor().options.restarts()


def test_a_file_cannot_ask_for_restarts_that_fill_the_memory(tmp_path):
    Tagger().fit(TOKENS, TAGS).set_params(predict_restarts=2**31).save(tmp_path / "model")
    with pytest.raises(FormatError, match="predict_restarts is 2,147,483,648, past the limit"):
        load(tmp_path / "model")


def test_one_long_sequence_trains_as_its_pieces_do():
    tags = np.random.default_rng(0).integers(8, size=10_010)
    items = [{"word": f"{tag}-{place % 9}"} for place, tag in enumerate(tags)]
    X, y = [items, [], items[:7]], [tags.tolist(), [], tags[:7].tolist()]
    tagger = Tagger(max_iter=1).fit(X, y, sample_weight=[1, 1, 2])
    assert tagger.score(X, y) > 0.99
    problem = tagger._task.training_problem(X, y)
    assert tagger._for_training(tagger._task, problem).sizes.tolist() == [25] * 399 + [35, 7]
    whole = Tagger(objective="slack")._for_training(tagger._task, problem)
    assert whole.sizes.tolist() == [10_010, 7]


def test_rows_that_differ_in_two_signs_are_not_repeats():
    signs = np.array(list(itertools.product([-1.0, 1.0], repeat=7)))
    X, y, is_seen = signs, signs[:, :2] > 0, signs[:, :3].prod(axis=1) > 0
    model = MultiLabel(pairs=False).fit(X[is_seen], y[is_seen])
    certificate = model.certify(X[~is_seen], y[~is_seen])
    assert (certificate.n_repeats, certificate.n_duplicates) == (0, 0)
    with pytest.raises(ValueError, match="trained"):
        model.certify(X[is_seen], y[is_seen])
