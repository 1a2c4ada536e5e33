"""A training set whose examples are on the workers of a cluster."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats, Ints
from skstruct.inference.space import Ability
from skstruct.linear.problem import Problem, Result
from skstruct.linear.risks import make_risk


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
        values = list(self.shards.gather(lambda problem: measure(problem) if len(problem) else 0.0))
        places = [outline.sizes.sum() for outline in self.outlines]
        return float(np.sqrt(np.average(np.square(values), weights=places)))


@dataclass(frozen=True, kw_only=True)
class ShardedProblem(Problem):
    shards: Shards[Problem]
    stand_in: _StandIn

    def on_shards(self, function: Callable[[Problem], Result]) -> list[Result]:
        return list(self.shards.gather(function))

    def typical(self, measure: Callable[[Problem], float]) -> float:
        return self.stand_in.typical(measure)

    def make_risk(self, objective: Any, search: Any, restarts: int, threads: Any) -> Any:
        from skstruct.clusters.risk import ShardedRisk

        make = functools.partial(make_risk, objective=objective, search=search, restarts=restarts)
        return ShardedRisk(self, objective, search, threads, make)

    def prepared(
        self, prepare: Callable[[Problem, Floats | None], Problem], importances: Floats | None
    ) -> Problem:
        ends = np.cumsum([len(outline.sizes) for outline in self.stand_in.outlines])
        pieces = [None] * len(ends) if importances is None else np.split(importances, ends[:-1])
        return as_one(self.shards.map(prepare, Shards(pieces)))


def as_one(shards: Shards[Problem]) -> Problem:
    """The problem that they make together. Shards in this process must be just one."""
    if not shards.is_remote:
        (problem,) = shards.values
        assert isinstance(problem, Problem)
        return problem
    outlines = list(shards.gather(_Outline.of))
    stand_in: Any = _StandIn(outlines, shards)
    importances = [outline.importances for outline in outlines if outline.importances is not None]
    return ShardedProblem(
        space=stand_in,
        features=stand_in,
        sizes=np.concatenate([outline.sizes for outline in outlines]),
        importances=np.concatenate(importances) if importances else None,
        task_loss=stand_in if outlines[0].has_task_loss else None,
        shards=shards,
        stand_in=stand_in,
    )
