"""A training set whose examples are on the workers of a cluster, and its loss."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.clusters.mixing import MixedOnline
from skstruct.clusters.shards import PerShard, Result, Shards
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.estimators.fitting import Preparation, TrainingSet
from skstruct.inference.space import Ability
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
from skstruct.linear.risks import Risk, make_risk
from skstruct.linear.solvers import Run, Settings


class _Outline(NamedTuple):
    """What choosing a method and its settings needs to know of one shard."""

    sizes: Ints
    importances: Floats | None
    abilities: Ability
    weights_shape: tuple[int, int]
    has_task_loss: bool

    @staticmethod
    def of(problem: Problem) -> "_Outline":
        facts = problem.space.abilities(), problem.features.weights_shape()
        return _Outline(problem.sizes, problem.importances, *facts, problem.task_loss is not None)


@dataclass(frozen=True)
class _StandIn:
    """Answers for the space and the features of all shards."""

    outlines: list[_Outline]
    shards: Shards[Problem]

    def abilities(self) -> Ability:
        able = self.outlines[0].abilities
        for outline in self.outlines:
            able &= outline.abilities
        return able

    def weights_shape(self) -> tuple[int, int]:
        return self.outlines[0].weights_shape

    def typical_norm(self) -> float:
        return self.typical(lambda problem: problem.features.typical_norm())

    def typical(self, measure: Callable[[Problem], float]) -> float:
        """The root mean square of a measure over the shards, weighted by their sizes."""
        values = list(self.shards.gather(lambda problem: measure(problem) if len(problem) else 0.0))
        places = [outline.sizes.sum() for outline in self.outlines]
        return float(np.sqrt(np.average(np.square(values), weights=places)))


@dataclass(frozen=True, kw_only=True)
class ShardedProblem(Problem):
    shards: Shards[Problem]
    stand_in: _StandIn

    def satisfies(self, test: Callable[[Problem], bool]) -> bool:
        return all(self.shards.gather(test))

    def typical(self, measure: Callable[[Problem], float]) -> float:
        return self.stand_in.typical(measure)


class ShardedTrainingSet(TrainingSet):
    needs = ("client",)
    problem: ShardedProblem

    def __init__(self, shards: Shards[Problem]) -> None:
        outlines = list(shards.gather(_Outline.of))
        stand_in: Any = _StandIn(outlines, shards)
        importances = [own.importances for own in outlines if own.importances is not None]
        self.problem = ShardedProblem(
            space=stand_in,
            features=stand_in,
            sizes=np.concatenate([outline.sizes for outline in outlines]),
            importances=np.concatenate(importances) if importances else None,
            task_loss=stand_in if outlines[0].has_task_loss else None,
            shards=shards,
            stand_in=stand_in,
        )

    def gather(self, function: Callable[[Problem], Result]) -> list[Result]:
        return list(self.problem.shards.gather(function))

    def prepared(self, prepare: Preparation, importances: Floats | None) -> TrainingSet:
        ends = np.cumsum([len(outline.sizes) for outline in self.problem.stand_in.outlines])
        pieces = [None] * len(ends) if importances is None else np.split(importances, ends[:-1])
        return ShardedTrainingSet(self.problem.shards.map(prepare, PerShard(pieces)))

    def start(
        self, method: Method, settings: Settings, weights: Floats, restarts: int, threads: Threads
    ) -> Run:
        begin = MixedOnline if method.solver.name == "online" else method.solver.begin
        return begin(ShardedRisk(self.problem, method, restarts, threads), settings, weights)


class ShardedRisk(Risk):
    """The loss of the whole training set, as the sum of its shards' losses."""

    def __init__(
        self, problem: ShardedProblem, method: Method, restarts: int, threads: Threads
    ) -> None:
        objective, search = method.objective, method.search
        super().__init__(problem, objective, search, threads)
        make = functools.partial(make_risk, objective=objective, search=search, restarts=restarts)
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
