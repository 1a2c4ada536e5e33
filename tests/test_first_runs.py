"""Compiling works whatever state the cache and the installation are in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skstruct

# Two small kernels, and how many of them came from the cache.
CODE = """
import numpy as np
from skstruct.linear.gradient import Gradient, flush_into
gradient = Gradient.create(1, 8)
tables = [np.zeros((1, 8), kind) for kind in (np.float32, np.float64)]
for into in tables:
    gradient.add(0, 0, 3.0)
    flush_into(gradient, 2.0, into)
print(np.sum(tables), sum(flush_into.stats.cache_hits.values()))
"""


def start(prelude="", **environment):
    env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    return subprocess.Popen([sys.executable, "-c", prelude + CODE], env=env, stdout=subprocess.PIPE)


def answer(process):
    return process.communicate()[0].decode().split()


def entries(cache):
    return sorted(cache.glob("*/*"))


def test_two_first_runs_at_once_leave_a_whole_cache_and_mixed_up_entries_are_mended(tmp_path):
    both = [start(SKSTRUCT_CACHE=tmp_path) for _ in range(2)]
    assert [answer(process)[0] for process in both] == ["12.0", "12.0"]
    assert answer(start(SKSTRUCT_CACHE=tmp_path)) == ["12.0", "2"]
    shutil.copy(*entries(tmp_path))
    assert [answer(start(SKSTRUCT_CACHE=tmp_path))[1] for _ in range(2)] == ["1", "2"]


def test_a_full_disk_does_not_fill_the_cache_with_scraps(tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    for _ in range(2):
        process = start(limit, SKSTRUCT_CACHE=tmp_path, PYTHONDONTWRITEBYTECODE=1)
        assert answer(process) == ["12.0", "0"]
    assert len(entries(tmp_path)) == 2


def test_nothing_is_written_to_the_installation_even_without_a_home(tmp_path):
    shutil.copytree(Path(skstruct.__file__).parent, tmp_path / "skstruct")
    before, nowhere = sorted(tmp_path.rglob("*")), tmp_path / "skstruct" / "py.typed" / "home"
    unset = dict.fromkeys(["SKSTRUCT_CACHE", "XDG_CACHE_HOME", "LOCALAPPDATA"], "")
    process = start(PYTHONPATH=tmp_path, PYTHONDONTWRITEBYTECODE=1, HOME=nowhere, **unset)
    assert answer(process) == ["12.0", "0"]
    assert sorted(tmp_path.rglob("*")) == before
