"""Floors on accuracy with defaults, on development data or a part of the training data."""

import itertools

import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score

from skstruct import MultiLabel, Tagger
from skstruct.formats import read_arff, read_columns, read_conllu
from skstruct.metrics import tagging_report

FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize(
    ("options", "floor"), [({}, 0.92), ({"objective": "max-loss", "search": "greedy"}, 0.91)]
)
def test_hungarian_parts_of_speech(data, options, floor):
    train, dev = (read_conllu(data / f"ud-hungarian-szeged/{s}.conllu") for s in ("train", "dev"))
    assert Tagger(**options).fit(*train).score(*dev) > floor


def test_entities(data):
    train, (X, y) = (read_columns(data / f"wnut17/{split}.conll") for split in ("train", "dev"))
    assert tagging_report(y, Tagger().fit(*train).predict(X))["entity_f1"] > 0.2


def test_handwritten_letters(data):
    with np.load(data / "ocr-letters/letters.npz") as letters:
        starts, training = letters["lengths"].cumsum()[:-1], letters["folds"] == 1
        X, y = (list(itertools.compress(np.split(letters[n], starts), training)) for n in "Xy")
    assert cross_val_score(Tagger(), X, y, cv=FOLDS).mean() > 0.75


@pytest.mark.parametrize(("name", "floor"), [("emotions", 0.6), ("enron", 0.55)])
def test_label_sets(data, name, floor):
    table = read_arff(data / f"multilabel/{name}-train.arff")
    assert cross_val_score(MultiLabel(), table.X, table.Y, cv=FOLDS).mean() > floor
