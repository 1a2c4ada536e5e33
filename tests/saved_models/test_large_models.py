"""Models with sparse weights or dense features. Run this file to save a new case."""

import json
import pickle

import numpy as np
import pytest
from saved_models.cases import FOLDER, behaviour

from skstruct import MultiLabel, Tagger, load
from skstruct.linear.sparse_weights import MANY_LABELS, SparseWeights

SAVED = FOLDER / "large"
N = MANY_LABELS + 4
WORDS = [[f"w{label % 9}" for label in range(start, start + 4)] for start in range(0, N, 4)]
DENSE = np.sin(np.arange(N * 40).reshape(N, 40) ** 2)
CASES = {
    "sparse-tagger": (Tagger, WORDS, np.arange(N).reshape(-1, 4).tolist()),
    "sparse-label-sets": (MultiLabel, DENSE[:, :2], np.eye(N, dtype=int)),
    "dense-tagger": (Tagger, np.split(DENSE, 26), np.split(DENSE[:, :3].argmax(axis=1), 26)),
}


@pytest.mark.parametrize("name", CASES)
def test_its_file_and_its_pickle_still_open(name):
    outputs, numbers = json.loads((SAVED / f"{name}.json").read_text())
    pickled = (SAVED / f"{name}.pickle").read_bytes()
    for model in load(SAVED / f"{name}.model"), pickle.loads(pickled):
        assert isinstance(model._weights, SparseWeights) == name.startswith("sparse")
        assert behaviour(model, CASES[name][1][:2]) == (outputs, pytest.approx(numbers, rel=1e-6))


if __name__ == "__main__":
    SAVED.mkdir(exist_ok=True)
    for name, (kind, X, y) in CASES.items():
        if not (SAVED / f"{name}.model").exists():
            model = kind(max_iter=1).fit(X, y)
            model.save(SAVED / f"{name}.model")
            (SAVED / f"{name}.pickle").write_bytes(pickle.dumps(model))
            (SAVED / f"{name}.json").write_text(json.dumps(behaviour(model, X[:2])) + "\n")
