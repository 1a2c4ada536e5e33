"""A fitted model's methods, and its place in scikit-learn, against sklearn-crfsuite."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.stats
import sklearn_crfsuite.metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import RandomizedSearchCV, cross_val_score

from skstruct import compat
from skstruct.compat import CRF, metrics, scorers

FITTED = "classes_ tagger_ size_ num_attributes_ attributes_ state_features_ training_log_"


def test_predictions(ours, peer, held_out):
    X, y = held_out
    assert ours.predict(X).tolist() == peer.predict(X).tolist()
    assert ours.predict_single(X[0]) == peer.predict_single(X[0])
    assert ours.score(X, y) == peer.score(X, y)
    for x, marginals in zip(X[:20], ours.predict_marginals(X), strict=False):
        assert marginals == ours.predict_marginals_single(x)
        assert marginals == [pytest.approx(p, abs=1e-3) for p in peer.predict_marginals_single(x)]


@pytest.mark.parametrize("lengths", [[], [0], [2], [2, 2], [0, 1, 3]], ids=str)
@pytest.mark.parametrize("method", ["predict", "predict_marginals"])
def test_arrays_have_the_same_shape_and_type(ours, peer, method, lengths):
    X = [[{"never seen": 1}] * length for length in lengths]
    found, expected = (getattr(model, method)(X) for model in (ours, peer))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert list(map(len, found)) == lengths


def test_tagger(ours, peer, held_out):
    def answers(model):
        (first, second), tagger = held_out[0][:2], model.tagger_
        tags = tagger.tag(first)
        numbers = [tagger.probability(tags), tagger.probability(held_out[1][0])]
        tagger.set(second)
        numbers += [tagger.marginal(label, len(second) - 1) for label in tagger.labels()]
        tags += tagger.tag()
        numbers.append(tagger.probability(model.predict_single(first)))
        return tags, tagger.info().labels, tagger.info().attributes, numbers

    *found, numbers = answers(ours)
    assert (*found, pytest.approx(numbers, abs=1e-3)) == answers(peer)
    assert ours.tagger_.info().transitions == ours.transition_features_


def test_tagger_refuses_what_the_sequence_lacks(ours):
    ours.tagger_.set([["a"]])
    with pytest.raises(ValueError, match="no item -1"):
        ours.tagger_.marginal("O", -1)
    with pytest.raises(ValueError, match="no label 'X'"):
        ours.tagger_.probability(["X"])
    with pytest.raises(ValueError, match="1 item but 2 labels"):
        ours.tagger_.probability(["O", "O"])


def test_before_fit():
    model = CRF("ap", max_iterations=5)
    assert repr(clone(model)) == "CRF(algorithm='ap', max_iterations=5)"
    assert {getattr(model, name) for name in FITTED.split()} == {None}
    with pytest.raises(NotFittedError):
        model.predict([[["a"]]])


def test_a_pickle_holds_the_model_and_no_inputs(ours, held_out):
    ours.predict_single([["a private word"]])
    pickled = pickle.dumps(ours)
    assert b"private" not in pickled
    copy = pickle.loads(pickled)
    assert copy.predict(held_out[0]).tolist() == ours.predict(held_out[0]).tolist()
    assert copy.training_log_ == ours.training_log_


def test_threads_may_share_a_model(ours, held_out):
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(ours.predict_single, held_out[0]))
    assert shared == ours.predict(held_out[0]).tolist()


def test_the_tutorials_search_gives_the_same_result(train):
    def search(package):
        crf = package.CRF(algorithm="lbfgs", max_iterations=100, all_possible_transitions=True)
        labels = list(crf.fit(*train).classes_)
        labels.remove("O")
        scorer = make_scorer(package.metrics.flat_f1_score, average="weighted", labels=labels)
        space = {"c1": scipy.stats.expon(scale=0.5), "c2": scipy.stats.expon(scale=0.05)}
        found = RandomizedSearchCV(crf, space, cv=3, n_iter=3, scoring=scorer, random_state=0)
        best = found.fit(*train).best_estimator_
        strongest = [pair for pair, _ in Counter(best.transition_features_).most_common(2)]
        return found.best_params_, strongest, found.cv_results_["mean_test_score"]

    *found, scores = search(compat)
    assert (*found, pytest.approx(scores, abs=0.005)) == search(sklearn_crfsuite)


def test_scorers_in_worker_processes(train):
    by_item = cross_val_score(CRF(), *train, cv=2, scoring=scorers.flat_accuracy, n_jobs=2)
    assert by_item == pytest.approx(cross_val_score(CRF(), *train, cv=2))
    assert (cross_val_score(CRF(), *train, cv=2, scoring=scorers.sequence_accuracy) < by_item).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("flat_accuracy_score", {}),
        ("flat_precision_score", {"average": "macro"}),
        ("flat_recall_score", {"average": "macro"}),
        ("flat_f1_score", {"average": "weighted", "labels": ["B-LOC", "名"]}),
        ("flat_fbeta_score", {"average": "macro", "beta": 2}),
        ("flat_classification_report", {"labels": ["O", "名"], "digits": 3}),
        ("sequence_accuracy_score", {}),
    ],
)
def test_metrics(ours, held_out, name, options):
    pair = held_out[1], ours.predict(held_out[0])
    expected = getattr(sklearn_crfsuite.metrics, name)(*pair, **options)
    assert getattr(metrics, name)(*pair, **options) == expected


def test_sequence_accuracy_counts_sequences_of_one_length_whole():
    predicted = np.array([["a", "b"], ["a", "a"]], object)
    assert metrics.sequence_accuracy_score([["a", "b"], ["a", "b"]], predicted) == 0.5
