import json
import re

import pytest

from skstruct import Tagger, load

TEXT = "N\tw=dog\tlength:3\t__BOS__\n\\:\tw=\\:\tlength:1\nV\tw=barks\tlength:5\n\n" * 4
ITEMS = [
    {"w=dog": 1, "length": 3, "__BOS__": 1},
    {"w=:": 1, "length": 1},
    {"w=barks": 1, "length": 5},
]


@pytest.fixture
def model(shell):
    return shell.train(shell.write("train.txt", TEXT), "--dev", "train.txt")


def test_the_model_is_the_one_that_python_gives(shell):
    model = load(shell.train(shell.write("train.txt", TEXT)))
    expected = Tagger().fit([ITEMS] * 4, [["N", ":", "V"]] * 4)
    assert model.feature_names_ == expected.feature_names_
    assert (model.coef_ == expected.coef_).all()


def test_predict_fills_in_labels_and_evaluate_scores_them(shell, model):
    blanked = re.sub(r"(?m)^[^\t\n]+", "", TEXT)
    assert shell.ok("predict", model, "-", stdin=blanked.encode()) == TEXT
    assert shell.measures(model, shell.write("in", TEXT.replace("V", "N")))["accuracy"] == 2 / 3
    record = json.loads(shell.ok("predict", model, "train.txt", "--k-best", 1).splitlines()[1])
    assert (record["line"], record["tags"]) == (5, ["N", ":", "V"])
    assert "tokens" not in record


@pytest.mark.parametrize(
    ("name", "expected"), [("crfsuite", ["a", "c"]), ("columns", ["b=1", "d=1"])]
)
def test_a_stated_format_is_remembered(shell, name, expected):
    unclear = shell.write("unclear", "a\tb=1\n\nc\td=1\n\n" * 4)
    assert "--format" in shell.error("train", "tag", unclear, "-o", "model")
    model = shell.train(unclear, "--format", name)
    assert shell.measures(model, unclear)["accuracy"] == 1
    assert list(load(model).classes_) == expected


def test_a_model_of_attributes_does_not_quietly_take_tokens(shell, model):
    assert "trained on CRFsuite's format" in shell.error("predict", model, "a.conllu")
    assert "knows none of these attributes" in shell.run("predict", model, "a.tsv").err
    assert "knows none of these tags; see --format" in shell.run("evaluate", model, "a.tsv").err
    assert "no columns" in shell.error("evaluate", model, "train.txt", "--column", 2)


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_model_of_tokens_refuses_attributes(shell, command):
    message = shell.error(command, shell.train("a.tsv"), shell.write("in", TEXT))
    assert message.startswith("in: this is CRFsuite's format, but the model was trained on tokens")
