"""`Tagger` beside CRFsuite, and the objectives beside each other. Arguments choose parts."""

import functools
import statistics
import tempfile
import time
from pathlib import Path

import pycrfsuite
from common import (
    TAGGING,
    data_path,
    print_table,
    read_letters,
    read_tagging,
    run_command,
    run_parts,
    sentence_features,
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
    """CRFsuite through its own thin binding, from tokens to tags, a sentence at a time."""

    def __init__(self, algorithm, parameters):
        self._algorithm, self._parameters = algorithm, parameters
        self._folder = tempfile.TemporaryDirectory()
        self.path = f"{self._folder.name}/model"

    def fit(self, X, y):
        trainer = pycrfsuite.Trainer(self._algorithm, self._parameters, verbose=False)
        for tokens, tags in zip(X, y, strict=True):
            trainer.append(sentence_features(tokens), tags)
        trainer.train(self.path)
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open(self.path)
        return self

    def predict(self, X):
        return [self._tagger.tag(sentence_features(tokens)) for tokens in X]

    def predict_marginals(self, X):
        """For each token of each sentence, `{tag: probability}`."""
        tagger, tags, marginals = self._tagger, self._tagger.labels(), []
        for tokens in X:
            tagger.set(sentence_features(tokens))
            places = range(len(tokens))
            marginals.append([{tag: tagger.marginal(tag, at) for tag in tags} for at in places])
        return marginals


def measure(model, name):
    X, y = load(name, "test")
    report = tagging_report(y, model.predict(X))
    return f"{100 * report.get('entity_f1', report['accuracy']):.2f}"


def accuracy():
    def row(title, model):
        return title, *(measure(model.fit(*load(name, "train")), name) for name in SETS)

    models = {"Tagger": Tagger()} | {name: Peer(*peer) for name, peer in PEERS.items()}
    header = "System", "EWT", "Hungarian", "WNUT F1"
    print_table("Tagging", header, map(row, models, models.values()))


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
    Tagger().fit(X[:50], y[:50]).predict(X[:50])  # compiles
    models = Tagger(), Peer(*PEERS["CRFsuite, averaged perceptron"])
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
