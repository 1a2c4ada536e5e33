"""A training set whose examples are on the workers of a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.clusters.runs import Recipe, RemoteRun
from skstruct.clusters.shards import PerShard, Result, Shards
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.fitting import Preparation, TrainingSet
from skstruct.inference.space import Ability
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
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
        problem = self.problem
        importance = len(problem) if problem.importances is None else problem.importances.sum()
        recipe = Recipe(
            method,
            settings,
            restarts,
            threads.count,
            len(problem),
            float(importance) / len(problem),
        )
        has_examples = [len(outline.sizes) for outline in problem.stand_in.outlines]
        return RemoteRun(problem.shards.only(has_examples), recipe, weights)
