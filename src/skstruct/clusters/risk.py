"""The loss of a training set on a cluster, as the sum of its shards' losses."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skstruct.clusters.problem import ShardedProblem
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.inference.objectives import Objective
from skstruct.inference.search import Search
from skstruct.linear.problem import Problem, Result
from skstruct.linear.risks import Risk


class ShardedRisk(Risk):
    """`make(problem, threads)` gives one shard's own risk."""

    def __init__(
        self,
        problem: ShardedProblem,
        objective: Objective,
        search: Search,
        threads: Threads,
        make: Callable[..., Risk],
    ) -> None:
        super().__init__(problem, objective, search, threads)
        unit = None if problem.importances is None else float(problem.importances.mean())
        self._shards, self._recipe = problem.shards, (make, threads.count, unit)

    def on_shards(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """`function(risk, *arguments)` for each shard that has examples."""
        results = self._shards.gather(_with_risk, *self._recipe, function, arguments)
        return (result for result in results if result is not None)

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        mean = 0.0
        for count, loss, rows, values in self.on_shards(_evaluate, weights, seed):
            mean += loss * count / len(self.problem)
            into[rows] += values * (count / len(self.problem))
        return mean


def _with_risk(
    problem: Problem,
    make: Callable[..., Risk],
    n_threads: int,
    unit: float | None,
    function: Callable[..., Result],
    arguments: tuple[Any, ...],
) -> Result | None:
    if len(problem) == 0:
        return None
    with Threads(n_threads) as threads:
        risk = make(problem, threads=threads)
        if unit is not None and problem.importances is not None:
            risk.importances = problem.importances / unit  # relative to all shards
        return function(risk, *arguments)


def _evaluate(risk: Risk, weights: Floats, seed: int) -> tuple[int, float, Ints, Floats]:
    gradient = risk.problem.new_weights()
    loss = risk.evaluate(private_copy(weights), seed, gradient)
    rows = np.flatnonzero(gradient.any(axis=1))
    return len(risk.problem), loss, rows, gradient[rows]
