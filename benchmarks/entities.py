"""Entities with the defaults, beside a tuned CRFsuite. Arguments choose parts."""

import contextlib
import io
import itertools
import json
import statistics
import tempfile
import time
from pathlib import Path

from common import data_path, print_table, run_parts, spread, timed
from peers import CRFsuite, crfsuite_grid
from tagging import load

import skstruct.cli
from skstruct import Tagger
from skstruct.guarantees import calibration_error
from skstruct.metrics import entity_spans, tagging_report

SETS = "wnut", "ncbi", "swahili", "hausa", "wolof"
FACTORS = [2.0**-power for power in range(-1, 7)]  # of the marginal of O


def f1(name, split, predicted):
    return 100 * tagging_report(load(name, split)[1], predicted)["entity_f1"]


def peer_predictions(peer, X):
    """By factor. `None` stands for Viterbi."""
    marginals, predictions = peer.predict_marginals(X), {None: peer.predict(X)}
    for factor in FACTORS:
        scaled = ([token | {"O": factor * token["O"]} for token in x] for x in marginals)
        predictions[factor] = [[max(token, key=token.get) for token in x] for x in scaled]
    return predictions


def tuned_peer(name):
    trials = []
    for peer in crfsuite_grid():
        peer.fit(*load(name, "train"))
        by_factor = peer_predictions(peer, load(name, "dev")[0])
        trials += [(f1(name, "dev", by_factor[factor]), peer, factor) for factor in by_factor]
    _, peer, factor = max(trials, key=lambda trial: trial[0])
    return f1(name, "test", peer_predictions(peer, load(name, "test")[0])[factor])


def accuracy():
    def ours(name, **fitting):
        models = (
            Tagger(random_state=seed).fit(*load(name, "train"), **fitting) for seed in range(3)
        )
        return spread(f1(name, "test", model.predict(load(name, "test")[0])) for model in models)

    def row(name):
        return name, ours(name), ours(name, dev=load(name, "dev")), f"{tuned_peer(name):.1f}"

    print_table("Entity F1", ("Data", "Tagger", "With dev", "CRFsuite, tuned"), map(row, SETS))


def speed_and_confidence():
    def row(name):
        models = Tagger(), CRFsuite()
        turns = [
            [timed(own.fit, *load(name, "train"), clock=time.process_time)[1] for own in models]
            for _ in range(5)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        model, (X, y) = models[0].calibrate(*load(name, "dev")), load(name, "test")
        pairs = zip(map(entity_spans, y), model.predict_spans(X), strict=True)
        is_right = [span in true for true, found in pairs for span in found]
        error = calibration_error([*itertools.chain(*model.predict_span_confidence(X))], is_right)
        return name, f"{ours:.2f} s", f"{theirs / ours:.1f}", f"{error:.3f}"

    header = "Data", "Training", "Times faster than the perceptron", "Calibration error"
    print_table("Speed and confidence", header, map(row, SETS))


def raw_text():
    def score(command, suffix):
        train, test = (str(data_path(f"ncbi-disease/{own}.{suffix}")) for own in ("train", "test"))
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.redirect_stdout(io.StringIO()) as out,
        ):
            model = str(Path(folder, "model"))
            assert skstruct.cli.main(["train", command, train, "-o", model, "--quiet"]) == 0
            assert skstruct.cli.main(["evaluate", model, test, "--json", "--quiet"]) == 0
        return f"{100 * json.loads(out.getvalue())['entity_f1']:.1f}"

    row = score("spans", "jsonl"), score("spans", "tsv"), score("tag", "tsv")
    print_table("NCBI", ("Spans from raw text", "Spans from tokens", "Tags from tokens"), [row])


if __name__ == "__main__":
    run_parts(accuracy, speed_and_confidence, raw_text)
