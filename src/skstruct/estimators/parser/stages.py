"""What the stages share: hashed templates, quick training, and checks of saved weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import padded
from skstruct.compiled.threads import Threads, stop_if_abandoned, take_ticket
from skstruct.estimators.parser.atoms import is_atom
from skstruct.estimators.parser.syntax import FACTS, FIRST_VIEWS, GROUPS, Words
from skstruct.formats.treebank import Arc, Word
from skstruct.inference.search import Argmax
from skstruct.linear.hashing import ROLES, Templates, View
from skstruct.linear.methods import choose_method
from skstruct.linear.prediction import decode
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Settings
from skstruct.linear.training import train
from skstruct.validation import options
from skstruct.validation.checks import require, require_array

Sentences = Sequence[Sequence[Word]]

N_FOLDS = 3
_BLOCKS_PER_FOLD = 4
_MOST_BITS = 26
_MOST_VIEWS = 256


@dataclass(frozen=True)
class Hashing:
    """Templates by group, and the size of the table that they are hashed into."""

    groups: dict[str, list[str]]
    bits: int

    def __post_init__(self) -> None:
        require(options.count("bits", self.bits, least=3) <= _MOST_BITS, "a table is too large")
        require(self.groups.keys() <= set(GROUPS), "a group of templates is unknown")
        for term in set(" ".join(map(" ".join, self.groups.values())).split()):
            role, _, atom = term.partition(".")
            is_known = term in FACTS or (role in set(ROLES) and is_atom(atom))
            require(is_known, f"a template has the unknown term {term!r}")
        require(len(self._compiled[1]) <= _MOST_VIEWS, "the templates have too many views")

    @cached_property
    def _compiled(self) -> tuple[Templates, list[View]]:
        views: list[View] = list(FIRST_VIEWS)
        groups = [self.groups.get(name, []) for name in GROUPS]
        return Templates.create(groups, FACTS, views, self.bits), views

    @property
    def templates(self) -> Templates:
        return self._compiled[0]

    @property
    def views(self) -> list[View]:
        return self._compiled[1]


class Parsed(NamedTuple):
    words: Words
    heads: Ints  # by row of `words`
    trees: list[list[Arc]]


class Trainer:
    """Trains the stages that come before and after the choice of heads, several at a time."""

    def __init__(self, n_threads: int, seed: int) -> None:
        self._n_threads, self._seed = n_threads, seed

    def run(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        results, tickets = [None] * len(jobs), np.zeros(1, np.int64)

        def work(thread: int) -> None:
            while (index := take_ticket(tickets)) < len(jobs):
                stop_if_abandoned()
                results[index] = jobs[index]()

        with Threads(self._n_threads) as threads:
            threads.on_each(work)
        return results

    def fit(self, problem: Problem, learning_rate: float, passes: int) -> Floats:
        """Weights for the margin objective, with exact search."""
        if len(problem) == 0:
            return problem.new_weights(np.float32)
        method = choose_method(problem, "margin", "exact", "online")
        settings = Settings(learning_rate=learning_rate, max_iter=passes, seed=self._seed)
        risk = make_risk(problem, method.objective, method.search, 1, Threads(1))
        run = method.solver.begin(risk, settings, problem.new_weights(np.float32))
        return train(run).weights


def best_outputs(problem: Problem, weights: Floats) -> Ints:
    return decode(problem, weights, Argmax(), Threads(1), 0)


def folds_of(n_sentences: int) -> Ints:
    """Long runs of sentences share a fold, since those of one document are much alike."""
    n_blocks = min(N_FOLDS * _BLOCKS_PER_FOLD, n_sentences)
    return np.arange(n_sentences) * n_blocks // n_sentences % N_FOLDS


def check_weights(weights: Any, n_rows: int, width: int, name: str) -> None:
    require_array(weights, f"the {name}'s table", "f", (n_rows, padded(width)))
    require(weights.dtype == np.float32, f"the {name}'s table has a wrong type")
