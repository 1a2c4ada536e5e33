"""`Tagger` beside CRFsuite, and the objectives beside each other. Arguments choose parts."""

import functools
import tempfile
from pathlib import Path

import pycrfsuite
from common import (
    TAGGING,
    crfsuite_features,
    data_path,
    print_table,
    read_letters,
    read_tagging,
    run_command,
    run_parts,
    timed,
)

from skstruct import Tagger
from skstruct.metrics import tagging_report

SETS = "ewt", "hungarian", "wnut"
PEERS = {
    "CRFsuite, L-BFGS": ("lbfgs", {"c1": 0.1, "c2": 0.1, "max_iterations": 100}),
    "CRFsuite, averaged perceptron": ("ap", {"max_iterations": 10}),
}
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


class Peer:
    """CRFsuite from tokens to tags, through its own thin binding."""

    def __init__(self, algorithm, parameters):
        self._algorithm, self._parameters = algorithm, parameters

    def fit(self, X, y):
        trainer = pycrfsuite.Trainer(self._algorithm, self._parameters, verbose=False)
        for items, tags in zip(crfsuite_features(X), y, strict=True):
            trainer.append(items, tags)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(f"{folder}/model")
            self._tagger = pycrfsuite.Tagger()
            self._tagger.open(f"{folder}/model")
        return self

    def predict(self, X):
        return list(map(self._tagger.tag, crfsuite_features(X)))


def measure(model, name):
    X, y = load(name, "test")
    report = tagging_report(y, model.predict(X))
    return f"{100 * report.get('entity_f1', report['accuracy']):.2f}"


def peers():
    def row(title, new_model, repeats):
        model, training = timed(new_model().fit, *load("ewt", "train"), repeats=repeats)
        _, tagging = timed(model.predict, load("ewt", "test")[0], repeats=5)
        others = (measure(new_model().fit(*load(name, "train")), name) for name in SETS[1:])
        return title, measure(model, "ewt"), *others, f"{training:.2f} s", f"{1e3 * tagging:.1f} ms"

    systems = [("Tagger", Tagger, 3)] + [
        (title, functools.partial(Peer, *peer), 1 if peer[0] == "lbfgs" else 3)
        for title, peer in PEERS.items()
    ]
    header = "System", "EWT", "Hungarian", "WNUT F1", "Training, EWT", "Tagging EWT test"
    print_table("Tagging", header, (row(*system) for system in systems))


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
    run_parts(peers, objectives, resources)
