"""`Tagger` beside CRFsuite, and the objectives beside each other. Arguments choose parts."""

import functools
import statistics
import tempfile
import time
from pathlib import Path

from common import (
    TAGGING,
    data_path,
    print_table,
    read_letters,
    read_tagging,
    run_command,
    run_parts,
    spread,
    timed,
)
from peers import CRFsuite, crfsuite_grid

from skstruct import Tagger
from skstruct.metrics import tagging_report

SETS = "ewt", "hungarian", "wnut"
VARIANTS = [
    {},
    {"search": "augmented"},
    {"objective": "slack"},
    {"objective": "max-loss"},
    {"objective": "max-loss", "search": "greedy"},
    {"objective": "conditional"},
    {"objective": "generative"},
    {"objective": "perceptron"},
]

load = functools.cache(read_tagging)


def score(model, name, split="test"):
    X, y = load(name, split)
    report = tagging_report(y, model.predict(X))
    return 100 * report.get("entity_f1", report["accuracy"])


def measure(model, name):
    return f"{score(model, name):.2f}"


def accuracy():
    def row(name):
        data = load(name, "train")
        ours = spread((score(Tagger(random_state=seed).fit(*data), name) for seed in range(3)), 2)
        peers = (peer.fit(*data) for peer in crfsuite_grid())
        tuned = max(peers, key=lambda peer: score(peer, name, "dev"))
        chosen = "c1 = {c1}, c2 = {c2}".format_map(tuned.parameters)
        return name, ours, measure(tuned, name), chosen, measure(CRFsuite().fit(*data), name)

    header = "Data", "Tagger", "CRFsuite, tuned", "Its options", "Its perceptron"
    print_table("Tagging", header, map(row, ["ewt", "hungarian"]))


def speed():
    """The systems take turns. Each call gets new strings, as from a user's own `split`."""

    def seconds(work, split):
        X = ["\t".join(tokens).split("\t") for tokens in load("ewt", split)[0]]
        return timed(work, X, clock=time.process_time)[1]

    def row(title, work, split, repeats):
        turns = [
            [seconds(functools.partial(work, model), split) for model in models]
            for _ in range(repeats)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        return title, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.2f}"

    X, y = load("ewt", "train")
    Tagger().fit(X[:50], y[:50]).predict(X[:1])  # compiles
    models = Tagger(), CRFsuite()
    works = [
        ("Training", lambda model, X: model.fit(X, y), "train", 5),
        ("Tagging in one call", lambda model, X: model.predict(X), "test", 15),
        ("One sentence a call", lambda model, X: [model.predict([x]) for x in X], "test", 7),
    ]
    header = "Work", "CPU seconds", "Peer's", "Times faster"
    print_table("Speed on EWT, beside the perceptron", header, (row(*work) for work in works))


def objectives():
    train_letters, test_letters = read_letters()

    def row(options):
        model, seconds = timed(Tagger(**options).fit, *load("ewt", "train"), repeats=2)
        others = (measure(Tagger(**options).fit(*load(name, "train")), name) for name in SETS[1:])
        letters = Tagger(**options).fit(*train_letters).score(*test_letters)
        method = (model.settings_[role] for role in ("objective", "search"))
        return *method, measure(model, "ewt"), *others, f"{100 * letters:.2f}", f"{seconds:.2f} s"

    header = "Objective", "Search", "EWT", "Hungarian", "WNUT F1", "OCR", "Training, EWT"
    print_table("Objectives", header, map(row, VARIANTS))


def resources():
    def seconds(n_jobs):
        model = Tagger(search="augmented", n_restarts=50, n_jobs=n_jobs)
        return timed(model.fit, *load("ewt", "train"), repeats=3)[1]

    def rows():
        yield "Two threads over one, 50 restarts", f"{seconds(1) / seconds(2):.2f} times"
        with tempfile.TemporaryDirectory() as folder:
            train = "train", "tag", data_path(TAGGING["ewt"].format("train"))
            _, memory = [run_command(*train, "-o", Path(folder, "model")) for _ in range(2)][-1]
            yield "Peak memory of `train tag`, EWT", f"{memory:.0f} MiB"
            yield "`--help`", f"{run_command('--help')[0]:.2f} s"
            for cache in ("cold", "warm"):
                yield (
                    f"`demo`, {cache} cache",
                    f"{run_command('demo', SKSTRUCT_CACHE=folder)[0]:.0f} s",
                )

    print_table("Resources", ("Work", "Measured"), rows())


if __name__ == "__main__":
    run_parts(accuracy, speed, objectives, resources)
