"""The compile cache, the vector arithmetic and running without the compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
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


# Modules to add to a copy of the package. The kernels' module imports none of the classes.
MODULES = {
    "constant": "STEP = 1",
    "callee": """
from skstruct.added import (
    constant,
)
@inline
def step(x):
    return x + constant.STEP
""",
    "kernels": """
@optional_method("size")
def size(box):
    return 0
@kernel
def measure(nested):
    return size(nested[0])
@kernel
def double(x):
    return 2 * x
""",
    "stepping": """
from skstruct.added.callee import step
@kernel
def advance(x):
    return step(x)
""",
    "box": """
from skstruct.added.callee import step
@compiled_methods
class Box(NamedTuple):
    side: int
    def size(self):
        return step(self.side) * 10
""",
    "bare": """
class Bare(NamedTuple):
    side: int
""",
    "extension": """
from skstruct.added.bare import Bare
register_method(Bare, "size", inline(lambda box: 7))
""",
}
HEADER = "from typing import NamedTuple\nfrom skstruct.compiled.jit import *\n"
# Prints each result, with a star if it had to be compiled.
CALLS = """
from skstruct.added import bare, box, extension, kernels, stepping
def call(kernel, argument):
    before = kernel.stats.cache_misses.total()
    print(kernel(argument), "*" * (kernel.stats.cache_misses.total() - before), sep="", end=" ")
call(kernels.double, 2)
call(stepping.advance, 2)
call(kernels.measure, (box.Box(2),))
call(kernels.measure, (bare.Bare(2),))
"""


@pytest.fixture
def added(tmp_path, monkeypatch):
    """The folder of `MODULES`, in a copy of the package that `run` uses, with an empty cache."""
    folder = shutil.copytree(Path(skstruct.__file__).parent, tmp_path / "src/skstruct") / "added"
    folder.mkdir()
    (folder / "__init__.py").touch()
    for name, source in MODULES.items():
        (folder / f"{name}.py").write_text(HEADER + source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    monkeypatch.setenv("SKSTRUCT_CACHE", str(tmp_path / "cache"))
    return folder


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_recompiles_only_what_depends_on_it(added, tmp_path):
    assert run(CALLS) == "4* 3* 30* 7*"
    edit(added / "constant.py", "STEP = 1", "STEP = 11")
    assert run(CALLS) == "4 13* 130* 7"
    edit(added / "box.py", "* 10", "* 100")
    edit(added / "extension.py", "7", "77")
    assert run(CALLS) == "4 13 1300* 77*"
    assert run(CALLS, PYTHONPATH=(tmp_path / "src").rename(tmp_path / "moved")) == "4 13 1300 77"


def test_an_edit_after_import_does_not_store_old_code_as_new(added):
    prelude = """
from pathlib import Path
from skstruct.added import constant, stepping
Path(constant.__file__).write_text("STEP = 11")
"""
    assert run(prelude + CALLS) == "4* 3* 30* 7*"
    assert run(CALLS) == "4 13* 130* 7"


def test_a_users_types_and_kernels_are_not_stored(added, tmp_path):
    code = """
from skstruct.added.kernels import measure
@compiled_methods
class Own(NamedTuple):
    side: int
    def size(self):
        return self.side
print(measure((Own(5),)), kernel(lambda x: x + 1)(5))
"""
    assert run(HEADER + code) == "5 6"
    assert not (tmp_path / "cache").exists()


def test_only_the_ten_versions_last_used_are_kept(tmp_path):
    run(DOT, SKSTRUCT_CACHE=tmp_path)
    (entry,) = tmp_path.glob("*/*")
    entry.unlink()
    others = [entry.with_name(f"version-{age}") for age in range(12)]
    for age, other in enumerate(others):
        other.touch()
        os.utime(other, (1000 - age, 1000 - age))
    run(DOT, SKSTRUCT_CACHE=tmp_path)
    assert set(tmp_path.glob("*/*")) == {entry, *others[:9]}


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    run(DOT, SKSTRUCT_CACHE=tmp_path)
    (entry,) = tmp_path.glob("*flush_into*/*")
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
