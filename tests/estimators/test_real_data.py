"""Floors on accuracy, each just under its figure in docs/benchmarks.md."""

import itertools

import numpy as np
import pytest

from skstruct import MultiLabel, Tagger
from skstruct.formats import read_arff, read_columns, read_conllu
from skstruct.metrics import tagging_report

SPLITS = "train", "test"


@pytest.mark.parametrize(
    ("treebank", "options", "floor"),
    [
        ("english-ewt", {}, 0.952),
        ("hungarian-szeged", {}, 0.936),
        ("hungarian-szeged", {"objective": "max-loss", "search": "greedy"}, 0.912),
    ],
)
def test_parts_of_speech(data, treebank, options, floor):
    train, test = (read_conllu(data / f"ud-{treebank}/{split}.conllu") for split in SPLITS)
    assert Tagger(**options).fit(*train).score(*test) > floor


def test_entities(data):
    train, (X, y) = (read_columns(data / f"wnut17/{split}.conll") for split in SPLITS)
    assert tagging_report(y, Tagger().fit(*train).predict(X))["entity_f1"] > 0.235


def test_handwritten_letters(data):
    with np.load(data / "ocr-letters/letters.npz") as letters:
        starts, is_training = letters["lengths"].cumsum()[:-1], letters["folds"] == 1
        both = [np.split(letters[name], starts) for name in "Xy"]
    train, test = (
        [list(itertools.compress(words, chosen)) for words in both]
        for chosen in (is_training, ~is_training)
    )
    assert Tagger().fit(*train).score(*test) > 0.81


@pytest.mark.parametrize(
    ("name", "floor"), [("emotions", 0.65), ("scene", 0.72), ("enron", 0.6), ("bibtex", 0.455)]
)
def test_label_sets(data, name, floor):
    train, test = (read_arff(data / f"multilabel/{name}-{split}.arff") for split in SPLITS)
    assert MultiLabel().fit(train.X, train.Y).score(test.X, test.Y) > floor
