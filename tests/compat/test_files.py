"""CRFsuite's model files, and those that `CRF.save` writes."""

import struct
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import sklearn_crfsuite

import skstruct
from skstruct.compat import CRF
from skstruct.formats import FormatError
from skstruct.formats.model_file import read_model, write_model

X = [[["a"], ["b"]]]


@pytest.fixture(scope="module")
def small():
    """The bytes of a CRFsuite model with two attributes, two labels and three features."""
    peer = sklearn_crfsuite.CRF().fit(X, [["p", "q"]])
    return Path(peer.modelfile.name).read_bytes()


def opened(content, folder):
    (folder / "model").write_bytes(content)
    return CRF(model_filename=folder / "model")


def test_a_crfsuite_file_gives_the_same_tags_and_marginals(peer, held_out):
    model, X = CRF(model_filename=peer.modelfile.name), held_out[0]
    assert model.predict(X).tolist() == peer.predict(X).tolist()
    found, expected = (list(chain(*each.predict_marginals(X))) for each in (model, peer))
    assert found == [pytest.approx(item, abs=1e-6) for item in expected]
    assert model.state_features_ == pytest.approx(peer.state_features_, abs=1e-6)
    assert model.transition_features_ == pytest.approx(peer.transition_features_, abs=1e-6)
    assert (model.classes_, model.attributes_) == (peer.classes_, peer.attributes_)
    assert model.size_ == Path(peer.modelfile.name).stat().st_size


def test_a_crfsuite_file_without_attributes(train):
    peer = sklearn_crfsuite.CRF(c1=1e6).fit(*train)
    assert CRF(model_filename=peer.modelfile.name).predict_single(X[0]) == peer.predict_single(X[0])


def test_odd_names_are_kept_exactly(tmp_path):
    X, y = [[[b"\xff"], [b"\xfe"], ["a\nb "], [""]]], [["p", "q", "r", "s"]]
    peer = sklearn_crfsuite.CRF().fit(X, y)
    CRF(model_filename=peer.modelfile.name).save(tmp_path / "saved")
    assert [skstruct.load(tmp_path / "saved").predict_single([item]) for item in X[0]] == [
        [label] for label in y[0]
    ]


def test_every_truncation_is_refused(small, tmp_path):
    for size in [*range(130), *range(130, len(small), 97), len(small) - 1]:
        with pytest.raises(FormatError):
            opened(small[:size], tmp_path).predict(X)


def test_any_damaged_word_gives_one_line_or_a_usable_model(small, tmp_path):
    in_use = {at for at in range(len(small) - 3) if any(small[at : at + 4])}
    outcomes = set()
    for at in sorted(in_use | set(range(120))):
        try:
            model = opened(small[:at] + b"\xff" * 4 + small[at + 4 :], tmp_path)
            outcomes.add(len(model.predict_single(X[0])))
        except FormatError as error:
            outcomes.add(str(error).count("\n"))
    assert outcomes == {0, 2}


@pytest.mark.parametrize(
    ("at", "replacement", "message"),
    [
        (12, struct.pack("<I", 101), "version 101"),
        (20, struct.pack("<I", 3), "table of labels is damaged"),
        (28, struct.pack("<I", 10**6), "table of features is out of bounds"),
        (60, struct.pack("<I", 2), "feature 0 has a kind"),
        (64, struct.pack("<I", 2), "feature 0 has a kind, attribute"),
        (108, struct.pack("<I", 2), "feature 2 has a kind, attribute or label"),
        (84, struct.pack("<II", 0, 0), "feature is listed twice"),
        (72, struct.pack("<d", np.nan), "not finite"),
        (2200, b"q", "name in the table of labels is listed twice"),
        (2201, b"!", "name in the table of labels is damaged"),
    ],
)
def test_the_fault_is_named(small, tmp_path, at, replacement, message):
    with pytest.raises(FormatError, match=message):
        opened(small[:at] + replacement + small[at + len(replacement) :], tmp_path).predict(X)


def test_save_and_load(train, held_out, tmp_path):
    model = CRF(c1=np.float64(0.2), max_iterations=20).fit(*train)
    model.save(tmp_path / "saved")
    copy = skstruct.load(tmp_path / "saved")
    assert copy.get_params() == model.get_params()
    assert copy.state_features_ == model.state_features_
    assert (copy.predict_marginals(held_out[0]) == model.predict_marginals(held_out[0])).all()


def test_fit_replaces_the_named_file_with_one_that_opens_again(small, train, tmp_path):
    model = opened(small, tmp_path)
    assert model.classes_ == ["p", "q"]
    model.fit(*train)
    assert CRF(model_filename=tmp_path / "model").state_features_ == model.state_features_ != {}
    assert skstruct.load(tmp_path / "model").model_filename is None


def test_a_failed_fit_leaves_the_file(small, tmp_path):
    with pytest.raises(ValueError, match="no examples"):
        opened(small, tmp_path).fit([], [])
    assert (tmp_path / "model").read_bytes() == small


def test_a_path_that_cannot_be_written_is_refused_before_the_data_is_read(tmp_path):
    with pytest.raises(FormatError, match="cannot be written"):
        CRF(model_filename=tmp_path / "missing" / "model").fit(None, None)


def test_a_saved_file_cannot_choose_a_file_to_overwrite(ours, tmp_path):
    ours.save(path := tmp_path / "saved")
    header, arrays = read_model(path)
    header["params"]["model_filename"] = str(tmp_path / "other")
    write_model(path, header, arrays)
    assert skstruct.load(path).model_filename is None


@pytest.mark.parametrize("shift", [-(10**6), 10**6])
def test_a_saved_feature_out_of_range_is_refused(ours, tmp_path, shift):
    ours.save(path := tmp_path / "saved")
    header, arrays = read_model(path)
    cells = header["task"]["cells"]["value"]
    write_model(path, header, {**arrays, cells: arrays[cells] + shift})
    with pytest.raises(FormatError, match="out of range"):
        skstruct.load(path)
