"""Repeating trials, and summing them up beside the paper's figures."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from skstruct.datasets import Truth
from skstruct.experiment.published import MEASURES, Estimate, Estimates, published
from skstruct.experiment.trial import PROBLEMS, Measures, run_trial
from skstruct.validation import options

_KEYS = (*MEASURES, "train_seconds", "test_seconds")


class Row(NamedTuple):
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
