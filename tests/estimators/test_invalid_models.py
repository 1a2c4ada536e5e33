"""Model files with a sound container and checksum, but wrong contents."""

import copy
import functools
import operator
from unittest import mock

import numpy as np
import pytest
from estimators.samples import CASES

import skstruct
from skstruct import Tagger
from skstruct.estimators.persistence import encoding
from skstruct.formats import FormatError
from skstruct.formats.model_file import read_model, write_model

MISSING = object()


class ModelFile:
    """A saved model, to load with one value changed. Places are written as "task.labels.0"."""

    def __init__(self, model, folder):
        self.path = folder / "model"
        with mock.patch.object(encoding, "_LARGE", np.inf):  # so that each table is one array
            model.save(self.path)
        self.header, self.arrays = read_model(self.path)

    def load_with(self, place, change):
        """`change` is the new value, `MISSING`, or a function of the old value."""
        header, arrays = copy.deepcopy((self.header, self.arrays))
        *keys, key = (int(key) if key.isdigit() else key for key in place.split("."))
        holder = functools.reduce(operator.getitem, keys, header)
        if callable(change) and isinstance(holder[key], dict):
            holder, key = arrays, holder[key]["value"]
        if change is MISSING:
            del holder[key]
        else:
            holder[key] = change(holder[key]) if callable(change) else change
        write_model(self.path, header, arrays)
        return skstruct.load(self.path)

    def assert_refused(self, place, change):
        with pytest.raises(FormatError) as caught:
            self.load_with(place, change)
        [line] = str(caught.value).splitlines()
        assert line.startswith(f"{self.path}: the model is not valid: ")


def places(value, prefix=""):
    """Every key of a header, and the first entry of every list."""
    children = value if isinstance(value, dict) else {}
    for key, child in ({0: value[0]} if value and isinstance(value, list) else children).items():
        yield f"{prefix}{key}"
        yield from places(child, f"{prefix}{key}.")


def shorter(values):
    return values[:-1]


@pytest.mark.parametrize(
    ("place", "change"),
    [
        *[(key, MISSING) for key in ("estimator", "params", "task", "weights", "settings.seed")],
        ("estimator", "Pipeline"),
        ("params.colour", "red"),
        ("params.predict_search", "tabu"),
        ("params.predict_restarts", 0),
        ("params.n_jobs", "many"),
        ("task", []),
        ("settings.seed", 2**64),
        ("settings.seed", "seven"),
        ("history", 3),
        ("metadata", {"$": "eval", "value": "1"}),
        ("weights.value", "no such array"),
        ("weights", shorter),
        ("weights", lambda table: table[:, :-1]),
        ("weights", np.ravel),
        ("weights", lambda table: table * np.nan),
        ("weights", lambda table: table.astype(np.int32)),
        ("weights", lambda table: table.astype(np.float16)),
    ],
)
def test_faults_of_any_model(fitted, tmp_path, place, change):
    ModelFile(fitted, tmp_path).assert_refused(place, change)


@pytest.mark.parametrize(
    ("place", "change"),
    [
        ("labels", []),
        ("labels", shorter),
        ("labels", lambda labels: labels[:1] * len(labels)),
        ("labels.0", None),
        ("labels.0", ["a list"]),
        ("miss_cost", -1),
        ("items.words", None),
        ("items.words", {}),
        ("items.words.words", shorter),
        ("items.words.values", shorter),
        ("items.words.values.0", shorter),
        ("items.words.codes", lambda codes: codes + 1000),
        ("items.words.codes", np.negative),
        ("items.words.codes", lambda codes: codes.astype(float)),
        ("items.words.pair_keys", shorter),
        ("items.words.pair_keys.0", lambda keys: keys + 10**9),
        ("items.words.pair_keys.0", np.flip),
        ("items.attributes", None),
        ("items.attributes.names", shorter),
        ("items.attributes.names.0", 7),
        ("items.scaler", None),
        ("items.scaler.scales", shorter),
        ("items.scaler.scales", np.zeros_like),
        ("items.scaler.shifts", lambda shifts: shifts + np.inf),
    ],
)
def test_faults_of_a_tagger(tmp_path, place, change):
    x = [("the", {"short": True}), ("horse", {"length": 5})]
    model = Tagger().fit([x, x], [["D", "N"]] * 2)
    ModelFile(model, tmp_path).assert_refused(f"task.{place}", change)


@pytest.mark.parametrize(
    ("name", "place", "change"),
    [
        ("MultiLabel", "n_labels", 17),
        ("MultiLabel", "n_labels", 10**12),
        ("MultiLabel", "pairs", False),
        ("MultiLabel", "cardinality", [17, None]),
        ("MultiLabel", "cardinality", [2, 1]),
        ("MultiLabel", "feature_names", ["one"]),
        ("MultiLabel", "scaler.scales", np.negative),
        ("StructuredModel", "n_features", 1000),
        ("StructuredModel", "n_pair_features", -1),
        ("StructuredModel", "structure", "Trees"),
        ("StructuredModel", "structure.$", "Forests"),
        ("StructuredModel", "structure.value.root", "none"),
    ],
)
def test_faults_of_other_models(tmp_path, name, place, change):
    ModelFile(CASES[name].fit(max_iter=1), tmp_path).assert_refused(f"task.{place}", change)


@pytest.mark.parametrize("change", [MISSING, None, -1, 0.5, "text", [], {}])
def test_a_file_that_loads_can_predict(case, fitted, tmp_path, change):
    file = ModelFile(fitted, tmp_path)
    broken = {}
    for place in places({**file.header, "params": {}}):
        try:
            assert len(file.load_with(place, change).predict(case.X[:2])) == 2
        except FormatError:
            continue
        except Exception as error:
            broken[place] = error
    assert not broken
