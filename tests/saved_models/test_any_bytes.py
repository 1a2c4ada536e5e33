"""Whatever a model file holds, it gives a model that works or one line that says what is wrong."""

import json
import operator
from contextlib import suppress

import numpy as np
import pycrfsuite
import pytest
from formats.damage import damaged
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from saved_models.cases import CASES, FOLDER, ITEMS, OWN_CODE, TAGS

from skstruct import load
from skstruct.cli import main
from skstruct.compat import CRF
from skstruct.estimators.persistence.encoding import from_plain
from skstruct.formats import FormatError
from skstruct.formats.model_file import FORMAT_VERSION, read_model, write_model

LATEST = FOLDER / f"format-{FORMAT_VERSION}"
SAVED = sorted(CASES)
VALUES = [None, True, -1, 0, 3, 2**31, 10**12, 10**30, 0.5, float("nan"), "", "a", [], [[]], {}]
ARRAY_CHANGES = [
    lambda array: array[:0],
    lambda array: array[1:],
    lambda array: array[::-1],
    lambda array: array.reshape(-1)[:1].reshape(()) if array.size else array,
    lambda array: array[..., None],
    *(operator.methodcaller("astype", kind) for kind in (bool, "i1", "u8", "f2", "f8")),
]
fuzz = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of absurd but finite weights


def slots(holder):
    """Each container in a header with each of its keys, but for the bulk of long lists."""
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 3)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from slots(holder[key])


def check(path, name):
    try:
        model = load(path, **OWN_CODE.get(name, {}))
    except FormatError as error:
        [line] = str(error).splitlines()
        assert line.startswith(str(path))
        return
    assert main(["inspect", str(path)]) in (0, 1)
    X = CASES[name][2]
    with suppress(ValueError):  # it may now be a model of other inputs
        assert len(model.predict(X)) == len(X)


@pytest.mark.parametrize("name", SAVED)
@fuzz
@given(st.data())
def test_damaged_bytes(tmp_path, name, data):
    content = (LATEST / f"{name}.model").read_bytes()
    start = data.draw(damaged(content[:1000]) | st.binary())  # where the container is described
    (tmp_path / "model").write_bytes(start + content[1000:])
    check(tmp_path / "model", name)


@pytest.mark.parametrize("name", SAVED)
@fuzz
@given(st.randoms(use_true_random=True))
def test_a_changed_header_behind_a_valid_checksum(tmp_path, name, random):
    header, arrays = read_model(LATEST / f"{name}.model")
    (holder, key), (other, other_key) = random.choices(list(slots(header)), k=2)
    assume(key != "predict_restarts")  # which may rightly ask for any amount of work
    holder[key] = json.loads(json.dumps(random.choice([*VALUES, *[other[other_key]] * 5])))
    write_model(tmp_path / "model", header, arrays)
    check(tmp_path / "model", name)


@pytest.mark.parametrize("name", SAVED)
@fuzz
@given(st.randoms(use_true_random=True))
def test_a_changed_array_behind_a_valid_checksum(tmp_path, name, random):
    header, arrays = read_model(LATEST / f"{name}.model")
    key = random.choice([key for key in sorted(arrays) if arrays[key].size])
    if random.random() < 0.5:
        arrays[key] = random.choice(ARRAY_CHANGES)(arrays[key])
    else:
        content = arrays[key].reshape(-1).view(np.uint8)
        content[random.randrange(len(content))] = random.choice([0, 1, 0x7F, 0x80, 0xFF])
    write_model(tmp_path / "model", header, arrays)
    check(tmp_path / "model", name)


MASK, NUMBERS = {"$": "array", "value": "mask"}, {"$": "array", "value": "numbers"}


def sparse(shape, mask=MASK, values=NUMBERS):
    return {"$": "sparse", "value": [shape, mask, values]}


@pytest.mark.parametrize(
    "plain",
    [
        [sparse([64]), sparse([64])],
        sparse([65]),
        sparse(["a", 10**15]),
        sparse([[0], 10**15]),
        sparse([512], mask=sparse([64], values={"$": "array", "value": "bytes"})),
    ],
)
def test_a_small_file_cannot_ask_for_much_memory(plain):
    arrays = {"mask": np.zeros(8, np.uint8), "numbers": np.zeros(0), "bytes": np.zeros(0, np.uint8)}
    assert from_plain(sparse([8, 8]), arrays).shape == (8, 8)
    with pytest.raises(ValueError, match="array"):
        from_plain(plain, arrays)


@pytest.fixture(scope="module")
def crfsuite_model(tmp_path_factory):
    path, trainer = tmp_path_factory.mktemp("crfsuite") / "model", pycrfsuite.Trainer(verbose=False)
    for items, tags in zip(ITEMS, TAGS, strict=True):
        trainer.append(items, tags)
    trainer.train(str(path))
    return path.read_bytes()


@settings(fuzz, max_examples=200)
@given(st.data())
def test_damaged_bytes_of_a_crfsuite_model(crfsuite_model, tmp_path, data):
    size = len(crfsuite_model)
    content = data.draw(damaged(crfsuite_model) | st.binary().map(b"lCRF".__add__))
    (tmp_path / "model").write_bytes(content.ljust(size, b"\0"))  # or most would be just truncated
    with suppress(FormatError):
        assert len(CRF(model_filename=str(tmp_path / "model")).predict_single(ITEMS[0])) == 3
