import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, hamming_loss

from skstruct import load
from skstruct.cli.adapters import multilabel
from skstruct.formats import read_arff, read_csv

XML = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="wet"/></labels>'


@pytest.mark.parametrize("sample", ["a.csv", "a.arff"])
def test_predict_fills_in_the_labels(shell, sample, monkeypatch):
    monkeypatch.setattr(multilabel, "_BATCH_ROWS", 5)
    blanked = re.sub(r"(?m),\d,\d$", ",?,?", shell.read(sample))
    assert shell.ok("predict", shell.train(sample), shell.write("in", blanked)) == shell.read(
        sample
    )


def test_columns_are_matched_by_name_and_absent_labels_are_added(shell):
    model, given = shell.train("a.arff"), shell.write("in", "id;rain;température\nx;1;2,5\n")
    assert shell.ok("predict", model, given) == "id;rain;température;hot;wet\nx;1;2,5;0;1\n"
    assert "no column for the label 'hot'" in shell.error("evaluate", model, given)
    assert "feature 'température'" in shell.error("predict", model, shell.write("in", "rain\n1\n"))


def test_a_table_without_rows_gains_only_its_header(shell):
    given = shell.write("in", "rain,température\n")
    assert shell.ok("predict", shell.train("a.csv"), given) == "rain,température,hot,wet\n"


@pytest.mark.parametrize("separator", [";", "\t"])
def test_other_spellings_of_a_table_give_the_same_weights(shell, separator):
    expected = load(shell.train("a.arff")).coef_
    frame = pd.read_csv("a.csv").astype({"hot": bool, "wet": bool})
    frame.to_csv("b.csv", sep=separator, decimal=",")
    assert (load(shell.train("b.csv")).coef_ == expected).all()


def test_scores_are_those_of_the_decision_function(shell):
    model = shell.train("a.csv")
    shell.ok("predict", model, "a.csv", "--scores", "-o", "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert list(scores) == ["hot", "wet"]
    expected = load(model).decision_function(read_csv("a.csv", labels=2).X)
    np.testing.assert_allclose(scores, expected, rtol=1e-5)


def test_a_label_is_not_written_as_a_formula(shell):
    model = shell.train(shell.write("b.csv", shell.read("a.csv").replace("hot", "=1+1")))
    assert shell.ok("predict", model, "b.csv", "--scores").startswith("'=1+1,wet\n")


def test_a_missing_value_is_the_mean_of_training(shell):
    model = shell.train(shell.write("b.csv", shell.read("a.csv") + "?,1,0,1\n"))
    mean = pd.read_csv("a.csv")["température"].mean()
    given = shell.write("in", f"température,rain\n?,1\n{mean},1\n0,1\n")
    _, missing, filled, zero = shell.ok("predict", model, given, "--scores").splitlines()
    assert missing == filled != zero


def test_a_category_is_known_however_it_is_encoded_and_a_new_one_gives_a_warning(shell):
    model = shell.train(shell.write("b.csv", "city,a,b\nSão Paulo,1,0\nOslo,0,1\n"))
    given = shell.write("in", "city\nSão Paulo\nSa\u0303o\u00a0Paulo\nOlso\n")
    _, out, err = shell.run("predict", model, given, "--scores", "-q")
    _, plain, decomposed, new = out.splitlines()
    assert plain == decomposed != new
    assert err.startswith("skstruct: warning: in:4: 'Olso' in column 'city' was not in")


def test_xml_wins_over_meka_with_one_warning(shell):
    shell.write("a.xml", XML)
    status, _, err = shell.run("train", "labels", "a.arff", "-o", "model", "--dev", "a.arff", "-q")
    assert status == 0
    assert re.fullmatch(r"skstruct: warning: a.arff: .*using the XML\n", err)
    assert list(shell.measures("model", "a.arff")["labels"]) == ["wet"]
    assert "also an input" in shell.error("train", "labels", "a.arff", "-o", "a.xml")


@pytest.mark.parametrize(
    ("text", "expected"), [("1", 1), ("1:2", (1, 2)), ("1:", (1, None)), (":1", (0, 1))]
)
def test_cardinality(shell, text, expected):
    table = shell.write("b.csv", "x,a,b\n1,1,0\n2,0,1\n")
    assert load(shell.train(table, "--cardinality", text)).cardinality == expected


def test_faults_of_a_row_are_given_its_line(shell):
    train = "train", "labels", "b.csv", "-o", "model", "--labels", 2
    shell.write("b.csv", "x,a,b\n1,1,0\n\n2,1,1\n1e300,0,1\n")
    assert re.match("b.csv:4: .*at most 1", shell.error(*train, "--cardinality", 1))
    assert re.match("b.csv:5: feature 'x' .*too large", shell.error(*train))


def test_bibtex(shell, data):
    train, test = (data / f"multilabel/bibtex-{split}.arff" for split in ("train", "test"))
    model = shell.train(str(train), "--threads", 2)
    shell.ok("predict", model, test, "--threads", 2, "-o", "out.arff")
    true, predicted = read_arff(test), read_arff("out.arff", labels=159)
    assert (true.X != predicted.X).nnz == 0
    measures = shell.measures(model, test, "--threads", 2)
    assert measures["hamming_loss"] == pytest.approx(hamming_loss(true.Y, predicted.Y))
    assert measures["exact_match"] == pytest.approx(accuracy_score(true.Y, predicted.Y))
    assert measures["example_f1"] == pytest.approx(f1_score(true.Y, predicted.Y, average="samples"))
    assert measures["example_f1"] > 0.44
