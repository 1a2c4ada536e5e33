"""After `skstruct compile`, a new process compiles nothing."""

import os
import pickle
import stat
import subprocess
import sys

import pycrfsuite
import pytest
from saved_models.cases import CASES, FOLDER, OWN_CODE

from skstruct import Tagger, load_predictor

pytestmark = pytest.mark.slow

SAVED = FOLDER / "format-2"
SERVE = """
import pickle, sys
from numba.core import event
from skstruct import load_predictor

with event.install_recorder("numba:run_pass") as passes:
    for path, X in pickle.load(sys.stdin.buffer):
        model = load_predictor(path)
        model.predict(X), model.predict(X[:1]), model.predict_top_k(X, 2)
print(len(passes.buffer))
"""


def run(*arguments, given=b"", umask=-1, **environment):
    env = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, input=given, env=env, capture_output=True, umask=umask)


def n_compiled(names, **environment):
    jobs = [(SAVED / f"{name}.model", CASES[name][2]) for name in names]
    done = run("-c", SERVE, given=pickle.dumps(jobs), **environment)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def test_a_portable_cache_serves_another_cpu_and_user_without_being_written(tmp_path):
    cache = {"SKSTRUCT_CACHE": tmp_path / "cache"}
    command = "-m", "skstruct", "compile", "--portable", SAVED / "tagger.model"
    assert run(*command, umask=0o077, **cache).returncode == 0
    entries = sorted((tmp_path / "cache").rglob("*"))
    for entry in [tmp_path / "cache", *entries]:
        assert stat.S_IMODE(entry.stat().st_mode) == (0o755 if entry.is_dir() else 0o644)
        entry.chmod(0o555)
    assert n_compiled(["tagger"], **cache) == 0
    assert sorted((tmp_path / "cache").rglob("*")) == entries


def test_an_unwritable_cache_fails_the_command_and_otherwise_warns_once(tmp_path):
    (tmp_path / "file").write_text("the dog\n")
    cache, model = {"SKSTRUCT_CACHE": tmp_path / "file" / "cache"}, tmp_path / "model"
    Tagger().fit([["the", "dog"]], [["D", "N"]]).save(model)
    done = run("-m", "skstruct", "compile", "--quiet", model, **cache)
    assert done.returncode == 1
    [line] = done.stderr.decode().splitlines()
    assert "set SKSTRUCT_CACHE to a writable folder" in line
    done = run("-m", "skstruct", "predict", model, tmp_path / "file", "--text", **cache)
    assert done.returncode == 0
    assert done.stderr.decode().count("warning: compiled code cannot be kept") == 1


def test_models_of_every_kind_need_no_more_compiling(tmp_path):
    names = sorted(CASES.keys() - OWN_CODE.keys() - {"crf"})
    assert n_compiled(["tagger"], SKSTRUCT_CACHE=tmp_path, NUMBA_OPT=0) > 0
    paths = [SAVED / f"{name}.model" for name in names]
    done = run("-m", "skstruct", "compile", *paths, SKSTRUCT_CACHE=tmp_path, NUMBA_OPT=0)
    assert done.returncode == 0, done.stderr
    assert n_compiled(names, SKSTRUCT_CACHE=tmp_path, NUMBA_OPT=0) == 0


def test_a_crf_compiles_from_either_kind_of_file(tmp_path):
    model, (X, y) = load_predictor(SAVED / "crf.model"), CASES["crf"][1]
    assert model.predict(X).tolist() == y
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.append(X[0], y[0])
    trainer.train(str(tmp_path / "own.crfsuite"))
    for path in SAVED / "crf.model", tmp_path / "own.crfsuite":
        done = run(
            "-m", "skstruct", "compile", path, SKSTRUCT_CACHE=tmp_path / "cache", NUMBA_OPT=0
        )
        assert done.returncode == 0, done.stderr
    assert any((tmp_path / "cache").iterdir())


def test_everything_compiles():
    done = run("-m", "skstruct", "compile")
    assert done.returncode == 0, done.stderr
    assert all(f"Compiling for {name}\n" in done.stderr.decode() for name in ("Parser", "Trees"))
