"""A multi-label model of texts: a network scores the labels, beside a bag of words."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstruct.compiled.threads import Threads
from skstruct.estimators.encoded_task import EncodedTask
from skstruct.estimators.multilabel.task import Labelling
from skstruct.estimators.multilabel.texts import read_strings
from skstruct.estimators.task import passes_for
from skstruct.linear.attributes import Attributes
from skstruct.linear.methods import Method
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.outputs import AddedScores
from skstruct.linear.problem import Problem, Text
from skstruct.linear.risks import make_risk
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.neural.network import Network

HEAD_SIZES = {"width": 384, "n_layers": 0}
_FEATURE_RATE = 0.015
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, kw_only=True)
class EncodedLabelling(Labelling, EncodedTask):
    """Its features are the words of `feature_names`."""

    reads_texts = True

    network: "Network"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.feature_names is not None, "the words are missing")
        self.network.check_head("scores", n_outputs=self.n_labels)

    @property
    def n_columns(self) -> int:
        return super().n_columns + self.n_labels

    def problem(self, X: Any) -> Problem:
        return self._problem(X, self.network.outputs)

    def training_problem(self, X: Any, y: Any) -> Problem:
        return self.with_truths(self._problem(X, AddedScores.training_features), y)

    def _problem(self, X: Any, columns_for: Callable[[list[Text]], Any]) -> Problem:
        texts = read_texts(X)
        problem = self.assemble(Attributes(self.feature_names or []).matrix(bags_of_words(texts)))
        features = problem.features
        assert isinstance(features, NodeFeatures)
        nodes = features.nodes.beside(columns_for(texts))
        return replace(problem, features=features._replace(nodes=nodes), texts=texts)

    def passes(self, problem: Problem) -> int:
        return passes_for(len(problem), scale=900, least=6, most=40)

    def output_loss(
        self, problem: Problem, method: Method, restarts: int, threads: Threads, earlier: Any
    ) -> AddedScores:
        risk = make_risk(problem, method.objective, method.search, restarts, threads)
        n_items = np.ones(len(problem), np.int64)
        return AddedScores(risk, n_items, super().n_columns, _FEATURE_RATE, earlier)


def read_texts(X: Any) -> list[Text]:
    """Each text is one item."""
    return [(text,) for text in read_strings(X)]


def bags_of_words(texts: list[Text]) -> list[list[set[str]]]:
    return [[set(_WORD.findall(text.lower()))] for (text,) in texts]
