"""Models that earlier releases saved still open, and predict what they did."""

import json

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
