"""`inspect`, and models that were saved from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skstruct import MultiLabel, StructuredModel, Tagger, load
from skstruct.formats import read_csv
from skstruct.structures import Trees


def tables(text):
    return [[line.split() for line in table.splitlines()] for table in text.split("\n\n")]


def test_inspect_shows_settings_and_the_strongest_weights(shell):
    path = shell.train("a.conllu", "--seed", 5)
    settings, features, transitions = tables(shell.ok("inspect", path, "--top", 3))
    assert ["objective", "margin"] in settings
    assert ["seed", "5"] in settings
    model = load(path)
    labels = list(model.classes_)
    for rows, weights, names in (
        (features, model.coef_, model.feature_names_),
        (transitions, model.transitions_, labels),
    ):
        shown = [weights[labels.index(label), names.index(name)] for label, name, _ in rows[1:]]
        assert [float(row[2]) for row in rows[1:]] == pytest.approx(shown, abs=1e-4)
        assert list(np.abs(shown)) == sorted(np.abs(weights).ravel(), reverse=True)[:3]


def test_inspect_opens_with_the_model_and_its_data(shell, tmp_path):
    shell.write("one.tsv", "Rain\tNOUN\tO\n")
    shell.write("dev.tsv", "Snow\tNOUN\tO\n")
    flags = "-o", (model := "model"), "--dev", "dev.tsv", "--column", 2
    shell.ok("train", "tag", tmp_path / "a.tsv", "one.tsv", *flags)
    assert list(map(" ".join, tables(shell.ok("inspect", model))[0][:4])) == [
        "model Tagger",
        "predicts a label for each item of a sequence",
        "trained on a.tsv, one.tsv: 13 examples, 33 tokens and 4 labels",
        "tuned on dev.tsv: 1 example",
    ]
    assert str(tmp_path).encode() not in (tmp_path / model).read_bytes()
    load(model).set_params(warm_start=True).fit([["Snow"]], [["NOUN"]]).save(model)
    assert "14 examples; no file is recorded" in shell.ok("inspect", model)


def test_one_of_a_thing_is_singular(shell):
    shell.write("one.tsv", "Rain\tNOUN\n")
    err = shell.run("train", "tag", "one.tsv", "-o", "model").err
    assert "Read 1 example, 1 token and 1 label;" in err


def test_inspect_one_label(shell):
    model = shell.train("a.csv")
    _, features, pairs = tables(shell.ok("inspect", model, "--label", "wet"))
    assert [row[:2] for row in features[1:]] == [["wet", "rain"], ["wet", "température"]]
    assert [row[:2] for row in pairs[1:]] == [["wet", "hot"]]
    assert len(tables(shell.ok("inspect", model))[2][1:]) == 1
    assert "no label 'dry'" in shell.error("inspect", model, "--label", "dry")


def test_a_tagger_with_numbers_for_labels(shell):
    Tagger().fit([["a", "b"]], [[1001, 1002]]).save("model")
    assert shell.ok("predict", "model", "-", stdin=b"a\nb\n") == "a\t1001\nb\t1002\n"
    assert shell.measures("model", shell.write("gold", "a 1001\nb 1002\n"))["accuracy"] == 1


def test_a_tagger_of_feature_dicts_can_only_be_inspected(shell):
    Tagger().fit([[{"mine": 1}, {"yours": 1}]], [["A", "B"]]).save("model")
    assert "mine" in shell.ok("inspect", "model")
    assert shell.error("predict", "model", "a.tsv").startswith("model: this tagger needs features")


def test_a_structured_model_can_only_be_inspected(shell):
    X = np.random.default_rng(0).normal(size=(4, 3, 3, 2))
    StructuredModel(Trees(), max_iter=1).fit(list(X), [[-1, 0, 1]] * 4).save("model")
    assert ["structure", "Trees()"] in tables(shell.ok("inspect", "model"))[0]
    assert "use it from Python" in shell.error("evaluate", "model", "a.csv")


def test_label_sets_from_data_frames_are_matched_by_name(shell):
    frame = pd.read_csv("a.csv")
    MultiLabel().fit(frame[["rain", "température"]], frame[["wet", "hot"]]).save("model")
    assert shell.run("predict", "model", "a.csv") == (0, shell.read("a.csv"), "")
    given = shell.write("in", "rain,température\n1,?\n")
    assert shell.error("predict", "model", given).startswith("in:2: feature 'température'")


def test_label_sets_from_arrays_are_matched_by_position_with_a_warning(shell):
    table = read_csv("a.csv", labels=2)
    MultiLabel().fit(table.X, table.Y).save("model")
    assert shell.measures("model", "a.csv", "--labels", 2)["exact_match"] == 1
    _, out, err = shell.run("predict", "model", shell.write("in", "t,r\n30,0\n"))
    assert out == "t,r,label_0,label_1\n30,0,1,0\n"
    assert "by position" in err
    assert "the table has 3 and 1" in shell.error("evaluate", "model", "a.csv", "--labels", 1)


@pytest.mark.parametrize(
    "change",
    [
        {"labels": ["hot"]},
        {"means": None},
        {"unknown": 1},
        {"parents": {"hot": "dry"}},
        {"parents": {"hot": "wet", "wet": "hot"}},
        {"parents": ["hot"]},
        {"list_column": 1},
        {"list_column": "a", "list_style": [1]},
    ],
)
def test_changed_metadata_is_refused(shell, change):
    model = load(shell.train("a.csv"))
    model.metadata_["command_line"] |= change
    model.save("model")
    assert shell.error("predict", "model", "a.csv").startswith("model: metadata_")


def test_a_transducer_can_only_be_inspected(shell):
    path = Path(__file__).parents[1] / "saved_models" / "transducer" / "model"
    assert ["model", "Transducer"] in tables(shell.ok("inspect", path))[0]
    assert "use it from Python" in shell.error("evaluate", path, "a.csv")
