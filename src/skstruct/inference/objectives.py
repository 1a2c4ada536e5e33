"""Objectives. Each one's gradient is a weighted sum of counts(y) − counts(truth) over outputs y.

The *violation* of y is offset − slope · margin, where the margin m is the truth's score less that
of y. An example's loss is the largest violation, or their soft maximum. The truth's violation is 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.inference.candidates import Candidates
from skstruct.inference.search import SEARCHES, Search
from skstruct.inference.space import Ability, Space

Terms: TypeAlias = tuple[Floats, Floats]  # offsets and slopes, each (batch, candidate)


@dataclass(frozen=True)
class Objective:
    name: str
    terms: Callable[[Candidates], Terms]
    searches: tuple[str, ...]  # those that serve it, best first
    # If the violation is the score plus this many times the part-wise cost, less a constant,
    # dynamic programming can find its maximum or its sum.
    cost_scale: float | None = None
    soft: bool = False
    joint: bool = False  # whether the sum runs over inputs too
    needs_distances: bool = False
    # The number of passes, the learning rate and the size of weights that suit it, over `margin`'s.
    passes_factor: int = 1
    rate_factor: float = 1.0
    weight_factor: float = 1.0

    @property
    def uses_loss(self) -> bool:
        return self.cost_scale != 0

    def searches_for(self, space: Space, has_task_loss: bool = False) -> list[Search]:
        """Those that work, best first. The exact one must give this maximum, or this sum."""
        abilities = space.abilities()
        is_solved = not self.soft or Ability.MARGINALS in abilities
        if self.uses_loss:
            is_solved = not has_task_loss and Ability.COST in abilities
        searches = (SEARCHES[name] for name in self.searches if is_solved or name != "exact")
        return [search for search in searches if search.suits(space)]


def _margin(candidates: Candidates) -> Terms:
    """l(y) − m(y): the margin must be as large as the loss (M3N)."""
    return candidates.losses, np.ones(candidates.losses.shape)


def _slack(candidates: Candidates) -> Terms:
    """l(y) · (1 − m(y)): a margin of 1 is enough, and a shortfall costs by the loss (SVM-ISO)."""
    return candidates.losses, candidates.losses


def _max_loss(candidates: Candidates) -> Terms:
    """d(y) · (1 + H(y) − m(y)): the paper's eqs. 6 and 9, with a hinge."""
    distortions = candidates.losses / np.maximum(candidates.worst_losses, 1e-300)[:, None]
    return distortions * (1.0 + candidates.distances), distortions


def _score(candidates: Candidates) -> Terms:
    """−m(y): the true output must score highest."""
    return np.zeros_like(candidates.losses), np.ones_like(candidates.losses)


_RANDOMIZED = ("beam", "augmented", "greedy", "uniform", "proposal")
_ANY = ("exact", *_RANDOMIZED, "exhaustive")
_UNAUGMENTED = tuple(name for name in _ANY if name != "augmented")
_COMPLETE = ("exact", "exhaustive")

OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective("margin", _margin, _ANY, cost_scale=1.0),
        Objective("slack", _slack, _ANY[1:], passes_factor=2, rate_factor=0.4),
        Objective("max-loss", _max_loss, _ANY[1:], needs_distances=True, passes_factor=2),
        Objective(
            "conditional",
            _score,
            _ANY,
            cost_scale=0.0,
            soft=True,
            passes_factor=2,
            weight_factor=3.0,
        ),
        Objective(
            "generative", _score, _COMPLETE, cost_scale=0.0, soft=True, joint=True, weight_factor=3
        ),
        Objective("perceptron", _score, _UNAUGMENTED, cost_scale=0),
    )
}
