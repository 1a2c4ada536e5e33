"""Models that earlier releases saved still open, and predict what they did."""

import json
import subprocess
import sys

import cloudpickle
import pytest
from saved_models.cases import CASES, FOLDER, OWN_CODE, behaviour

from skstruct import load
from skstruct.formats.model_file import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_still_opens(version):
    folder = FOLDER / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_text())
    assert expected
    for name, (outputs, numbers) in expected.items():
        model = load(folder / f"{name}.model", **OWN_CODE.get(name, {}))
        found = behaviour(model, CASES[name][2])
        assert found == (outputs, pytest.approx(numbers, rel=1e-6)), name


@pytest.mark.parametrize("name", CASES)
def test_saving_writes_the_bytes_of_the_first_release_with_this_format(name, tmp_path):
    saved = FOLDER / f"format-{FORMAT_VERSION}" / f"{name}.model"
    load(saved, **OWN_CODE.get(name, {})).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == saved.read_bytes()


SERVING = """
import json, pickle, sys
import numpy as np
from skstruct import load_predictor

predicted = {}
for name, (path, own_code, X) in pickle.load(sys.stdin.buffer).items():
    outputs = load_predictor(path, **own_code).predict(X)
    predicted[name] = [sorted(y) if type(y) is set else np.asarray(y).tolist() for y in outputs]
print(json.dumps([predicted, "sklearn" in sys.modules]))
"""


def test_a_fitted_model_predicts_without_scikit_learn():
    folder = FOLDER / f"format-{FORMAT_VERSION}"

    def n_nouns(x, y):  # pickled by value, since the module of the original imports estimators
        return y.count("NOUN")

    own_code = OWN_CODE | {"judged": {"output_features": n_nouns}}
    names = sorted(CASES.keys() - {"crf"})
    jobs = {n: (folder / f"{n}.model", own_code.get(n, {}), CASES[n][2]) for n in names}
    printed = subprocess.check_output(
        [sys.executable, "-c", SERVING], input=cloudpickle.dumps(jobs), cwd=FOLDER.parent
    )
    expected = json.loads((folder / "expected.json").read_text())
    assert json.loads(printed) == [{name: expected[name][0] for name in names}, False]
