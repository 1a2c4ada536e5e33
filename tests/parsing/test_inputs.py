"""What users give a parser in Python."""

import copy

import numpy as np
import pytest
from estimators.samples import refused
from parsing.grammar import TEST, TRAIN, forms, heads_of, is_tree

from skstruct import Parser
from skstruct.estimators.parser.inputs import read_sentences
from skstruct.formats import Word
from skstruct.formats.treebank import MAX_WORDS

X, Y = TRAIN
GOOD = ["a", "b", "c"], [(2, "dep"), (0, "root"), (2, "dep")]


def quick(**options):
    return Parser(max_iter=2, **options)


@pytest.mark.parametrize(
    "word",
    [
        Word("a", "X", "K=V"),
        Word("a", "X", "K=V", "_", "_"),
        Word("a", "X", {"K": "V"}, None),
        {"form": "a", "upos": "X", "feats": {"K": "V"}, "head": 3},
    ],
)
def test_each_way_to_write_a_word(word):
    assert read_sentences([[word]]) == [[Word("a", "X", "K=V", "", "")]]


def test_forms_alone_and_mixed_with_other_words():
    expected = [[Word("_"), Word("")], [Word("a"), Word("b", "X")], [Word("c")]]
    assert read_sentences([["_", ""], ("a", ("b", "X")), np.array(["c"])]) == expected


def test_odd_forms_are_words_like_any_other(parser):
    words = ["", " ", "_", "<root>", "a\nb", "猫", "\ud800", "x" * 10_000]
    assert is_tree(heads_of(*parser.predict([words])))


def test_empty_and_one_word_sentences(parser):
    predicted = parser.predict([[], X[0], ["dog"], []])
    assert predicted == [[], *parser.predict(X[:1]), [(0, "root")], []]
    assert parser.predict([[]]) == [[]]
    assert parser.predict([]) == []


@pytest.mark.parametrize("order", [1, 3])
def test_empty_sentences_are_skipped_in_training(parser_of, order):
    model = Parser(order=order, max_iter=3).fit([[], *X, []], [[], *Y, []])
    assert model.predict_top_k(TEST[0], 1) == parser_of(order).predict_top_k(TEST[0], 1)


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize(("x", "y"), [(X[0], Y[0]), GOOD, (["a"], [(0, "top")])])
def test_a_single_training_sentence(order, x, y):
    model = Parser(order=order).fit([x], [y])
    assert model.predict([x]) == [y]
    assert is_tree(heads_of(*model.predict(X[1:2])))


def test_training_without_tags():
    model = quick().fit(forms(X), Y)
    assert model.score(forms(TEST[0]), TEST[1]) > 0.8
    assert model.tag([["dog"]]) == [[Word("dog")]]


def test_training_with_some_tags():
    some = [[words[0].form, *words[1:]] for words in X[:20]] + forms(X[20:40]) + X[40:]
    model = quick().fit(some, Y)
    assert model.score(*TEST) > 0.85
    assert model.tag([["the"]]) == [[Word("the", "DET")]]


def test_the_tagger_fills_in_only_what_is_missing(parser):
    given = ["the", ("dog", "PROPN"), ("sees", "VERB"), "catem"]
    assert parser.tag([given]) == [
        [
            Word("the", "DET"),
            Word("dog", "PROPN"),
            Word("sees", "VERB", "VerbForm=Fin"),
            Word("catem", "NOUN", "Case=Acc"),
        ]
    ]
    assert parser.predict(parser.tag(forms(X))) == parser.predict(forms(X))


def test_relations_are_kept_exactly():
    tree = [(np.int32(2), "主语 "), (np.int64(0), "根"), (2, "a\nb")]
    model = Parser(order=1).fit([GOOD[0]] * 3, [tree] * 3)
    assert model.predict([GOOD[0]]) == [tree]
    assert model.relations_ == sorted(relation for _, relation in tree)


def test_a_relation_that_training_never_saw_counts_as_wrong(parser):
    [tree] = parser.predict(X[:1])
    assert parser.score(X[:1], [[(tree[0].head, "new"), *tree[1:]]]) == 1 - 1 / len(tree)


@pytest.mark.parametrize(
    ("x", "y", "fault"),
    [
        ("a b c", GOOD[1], "must be a list of words"),
        (["a", 2, "c"], GOOD[1], "word 2 must be text"),
        (["a", ("b", 2), "c"], GOOD[1], "word 2: upos must be text"),
        ([Word("a"), Word("b", 2), Word("c")], GOOD[1], "word 2: upos must be text"),
        (["a", {"text": "b"}, "c"], GOOD[1], "word 2: form must be text"),
        (["a", tuple("bbbbbb"), "c"], GOOD[1], "word 2 must be text, a pair"),
        (GOOD[0], GOOD[1][:2], "has 3 words but 2 arcs"),
        (GOOD[0], [2, 0, 2], "word 1: expected (head, relation)"),
        (GOOD[0], [(4, "a"), (0, "a"), (2, "a")], "the head 4 is not 0 to 3"),
        (GOOD[0], [("2", "a"), (0, "a"), (2, "a")], "the head '2'"),
        (GOOD[0], [(3, "a"), (0, "a"), (1, "a")], "cycle"),
        (GOOD[0], [(0, "a"), (0, "a"), (2, "a")], "2 words have the head 0"),
        (["a"] * (MAX_WORDS + 1), [], "past the limit of 2,000"),
    ],
)
def test_a_fault_names_its_example(parser_of, x, y, fault):
    for use in (Parser().fit, parser_of(1).score):
        with refused("example 1", fault):
            use([GOOD[0], x], [GOOD[1], y])


@pytest.mark.parametrize(
    ("X", "y", "fault"),
    [([], [], "no examples"), ([[]], [[]], "every sentence is empty"), (X, Y[1:], "y has 59")],
)
def test_nothing_to_learn_from(X, y, fault):
    with refused(fault):
        Parser().fit(X, y)


def test_data_is_left_as_it_was():
    data = forms(X[:5]) + X[5:10], Y[:10]
    given = copy.deepcopy(data)
    quick().fit(*given).predict(given[0])
    assert given == data


def test_a_sentence_of_a_thousand_words(parser):
    words = [word for words in X * 3 for word in words][:1000]
    [tree] = copy.copy(parser).set_params(predict_restarts=2).predict([words])
    assert len(tree) == 1000
    assert is_tree(heads_of(tree))
