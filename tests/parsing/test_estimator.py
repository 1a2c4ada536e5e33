"""`Parser`, with the options and methods that all estimators share."""

import copy
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from estimators.samples import refused
from parsing.grammar import DEV, TEST, TRAIN, forms, heads_of, is_tree
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skstruct import Parser
from skstruct.formats import Word, read_treebank

X, Y = TEST
# Scrambled words have no right tree, so they show differences that easy sentences hide.
HARD = [words[1::2] + words[::2] + words[:3] for words in X]


def behaviour(model, X=HARD):
    return model.predict_top_k(X, 1)


def test_each_order_learns_the_grammar(parser):
    assert parser.score(X, Y) > 0.95
    assert parser.score(forms(X), Y) > 0.95
    assert parser.pruning_recall(X, Y) > 0.95
    assert all(is_tree(heads_of(tree)) for tree in parser.predict(HARD))


def test_one_root_where_arcs_favour_two(parser):
    """Every verb of training is a root, and none has a verb for its head."""
    words = [Word("sees", "VERB", "VerbForm=Fin"), Word("likes", "VERB", "VerbForm=Fin")]
    for tree in parser.predict([words, X[0] + X[1]]):
        assert is_tree(heads_of(tree))


def test_before_fitting():
    model = Parser(order=2)
    assert repr(clone(model)) == "Parser(order=2)"
    assert not hasattr(model, "relations_")
    for use in (model.predict, model.tag, model.predict_marginals):
        with pytest.raises(NotFittedError):
            use(X)


@pytest.mark.parametrize("order", [0, 4, 2.0, True, "2"])
def test_a_wrong_order(order):
    with refused("order must be 1, 2 or 3"):
        Parser(order=order).fit(*TRAIN)


def test_a_clone_learns_the_same_with_two_threads(parser):
    assert behaviour(clone(parser).set_params(n_jobs=2).fit(*TRAIN)) == behaviour(parser)


def test_pickling(parser):
    assert behaviour(pickle.loads(pickle.dumps(parser))) == behaviour(parser)


def test_a_prediction_does_not_depend_on_its_batch_or_thread(parser):
    sentences = HARD[:6] + forms(HARD[6:12])
    together = parser.predict(sentences)
    assert parser.predict(sentences[::-1]) == together[::-1]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda words: parser.predict([words])[0], sentences)) == together


def test_grid_search_in_two_processes(parser_of):
    grid = {"l1": [1e3, 0.0]}  # the first leaves no weights
    search = GridSearchCV(clone(parser_of(1)), grid, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(*TRAIN).best_params_ == {"l1": 0.0}
    assert behaviour(search.best_estimator_) == behaviour(parser_of(1))


@pytest.mark.parametrize(
    ("order", "objective"),
    [
        *itertools.product([1, 3], ["slack", "max-loss", "conditional", "perceptron"]),
        (1, "generative"),
    ],
)
def test_changing_only_the_objective(order, objective):
    model = Parser(order=order, objective=objective).fit(TRAIN[0][:30], TRAIN[1][:30])
    assert model.settings_["objective"] == objective
    assert model.score(X, Y) > 0.85


def test_what_cannot_work_is_refused():
    with refused("search 'exact' does not work", "'augmented'"):
        Parser(order=2, search="exact").fit(*TRAIN)
    with refused("needs order=1"):
        Parser(objective="generative").fit(*TRAIN)


@pytest.mark.parametrize("order", [1, 3])
def test_sample_weights_settle_a_disagreement(order):
    trees = [[(2, "dep"), (0, "root")], [(0, "root"), (1, "dep")]]
    for weights, expected in zip(([9, 1], [1, 9]), trees, strict=True):
        model = Parser(order=order).fit([["a", "b"]] * 12, trees * 6, sample_weight=weights * 6)
        assert model.predict([["a", "b"]]) == [expected]


def test_a_loss_compares_lists_of_heads():
    seen = []
    Parser(max_iter=1, loss=lambda true, other: seen.append(true) or 1.0).fit(*TRAIN)
    assert seen
    assert all(list(true) in map(heads_of, TRAIN[1]) for true in seen)


def test_warm_start_goes_on_from_the_weights(parser):
    model = copy.deepcopy(parser).set_params(warm_start=True, max_iter=1).fit(*TRAIN)
    assert model.history_[0]["loss"] < parser.history_[0]["loss"] / 2
    assert model.score(X, Y) > 0.95


def test_development_data_chooses_the_epoch():
    model = Parser(max_iter=3).fit(*TRAIN, dev=DEV)
    pairs = zip(*(itertools.chain(*y) for y in (model.predict(DEV[0]), DEV[1])), strict=True)
    uas = np.mean([arc.head == true.head for arc, true in pairs])
    assert max(record["dev_score"] for record in model.history_) == pytest.approx(uas)


def test_the_k_best_are_distinct_trees_in_order(parser):
    for ranked in parser.predict_top_k(HARD[:5], 4):
        trees, scores = zip(*ranked, strict=True)
        assert len(trees) > 1
        assert list(scores) == sorted(scores, reverse=True)
        assert len({tuple(heads_of(tree)) for tree in trees}) == len(trees)
        assert all(is_tree(heads_of(tree)) for tree in trees)


def test_the_three_best_where_only_two_exist(parser_of):
    [ranked] = parser_of(1).predict_top_k([X[0][:2]], 3)
    assert sorted(heads_of(tree) for tree, _ in ranked) == [[0, 1], [2, 0]]


def test_marginals_against_every_tree(parser_of):
    model, words = parser_of(1), HARD[0][:4]
    [ranked] = model.predict_top_k([words], 100)
    assert len(ranked) == 4**3
    assert [ranked[0].output] == model.predict([words])
    chances = np.exp([score for _, score in ranked])
    expected = np.zeros((4, 5))
    for (tree, _), chance in zip(ranked, chances / chances.sum(), strict=True):
        expected[range(4), heads_of(tree)] += chance
    assert model.predict_marginals([words])[0] == pytest.approx(expected, abs=1e-5)
    with refused("order=1"):
        parser_of(2).predict_marginals([words])


def test_confidence_is_lower_on_nonsense(parser):
    noisy = DEV[0] + HARD[10:], DEV[1] + [[(i, "dep") for i in range(len(x))] for x in HARD[10:]]
    model = copy.deepcopy(parser).calibrate(*noisy)
    easy, hard = model.predict_confidence(X[:10]), model.predict_confidence([*HARD[:10], []])
    assert list(map(len, hard)) == [*map(len, HARD[:10]), 0]
    assert 0 <= np.concatenate(hard).mean() < np.concatenate(easy).mean() <= 1


def test_certify_bounds_the_share_of_wrong_heads(parser):
    chains = [[(i, "dep") for i in range(len(words))] for words in X]
    certificate = parser.certify(X, chains)
    shares = [np.mean(heads_of(tree) != np.arange(len(tree))) for tree in parser.predict(X)]
    assert certificate.distortion == pytest.approx(np.mean(shares))
    # The bound is the largest mean whose divergence from the observed one is log(1 / δ) / n.
    observed, bound = certificate.distortion, certificate.bound
    assert observed < bound
    assert entropy([observed, 1 - observed], [bound, 1 - bound]) == pytest.approx(
        np.log(20) / len(X), rel=1e-4
    )
    with refused("trained on"):
        parser.certify(forms(TRAIN[0]), TRAIN[1])


@pytest.mark.parametrize("order", [1, 3])
def test_a_pac_bayes_bound_holds_on_new_sentences(order):
    model = Parser(order=order, max_iter=3, pac_bayes=True).fit(*TRAIN)
    certificate = model.certificate_
    assert model.gibbs_distortion(X, Y, scale=certificate.scale) <= certificate.bound < 0.6


def test_hungarian(data):
    """The floors are just under the figures in docs/benchmarks.md."""
    train, (X, y) = (
        read_treebank(data / f"ud-hungarian-szeged/{s}.conllu") for s in ("train", "test")
    )
    model = Parser().fit(*train)
    assert model.score(X, y) > 0.8
    assert model.pruning_recall(X, y) > 0.97
    assert model.score(forms(X), y) > 0.71
