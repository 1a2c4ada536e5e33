import itertools

import numpy as np
import pandas as pd
import pytest
from estimators.samples import CASES, refused, weights
from scipy import sparse

from skstruct import Tagger

_, X, Y, X_NEW, Y_NEW = CASES["Tagger"]
WORDS = sorted(set(itertools.chain(*X)))


def one_hot(tokens):
    return np.equal.outer(tokens, WORDS).astype(float)


FORMS = {
    "tokens": list,
    "tuples of tokens": tuple,
    "arrays of tokens": np.array,
    "series of tokens": pd.Series,
    "dicts": lambda x: [{"word": word, "length": len(word)} for word in x],
    "nested dicts": lambda x: [{"own": {"letters": set(word), "upper": word < "a"}} for word in x],
    "attribute lists": lambda x: [[word, word[0]] for word in x],
    "tokens with dicts": lambda x: [(word, {"length": len(word)}) for word in x],
    "tokens with lists": lambda x: [(word, [word[0]]) for word in x],
    "dense": one_hot,
    "sparse": lambda x: sparse.csr_array(one_hot(x)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_input_learns_words_and_context(form):
    model = Tagger().fit(list(map(form, X)), Y)
    assert model.predict(list(map(form, X_NEW))) == Y_NEW
    assert model.coef_.shape == (len(model.classes_), len(model.feature_names_))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_empty_sequence_is_skipped(form):
    inputs = list(map(form, X[:20]))
    model = Tagger().fit([[], *inputs, []], [[], *Y[:20], []])
    assert weights(model) == weights(Tagger().fit(inputs, Y[:20]))
    assert model.predict([[], inputs[0], []]) == [[], Y[0], []]
    assert model.predict([[]]) == [[]]


def test_tokens_and_attributes_are_both_used():
    inputs = [[(word, {"loud": loud})] for word in ("cat", "dog") for loud in (False, True)]
    labels = [["cat"], ["CAT"], ["dog"], ["DOG"]]
    assert Tagger().fit(inputs * 10, labels * 10).predict(inputs) == labels


def test_unseen_words_are_tagged_by_their_endings():
    stems = ["walk", "jump", "cook", "paint", "climb", "read"]
    inputs = [[stem + ending] for stem in stems for ending in ("ing", "er")]
    model = Tagger().fit(inputs, [["V"], ["N"]] * len(stems))
    assert model.predict([["surfing"], ["surfer"]]) == [["V"], ["N"]]


def test_prediction_is_the_best_sequence_under_the_published_weights():
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 2, (30, 4, 6))  # indicators, which scaling leaves alone
    model = Tagger().fit(inputs, rng.integers(0, 3, (30, 4)))
    assert model.feature_names_[:4] == ["<bias>", "<first>", "<last>", "x0"]
    markers = [[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 1]]
    paths = np.array(list(itertools.product(range(3), repeat=4)))
    for x, predicted in zip(inputs, model.predict(inputs), strict=True):
        unary = np.hstack([markers, x]) @ model.coef_.T
        scores = unary[range(4), paths].sum(axis=1)
        scores += model.transitions_[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        assert scores[paths.tolist().index(predicted)] == pytest.approx(scores.max(), abs=1e-5)


@pytest.mark.parametrize(
    ("inputs", "labels", "phrases"),
    [
        ([[], []], [[], []], ["every sequence is empty"]),
        ([["a"], ["b"]], [["x"], ["x"] * 13], ["example 1 has 1 item but 13 labels"]),
        ([["a", "b"]], ["N", "V"], ["example 0", "list of labels", "'N'"]),
        ([["a"], ["b"]], [1, 2], ["example 0", "list of labels"]),
        ([["a"], "b c"], [["x"], ["x"] * 3], ["example 1", "list of tokens", "'b c'"]),
        ("a b", [["x"]], ["X must be a list of examples"]),
        ([["a"]], None, ["y must be a list of examples"]),
        ([["a"], ["b", None]], [["x"], ["x", "x"]], ["example 1, item 1", "expected a token"]),
        ([["a"], [{"b": 1}]], [["x"], ["x"]], ["example 1, item 0", "expected a token"]),
        ([[{"b": 1}], ["a"]], [["x"], ["x"]], ["example 1, item 0", "expected a dict"]),
        ([[("a", {})], ["b"]], [["x"], ["x"]], ["example 1, item 0", "expected a pair"]),
        ([["a"], np.ones((1, 2))], [["x"], ["x"]], ["example 1 is a matrix"]),
        ([np.ones((1, 2)), ["a"]], [["x"], ["x"]], ["example 1 is not a matrix"]),
        ([np.ones((1, 2)), np.ones((1, 3))], [["x"], ["x"]], ["example 1 has 3 features"]),
        ([[{"f": None}]], [["x"]], ["example 0, item 0", "'f' must be text or a number"]),
        ([["a", "b"]], [["x", ["x"]]], ["example 0, item 1", "cannot be a label"]),
        ([["a", "b"]], [["x", np.nan]], ["example 0, item 1", "cannot be a label"]),
        ([["a", "b"]], [["x", ["y"]]], ["example 0, item 1", "cannot be a label"]),
        ([["a"] * 5001], [range(5001)], ["5,001 distinct labels"]),
    ],
)
def test_wrong_training_data(inputs, labels, phrases):
    with refused(*phrases):
        Tagger().fit(inputs, labels)


def test_prediction_needs_the_form_and_width_of_training():
    model = Tagger().fit([np.eye(2)], [["a", "b"]])
    with refused("trained on matrices, but X holds tokens"):
        model.predict([["a"]])
    with refused("example 1 has 3 features, but 2"):
        model.predict([[], np.eye(3)])
    with refused("example 0 has 3 features, but 2"):
        model.predict([np.eye(3), np.eye(2)])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
def test_a_value_that_is_not_finite_is_located(value):
    labels = [["x"], ["x", "y"]]
    with refused("example 1, item 1", "'size'"):
        Tagger().fit([[{"size": 1}], [{"size": 2}, {"size": value}]], labels)
    with refused("example 1, item 1", "feature 0"):
        Tagger().fit([np.ones((1, 2)), np.array([[1, 1], [value, 1]])], labels)


def test_an_unseen_label_counts_as_an_error():
    model = Tagger().fit(X, Y)
    assert model.score([["the", "dog"], ["red", "dog"]], [["D", "N"], ["A", "new"]]) == 0.75


def test_a_feature_that_is_always_negative_is_learned():
    inputs = [[{"embedding": -value}] for value in np.linspace(1, 2, 40)]
    model = Tagger().fit(inputs, [["near"]] * 20 + [["far"]] * 20)
    assert model.predict([[{"embedding": -1.2}], [{"embedding": -1.8}]]) == [["near"], ["far"]]


def test_an_attribute_listed_twice_has_the_value_two():
    labels = [["x", "y", "z"]]
    listed = Tagger().fit([[["a", "a"], ["a"], ["b"]]], labels)
    assert weights(listed) == weights(Tagger().fit([[{"a": 2}, {"a": 1}, {"b": 1}]], labels))


def test_attributes_are_kept_exactly():
    names = ["a", "a ", "a\n", "a\0", "A"]
    inputs, labels = [[[name]] for name in names], [[number] for number in range(5)]
    model = Tagger().fit(inputs, labels)
    assert model.feature_names_[-5:] == names
    assert model.predict(inputs) == labels


def test_an_unseen_attribute_is_ignored():
    model = Tagger().fit([[["a"]], [["b"]]], [["x"], ["y"]])
    assert model.predict([[["new", "a"]], [["b", "new"]]]) == [["x"], ["y"]]


def test_spans():
    tokens = ["Ada", "King", "left", "Oslo"]
    model = Tagger().fit([tokens], [["B-PER", "I-PER", "O", "B-LOC"]])
    assert model.predict_spans([tokens, []]) == [[("PER", 0, 2), ("LOC", 3, 4)], []]
    with refused("not an entity tag"):
        Tagger().fit([["dog"]], [["NOUN"]]).predict_spans([["dog"]])


def noisy_entities(label):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(200, 5, 10))
    return inputs, np.where(inputs[..., 0] + rng.normal(size=(200, 5)) > 1, label, "O")


def test_a_higher_miss_cost_finds_more_entities():
    inputs, labels = noisy_entities("B-LOC")
    low, high = (Tagger(miss_cost=cost).fit(inputs, labels).predict(inputs) for cost in (1, 5))
    assert np.sum(np.array(high) == "B-LOC") > np.sum(np.array(low) == "B-LOC")


@pytest.mark.parametrize(("label", "cost"), [("B-LOC", 3), ("city", 1)])
def test_only_entity_tags_raise_the_default_miss_cost(label, cost):
    data = noisy_entities(label)
    settings = Tagger().fit(*data).settings_
    assert (settings["miss_cost"], "threshold" in settings) == (cost, cost > 1)


def test_wrong_miss_cost():
    with refused("miss_cost", "0"):
        Tagger(miss_cost=0).fit(X, Y)


def test_early_stopping_measures_entities_where_there_are_any():
    tokens = ["Ada", "left", "for", "Oslo"]
    dev = [tokens], [["B-PER", "O", "O", "B-LOC"]]
    model = Tagger().fit([tokens], [["B-PER", "O", "O", "O"]], dev=dev)
    assert model.history_[-1]["dev_score"] == pytest.approx(2 / 3)
    assert model.score(*dev) == 3 / 4


def test_an_endless_sequence_is_refused():
    tagger = Tagger().fit([["a"]], [["A"]])
    with refused("example 1 has 1,000,001 items", "limit"):
        tagger.predict([["a"], ["a"] * 1_000_001])


def test_the_label_that_pytorch_ignores_gives_a_warning():
    with pytest.warns(UserWarning, match="-100 is learned as a label"):
        Tagger().fit([["a", "##b"]], [[1, -100]])
