import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, hamming_loss

from skstruct import load
from skstruct.cli.adapters import multilabel
from skstruct.formats import read_arff, read_csv

TOPICS = {"sun": "1,0", "rain": "0,1"}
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


def test_a_row_of_empty_cells_gets_a_prediction_but_is_no_example(shell):
    model = shell.train(shell.write("b.csv", ",,,\n" + shell.read("a.csv") + ",,,\n"))
    shell.ok(
        "predict", model, shell.write("in", "température,rain\n1,1\n,\n\n30,0\n,\n"), "-o", "o"
    )
    assert pd.read_csv("o")["rain"].fillna(-1).tolist() == [1, -1, 0, -1]
    assert shell.measures(model, "b.csv") == shell.measures(model, "a.csv")


@pytest.mark.parametrize("count", [2, -2, 1, -3])
@pytest.mark.parametrize("rows", ["30,0\n1,1\n", "{0 30}\n{0 1,1 1}\n"])
def test_absent_labels_go_where_meka_expects_them(shell, count, rows):
    header = (
        f"@relation 'w: -C {count}'\n@attribute température real\n@attribute rain real\n@data\n"
    )
    shell.ok("predict", shell.train("a.arff"), shell.write("in", header + rows), "-o", "out")
    table = read_arff("out")
    assert (table.label_names, table.Y.tolist()) == (["hot", "wet"], [[1, 0], [0, 1]])
    assert (table.X @ np.eye(2)).tolist() == [[30, 0], [1, 1]]


def test_free_text_needs_no_encoder(shell):
    rows = "".join(f"{word} on day {n},{y}\n" for n in range(9) for word, y in TOPICS.items())
    model = shell.train(shell.write("b.csv", "note,hot,wet\n" + rows))
    given = shell.write("in", 'note\nRain tomorrow!\n"Sun, at last"\n')
    expected = 'note,hot,wet\nRain tomorrow!,0,1\n"Sun, at last",1,0\n'
    assert shell.run("predict", model, given) == (0, expected, "")


@pytest.mark.parametrize(
    "join", [str, json.dumps, "|".join, "; ".join, ",".join, lambda names: str(tuple(names))]
)
def test_a_list_of_labels_is_written_back_in_its_style(shell, join):
    frame = pd.read_csv("a.csv")
    names = frame[["hot", "wet"]].apply(lambda row: join(list(row.index[row == 1])), axis=1)
    frame = frame.drop(columns=["hot", "wet"])
    frame.to_csv("in", index=False)
    frame.assign(tags=names).to_csv("b.csv", index=False)
    shell.ok("train", "labels", "b.csv", "--labels", "tags", "--dev", "b.csv", "-o", "model")
    for name in ("in", "b.csv"):
        assert shell.ok("predict", "model", name) == shell.read("b.csv")
    assert shell.measures("model", "b.csv")["exact_match"] == 1
    gold = shell.write("gold", 'température,rain,tags\n30,0,"[""hot"",""new""]"\n')
    assert shell.measures("model", gold)["labels"]["new"]["recall"] == 0
    assert shell.ok("predict", "model", gold).endswith(',"[""hot""]"\n')
    assert "no column for the labels, 'tags'" in shell.error("evaluate", "model", "in")


def test_a_list_of_labels_in_arff(shell):
    header = "@relation r\n@attribute x real\n@attribute tags string\n@data\n"
    text = header + "1,'a|b'\n-1,''\n" * 9
    shell.ok("train", "labels", shell.write("b", text), "--labels", "tags", "-o", "model")
    given = shell.write("in", "@relation r\n@attribute x real\n@data\n" + "1\n-1\n" * 9)
    assert shell.ok("predict", "model", given) == text


def test_libsvm(shell):
    text = "0,2 1:1 # both\n1 2:1\n 3:1\n" * 9
    shell.ok("train", "labels", shell.write("b", text), "-o", "model")
    assert shell.ok("predict", "model", "b") == text
    assert shell.ok("predict", "model", shell.write("in", "2:1 7:1\n")) == "1 2:1 7:1\n"
    assert shell.measures("model", "b")["exact_match"] == 1


def test_no_output_has_a_label_without_its_parent(shell):
    nested = '<label name="a"><label name="b"><label name="c"/></label></label>'
    shell.write("b.xml", f"<labels>{nested}</labels>")
    # These rows teach the model to break the hierarchy.
    shell.write("b.csv", "x,a,b,c\n" + "".join(f"{x},0,0,{int(x > 0)}\n" for x in range(-9, 9)))
    shell.write("gold", "x,a,b,c\n8.5,1,1,1\n-8.5,0,0,0\n")
    _, _, err = shell.run("train", "labels", "b.csv", "-o", "model", "--dev", "gold", "-q")
    assert "b.csv:12: the row lacks 'a' but has a label under it" in err
    assert shell.ok("predict", "model", "gold") == shell.read("gold")
    assert shell.measures("model", "gold")["exact_match"] == 1
    assert "-" not in shell.ok("predict", "model", "gold", "--scores").splitlines()[1]
    flags = "--k-best", 8, "--marginals", "--confidence", "--scores"
    record = json.loads(shell.ok("predict", "model", "gold", *flags).splitlines()[0])
    assert record["labels"] == record["k_best"][0]["labels"] == ["a", "b", "c"]
    assert sorted("".join(each["labels"]) for each in record["k_best"]) == ["", "a", "ab", "abc"]
    for key in ("marginals", "confidence", "scores"):
        assert record[key]["a"] >= record[key]["b"] >= record[key]["c"] > 0
