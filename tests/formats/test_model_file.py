import pickle

import numpy as np
import pytest
import safetensors.numpy

from skstruct.formats import FormatError, model_file
from skstruct.formats.model_file import read_model, write_model

HEADER = {"names": ["a\nb ", "\ud83d", "\ud83d\ude00", "😀", "\0", "名"], "labels": [1, 2.5, True]}
ARRAYS = {
    "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "empty": np.zeros((0, 3)),
    "scalar": np.array(7),
    "mask": np.array([True, False]),
}


@pytest.fixture
def model(tmp_path):
    write_model(tmp_path / "model", HEADER, ARRAYS)
    return tmp_path / "model"


def test_round_trip(model):
    header, arrays = read_model(model)
    assert header == HEADER
    assert arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_equal_content_gives_equal_bytes(model, tmp_path):
    write_model(tmp_path / "again", dict(reversed(HEADER.items())), dict(reversed(ARRAYS.items())))
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_every_truncation_and_every_changed_byte_is_noticed(model, write):
    content = model.read_bytes()
    for position, byte in enumerate(content):
        changed = content[:position] + bytes([byte ^ 1]) + content[position + 1 :]
        for damaged in (content[:position], changed):
            with pytest.raises(FormatError):
                read_model(write(damaged))


def test_truncation_is_named(model, write):
    with pytest.raises(FormatError, match="truncated"):
        read_model(write(model.read_bytes()[:-1]))


@pytest.mark.parametrize(
    "content",
    [b"", b"word\ttag\n", pickle.dumps(HEADER), safetensors.numpy.save({"w": np.ones(2)})],
)
def test_files_of_another_kind(write, content):
    with pytest.raises(FormatError, match="not a skstruct model"):
        read_model(write(content))


def test_a_newer_format(model, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(model_file, "FORMAT_VERSION", 99)
        write_model(model, HEADER, ARRAYS)
    with pytest.raises(FormatError, match=r"newer format 99.*upgrade"):
        read_model(model)
