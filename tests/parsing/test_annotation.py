"""Input that is annotated more, less or otherwise than the treebank was."""

import pytest
from estimators.samples import refused
from parsing.grammar import TEST, TRAIN, forms

from skstruct import Parser
from skstruct.formats import Word

X, Y = TEST


def cut_down(sentences, *fields):
    full = [
        [word._replace(lemma=word.form, xpos=word.upos.lower()) for word in s] for s in sentences
    ]
    return [
        [Word(w.form, **{field: getattr(w, field) for field in fields}) for w in s] for s in full
    ]


@pytest.mark.parametrize("fields", [(), ("upos",), ("xpos",), ("upos", "feats")], ids=str)
def test_more_annotation_than_training_had_changes_nothing(fields):
    everything = Word._fields[1:]
    sentences = cut_down(TRAIN[0][:1], *set(everything) - {"upos"} | set(fields))
    parser = Parser(order=1, max_iter=2).fit(sentences + cut_down(TRAIN[0][1:], *fields), TRAIN[1])
    richer = cut_down(X, *everything)
    assert parser.predict_top_k(richer, 1) == parser.predict_top_k(cut_down(X, *fields), 1)
    assert parser.score(richer, Y) > 0.85


def test_missing_annotation_that_cannot_be_predicted_is_reported():
    parser = Parser(order=1, max_iter=1).fit(cut_down(TRAIN[0], "xpos"), TRAIN[1])
    with pytest.warns(UserWarning, match="trained with xpos"):
        parser.predict(forms(X))


def test_tags_of_another_scheme_give_way_to_the_parsers_own(parser_of):
    other = [[(word.form, word.upos.lower()) for word in words] for words in X]
    with pytest.warns(UserWarning, match="unlike those of training"):
        assert parser_of(3).predict(other) == parser_of(3).predict(forms(X))


@pytest.mark.parametrize(
    ("sentence", "fault"),
    [
        (X[0][0], "is one word"),
        ([("dogs", "dog", "NOUN")], "a pair (form, upos)"),
        ([{"form": "dogs", "pos": "NOUN"}], "goes under 'upos'"),
    ],
)
def test_likely_slips_are_refused(parser_of, sentence, fault):
    with refused(fault):
        parser_of(3).predict([sentence])
