"""Dependency parsing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.clusters.data import Data
from skstruct.clusters.problem import as_one
from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.base import Estimator
from skstruct.estimators.parser.inputs import read_sentences, read_trees
from skstruct.estimators.parser.scorers import HighOrderFeatures
from skstruct.estimators.parser.stages import Trainer
from skstruct.estimators.parser.task import (
    Heads,
    Parsing,
    ParsingProblem,
    check_order,
    heads_by_row,
    space_for,
)
from skstruct.estimators.parser.training import Treebank, learn_stages
from skstruct.estimators.task import check_held_out
from skstruct.formats.treebank import Arc, Word
from skstruct.linear.methods import choose_method
from skstruct.linear.problem import Problem
from skstruct.metrics.reports import parsing_report
from skstruct.validation import options
from skstruct.validation.checks import as_examples, check_some_examples, require


@dataclass(kw_only=True, repr=False, eq=False)
class Parser(Estimator[Parsing]):
    """Gives each word a head and a relation, in a tree with one root. Arcs may cross.

    One `x` is a list of words, each a form alone, a pair `(form, upos)`, a `formats.Word`, or a
    dict with the fields of one. Words without tags are tagged first. One `y` is a list
    of `(head, relation)`, where words count from 1 and the head 0 is the root.

    order
        1 scores arcs, and finds the best tree exactly. 2 adds siblings and grandparents. 3 adds
        parts of three arcs, valency and crossings.

    The shared options concern the choice of heads, so a `loss` compares two lists of heads.
    """

    order: int = 3
    n_restarts: int = 1

    _certified_unit = "heads"
    _restore_task = staticmethod(Parsing.restore)

    def _learn_task(self, X: Any, y: Any) -> tuple[Parsing, Problem]:
        task, problems = self._learn_apart(Shards([Data(X, y)]))
        return task, as_one(problems)

    def _learn_apart(self, data: Shards[Data]) -> tuple[Parsing, Shards[Problem]]:
        order, treebanks = check_order(self.order), data.map(_read_treebank)
        self._check_method(order)
        trainer = Trainer(options.n_threads(self.n_jobs), options.seed(self.random_state))
        return learn_stages(treebanks, order, trainer)

    def _check_method(self, order: int) -> None:
        """A wrong name should not wait until the earlier stages are trained."""
        nothing: Any = None
        problem = Problem(space_for(order, 1), nothing, np.zeros(0, int))
        method = choose_method(problem, self.objective, self.search, self.solver)
        is_summable = order == 1 or not method.objective.joint
        require(
            is_summable, f"objective {self.objective!r} sums over all trees, so it needs order=1"
        )

    def _changed_options(self, task: Parsing) -> list[str]:
        return ["order"] * (check_order(self.order) != task.order)

    def _encode(self, task: Parsing, X: Any, y: Any) -> Problem:
        y, known = as_examples(y, "y"), set(task.labeller.known())
        reused = super()._encode(task, X, y)
        for index, tree in enumerate(y):
            for new in sorted({relation for _, relation in tree} - known):
                raise ValueError(
                    f"example {index} has the new relation {new!r}; fit without warm_start"
                )
        return reused

    def _for_training(self, task: Parsing, problem: Problem) -> Problem:
        assert isinstance(problem, ParsingProblem)
        if problem.rehearsal is None:
            return problem
        rehearsal, origins = problem.rehearsal
        importances = None if problem.importances is None else problem.importances[origins]
        return replace(rehearsal, importances=importances, task_loss=problem.task_loss)

    def _complete(self, problem: Problem, outputs: Heads, examples: Ints | None = None) -> Any:
        assert isinstance(problem, ParsingProblem)
        return self._task.label(problem.atoms, outputs, examples)

    def _by_place(self, values: Floats, decoded: Ints, sizes: Ints) -> list[Floats]:
        return [own[1:] for own in np.split(values, np.cumsum(sizes))[:-1]]

    def _check_summable(self) -> None:
        fault = "exact probabilities need order=1; predict_confidence works at every order"
        require(self._fitted_task().order == 1, fault)

    def tag(self, X: Any) -> list[list[Word]]:
        """The words, with what was missing filled in by the parser's tagger."""
        return self._fitted_task().tag(X)

    def score(self, X: Any, y: Any) -> float:
        """The labelled attachment score: the share of words whose head and relation are right.

        As in the official scorer, subtypes of relations do not count.
        """
        y = as_examples(y, "y")
        problem, _ = check_held_out(self._fitted_task(), X, y)
        trees: list[list[Arc]] = self._predict(problem)
        return float(parsing_report(y, trees)["las"])

    def pruning_recall(self, X: Any, y: Any) -> float:
        """The share of true heads that are among those the search tries. Order 1 tries all."""
        problem, heads = check_held_out(self._fitted_task(), X, y)
        if not isinstance(problem.features, HighOrderFeatures):
            return 1.0
        return problem.features.candidates.recall(heads_by_row(heads))

    @property
    def relations_(self) -> list[str]:
        return self._learned("relations_").labeller.known()


def _read_treebank(data: Data) -> Treebank:
    sentences = read_sentences(data.X)
    trees = read_trees(data.y, np.array(list(map(len, sentences)), int))
    check_some_examples(len(trees))
    require(any(sentences), "every sentence is empty")
    return Treebank(sentences, trees)
