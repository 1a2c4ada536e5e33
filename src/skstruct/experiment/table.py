"""Trials of every method on the paper's problems, and their means beside the paper's figures."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from skstruct.compiled.arrays import Floats
from skstruct.datasets import Synthetic, Truth, make_dags, make_sets, make_trees
from skstruct.estimators.structured.estimator import StructuredModel
from skstruct.experiment.published import MEASURES, Estimate, Estimates, published
from skstruct.guarantees import n_random_outputs
from skstruct.validation import options

Measures: TypeAlias = dict[str, float]
Result = TypeVar("Result")

N_EXAMPLES = 100  # for training, and as many for testing
_KEYS = (*MEASURES, "train_seconds", "test_seconds")
_RUNTIME_OF_ALL = 1000
_SHORTEST_SECONDS = 1e-6  # a coarse clock may give 0, and times are divided by one another


class Case(NamedTuple):
    generate: Callable[..., Synthetic]
    beta: float  # as the paper claims it for Assumption A


PROBLEMS = {
    "trees": Case(make_trees, beta=0.8),
    "dags": Case(make_dags, beta=0.85),
    "sets": Case(make_sets, beta=0.5),
}

PAPER_SOLVER: dict[str, Any] = {
    "objective": "max-loss",
    "solver": "subgradient",
    "max_iter": 20,
    "learning_rate": 1.0,
    "l2": 1 / N_EXAMPLES,
}

# Chosen on seeds 1000 to 1002, with the uniform truth.
_OUR_LEARNERS: dict[str, dict[str, Any]] = {
    "Margin": {
        "objective": "margin",
        "search": "augmented",
        "solver": "online",
        "max_iter": 100,
        "learning_rate": 8.0,
        "l2": 0.0,
        "predict_restarts": 100,
    },
    "Conditional": {
        "objective": "conditional",
        "search": "exhaustive",
        "solver": "lbfgs",
        "max_iter": 25,
        "l2": 1e-5,
    },
}


def run_trial(
    problem: str, truth: Truth, seed: int, n_examples: int = N_EXAMPLES
) -> dict[str, Measures]:
    """One repetition: draw a problem, and give each method's measures on it."""
    case = PROBLEMS[problem]
    data = case.generate(2 * n_examples, truth=truth, random_state=seed)
    train = data.X[:n_examples], data.y[:n_examples]
    test = data.X[n_examples:], data.y[n_examples:]
    results = {}
    for method, settings in learners(case.beta).items():
        model = StructuredModel(data.structure, random_state=seed, **settings)
        results[method] = _train(model, *train) | _test(model, *test)
        results[method] |= compare_weights(model.pair_coef_, data.pair_coef)
        if method == "Random":
            results["Random/All"] = _test(model.set_params(predict_search="exhaustive"), *test)
    unit = results["All"]["train_seconds"] / _RUNTIME_OF_ALL
    return {method: _with_runtimes(measures, unit) for method, measures in results.items()}


def compare_weights(learned: Floats, hidden: Floats) -> Measures:
    """The distance and the angle between two vectors of weights, as in `MEASURES`."""
    cosine = learned @ hidden / (np.linalg.norm(learned) * np.linalg.norm(hidden))
    return {
        "distance": float(np.linalg.norm(learned - hidden)) / math.sqrt(len(hidden)),
        "angle": math.degrees(math.acos(np.clip(cosine, -1, 1))),
    }


def learners(beta: float) -> dict[str, dict[str, Any]]:
    """The options of each method that is trained."""
    n_random = n_random_outputs(squared_norm=0, n=N_EXAMPLES, beta=beta)
    random = {"search": "greedy", "n_restarts": n_random, "predict_restarts": n_random}
    return {
        "All": PAPER_SOLVER | {"search": "exhaustive"},
        "Random": PAPER_SOLVER | random,
        **_OUR_LEARNERS,
    }


def _train(model: StructuredModel, X: Any, y: Any) -> Measures:
    _, seconds = _timed(lambda: model.fit(X, y))
    return {"train_seconds": seconds, "train_distortion": 1 - model.score(X, y)}


def _test(model: StructuredModel, X: Any, y: Any) -> Measures:
    score, seconds = _timed(lambda: model.score(X, y))
    return {"test_seconds": seconds, "test_distortion": 1 - score}


def _timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """The result and this thread's CPU time, since trials run on several threads."""
    started = time.thread_time()
    return call(), max(time.thread_time() - started, _SHORTEST_SECONDS)


def _with_runtimes(measures: Measures, unit: float) -> Measures:
    return measures | {
        name.replace("seconds", "runtime"): value / unit
        for name, value in measures.items()
        if name.endswith("seconds")
    }


class Row(NamedTuple):
    """One line of the table."""

    problem: str
    method: str
    measured: Estimates
    paper: Estimates

    def as_json(self) -> dict[str, Any]:
        paper = _flatten(self.paper, MEASURES) if self.paper else None
        names = {"problem": self.problem, "method": self.method}
        return {**names, **_flatten(self.measured, _KEYS), "paper": paper}


def run_table(
    truth: Truth, seeds: range, n_jobs: int, report: Callable[[str, int], None]
) -> list[Row]:
    """One trial of each problem for each seed. `report` is told how many of each are done."""
    rows = []
    # Kernels release the GIL, and threads share what has been compiled.
    parallel = Parallel(options.n_threads(n_jobs), backend="threading", return_as="generator")
    for problem in PROBLEMS:
        run_trial(problem, truth, seeds[0], n_examples=5)  # so that compiling is not timed
        trials = []
        for trial in parallel(delayed(run_trial)(problem, truth, seed) for seed in seeds):
            trials.append(trial)
            report(problem, len(trials))
        for method in trials[0]:
            measured = summarise([trial[method] for trial in trials])
            rows.append(Row(problem, method, measured, published(problem, method)))
    return rows


def summarise(repetitions: Sequence[Measures]) -> Estimates:
    return {name: _estimate([each[name] for each in repetitions]) for name in repetitions[0]}


def _estimate(values: list[float]) -> Estimate:
    """The mean with Student's interval, which one value cannot give."""
    n = len(values)
    interval = float(stats.t.ppf(0.975, n - 1) * np.std(values, ddof=1) / n**0.5) if n > 1 else None
    return Estimate(float(np.mean(values)), interval)


def _flatten(estimates: Estimates, names: Sequence[str]) -> dict[str, float | None]:
    flat: dict[str, float | None] = {}
    for name in names:
        flat[name], flat[f"{name}_interval"] = estimates.get(name, (None, None))
    return flat
