"""`skstruct.compat.CRF` beside sklearn-crfsuite: agreement, speed, and each algorithm's accuracy.

Name any of the parts as arguments to run only those: speed, opened, optimum, algorithms.
`optimum` takes about half an hour, because OWL-QN needs thousands of iterations on EWT.
"""

import functools
import time
from itertools import chain

import numpy as np
import sklearn_crfsuite
from common import crfsuite_features, print_table, read_tagging, run_parts, timed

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
    return timed(
        sklearn_crfsuite.CRF(**TUTORIAL).fit, *load("ewt", "train"), clock=time.process_time
    )


def opened():
    peer, X = fitted_peer()[0], load("ewt", "test")[0]
    models = CRF(model_filename=peer.modelfile.name), peer
    same = flat_accuracy_score(*(model.predict(X) for model in models))
    ours, theirs = (
        np.array([list(item.values()) for item in chain(*model.predict_marginals(X))])
        for model in models
    )
    row = "ewt", f"{same:.3%}", f"{np.abs(ours - theirs).max():.1e}"
    print_table("A .crfsuite file", ("Data", "Same tags", "Largest gap in a marginal"), [row])


def speed():
    header = "Work", "CPU seconds", "Peer's", "Times faster", "Accuracy", "Peer's"
    print_table("Speed on EWT, with c1 = c2 = 0.1 and 100 iterations", header, speed_rows())


def speed_rows():
    (X, y), (X_test, y_test) = load("ewt", "train"), load("ewt", "test")
    CRF(max_iterations=2, c1=0.1).fit(X[:50], y[:50]).predict(X[:50])  # compiles
    peer, peer_seconds = fitted_peer()
    for work, n_jobs, clock in (
        ("`fit`, one thread", 1, time.process_time),
        ("`fit`, two threads (wall clock)", 2, time.perf_counter),
    ):
        model, seconds = timed(CRF(**TUTORIAL, n_jobs=n_jobs).fit, X, y, clock=clock)
        accuracies = (f"{100 * each.score(X_test, y_test):.2f}" for each in (model, peer))
        yield work, *race(seconds, peer_seconds), *accuracies
    model.set_params(n_jobs=1)
    for work, predict in (
        ("`predict`", lambda model: model.predict(X_test)),
        ("`predict_marginals`", lambda model: model.predict_marginals(X_test)),
        ("`predict_single` on each", lambda model: list(map(model.predict_single, X_test))),
    ):
        times = (timed(predict, each, repeats=5, clock=time.process_time) for each in (model, peer))
        yield work, *race(*(seconds for _, seconds in times)), "", ""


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
    run_parts(speed, opened, optimum, algorithms)
