import io
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_models.cases import FOLDER
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from tiny_treebank import DOCUMENT, TEXT
from udtools import udeval
from udtools.validator import Validator

from skstruct import Annotator, load
from skstruct.estimators.annotator.rewriting import Rewriter
from skstruct.estimators.annotator.segmentation import MAX_TOKENS
from skstruct.formats import FormatError, read_documents, write_conllu
from skstruct.formats.documents import conllu_sentences, text_of
from skstruct.metrics import annotation_report

SAVED = FOLDER / "annotator"
NEW_TEXT = "  Birds DON'T talk.\tAnna jumped au Dr. Lee!\n\n我们 é x-ray www.a.org/1"
OFFICIAL_NAMES = "Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS"


def trained(folder):
    (path := folder / "train.conllu").write_text(DOCUMENT * 6, "utf-8")
    X, y = read_documents(path)
    return Annotator().fit(X, y), X, y


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("annotator"))


def format_errors(path):
    messages = io.StringIO()
    state = Validator(lang="ud", level=2, output=messages).validate_files([str(path)])
    return "" if state.passed() else messages.getvalue()


def behaviour(model):
    return list(conllu_sentences(model.predict([NEW_TEXT])))


def test_it_learns_every_layer(fitted):
    model, X, y = fitted
    assert model.predict([TEXT]) == y[:1]
    assert model.score(X, y) == 1


def test_multiword_tokens_keep_their_case(fitted):
    [[sentence]] = fitted[0].predict(["Dogs DON'T sing."])
    assert [word.form for word in sentence.words] == ["Dogs", "DO", "N'T", "sing", "."]


def test_words_that_are_given_stay_as_they_are(fitted):
    [sentence] = fitted[0].annotate_words([["Cats", "don't", "sing."]])
    assert [word.form for word in sentence.words] == ["Cats", "don't", "sing."]
    assert sentence.words[0].lemma == "cat"


@given(st.lists(st.sampled_from([*"ab1.'#_|\\ \t\r\n\xa0\u2029\x1c我\u0301", "don't", "au"])))
def test_any_text_is_kept_exactly(fitted, tmp_path_factory, pieces):
    text = "".join(pieces) + "x\n"
    path = tmp_path_factory.getbasetemp() / "kept.conllu"
    documents = fitted[0].predict([text])
    assert text_of(documents[0]) == text
    write_conllu(path, documents)
    assert read_documents(path)[0] == [text]


def test_its_output_is_valid(fitted, tmp_path):
    write_conllu(tmp_path / "out", fitted[0].predict([NEW_TEXT, "", " \n", TEXT]))
    assert not format_errors(tmp_path / "out")


def test_a_sentence_ends_at_a_blank_line_and_at_the_limit(fitted):
    short, long = fitted[0].predict(["Dogs\r\n \r\nsing", "sing " * (MAX_TOKENS + 1)])
    assert [sentence.text for sentence in short] == ["Dogs\r\n \r\n", "sing"]
    assert max(len(sentence.tokens) for sentence in long) <= MAX_TOKENS


def test_unknown_words_follow_their_like():
    cases = [("walked", "V", "", "walk"), ("gemacht", "G", "", "machen"), ("Cats", "N", "", "cat")]
    keys = [("talked", "V", ""), ("gelacht", "G", ""), ("Hats", "N", ""), ("ed", "V", "")]
    assert Rewriter.learn(cases).rewrite(keys) == ["talk", "lachen", "hat", "ed"]


def test_bad_input_is_named(fitted):
    model, X, y = fitted
    with pytest.raises(ValueError, match=r"example 0 must be a string.*annotate_words"):
        model.predict([["Dogs"]])
    with pytest.raises(ValueError, match="example 1: the tokens do not spell the text"):
        Annotator().fit([X[0], "Other words"], y[:2])
    with pytest.raises(ValueError, match="example 1 has no words"):
        model.annotate_words([["Dogs"], []])
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_saving_and_pickling_keep_it_whole(fitted, tmp_path):
    model = fitted[0]
    model.save(tmp_path / "model")
    for twin in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert behaviour(twin) == behaviour(model)
        assert twin.get_params() == model.get_params()
    assert b"skstruct.estimators" not in pickle.dumps(model)
    with pytest.raises(FormatError, match="uses no encoder"):
        load(tmp_path / "model", encoder="folder")


def test_saving_a_loaded_model_gives_the_same_bytes(fitted, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    fitted[0].save(first)
    load(first).save(second)
    assert first.read_bytes() == second.read_bytes()


def test_the_saved_file_and_pickle_still_open():
    expected = json.loads((SAVED / "tiny.json").read_text())
    for model in load(SAVED / "tiny.model"), pickle.loads((SAVED / "tiny.pickle").read_bytes()):
        assert behaviour(model) == expected


def test_scores_are_the_official_ones(data, tmp_path):
    X, y = read_documents(data / "ud-english-ewt" / "dev.conllu")
    predicted = Annotator().fit(X[:30], y[:30]).predict(X[-80:])
    write_conllu(tmp_path / "gold", y[-80:])
    write_conllu(tmp_path / "predicted", predicted)
    assert not format_errors(tmp_path / "predicted")
    files = (udeval.load_conllu_file(str(tmp_path / name)) for name in ("gold", "predicted"))
    official, report = udeval.evaluate(*files), annotation_report(y[-80:], predicted)
    assert list(report.values()) == pytest.approx([official[name].f1 for name in OFFICIAL_NAMES])
    assert 0.4 < report["las"] < report["words"] < 1


if __name__ == "__main__":
    import tempfile
    from pathlib import Path

    SAVED.mkdir()
    with tempfile.TemporaryDirectory() as name:
        annotator = trained(Path(name))[0]
    annotator.save(SAVED / "tiny.model")
    (SAVED / "tiny.pickle").write_bytes(pickle.dumps(annotator))
    (SAVED / "tiny.json").write_text(json.dumps(behaviour(annotator)) + "\n")
