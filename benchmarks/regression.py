"""This checkout beside another version of skstruct: CPU time, and whether predictions are the same.

    python benchmarks/regression.py OTHER/src [WORKLOAD ...] [--repeats N]

Each version runs in a process of its own, and the two take turns. Compiling is not timed.
"""

import argparse
import functools
import hashlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import TAGGING, crfsuite_features, data_path, print_table, read_label_sets, read_tagging
from graphs import read_snakes
from matching import read_house
from own_structure import tutorial

from skstruct import GraphLabeler, Matcher, MultiLabel, Parser, StructuredModel, Tagger, datasets
from skstruct.compat import CRF
from skstruct.formats import read_treebank

LEAST_SECONDS = 0.5  # quicker work is repeated, and its time averaged
HUNGARIAN = TAGGING["hungarian"]


def mean_seconds(work):
    started, count = time.process_time(), 0
    while time.process_time() - started < LEAST_SECONDS:
        result, count = work(), count + 1
    return result, (time.process_time() - started) / count


def digest(content):
    return hashlib.sha256(content).hexdigest()


def in_python(model, train, X_test, singly=False):
    """A function that gives the seconds of training and of prediction, and a digest."""

    def predict():
        return [model.predict([x])[0] for x in X_test] if singly else model.predict(X_test)

    def measure():
        seconds = {} if singly else {"train": mean_seconds(lambda: model.fit(*train))[1]}
        outputs, seconds["predict"] = mean_seconds(predict)
        return seconds, digest(repr([np.asarray(y).tolist() for y in outputs]).encode())

    model.fit(*(part if singly else part[:20] for part in train)).predict(X_test[:5])  # compiles
    return measure


def on_command_line(kind, files, warm_up):
    """The same for whole commands, with their start-up. `warm_up` compiles their kernels."""

    def run(*arguments):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "skstruct", *arguments, "--quiet"]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def measure():
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "model")
            _, training = run("train", kind, data_path(files.format("train")), "-o", model)
            output, predicting = run("predict", model, data_path(files.format("test")))
        return {"train": training, "predict": predicting}, digest(output)

    workload(warm_up)
    return measure


def splits(read):
    """The training data and the test inputs."""
    return read("train"), read("test")[0]


@functools.cache
def tags(name):
    return splits(functools.partial(read_tagging, name))


def parser():
    (X, y), X_test = splits(lambda split: read_treebank(data_path(HUNGARIAN.format(split))))
    return in_python(Parser(), (X[:300], y[:300]), X_test)


def papers_trees():
    problem = datasets.make_trees(200)
    model = StructuredModel(problem.structure, objective="max-loss", search="greedy")
    return in_python(model, (problem.X[:100], problem.y[:100]), problem.X[100:])


def own_structure():
    names, rng = tutorial(), np.random.default_rng(1)
    X, y = zip(*(names["make_example"](rng) for _ in range(150)), strict=True)
    return in_python(StructuredModel(names["FastClusterings"]()), (X[:50], y[:50]), X[50:])


def crf():
    (X, y), X_test = tags("hungarian")
    model = CRF(c1=0.1, c2=0.1, max_iterations=50)
    return in_python(model, (crfsuite_features(X), y), crfsuite_features(X_test))


WORKLOADS = {
    "ewt": lambda: in_python(Tagger(), *tags("ewt")),
    "ewt-conditional": lambda: in_python(Tagger(objective="conditional"), *tags("ewt")),
    "ewt-singly": lambda: in_python(Tagger(), *tags("ewt"), singly=True),
    "hungarian": parser,
    "bibtex": lambda: in_python(
        MultiLabel(max_iter=3), *splits(functools.partial(read_label_sets, "bibtex"))
    ),
    "snakes": lambda: in_python(GraphLabeler(), *splits(read_snakes)),
    "house": lambda: in_python(Matcher(), *splits(functools.partial(read_house, 70))),
    "addresses": lambda: in_python(Tagger(constraints="contiguous"), *tags("addresses")),
    "papers-trees": papers_trees,
    "own-structure": own_structure,
    "crf": crf,
    "ewt-command": lambda: on_command_line("tag", TAGGING["ewt"], "ewt"),
    "hungarian-command": lambda: on_command_line("parse", HUNGARIAN, "hungarian"),
    "bibtex-command": lambda: on_command_line("labels", "multilabel/bibtex-{}.arff", "bibtex"),
}


@functools.cache
def workload(name):
    return WORKLOADS[name]()


def serve():
    """Measure each workload that standard input names."""
    for line in sys.stdin:
        print(json.dumps(workload(line.strip())()), flush=True)


def start_worker(source):
    path = os.pathsep.join([str(source.resolve()), str(Path(__file__).resolve().parent)])
    settings = {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", "import regression; regression.serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | settings, text=True, **pipes)


def compare(name, other, this, repeats):
    """A row for each step of a workload."""
    runs = {other: [], this: []}
    for repeat in range(repeats):
        for worker in (this, other) if repeat % 2 else (other, this):
            print(name, file=worker.stdin, flush=True)
            runs[worker].append(json.loads(worker.stdout.readline() or sys.exit(f"{name} failed")))
    is_same = len({predictions for _, predictions in runs[other] + runs[this]}) == 1
    for step in runs[this][0][0]:
        old, new = (statistics.median(run[0][step] for run in runs[each]) for each in runs)
        verdict = "identical" if is_same else "DIFFERENT"
        yield name, step, f"{old:.3g}", f"{new:.3g}", f"{new / old:.2f}", verdict


def main():
    command = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    command.add_argument("other", type=Path, help="the src folder of the other version")
    command.add_argument("workloads", nargs="*", help=f"among: {', '.join(WORKLOADS)}")
    command.add_argument("--repeats", type=int, default=3)
    arguments = command.parse_intermixed_args()
    if not (arguments.other / "skstruct").is_dir():
        command.error(f"{arguments.other} has no folder skstruct")
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        command.error(f"unknown workloads {sorted(unknown)}; choose among {list(WORKLOADS)}")
    source = Path(__file__).resolve().parents[1] / "src"
    with start_worker(arguments.other) as other, start_worker(source) as this:
        names = arguments.workloads or WORKLOADS
        rows = (row for name in names for row in compare(name, other, this, arguments.repeats))
        header = "Workload", "Step", "Other", "This", "This over other", "Predictions"
        print_table("Median CPU seconds", header, rows)


if __name__ == "__main__":
    main()
