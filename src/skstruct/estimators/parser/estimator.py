"""The estimator of dependency trees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.estimators.costs import weighted_share
from skstruct.estimators.encoders import TextEstimator
from skstruct.estimators.parser.encoded import EncodedParsing
from skstruct.estimators.parser.fitted import FittedParser
from skstruct.estimators.parser.inputs import read_trees
from skstruct.estimators.parser.partial import heads_by_row
from skstruct.estimators.parser.task import (
    ParsingProblem,
    TreeTask,
    check_order,
    space_for,
)
from skstruct.estimators.parser.training import learn_stages, read_treebank
from skstruct.estimators.task import Tallies, check_held_out
from skstruct.formats.treebank import Arc
from skstruct.linear.methods import choose_method
from skstruct.linear.problem import Problem
from skstruct.metrics.reports import parsing_report
from skstruct.validation import options
from skstruct.validation.checks import as_examples, require
from skstruct.validation.partial import is_open
from skstruct.validation.trees import NO_PARENT


@dataclass(kw_only=True, repr=False, eq=False)
class Parser(FittedParser, TextEstimator[TreeTask]):
    """Gives each word a head and a relation, in a tree with one root. Arcs may cross.

    One `x` is a list of words, each a form alone, a pair `(form, upos)`, a `formats.Word`, or a
    dict with the fields of one. Words without tags are tagged first. One `y` is a list
    of `(head, relation)`, or of dicts with those keys, where words count from 1 and the head 0 is
    the root. `None` is an unknown head or relation, and a `set` lists candidate heads.

    order
        1 scores arcs, and finds the best tree exactly. 2 adds siblings and grandparents. 3 adds
        parts of three arcs, valency and crossings.

    The shared options concern the choice of heads, so a `loss` compares two lists of heads.
    """

    order: int = 3
    n_restarts: int = 1

    def _learn_task(self, X: Any, y: Any) -> tuple[TreeTask, Problem]:
        order, treebank = check_order(self.order), read_treebank(X, y)
        self._check_method(order)
        n_threads, seed = options.n_threads(self.n_jobs), options.seed(self.random_state)
        return learn_stages(treebank, order, n_threads, seed)

    def _learn_encoded_task(self, X: Any, y: Any) -> TreeTask:
        order, treebank = check_order(self.order), read_treebank(X, y)
        self._check_method(order)
        return EncodedParsing.learn(treebank, order, self._new_network)

    def _check_method(self, order: int) -> None:
        """A wrong name should not wait until the earlier stages are trained."""
        nothing: Any = None
        problem = Problem(space_for(order, 1), nothing, np.zeros(0, int))
        method = choose_method(problem, self.objective, self.search, self.solver)
        is_summable = order == 1 or not method.objective.joint
        require(
            is_summable, f"objective {self.objective!r} sums over all trees, so it needs order=1"
        )

    def _changed_options(self, task: TreeTask) -> list[str]:
        return super()._changed_options(task) + ["order"] * (check_order(self.order) != task.order)

    def _for_training(self, task: TreeTask, problem: Problem) -> Problem:
        if not isinstance(problem, ParsingProblem) or problem.jackknifed is None:
            return problem
        jackknifed, origins = problem.jackknifed
        importances = None if problem.importances is None else problem.importances[origins]
        return replace(jackknifed, importances=importances, task_loss=problem.task_loss)

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The labelled attachment score: the share of words whose head and relation are right.

        As in the official scorer, subtypes of relations do not count. A word whose head is unknown
        is left out, and an unknown relation is taken as right.
        """
        y = as_examples(y, "y")
        problem, heads = check_held_out(self._fitted_task(), X, y)
        trees: list[list[Arc]] = self._predictor().predict_encoded(problem)
        truths = read_trees(y, np.array(list(map(len, heads)), int))
        return weighted_share(Tallies.of(map(_words_right, truths, trees)), sample_weight)

    def pruning_recall(self, X: Any, y: Any) -> float:
        """The share of true heads that are among those the search tries. Order 1 tries all."""
        problem, heads = check_held_out(self._fitted_task(), X, y)
        if self._fitted_task().network:  # a network gives an empty sentence no row
            heads = list(filter(None, heads))
        if (candidates := getattr(problem.features, "candidates", None)) is None:
            return 1.0
        known = [[NO_PARENT if is_open(head) else head for head in own] for own in heads]
        return float(candidates.recall(heads_by_row(known)))


def _words_right(truth: list[Arc], tree: list[Arc]) -> tuple[int, int]:
    n_known = sum(arc.head is not None for arc in truth)
    return n_known and round(parsing_report([truth], [tree])["las"] * n_known), n_known
