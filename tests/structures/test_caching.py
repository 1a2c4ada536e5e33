"""A user's code is compiled once, and again whenever anything that it uses has changed."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from skstruct.compiled import freezing

HELPERS = """
import numba
FACTOR = {factor}

@numba.njit
def scaled(value):
    return FACTOR * value
"""
SCRIPT = """
import helpers
from numba.core import event
from skstruct.structures import CompiledStructure

x = object()  # which no method reads

class Signs(CompiledStructure):
    x = 1
    def draw(self, y, shape, rng): y[0] = rng.integers(2)
    def improve(self, y, scores): return 0
    def count_parts(self, y, counts): counts[0] = helpers.scaled(y[0] * self.x)
    def distortion(self, y_true, y): return y_true[0] != y[0]

with event.install_recorder("numba:compile") as compiled:
    print(Signs().given([[1.0]]).top_k(1)[0][0].score, bool(compiled.buffer))
"""


def test_a_second_process_compiles_nothing_unless_a_callee_has_changed(tmp_path):
    def run(factor):
        (tmp_path / "helpers.py").write_text(HELPERS.format(factor=factor))
        environment = os.environ | {"SKSTRUCT_CACHE": str(tmp_path / "cache")}
        options = {"cwd": tmp_path, "env": environment, "text": True}
        return subprocess.check_output([sys.executable, "-B", "-c", SCRIPT], **options).split()

    assert run(2) == ["2.0", "True"]
    folders = set((tmp_path / "cache").iterdir())
    assert run(2) == ["2.0", "False"]
    assert run(3) == ["3.0", "True"]
    assert set((tmp_path / "cache").iterdir()) == folders


def described(source, **scope):
    exec(source, scope)
    return freezing.of_function(scope["f"])


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return {}",
        "G = {}\ndef f(): return G",
        "G = np.full(2, {})\ndef f(): return [G[i] for i in range(2)]",
        "def f(a={}): return a",
        "f = (lambda a: lambda: a)({})",
        "G = {}\ng = numba.njit(lambda: G)\ndef f(): return g()",
        "g = numba.njit(lambda: 1, fastmath={} == 1)\ndef f(): return g()",
        "g = (np.sin, np.cos, np.tan)[{}]\ndef f(): return g(1)",
    ],
)
def test_whatever_is_compiled_in_changes_the_description(source):
    first, again, other = (described(source.format(n), np=np, numba=numba) for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("value", [lambda: 1, [1], numba.njit("i8()")(lambda: 1), pytest.approx])
def test_what_cannot_be_described_is_not_cached(value):
    with pytest.raises(freezing.OpaqueError):
        described("def f(): return g()", g=value)


def test_a_callee_that_holds_an_older_global_is_compiled_anew():
    exec("g = njit(lambda: G)\ndef f(): return g()", scope := {"G": 1, "njit": numba.njit})
    assert scope["g"]() == 1
    scope["G"] = 2
    assert freezing.frozen(scope["f"], __name__, "copy")() == 2
