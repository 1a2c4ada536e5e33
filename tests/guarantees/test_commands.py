import json
from pathlib import Path

import numpy as np
import pytest
from cli.conftest import shell
from estimators.samples import sentences
from guarantees import noisy

import skstruct

__all__ = ["shell"]

X, Y = sentences(200)
PARTS = {"train": slice(100), "dev": slice(100, 150), "test": slice(150, None)}


@pytest.fixture
def files(shell):
    points, labels = noisy.anywhere(200, np.random.default_rng(0))
    for name, part in PARTS.items():
        lines = (map("{}\t{}\n".format, x, y) for x, y in zip(X[part], Y[part], strict=True))
        shell.write(f"{name}.tsv", "\n".join(map("".join, lines)))
        table = np.hstack([points, labels])[part]
        np.savetxt(f"{name}.csv", table, "%g", ",", header="a,b,p,q,r", comments="")
    return points[PARTS["test"]]


def test_certify(shell, files):
    model = shell.train("train.tsv", "--dev", "dev.tsv")
    expected = skstruct.load(model).certify(X[150:], Y[150:], delta=0.01, measure="binary")
    command = "certify", model, "test.tsv", "--delta", 0.01, "--binary"
    assert shell.ok(*command) == f"{expected}\n"
    assert json.loads(shell.ok(*command, "--json")) == {
        **vars(expected),
        "statement": str(expected),
    }
    assert "95% confidence" in shell.ok("certify", model, "test.tsv")
    assert "trained on 100 of these 100" in shell.error("certify", model, "train.tsv")
    assert "tuned on 50 of these 50" in shell.error("certify", model, "dev.tsv")
    assert "delta must be" in shell.error("certify", model, "test.tsv", "--delta", 0)
    shell.write("twice.tsv", "\n".join([Path("test.tsv").read_text("utf-8")] * 2))
    assert "50 of these 100 examples duplicate" in shell.error("certify", model, "twice.tsv")
    assert "was allowed" in shell.ok("certify", model, "twice.tsv", "--allow-repeats")
    assert "holds no bound" in shell.error("certify", model)


def test_pac_bayes(shell, files):
    shown = shell.ok("train", "tag", "train.tsv", "-o", "model", "--pac-bayes", "--delta", 0.1)
    assert "90% confidence, the mean distortion of the Gibbs decoder" in shown
    assert shell.ok("certify", "model") == shown
    assert "need HELD_OUT" in shell.error("certify", "model", "--delta", 0.5)
    assert "needs --pac-bayes" in shell.error(
        "train", "tag", "train.tsv", "-o", "m", "--delta", 0.1
    )


def test_confidence_of_tags(shell, files, monkeypatch):
    monkeypatch.setattr("skstruct.formats.sentences._BATCH_LINES", 100)
    model = shell.train("train.tsv", "--dev", "dev.tsv")
    lines = shell.ok("predict", model, "test.tsv", "--confidence").splitlines()
    expected = [row.tolist() for row in skstruct.load(model).predict_confidence(X[150:])]
    assert [json.loads(line)["confidence"] for line in lines] == expected
    assert min(map(min, expected)) < 1


def test_confidence_of_labels(shell, files):
    shell.ok("train", "labels", "train.csv", "--labels", 3, "--dev", "dev.csv", "-o", "model")
    lines = shell.ok("predict", "model", "test.csv", "--confidence").splitlines()
    found = [[json.loads(line)["confidence"][label] for label in "pqr"] for line in lines]
    np.testing.assert_allclose(found, skstruct.load("model").predict_confidence(files), atol=0.011)


def test_training_data_as_development_data_calibrates_nothing(shell, files):
    result = shell.run("train", "tag", "train.tsv", "--dev", "train.tsv", "-o", "model")
    assert result.status == 0
    assert "Confidence is not calibrated on train.tsv" in result.err
    assert "held-out --dev" in shell.error("predict", "model", "test.tsv", "--confidence")
