"""The compile cache, the vector arithmetic and running without the compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import skstruct
from skstruct.compiled.exponentials import exp_lanes
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import largest, load, store, total

DOT = """
import numpy as np
from skstruct.linear.gradient import Gradient, flush_into
gradient, into = Gradient.create(1, 8), np.zeros((1, 8))
gradient.add(0, 0, 3.0)
flush_into(gradient, 2.0, into)
print(into[0, 0], sum(flush_into.stats.cache_hits.values()))
"""


def run(code, **environment):
    environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def test_the_cache_is_reused_and_follows_a_callee_in_another_file(tmp_path):
    package = Path(shutil.copytree(Path(skstruct.__file__).parent, tmp_path / "skstruct"))
    where = {"PYTHONPATH": tmp_path, "SKSTRUCT_CACHE": tmp_path / "cache"}
    assert [run(DOT, **where), run(DOT, **where)] == ["6.0 0", "6.0 1"]
    lanes = package / "compiled" / "lanes.py"
    lanes.write_text(lanes.read_text().replace('"fmul"', '"fadd"'))
    assert run(DOT, **where) == "5.0 0"


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    run(DOT, SKSTRUCT_CACHE=tmp_path)
    (entry,) = tmp_path.glob("*/*flush_into*")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert run(DOT, SKSTRUCT_CACHE=tmp_path) == "6.0 0"
    assert run(DOT, SKSTRUCT_CACHE=entry / "below-a-file") == "6.0 0"


def test_the_interpreter_learns_what_compiled_code_does():
    code = """
from skstruct import Tagger
X, y = [["a", "b", "c"], ["c", "b"]], [[0, 1, 2], [2, 0]]
for options in ({"search": "augmented"}, {"objective": "conditional"}):
    print(Tagger(max_iter=3, **options).fit(X, y).transitions_.round(4))
"""
    assert run(code, NUMBA_DISABLE_JIT=1) == run(code)


@kernel
def exponentiate(values):
    vector = exp_lanes(load(values, 0, 0))
    store(values, 0, 0, vector)
    return total(vector), largest(vector)


@given(st.lists(st.floats(-700, 0) | st.just(-np.inf) | st.just(-800.0), min_size=8, max_size=8))
def test_vector_exponentials(values):
    table, expected = np.array([values]), np.exp(values)
    results = exponentiate(table)
    np.testing.assert_allclose(table[0], expected, rtol=1e-15)
    np.testing.assert_allclose(results, [expected.sum(), expected.max()], rtol=1e-15)
