import pickle

import numpy as np
import pandas as pd
import pytest
from saved_models.cases import FOLDER
from sklearn.feature_extraction.text import TfidfVectorizer

from skstruct import MultiLabel, load
from skstruct.estimators.multilabel import texts

SAVED = FOLDER / "label-texts"
X = ["Bake the bread", "Boil eggs, boil eggs", "Eggs on bread", "Wash the pan", "我们烤面包"] * 2
Y = [["bread"], ["eggs"], ["bread", "eggs"], [], ["bread"]] * 2
NEW = ["boil some EGGS", "烤面包", "wash it"]


def test_features_are_scikit_learns():
    terms, idf = texts.learn_terms(X)
    peer = TfidfVectorizer(analyzer=texts._terms, vocabulary=terms.names, sublinear_tf=True).fit(X)
    found = texts.tf_idf([*X, *NEW, ""], terms, idf).toarray()
    assert found == pytest.approx(peer.transform([*X, *NEW, ""]).toarray())


@pytest.mark.parametrize("holder", [list, pd.Series, np.array, pd.DataFrame])
def test_lists_of_names_come_back_as_lists(holder):
    model = MultiLabel().fit(holder(X), Y)
    assert model.predict(holder(NEW)) == [["eggs"], ["bread"], []]
    assert model.classes_.tolist() == ["bread", "eggs"]
    assert model.score(X, list(map(set, Y))) == 1
    assert model.predict_top_k(NEW, 1)[0][0].output == ["eggs"]


def test_rows_come_back_as_rows():
    rows = [[name in own for name in ("bread", "eggs")] for own in Y]
    assert MultiLabel().fit(X, rows).predict(NEW).tolist() == [[0, 1], [1, 0], [0, 0]]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="example 1: this model reads a text, not"):
        MultiLabel().fit(["a", None], [["x"], []])
    with pytest.raises(ValueError, match="example 1: a label's name must be text"):
        MultiLabel().fit(["a", "b"], [["x"], [1]])
    with pytest.warns(UserWarning, match="'rice'"):
        MultiLabel().fit(X, Y, dev=(NEW, [["rice"], [], []]))


def test_a_new_label_counts_as_missed():
    assert MultiLabel().fit(X, Y).score(X[:1], [["bread", "rye", "oats"]]) == 0.5


def test_the_saved_file_and_pickle_still_open():
    for model in load(SAVED / "tiny.model"), pickle.loads((SAVED / "tiny.pickle").read_bytes()):
        assert model.predict_proba(NEW) == pytest.approx(np.loadtxt(SAVED / "tiny.txt"))
        assert model.predict(NEW) == [["eggs"], ["bread"], []]


if __name__ == "__main__":
    SAVED.mkdir()
    tiny = MultiLabel().fit(X, Y).calibrate(["fry eggs", "rye bread"], [["eggs"], ["bread"]])
    tiny.save(SAVED / "tiny.model")
    (SAVED / "tiny.pickle").write_bytes(pickle.dumps(tiny))
    np.savetxt(SAVED / "tiny.txt", tiny.predict_proba(NEW))
