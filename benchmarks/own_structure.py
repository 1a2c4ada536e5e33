"""Structures as users write them, on one thread: the tutorial's, and a tagger beside `Tagger`."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np
from common import crfsuite_features, print_table, read_tagging, run_parts, run_python, timed
from own_chain import Chain

from skstruct import StructuredModel, Tagger
from skstruct.structures import CompiledStructure

N_TRAINING, N_TEST = 10, 10
SEEDS = 0, 1, 2
SEARCH = {"search": "augmented", "n_restarts": 5, "max_iter": 5, "predict_restarts": 20}


class ChainWithoutPartsAt(Chain):
    parts_at = CompiledStructure.parts_at


def measure(model, X, y, X_test):
    """The predictions, and the CPU seconds to train and to predict, without compiling."""
    model.fit(X[:1], y[:1]).predict(X[:1])
    _, training = timed(model.fit, X, y, clock=time.process_time)
    predicted, testing = timed(model.predict, X_test, clock=time.process_time)
    return predicted, training, testing


def make_example(rng, n_items=10):
    """Points to cluster. Only two of their five coordinates tell clusters apart."""
    y = rng.integers(4, size=n_items)
    points = rng.normal(size=(n_items, 5))
    points[:, :2] = 3 * rng.normal(size=(4, 2))[y] + 0.4 * points[:, :2]
    distances = abs(points[:, None] - points)
    return np.dstack([np.ones((n_items, n_items)), distances]), y


def tutorial():
    page = Path(__file__).parents[1].joinpath("docs/tutorial.md").read_text("utf-8")
    names, rng = {"np": np}, np.random.default_rng(1)
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "class " in example:  # its definitions, without what uses them
            exec(re.split(r"\n(?:check_structure|\w+ = Struct|noun|try)", example)[0], names)
    X, y = zip(*(make_example(rng) for _ in range(N_TRAINING + N_TEST)), strict=True)

    def row(name):
        model, plain = StructuredModel(names[name]()), names["PlainClusterings"]()
        predicted, *seconds = measure(model, X[:N_TRAINING], y[:N_TRAINING], X[N_TRAINING:])
        score = 1 - np.mean(list(map(plain.distortion, y[N_TRAINING:], predicted)))
        return name, f"{score:.3f}", *(f"{own:.2g}" for own in seconds)

    header = "Structure", "Pairwise F1", "CPU seconds to train", "To predict"
    print_table(
        "Clusterings", header, map(row, ["FastClusterings", "Clusterings", "PlainClusterings"])
    )


def chain_rows(name, structures):
    (X, y), (X_test, y_test) = (read_tagging(name, split) for split in ("train", "test"))
    numbers = {tag: number for number, tag in enumerate(sorted(set().union(*y, *y_test)))}
    X, X_test = crfsuite_features(X), crfsuite_features(X_test)
    y, y_test = ([[numbers[tag] for tag in tags] for tags in own] for own in (y, y_test))
    models = {"Tagger": Tagger(**SEARCH)}
    models |= {cls.__name__: StructuredModel(cls(len(numbers)), **SEARCH) for cls in structures}
    results = {label: [] for label in models}
    for seed in SEEDS:  # in turns, so that a change in the machine's load touches all alike
        for label, model in models.items():
            predicted, *seconds = measure(model.set_params(random_state=seed), X, y, X_test)
            accuracy = 100 * np.mean(np.concatenate(predicted) == np.concatenate(y_test))
            results[label].append([accuracy, *seconds])
    for label, own in results.items():
        yield name, label, *(f"{mean:.2f}" for mean in np.mean(own, axis=0))


def chains():
    header = "Data", "Model", "Accuracy", "CPU seconds to train", "To predict"
    print_table("A user's chain", header, chain_rows("ewt", [Chain]))


def chains_without_parts_at():
    header = "Data", "Model", "Accuracy", "CPU seconds to train", "To predict"
    print_table("A user's chain", header, chain_rows("hungarian", [Chain, ChainWithoutPartsAt]))


def first_use():
    code = (
        f"sys.path.append({str(Path(__file__).parent)!r}); from own_chain import Chain;"
        "from skstruct import StructuredModel; X = [[['a'], ['b']]];"
        "StructuredModel(Chain(2)).fit(X, [[0, 1]]).predict(X)"
    )
    with tempfile.TemporaryDirectory() as cache:
        rows = (
            (process, f"{run_python(code, SKSTRUCT_CACHE=cache)[1]:.1f}")
            for process in ("First", "Second")
        )
        print_table("Starting", ("Process", "CPU seconds"), rows)


if __name__ == "__main__":
    run_parts(tutorial, chains, chains_without_parts_at, first_use)
