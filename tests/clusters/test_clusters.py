"""Training and prediction on a real cluster of worker processes, against one machine."""

import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from cli.conftest import shell  # noqa: F401
from distributed import Client, LocalCluster
from estimators.samples import CASES, as_lists, refused, sentences, weights
from parsing.grammar import treebank
from saved_models import cases
from sklearn.base import clone
from structures import mine
from tiny_treebank import DOCUMENT, TEXT

from skstruct import MultiLabel, Parser, StructuredModel, Tagger, load
from skstruct.clusters import Files, mailboxes, runs
from skstruct.clusters.pickled import Pickled
from skstruct.estimators import checkpoints
from skstruct.formats import FormatError, read_columns, read_conllu
from skstruct.formats.model_file import read_model, write_model

SHARDED = [name for name in CASES if name != "Transducer"]
every_case = pytest.mark.parametrize("case", [CASES[name] for name in SHARDED], ids=SHARDED)
TAGGING = CASES["Tagger"]
LBFGS = {"objective": "conditional", "solver": "lbfgs"}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    for module in (mine, cases):
        cloudpickle.register_pickle_by_value(module)
    with LocalCluster(n_workers=2, **options, **quiet) as cluster, Client(cluster) as client:
        yield client
    for module in (mine, cases):
        cloudpickle.unregister_pickle_by_value(module)


@every_case
@pytest.mark.parametrize(
    ("objective", "solver"), [("conditional", "lbfgs"), ("margin", "subgradient")]
)
def test_batch_solvers_match_one_machine(client, case, objective, solver):
    options = {"objective": objective, "solver": solver, "max_iter": 4, "l2": 0.01}
    if case.make is MultiLabel:
        options |= {"pairs": False, "miss_cost": 3}  # a cluster chooses no threshold
    importances = np.arange(len(case.y)) % 7 * np.linspace(1, 3, len(case.y))
    here, there = (
        case.make(**options).fit(case.X, case.y, sample_weight=importances, client=where)
        for where in (None, client)
    )
    assert weights(there) == pytest.approx(weights(here), abs=1e-6)
    assert there.history_[-1]["loss"] == pytest.approx(here.history_[-1]["loss"])


def test_shards_give_the_features_and_settings_of_one_machine(client):
    rng = np.random.default_rng(0)
    words = [[f"w{n}" for n in rng.zipf(1.3, rng.integers(6))] for _ in range(80)]
    y = [[len(word) + (index > 70) * 9 for word in x] for index, x in enumerate(words)]
    X = [
        [(w, {"size": len(w), f"in {index // 30}": 2.5}) for w in x]
        for index, x in enumerate(words)
    ]
    model = Tagger(objective="conditional", solver="lbfgs", max_iter=3)
    here = vars(model.fit(X, y)).copy(), model.feature_names_, list(model.classes_), weights(model)
    model.fit(X, y, client=client)
    assert model.settings_ == pytest.approx(here[0]["settings_"])
    assert (model.feature_names_, list(model.classes_)) == here[1:3]
    assert weights(model) == pytest.approx(here[3], abs=1e-6)


@every_case
def test_the_online_solver_learns_as_much_and_predicts_the_same(client, case):
    model = case.make().fit(case.X, case.y, dev=(case.X_new, case.y_new), client=client)
    here = case.fit(miss_cost=3) if case.make is MultiLabel else case.fit()
    assert model.score(case.X_new, case.y_new) > here.score(case.X_new, case.y_new) - 0.02
    assert as_lists(model.predict(case.X_new, client=client)) == as_lists(model.predict(case.X_new))
    assert len(model.predict(case.X_new[:0], client=client)) == 0
    with refused("trained on 200 of these 200"):
        model.certify(case.X, case.y)


def test_one_shard_mixes_to_itself(client, tmp_path):
    path = write(tmp_path / "all", TAGGING.X, TAGGING.y)
    model = Tagger(l2=1e-4, max_iter=3).fit(Files([path], read_columns), client=client)
    assert weights(model) == pytest.approx(weights(TAGGING.fit(l2=1e-4, max_iter=3)), abs=1e-5)


def test_the_example_of_the_manual(tmp_path):
    page = Path(__file__).parents[2].joinpath("docs/clusters.md").read_text("utf-8")
    (script := tmp_path / "example.py").write_text(page.split("```python\n")[1].split("```")[0])
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == "[['NOUN', 'VERB']]\n"


def test_a_parser(client):
    X, y = treebank(100)
    model = Parser(order=2, max_iter=3).fit(X[:80], y[:80], client=client)
    assert model.score(X[80:], y[80:]) > 0.95
    assert model.predict(X[80:], client=client) == model.predict(X[80:])


@pytest.mark.parametrize("structure", [mine.Rankings(), mine.CompiledRankings()], ids=repr)
def test_a_structure_of_ones_own(client, structure):
    X, y = mine.rankings([4] * 30)
    model = StructuredModel(structure, max_iter=3).fit(X[:20], y[:20], client=client)
    assert model.score(X[20:], y[20:]) > 0.9


def write(path, X, y):
    lines = ("".join(map("{}\t{}\n".format, *pair)) + "\n" for pair in zip(X, y, strict=True))
    path.write_text("".join(lines))
    return path


def test_workers_read_their_own_files(client, tmp_path):
    X, y, here = TAGGING.X, TAGGING.y, os.getpid()
    paths = [write(tmp_path / f"{i}.tsv", X[i : i + 50], y[i : i + 50]) for i in range(0, 200, 50)]

    def read_elsewhere(path):
        assert os.getpid() != here
        return read_columns(path)

    options = {"objective": "conditional", "solver": "lbfgs", "max_iter": 20}
    model = Tagger(**options).fit(files := Files(paths, read_elsewhere), client=client)
    assert weights(model) == pytest.approx(weights(TAGGING.fit(**options)), abs=1e-5)
    assert model.predict(files, client=client) == model.predict(Files(paths, read_columns)) == y
    assert weights(Tagger().fit(Files(paths, read_columns))) == weights(TAGGING.fit())
    paths[3].write_text("a\tB\nb\n")
    with pytest.raises(FormatError, match=r"150\.tsv:2"):
        Tagger().fit(files, client=client)


@pytest.mark.parametrize(
    ("options", "seconds_between_copies"),
    [({}, 1000), ({"solver": "subgradient"}, 0)],
    ids=["from the start", "from a copy"],
)
def test_a_worker_killed_during_an_epoch_changes_nothing(
    client, tmp_path, monkeypatch, options, seconds_between_copies
):
    monkeypatch.setattr(runs, "_SECONDS_BETWEEN_COPIES", seconds_between_copies)
    monkeypatch.setattr(runs, "_WORK_PER_COPY", 0)
    armed = tmp_path / "armed"

    def loss(y_true, y):
        """Kills the first worker that calls it once the file exists."""
        with suppress(FileNotFoundError):
            armed.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return float(np.mean(np.array(y_true) != y))

    def fit(callback=None):
        model = Tagger(loss=loss, max_iter=3, **options)
        return weights(model.fit(TAGGING.X, TAGGING.y, callback=callback, client=client))

    unbroken, workers = fit(), set(client.nthreads())
    assert fit(lambda record: record["epoch"] == 1 and armed.touch()) == unbroken
    client.wait_for_workers(2, timeout=120)
    assert len(workers - set(client.nthreads())) == 1


def test_training_outlives_all_of_its_workers(client):
    def kill_all(record):
        for pid in client.run(os.getpid).values() if record["epoch"] == 3 else ():
            os.kill(pid, signal.SIGKILL)

    models = (
        Tagger(**LBFGS, max_iter=5).fit(TAGGING.X, TAGGING.y, callback=callback, client=client)
        for callback in (None, kill_all)
    )
    assert weights(next(models)) == weights(next(models))
    client.wait_for_workers(2, timeout=120)


def test_each_worker_gets_a_shard_and_its_warnings_are_passed_on(client, tmp_path, monkeypatch):
    def read(path):
        warnings.warn(f"read by {os.getpid()}", stacklevel=1)
        return read_columns(path)

    monkeypatch.chdir(tmp_path)
    paths = [write(Path(name), TAGGING.X, TAGGING.y) for name in "ab"]
    with pytest.warns(UserWarning, match="read by") as caught:
        Tagger(max_iter=2).fit(Files(paths, read), client=client)
    messages = [str(each.message) for each in caught if each.category is UserWarning]
    assert sorted(messages) == sorted(f"read by {pid}" for pid in client.run(os.getpid).values())


def test_graphs_matchings_and_constraints(client):
    for name in ("graphs", "matcher", "judged"):
        model, data, _ = cases.CASES[name]
        model = clone(model).set_params(solver="subgradient", max_iter=3)
        here, there = (weights(model.fit(*data, client=where)) for where in (None, client))
        assert there == pytest.approx(here, abs=1e-6), name


@pytest.mark.parametrize("method", [{}, {**LBFGS, "l1": 1e-4}, {"solver": "subgradient"}], ids=str)
def test_checkpoints(client, tmp_path, monkeypatch, method):
    def stop(record):
        if record["epoch"] == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "_WORK_PER_WRITE", 0)
    data, options = (TAGGING.X, TAGGING.y), {"client": client, "checkpoint": tmp_path / "kept"}
    model, seen = Tagger(**method, max_iter=4), []
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data, callback=stop, **options)
    header, arrays = read_model(options["checkpoint"], "checkpoint")
    resumed = weights(model.fit(*data, callback=seen.append, **options))
    assert [record["epoch"] for record in seen] == [3, 4]
    assert resumed == weights(model.fit(*data, client=client))

    name = next(name for name in arrays if name.startswith("solver: 1"))
    write_model(options["checkpoint"], header, arrays | {name: arrays[name][1:]}, "checkpoint")
    with refused("the checkpoint is not valid"):
        model.fit(*data, **options)


def test_warm_starts(client):
    data = TAGGING.X, TAGGING.y
    model = Tagger(max_iter=3, warm_start=True).fit(*data, client=client)
    assert model.history_[0]["loss"] > 2 * model.fit(*data, client=client).history_[0]["loss"]
    here, there = (
        weights(deepcopy(model).set_params(**LBFGS).fit(*data, client=where))
        for where in (None, client)
    )
    assert there == pytest.approx(here, abs=1e-6)


def test_an_error_in_one_shard_ends_the_run_on_all(client):
    def loss(y_true, y):
        if "odd" in y_true:
            raise OSError("the loss failed")
        return 1.0

    X, y = [*TAGGING.X, ["a"]], [*TAGGING.y, ["odd"]]
    with pytest.raises(OSError, match="the loss failed"):
        Tagger(loss=loss).fit(X, y, client=client)
    deadline = time.monotonic() + 60
    while any(client.run(lambda: len(mailboxes._open)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_warning_in_an_epoch_is_passed_on(client):
    def loss(y_true, y):
        if "odd" in y_true:
            warnings.warn("from the last shard", stacklevel=1)
        return 1.0

    with pytest.warns(UserWarning, match="from the last shard"):
        Tagger(loss=loss, max_iter=2).fit([*TAGGING.X, ["a"]], [*TAGGING.y, ["odd"]], client=client)


def test_the_client_hears_of_weights_only_at_the_end(client, monkeypatch):
    sizes, heard, open_ = [], [], Pickled.open

    def measuring(self):
        sizes.append(len(self.pickled) + sum(map(len, self.buffers)))
        return open_(self)

    monkeypatch.setattr(Pickled, "open", measuring)
    model = Tagger(**LBFGS, max_iter=4)
    model.fit(TAGGING.X, TAGGING.y, callback=lambda record: heard.append(len(sizes)), client=client)
    assert max(sizes[heard[0] : heard[2]]) < 500 < max(sizes[heard[2] :])


def test_five_workers_in_one_process(monkeypatch):
    """They share memory, so that a block which is changed too soon would show."""
    monkeypatch.setattr("distributed.comm.inproc.get_ip", lambda: "127.0.0.1")
    options = {"worker_dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    rng = np.random.default_rng(0)
    X = [[f"w{n}" for n in rng.integers(3000, size=10)] for _ in range(1000)]
    y = [[word[-1] for word in x] for x in X]
    cluster = LocalCluster(n_workers=5, processes=False, protocol="inproc://", **options, **quiet)
    with cluster, Client(cluster, set_as_default=False) as client:
        model = Tagger(**LBFGS, l1=1e-5, max_iter=9)
        here, there = (model.fit(X, y, client=where).history_[-1] for where in (None, client))
        assert there | {"seconds": 0} == pytest.approx(here | {"seconds": 0})
        assert Tagger(max_iter=3).fit(X, y, client=client).score(X, y) > 0.99


def test_a_fault_is_given_the_number_that_the_user_knows(client):
    X, y = sentences(10)
    with refused("example 8 has"):
        Tagger().fit(X, [*y[:8], ["N"], y[9]], client=client)
    with refused("X has 10 examples but y has 9"):
        Tagger().fit(X, y[:9], client=client)
    with refused("shards of the data hold tokens and named attributes"):
        Tagger().fit([["a"], [{"a": 1}]], [["N"], ["N"]], client=client)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"solver": "frank-wolfe"}, "takes no client; use 'online' or 'subgradient'"),
        ({"objective": "generative"}, "takes no client"),
        ({"pac_bayes": True}, "takes no client"),
    ],
)
def test_what_cannot_be_shared_out_is_refused(client, options, fault):
    with refused(fault):
        Tagger(**options).fit(TAGGING.X, TAGGING.y, client=client)


def test_a_client_must_be_one():
    with refused("client must be a Dask Client"):
        Tagger().fit(TAGGING.X, TAGGING.y, client="127.0.0.1")


@pytest.mark.parametrize(("kind", "sample"), [("tag", "a.tsv"), ("labels", "a.arff")])
@pytest.mark.parametrize("n_files", [1, 2])
def test_the_command_line(client, shell, kind, sample, n_files):  # noqa: F811
    scheduler = "--scheduler", client.scheduler.address
    method = "--solver", "subgradient", "--epochs", 5
    shell.ok("train", kind, *[sample] * n_files, "-o", "there", *method, *scheduler)
    shell.ok("train", kind, *[sample] * n_files, "-o", "here", *method)
    assert weights(load("there")) == pytest.approx(weights(load("here")), abs=1e-6)
    for command in ("predict", "evaluate"):
        assert shell.ok(command, "there", sample, *scheduler) == shell.ok(command, "there", sample)


def test_an_annotator_only_predicts_there(client, shell):  # noqa: F811
    scheduler = "--scheduler", client.scheduler.address
    gold, text = shell.write("gold.conllu", DOCUMENT * 6), shell.write("text", TEXT)
    assert "--scheduler" in shell.error("train", "ud", gold, "-o", "model", *scheduler)
    shell.ok("train", "ud", gold, "-o", "model", "--order", 1)
    for command, path in ("predict", text), ("predict", gold), ("evaluate", gold):
        assert shell.ok(command, "model", path, *scheduler) == shell.ok(command, "model", path)


def test_ewt_stays_within_three_tenths_of_a_point(client, data):
    train, dev = (read_conllu(data / f"ud-english-ewt/{name}.conllu") for name in ("train", "dev"))
    here, there = (Tagger().fit(*train, client=where).score(*dev) for where in (None, client))
    assert there > here - 0.003


def test_partial_labels_match_one_machine(client):
    y = [[None, *tags[1:]] for tags in TAGGING.y]
    model = Tagger(objective="conditional", solver="lbfgs", max_iter=4, l2=0.01)
    here = weights(model.fit(TAGGING.X, y))
    assert weights(model.fit(TAGGING.X, y, client=client)) == pytest.approx(here, abs=1e-6)


def test_a_parser_learns_from_partial_trees(client):
    X, y = treebank(120)
    parser = Parser(order=2, max_iter=3).fit(X, [[None, *own[1:]] for own in y], client=client)
    assert parser.score(*treebank(30, seed=1)) > 0.85
