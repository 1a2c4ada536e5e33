"""Pickles of earlier releases still open whole, and new ones name no private class."""

import copy
import gzip
import io
import json
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from saved_models.cases import FOLDER, OWN_CODE, TAGS, TOKENS
from saved_models.pickles import MANY, MODELS, NEW_TOKENS, observe, plain_values, unfitted

from skstruct import Tagger, load

FOLDERS = sorted(FOLDER.glob("pickles-*"))
every_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def unpickle(path):
    return pickle.loads(gzip.decompress(path.read_bytes()))


def check(model, folder, name):
    texts, numbers = json.loads((folder / "expected.json").read_text())[name]
    assert observe(model, MODELS[name][1]) == (texts, pytest.approx(numbers, rel=1e-6))


@every_folder
@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_and_can_be_copied_again(folder, name):
    model = unpickle(folder / f"{name}.pickle.gz")
    for twin in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        check(twin, folder, name)


@every_folder
@pytest.mark.parametrize("name", ["tagger", "parser", "crf", "judged", "plain", "pac_bayes"])
def test_an_unpickled_model_can_be_saved(folder, name, tmp_path):
    model, X = unpickle(folder / f"{name}.pickle.gz"), MODELS[name][1]
    model.save(tmp_path / "model")
    assert repr(load(tmp_path / "model", **OWN_CODE.get(name, {})).predict(X)) == repr(
        model.predict(X)
    )


@every_folder
def test_joblib_and_the_oldest_protocol(folder):
    for name in ("tagger", "parser", "crf"):
        check(joblib.load(folder / f"{name}.joblib"), folder, name)
    check(joblib.load(folder / "multilabel.joblib", mmap_mode="r"), folder, "multilabel")
    check(unpickle(folder / "tagger.protocol-0.gz"), folder, "tagger")


@every_folder
def test_a_model_remembers_its_data_and_its_calibration(folder):
    model = unpickle(folder / "calibrated.pickle.gz")
    for start, use in ((0, "trained"), (40, "tuned")):
        with pytest.raises(ValueError, match=f"{use} on 40 of these 40"):
            model.certify(MANY[start : start + 40], MANY[start : start + 40] > 0)
    assert model.predict_confidence(MANY[80:]).shape == (40, 3)
    assert model.set_params(warm_start=True).fit(MANY, MANY > 0).gibbs_scale_ is None


@every_folder
def test_public_values(folder):
    assert unpickle(folder / "values.pickle.gz") == plain_values()
    assert repr(unpickle(folder / "unfitted.pickle.gz")) == repr(unfitted())
    expected = json.loads((folder / "expected.json").read_text())["results"]
    assert repr(unpickle(folder / "results.pickle.gz")) == expected


def test_an_old_pickle_needs_no_earlier_import():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([['Cats', 'bark']]))"
    pickled = gzip.decompress((FOLDERS[0] / "tokens.pickle.gz").read_bytes())
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickled)
    assert printed.strip() == b"[['NOUN', 'VERB']]"


def test_importing_the_package_imports_nothing_heavy():
    code = "import skstruct, sys; print(sys.modules.keys() & {'numpy', 'numba', 'sklearn'})"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"own_state"}))
def test_new_pickles_name_no_private_module(name):
    modules = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Watching(io.BytesIO(pickle.dumps(unpickle(FOLDERS[0] / f"{name}.pickle.gz")))).load()
    ours = {module for module in modules if module.startswith("skstruct")}
    assert ours <= {"skstruct", "skstruct.constraints"}


def test_attributes_may_refer_to_the_model_itself():
    model = Tagger().fit(TOKENS, TAGS)
    model.tag = model.predict
    twin = pickle.loads(pickle.dumps(model))
    assert twin.tag.__self__ is twin
    assert twin.tag(NEW_TOKENS) == model.predict(NEW_TOKENS)


def test_a_constraint_that_was_removed_is_not_pickled():
    model = Tagger(constraints=lambda x, y: True).fit(TOKENS, TAGS).set_params(constraints=None)
    assert pickle.loads(pickle.dumps(model)).predict(TOKENS) == TAGS


def test_only_a_deep_copy_has_weights_of_its_own():
    model = Tagger().fit(TOKENS, TAGS)
    assert np.shares_memory(copy.copy(model)._weights, model._weights)
    assert not np.shares_memory(copy.deepcopy(model)._weights, model._weights)
