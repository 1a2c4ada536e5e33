"""Models of the structures that joined format 2 after its first release.

To save one for a new structure, add it to `CASES` and run this file with `tests` on `PYTHONPATH`.
"""

import json
import pickle

import numpy as np
import pytest
from saved_models.cases import FOLDER, PATH, behaviour

from skstruct import StructuredModel, load
from skstruct.structures import (
    Alignments,
    Chains,
    DAGs,
    Labelings,
    Matchings,
    Partitions,
    Segmentations,
    Spans,
    Trees,
)

SAVED = FOLDER / "later-structures"


def inputs(*shapes, extra=()):
    tables = [np.sin(np.arange(np.prod(shape)) ** 2).reshape(shape) for shape in shapes]
    return [(*(np.cos(k * table) for table in tables), *extra) for k in (2, 5, 7)]


Y = [[0, 1, 1], [1, 0, 1], [0, 0, 1]]
CASES = {
    "chains": (Chains(), inputs((3, 2, 2), (2, 2, 3)), Y),
    "partitions": (Partitions(loss="b-cubed"), [x for (x,) in inputs((3, 3, 4))], Y),
    "antecedents": (Partitions(linkage="best"), [x for (x,) in inputs((3, 3, 4))], Y),
    "stepwise": (Chains(), inputs((3, 2, 2), (2, 2, 2, 3)), Y),
    "segmentations": (
        Segmentations(),
        inputs((3, 2, 2, 2), (2, 2, 3)),
        [[(0, 0, k), (1, k, 3)] for k in (1, 2, 1)],
    ),
    "spans": (
        Spans(kind="nested", max_width=2),
        [x for (x,) in inputs((3, 4, 2, 5))],
        [[(0, 0, 2), (1, 1, 2)], [], [(1, 2, 3)]],
    ),
    "alignments": (
        Alignments(moves=[(1, 1), (1, 0)]),
        [x for (x,) in inputs((3, 2, 2, 3))],
        [[(0, 0, k), (1, 1 - k, 1 - k)] for k in (0, 1, 0)],
    ),
    "projective": (
        Trees(projective=True),
        [x for (x,) in inputs((3, 3, 4))],
        [[-1, 0, 0], [1, -1, 1], [2, 0, -1]],
    ),
    "labelings": (Labelings(), inputs((3, 2, 2), (3, 2, 2, 1), extra=[PATH]), Y),
    "dags": (
        DAGs(root="fixed", n_labels=2),
        inputs((3, 3, 2, 2), (18, 18, 1)),
        [[[0, 1, k], [0, 0, 2], [0, 0, 0]] for k in range(3)],
    ),
    "matchings": (Matchings(partial=True), inputs((2, 3, 2), (6, 6, 1)), [[2, 0], [1, -1], [0, 1]]),
}


@pytest.mark.parametrize("name", CASES)
def test_its_file_and_its_pickle_still_open(name, tmp_path):
    outputs, numbers = json.loads((SAVED / f"{name}.json").read_text())
    path = SAVED / f"{name}.model"
    for model in (load(path), pickle.loads((SAVED / f"{name}.pickle").read_bytes())):
        assert repr(model.structure) == repr(CASES[name][0])
        assert behaviour(model, CASES[name][1]) == (outputs, pytest.approx(numbers, rel=1e-6))
        model.save(tmp_path / "model")
        assert behaviour(load(tmp_path / "model"), CASES[name][1])[0] == outputs


if __name__ == "__main__":
    SAVED.mkdir(exist_ok=True)
    for name, (structure, X, y) in CASES.items():
        if not (SAVED / f"{name}.model").exists():
            model = StructuredModel(structure).fit(X, y)
            model.save(SAVED / f"{name}.model")
            (SAVED / f"{name}.pickle").write_bytes(pickle.dumps(model))
            (SAVED / f"{name}.json").write_text(json.dumps(behaviour(model, X)) + "\n")
