"""Predicting one example a call, also from threads and a forked child at once."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor


def one_by_one(model, inputs):
    return [model.predict(inputs[at : at + 1])[0] for at in range(len(inputs))]


def fork_amid_calls(model, X, expected, n_threads, n_copies):
    """The exit code of a child, which is 0 if it predicts as expected, and the threads' outputs."""
    context = multiprocessing.get_context("fork")
    with ThreadPoolExecutor(n_threads) as pool:
        busy = [pool.submit(one_by_one, model, X * n_copies) for _ in range(n_threads)]
        child = context.Process(target=lambda: sys.exit(one_by_one(model, X) != expected))
        child.start()
    child.join(60)
    return child.exitcode, [own.result() for own in busy]
