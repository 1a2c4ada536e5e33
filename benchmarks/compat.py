"""`skstruct.compat` beside sklearn-crfsuite and python-crfsuite: agreement, speed and accuracy.

Name any of the parts as arguments to run only those: fit, calls, opened, optimum, algorithms.
`fit` needs two idle cores, since it times threads by the wall clock.
`optimum` takes about half an hour, because OWL-QN needs thousands of iterations on EWT.
"""

import functools
import gc
import statistics
import time
from itertools import chain

import numpy as np
import pycrfsuite
import sklearn_crfsuite
import usaddress
from common import crfsuite_features, print_table, read_tagging, run_parts, timed

from skstruct import compat
from skstruct.compat import CRF
from skstruct.compat.metrics import flat_accuracy_score

TUTORIAL = {"c1": 0.1, "c2": 0.1, "max_iterations": 100}


@functools.cache
def load(name, split):
    sentences, tags = read_tagging(name, split)
    return crfsuite_features(sentences), tags


def optimum():
    header = "Data", "c1", "c2", "Features", "Peer's", "Objective", "Peer's", "Gap", "Same tags"
    cases = ("ewt", 0.0, 1.0), ("ewt", 0.1, 0.1), ("addresses", 0.0, 1.0), ("addresses", 0.1, 0.1)
    print_table("L-BFGS to convergence", header, (compare_optima(*case) for case in cases))


def compare_optima(name, c1, c2):
    models = [
        cls(c1=c1, c2=c2, delta=1e-6).fit(*load(name, "train"))
        for cls in (CRF, sklearn_crfsuite.CRF)
    ]
    counts = [f"{model.training_log_.featgen_num_features:,}" for model in models]
    ours, theirs = (model.training_log_.last_iteration["loss"] for model in models)
    same = flat_accuracy_score(*(model.predict(load(name, "test")[0]) for model in models))
    objectives = f"{ours:.3f}", f"{theirs:.3f}", f"{(ours - theirs) / theirs:+.1e}"
    return name, c1, c2, *counts, *objectives, f"{same:.3%}"


@functools.cache
def fitted_peer():
    return sklearn_crfsuite.CRF(**TUTORIAL).fit(*load("ewt", "train"))


def opened():
    peer, X = fitted_peer(), load("ewt", "test")[0]
    models = CRF(model_filename=peer.modelfile.name), peer
    same = flat_accuracy_score(*(model.predict(X) for model in models))
    ours, theirs = (
        np.array([list(item.values()) for item in chain(*model.predict_marginals(X))])
        for model in models
    )
    row = "ewt", f"{same:.3%}", f"{np.abs(ours - theirs).max():.1e}"
    print_table("A .crfsuite file", ("Data", "Same tags", "Largest gap in a marginal"), [row])


def fit():
    header = "Work", "Seconds", "Peer's", "Times faster", "Accuracy", "Peer's"
    print_table("`fit` on EWT, with c1 = c2 = 0.1 and 100 iterations", header, fit_rows())


def fit_rows():
    """The peer runs once, between our runs, of which the median of three counts."""
    (X, y), test = load("ewt", "train"), load("ewt", "test")
    CRF(max_iterations=2, c1=0.1).fit(X[:50], y[:50])  # compiles
    cases = {
        "One thread, CPU time": (CRF(**TUTORIAL), time.process_time, []),
        "Two threads, wall clock": (CRF(**TUTORIAL, n_jobs=2), time.perf_counter, []),
    }
    for turn in range(3):
        for model, clock, seconds in cases.values():
            seconds.append(timed(model.fit, X, y, clock=clock)[1])
        if turn == 1:
            peer, theirs = timed(
                sklearn_crfsuite.CRF(**TUTORIAL).fit, X, y, clock=time.process_time
            )
    for work, (model, _, seconds) in cases.items():
        accuracies = (f"{100 * each.score(*test):.2f}" for each in (model, peer))
        yield work, *race(statistics.median(seconds), theirs), *accuracies


def calls():
    header = "Work", "CPU seconds", "Peer's", "Times faster"
    print_table("Prediction, with the same model file", header, chain(ewt_rows(), address_rows()))


def ewt_rows():
    peer, sentences = fitted_peer(), read_tagging("ewt", "test")[0]
    models = CRF(model_filename=peer.modelfile.name), peer

    def features():
        return crfsuite_features(sentences)

    for work, predict in (
        ("`predict`", lambda model, X: model.predict(X)),
        ("`predict_marginals`", lambda model, X: model.predict_marginals(X)),
        ("`predict_single` on each", lambda model, X: list(map(model.predict_single, X))),
    ):
        yield f"EWT, {work}", *take_turns(predict, models, features)
    taggers = open_both(peer.modelfile.name)
    yield "EWT, `Tagger.tag` on each", *take_turns(tag_each, taggers, features)


def address_rows():
    addresses = list(map(" ".join, read_tagging("addresses", "train")[0]))
    taggers = open_both(usaddress.MODEL_PATH)

    def features():
        return [usaddress.tokens2features(usaddress.tokenize(text)) for text in addresses]

    def parse_each(tagger, addresses):
        usaddress.TAGGER = tagger
        return list(map(usaddress.parse, addresses))

    yield "usaddress, `Tagger.tag` on each", *take_turns(tag_each, taggers, features)
    yield "usaddress, the whole of `parse`", *take_turns(parse_each, taggers, addresses.copy)


def open_both(path):
    return [package.Tagger().open(path).thing for package in (compat.pycrfsuite, pycrfsuite)]


def tag_each(tagger, X):
    return list(map(tagger.tag, X))


def take_turns(work, models, make_input):
    """Median CPU times. Each run has new strings, whose hashes Python has not yet cached."""

    def seconds(model):
        given = make_input()
        gc.collect()  # or one of the two would always pay for collecting what both left
        return timed(work, model, given, clock=time.process_time)[1]

    turns = [list(map(seconds, models)) for _ in range(6)]
    return race(*np.median(turns[1:], axis=0))  # the first turn compiles


def race(ours, theirs):
    return f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.2f}"


def algorithms():
    header = "Data", "Algorithm", "Accuracy", "Peer's", "Seconds", "Peer's"
    rows = (
        compare_algorithm(name, algorithm)
        for name in ("hungarian", "wnut", "ewt")
        for algorithm in ("lbfgs", "l2sgd", "ap", "pa", "arow")
    )
    print_table("Each algorithm at its defaults, on development data", header, rows)


def compare_algorithm(name, algorithm):
    fits = [
        timed(cls(algorithm).fit, *load(name, "train"), clock=time.process_time)
        for cls in (CRF, sklearn_crfsuite.CRF)
    ]
    accuracies = (f"{100 * model.score(*load(name, 'dev')):.2f}" for model, _ in fits)
    return name, algorithm, *accuracies, *(f"{seconds:.1f}" for _, seconds in fits)


if __name__ == "__main__":
    run_parts(fit, calls, opened, optimum, algorithms)
