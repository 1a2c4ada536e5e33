"""Parsing a sentence at a time, from state that is kept between calls."""

import subprocess
import sys

import numpy as np
import pytest
from estimators.single_calls import fork_amid_calls, one_by_one
from parsing.grammar import TEST, forms
from saved_models.cases import FOLDER

from skstruct.estimators.parser.scorers import PartCache
from skstruct.inference.candidates import KeptSearch
from skstruct.inference.tree.parts import CODE_BITS

X = [*TEST[0], [], *forms(TEST[0])]


def test_lengths_may_grow_and_shrink_between_calls(parser):
    words = [word for x in TEST[0] for word in x] * 4
    inputs = [words[:length] for length in (3, 0, 127, 128, 1, 520, 40)] + X
    assert one_by_one(parser, inputs) == parser.predict(inputs)


def test_later_calls_make_no_new_search(parser, monkeypatch):
    expected = parser.predict(X)
    parser.predict(X[-1:])
    monkeypatch.setattr(KeptSearch, "__init__", None)
    assert one_by_one(parser, X) == expected


def test_a_cache_of_parts_forgets_even_when_its_stamps_run_out():
    cache = PartCache.create(2)
    with np.errstate(over="ignore"):
        cache.start(2)
        key, slot = cache.locate(5)
        cache.keys[slot] = key
        for _ in range(2 ** (63 - CODE_BITS)):
            cache.start(2)
            assert cache.keys[slot] != cache.locate(5)[0] > 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_a_child_that_is_forked_amid_their_calls_parse_alike(parser):
    expected = parser.predict(X)
    one_by_one(parser, X)  # compiling holds a lock
    exit_code, found = fork_amid_calls(parser, X, expected, n_threads=4, n_copies=2)
    assert exit_code == 0
    assert found == [expected * 2] * 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "X"),
    [("format-2/parser.model", [["Dogs", "bark"], []]), ("annotator/tiny.model", ["A b.", ""])],
)
def test_serving_a_compiled_model_imports_nothing_that_only_training_needs(path, X, tmp_path):
    path = str(FOLDER / path)
    (tmp_path / "input.txt").write_text("Dogs\nbark\n")
    subprocess.run([sys.executable, "-m", "skstruct", "compile", path], check=True)
    code = f"""
import sys, skstruct.cli
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    model = skstruct.load_predictor({path!r})
    model.predict({X}[:1]), model.predict({X} * 20)
    assert skstruct.cli.main(["predict", {path!r}, "input.txt"]) == 0
assert not passes.buffer
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "numba" in modules
    assert not {"sklearn", "scipy.sparse", "scipy.special", "scipy.optimize"} & set(modules)
