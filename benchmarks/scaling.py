"""The paper's learner far past enumeration: its time against random outputs, and what it learns.

python benchmarks/scaling.py [PLOT]
"""

import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
from common import print_table, timed
from scipy import stats

from skstruct import StructuredModel
from skstruct.datasets import make_dags, make_sets, make_trees
from skstruct.experiment.plot import check_plot, saved_figure
from skstruct.experiment.table import N_EXAMPLES, PAPER_SOLVER

PROBLEMS = {
    "trees of 30 nodes": partial(make_trees, n_nodes=30, density=0.02),
    "DAGs of 20 nodes": partial(make_dags, n_nodes=20, density=0.02),
    "sets of 10 from 200": partial(make_sets, n_elements=200, cardinality=10, density=0.1),
}
SHARED = {"n_features": 10, "truth": "gaussian"}
RANDOM_OUTPUTS = (1, 8, 16, 32, 64, 128)
RANDOM = PAPER_SOLVER | {"search": "greedy", "n_restarts": 10}
PREDICT_RESTARTS = 100
MORE_RESTARTS, N_RECHECKED = 5000, 20


def seconds_per_pass(data, n_restarts):
    """CPU seconds of the fastest of three passes, after one that also reads the input."""
    model = StructuredModel(data.structure, **RANDOM | {"n_restarts": n_restarts, "max_iter": 4})
    ends = []
    model.fit(*training_set(data), callback=lambda record: ends.append(time.process_time()))
    return np.diff(ends).min()


def training_set(data):
    return data.X[:N_EXAMPLES], data.y[:N_EXAMPLES]


def distortions(truths, outputs):
    """The share of each true output's edges or elements that the other output lacks."""
    shares = []
    for truth, y in zip(truths, outputs, strict=True):
        is_part = truth >= 0 if truth.min() < 0 else truth == 1  # only trees hold a -1
        shares.append(np.mean(y[is_part] != truth[is_part]))
    return shares


def percent(values):
    interval = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.1%} ± {interval:.1%}"


def learn(data, **settings):
    """A fitted model, and its test distortion with its CPU seconds of training."""
    model = StructuredModel(data.structure, predict_restarts=PREDICT_RESTARTS, **settings)
    _, seconds = timed(model.fit, *training_set(data), repeats=2, clock=time.process_time)
    return model, f"{held_out(model, data)} ({seconds:.1f} s)"


def held_out(model, data):
    return percent(distortions(data.y[N_EXAMPLES:], model.predict(data.X[N_EXAMPLES:])))


def learning_row(name, data):
    model, random = learn(data, **RANDOM)
    # Under weights of 0 no search moves, so an untrained model's output is a uniform draw.
    untrained = held_out(model.set_params(predict_search="uniform", predict_restarts=1), data)
    unpaired = replace(data, X=[elements for elements, _ in data.X])
    better = PROBLEMS[name](N_RECHECKED, n_restarts=MORE_RESTARTS, **SHARED)
    drift = percent(distortions(better.y, data.y[:N_RECHECKED]))
    return name, untrained, learn(unpaired)[1], random, learn(data)[1], drift


def timing_row(name, seconds):
    line = stats.linregress(RANDOM_OUTPUTS, seconds)
    return name, *(f"{each:.3f}" for each in seconds), f"{line.rvalue**2:.4f}"


def plot(timings, path):
    with saved_figure(path) as figure:
        for panel, (name, seconds) in zip(figure.subplots(1, 3), timings.items(), strict=True):
            line = stats.linregress(RANDOM_OUTPUTS, seconds)
            panel.axline((0, line.intercept), slope=line.slope, color="silver")
            panel.plot(RANDOM_OUTPUTS, seconds, "o")
            panel.set(title=name, xlabel="random outputs for each example", xlim=0, ylim=0)
            panel.spines[["top", "right"]].set_visible(False)
        figure.supylabel(f"CPU seconds a pass ({N_EXAMPLES} examples)", fontsize="medium")


def main(path="scaling.png"):
    check_plot(path)
    sets = {name: generate(2 * N_EXAMPLES, **SHARED) for name, generate in PROBLEMS.items()}
    timings = {
        name: [seconds_per_pass(data, count) for count in RANDOM_OUTPUTS]
        for name, data in sets.items()
    }
    print_table(
        "CPU seconds a pass, by the number of random outputs",
        ["Problem", *map(str, RANDOM_OUTPUTS), "R² of a line"],
        (timing_row(*item) for item in timings.items()),
    )
    plot(timings, path)
    print_table(
        "Test distortion (CPU seconds of training)",
        ["Problem", "Untrained", "Without pairs", "Random", "Default", "Drift of the truth"],
        (learning_row(*item) for item in sets.items()),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
