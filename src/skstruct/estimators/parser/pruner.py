"""The cheap first-order model that chooses which heads are worth trying."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.clusters.problem import as_one
from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import LANES
from skstruct.estimators.parser.scorers import ArcFeatures, HeadCandidates, prune
from skstruct.estimators.parser.stages import Hashing, Parsed, Trainer, check_weights
from skstruct.estimators.parser.syntax import Words
from skstruct.inference.tree.space import SINGLE_CHILD, Tree
from skstruct.linear.problem import Problem
from skstruct.validation import options
from skstruct.validation.checks import require

_LEARNING_RATE = 0.07
_PASSES = 2


@dataclass(frozen=True)
class Pruner:
    hashing: Hashing
    weights: Floats
    # A head is kept if it is among the `most` best and within `reach` of the best. Scores are in
    # units of the margin, so one reach suits every treebank.
    most: int = 10
    reach: float = 1.5

    def __post_init__(self) -> None:
        check_weights(self.weights, 2**self.hashing.bits // LANES, LANES, "pruner")
        require(options.count("the number of candidates", self.most) <= 100, "too many candidates")
        options.amount("the pruner's reach", self.reach)

    @classmethod
    def learn(cls, hashing: Hashing, parsed: Shards[Parsed], trainer: Trainer) -> "Pruner":
        problem = as_one(parsed.map(_problem, hashing))
        return cls(hashing, trainer.fit(problem, _LEARNING_RATE, _PASSES))

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Pruner":
        return cls(**{**state, "hashing": Hashing(**state["hashing"])})

    def candidates(self, words: Words) -> HeadCandidates:
        candidates = HeadCandidates.create(len(words.views), self.most, self.reach)
        prune(ArcFeatures(words, self.hashing.templates), self.weights, candidates)
        return candidates


def _problem(parsed: Parsed, hashing: Hashing) -> Problem:
    sizes = np.diff(parsed.words.bounds)
    space = Tree.create(int(sizes.max(initial=1)), rooting=SINGLE_CHILD, pairs=False)
    return Problem(space, ArcFeatures(parsed.words, hashing.templates), sizes, parsed.heads)
