"""The k best outputs of a recurrence, all read from the chart of one Viterbi pass."""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.inference.chart.chart import Chart, derive, highest
from skstruct.inference.chart.recurrence import Recurrence
from skstruct.inference.lawler import Branch, Ranking, best_first
from skstruct.inference.scores import Scores


def rank_derivations(chart: Chart, recurrence: Recurrence, size: int, scores: Scores) -> Ranking:
    """Every output that is not forbidden, with its score, best first."""
    _viterbi(chart, recurrence, scores)
    branches = _Branches(chart, recurrence, size)
    return ((branches.y.copy(), score) for _, score in best_first(branches))


class _Branches:
    """A `Brancher` over derivations, each as the edge that it picks at each step.

    A branch fixes the first steps, and the chart has the best way to finish.
    """

    def __init__(self, chart: Chart, recurrence: Recurrence, size: int) -> None:
        self._arguments, n_steps = (chart, recurrence), recurrence.n_items()
        self._picks, self._regrets = np.zeros(n_steps, np.int32), np.zeros(n_steps)
        self._n_steps, self._score = np.zeros(1, np.int64), 0.0
        self.order: Ints = np.arange(n_steps)
        self.y = np.zeros(size, np.int32)  # the output of the branch that was last solved

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        chooser = _WithinBranch(branch, self._picks, self._regrets, self._n_steps)
        self._score = _solve(*self._arguments, chooser, self.y)
        return self._picks[: self._n_steps[0]].copy(), self._score

    def split(self, branch: Branch) -> Floats:
        """`best_first` splits the branch that it has just solved."""
        return self._score - self._regrets[branch.depth : len(branch.parent)]


@compiled_methods
class _WithinBranch(NamedTuple):
    """The `Chooser` of a branch's best derivation. It records its steps."""

    branch: Branch
    picks: Ints  # (step,)
    regrets: Floats  # (step,): how much worse the next best edge is
    n_steps: Ints  # (1,)

    def choose(self, step: int, terms: Floats) -> int:
        if step == self.branch.depth:
            for edge in self.branch.banned:
                terms[edge] = -math.inf
        pick = self.branch.parent[step] if step < self.branch.depth else highest(terms)
        picked, terms[pick] = terms[pick], -math.inf
        self.picks[step], self.regrets[step] = pick, picked - terms[highest(terms)]
        self.n_steps[0] = step + 1
        return int(pick)


@kernel
def _viterbi(chart: Chart, recurrence: Recurrence, scores: Scores) -> None:
    chart.viterbi(recurrence, scores)


@kernel
def _solve(chart: Chart, recurrence: Recurrence, chooser: _WithinBranch, y: Ints) -> float:
    return derive(chart, recurrence, chart.values, chooser, y)
