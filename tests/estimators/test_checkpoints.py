"""A fit that is stopped and continued ends as an unbroken one does."""

import copy
import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from estimators.samples import CASES, refused, sentences
from parsing.grammar import DEV, TRAIN
from saved_models.cases import FOLDER, TAGS, TOKENS
from structures.mine import CompiledRankings, Hyphenations, rankings, words

from skstruct import Matcher, Parser, StructuredModel, Tagger, load
from skstruct.estimators import checkpoints
from skstruct.formats.model_file import read_model, write_model

X, Y = sentences(30)
Y = [["V", *tags[1:]] for tags in Y[:10]] + Y[10:]  # noise, so that no solver is done at once
HELD_OUT = CASES["Tagger"].X_new, CASES["Tagger"].y_new
MISLABELLED = HELD_OUT[0], [tags[::-1] for tags in HELD_OUT[1]]


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Of a checkpoint that is written after every epoch."""
    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)
    return tmp_path / "checkpoint"


def interrupt(record):
    raise KeyboardInterrupt


def stop_after_one_epoch(model, path, *data, **options):
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data, **options, checkpoint=path, callback=interrupt)


def outcome(model):
    history = [[item for item in own.items() if item[0] != "seconds"] for own in model.history_]
    return model._weights.tobytes(), history, model.best_epoch_


def check_resuming(model, path, *data, **options):
    """Stop after every single epoch. Return the unbroken model and the resumed one."""
    records = []
    unbroken = copy.deepcopy(model).fit(*data, **options, callback=records.append)
    for _ in records:
        stop_after_one_epoch(model, path, *data, **options)
    model.fit(*data, **options, checkpoint=path, callback=pytest.fail)
    assert outcome(model) == outcome(unbroken)
    assert all(a["seconds"] < b["seconds"] for a, b in itertools.pairwise(model.history_))
    return unbroken, model


@pytest.mark.parametrize(
    ("objective", "search", "solver", "more"),
    [
        ("margin", "exact", "online", {"l1": 1e-3}),
        ("margin", "augmented", "online", {}),
        ("margin", "exact", "subgradient", {}),
        ("margin", "exact", "frank-wolfe", {}),
        ("margin", "exact", "exponentiated", {}),
        ("conditional", "exact", "exponentiated", {"tol": 0.3, "l2": 0.5, "max_iter": 50}),
        ("conditional", "exact", "lbfgs", {"l1": 1e-2, "tol": 0.05, "max_iter": 50}),
        ("generative", "exact", "counting", {"max_iter": 50}),
    ],
)
def test_every_solver_resumes(path, objective, search, solver, more):
    model = Tagger(objective=objective, search=search, solver=solver, **{"max_iter": 4, **more})
    assert check_resuming(model, path, X, Y)[1].n_iter_ < 50


def test_early_stopping_resumes(path):
    model = Tagger(max_iter=50, patience=3, search="augmented", n_restarts=1)
    check_resuming(model, path, X, Y, dev=MISLABELLED)
    assert model.best_epoch_ < model.n_iter_ < 50


def test_every_estimator_resumes_from_a_warm_start(path, case):
    model = case.make(max_iter=3, warm_start=True).fit(case.X, case.y)
    importances, dev = np.arange(len(case.X)) % 3, (case.X_new, case.y_new)
    check_resuming(model, path, case.X, case.y, sample_weight=importances, dev=dev)


def test_a_parser_resumes_and_knows_its_tags(path):
    unbroken, resumed = check_resuming(Parser(max_iter=2), path, *TRAIN, dev=DEV)
    assert resumed.predict(DEV[0]) == unbroken.predict(DEV[0])
    retagged = [[word._replace(upos=words[0].upos) for word in words] for words in TRAIN[0]]
    with refused("the training data differs"):
        resumed.fit(retagged, TRAIN[1], dev=DEV, checkpoint=path)


def test_a_matcher_resumes(path):
    X = np.random.default_rng(0).normal(size=(8, 4, 4, 2))
    check_resuming(Matcher(max_iter=2), path, list(X), [np.arange(4)] * 8)


def test_a_compiled_structure_of_the_users_resumes(path):
    check_resuming(StructuredModel(CompiledRankings(), max_iter=2), path, *rankings([3, 4] * 5))


def test_a_plain_structure_resumes_and_knows_its_outputs_and_its_code(path, monkeypatch):
    (X, y), dev = words(10), words(5, seed=1)
    _, model = check_resuming(StructuredModel(Hyphenations(), max_iter=2), path, X, y, dev=dev)
    with refused("the training data differs"):
        model.fit(X, [y[0] ^ {1}, *y[1:]], dev=dev, checkpoint=path)
    monkeypatch.setattr(Hyphenations, "distortion", lambda self, true, y: float(true != y))
    with refused("structure differs"):
        model.fit(X, y, dev=dev, checkpoint=path)


def test_digests_do_not_depend_on_the_process():
    code = """
import types
from skstruct.estimators.digests import digest
from structures.mine import Classes
names = set("abcdefgh")
loss = lambda true, other: true in {"a", "b", "c", "d"}
print(digest([names, dict.fromkeys(names), loss, Classes(), types.SimpleNamespace(a=1), zip()]))
"""
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(printed) == 1


def test_both_runs_of_pac_bayes_resume(path):
    model = Tagger(max_iter=2, pac_bayes=True)
    unbroken, resumed = check_resuming(model, path, X, Y, dev=HELD_OUT)
    assert resumed.certificate_ == unbroken.certificate_


def test_threads_and_verbosity_may_change(path):
    stop_after_one_epoch(Tagger(max_iter=3), path, X, Y)
    records, model = [], Tagger(max_iter=np.int64(3), n_jobs=2, verbose=1)
    model.fit(iter(X), iter(Y), checkpoint=str(path), callback=records.append)
    assert [record["epoch"] for record in records] == [2, 3]
    assert outcome(model) == outcome(Tagger(max_iter=3).fit(X, Y))


@pytest.mark.parametrize("pac_bayes", [False, True])
@pytest.mark.parametrize(
    ("options", "arguments", "culprit"),
    [
        ({"l2": 0.1}, {}, "l2"),
        ({"random_state": 1}, {}, "random_state"),
        ({"loss": lambda true, other: 0.25}, {}, "loss"),
        ({}, {"X": X[::-1], "y": Y[::-1]}, "the training data"),
        ({}, {"y": [*Y[:-1], Y[-1][::-1]]}, "the training data"),
        ({}, {"sample_weight": np.arange(30)}, "sample_weight"),
        ({}, {"dev": None}, "the development data"),
        ({}, {"dev": MISLABELLED}, "the development data"),
    ],
)
def test_another_runs_checkpoint_is_refused(path, pac_bayes, options, arguments, culprit):
    model = Tagger(pac_bayes=pac_bayes, loss=lambda true, other: 0.5)
    stop_after_one_epoch(model, path, X, Y, dev=HELD_OUT)
    before = path.read_bytes()
    with refused(str(path), f"another run: {culprit} differs"):
        model.set_params(**options).fit(
            **{"X": X, "y": Y, "dev": HELD_OUT, **arguments}, checkpoint=path
        )
    assert path.read_bytes() == before


def test_a_checkpoint_of_an_earlier_release_is_refused(path):
    path.write_bytes((FOLDER / "release-0.1.0.checkpoint").read_bytes())
    with refused(str(path), "the version of skstruct differs", "remove it"):
        Tagger(max_iter=2).fit(TOKENS, TAGS, checkpoint=path)


def test_a_damaged_checkpoint_is_refused(path):
    stop_after_one_epoch(Tagger(), path, X, Y)
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        with refused(str(path), "checkpoint file", "remove it"):
            Tagger().fit(X, Y, checkpoint=path)
        assert path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("options", "name", "spoil"),
    [
        ({}, "lag", lambda array: array[:1]),
        ({"solver": "frank-wolfe"}, "rows", lambda array: array + 10**6),
        ({"solver": "frank-wolfe"}, "columns", lambda array: array[1:]),
        ({"solver": "lbfgs", "objective": "conditional"}, "step 0", lambda array: array[8:]),
    ],
)
def test_arrays_that_kernels_would_overrun_are_refused(path, options, name, spoil):
    stop_after_one_epoch(Tagger(**options), path, X, Y)
    header, arrays = read_model(path, "checkpoint")
    arrays[f"solver: {name}"] = spoil(arrays[f"solver: {name}"])
    write_model(path, header, arrays, "checkpoint")
    with refused("the checkpoint is not valid"):
        Tagger(**options).fit(X, Y, checkpoint=path)


def test_models_and_checkpoints_are_not_confused(path):
    model = Tagger(max_iter=1).fit(X, Y, checkpoint=path)
    with refused("not a skstruct model file but a checkpoint"):
        load(path)
    model.save(path)
    with refused("not a skstruct checkpoint file"):
        model.fit(X, Y, checkpoint=path)


def test_mistakes_are_refused_before_training(path):
    with refused("there is no folder"):
        Tagger().fit(X, Y, checkpoint=path / "below", callback=pytest.fail)
    with refused("checkpoint must be a path"):
        Tagger().fit(X, Y, checkpoint=True)
    with refused("random_state"):
        Tagger(random_state=None).fit(X, Y, checkpoint=path)


def test_a_full_disk_warns_once_and_keeps_the_last_checkpoint(path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    stop_after_one_epoch(Tagger(max_iter=4), path, X, Y)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.warns(UserWarning, match="No space left") as warned:
        assert Tagger(max_iter=4).fit(X, Y, checkpoint=path).n_iter_ == 4
    assert len(warned) == 1
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_writes_wait_for_ten_times_their_own_duration(tmp_path, monkeypatch):
    now, written = 0, []

    def spend(seconds):
        nonlocal now
        now += seconds

    def write(path, header, *_):
        written.append(len(header["runs"][0]["history"]))
        spend(1)

    monkeypatch.setattr(checkpoints.time, "perf_counter", lambda: now)
    monkeypatch.setattr(checkpoints, "write_model", write)
    Tagger(max_iter=10).fit(X, Y, checkpoint=tmp_path / "file", callback=lambda _: spend(3))
    assert written == [1, 5, 9]
