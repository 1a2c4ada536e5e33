"""Saved models of `SpanTagger`. Run this file with `tests` on `PYTHONPATH` to add a new case."""

import json
import pickle

import pytest
from saved_models.cases import FOLDER

from skstruct import SpanTagger, load

SAVED = FOLDER / "span-taggers"
CASES = {
    "nested": (
        ["the Bank of Peru", "x-ray of Peru"] * 2,
        [[("ORG", 4, 16), ("LOC", 12, 16)], [("LOC", 9, 13)]] * 2,
        ["the Bank of Peru-X, 我们 é", "Peru " * 20],
    ),
    "tiling": (
        [list("我们的书")] * 2,
        [[(1, 0, 2), (2, 2, 3), (1, 3, 4)]] * 2,
        [list("书的我们a")],
    ),
}


def behaviour(model, X):
    ranked = [pair for own in model.predict_top_k(X, 2) for pair in own]
    return [list(map(list, spans)) for spans in model.predict(X)], [score for _, score in ranked]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_its_file_and_its_pickle_still_open(name):
    outputs, scores = json.loads((SAVED / f"{name}.json").read_text())
    pickled = pickle.loads((SAVED / f"{name}.pickle").read_bytes())
    for model in (load(SAVED / f"{name}.model"), pickled):
        assert behaviour(model, CASES[name][2]) == (outputs, pytest.approx(scores, rel=1e-6))


if __name__ == "__main__":
    SAVED.mkdir(exist_ok=True)
    for name, (X, y, new) in CASES.items():
        if not (SAVED / f"{name}.model").exists():
            model = SpanTagger().fit(X, y)
            model.save(SAVED / f"{name}.model")
            (SAVED / f"{name}.pickle").write_bytes(pickle.dumps(model))
            (SAVED / f"{name}.json").write_text(json.dumps(behaviour(model, new)) + "\n")
