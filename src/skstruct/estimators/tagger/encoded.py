"""A tagger whose labels a network scores too, beside the features of its items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import table
from skstruct.compiled.threads import Threads
from skstruct.estimators.encoded_task import EncodedTask
from skstruct.estimators.tagger.constraints import read_constraints, unwrap
from skstruct.estimators.tagger.sequences import Sequences, read_sequences
from skstruct.estimators.tagger.task import Tagging
from skstruct.estimators.task import passes_for
from skstruct.linear.methods import Method
from skstruct.linear.outputs import AddedScores
from skstruct.linear.problem import Problem, Text
from skstruct.linear.risks import make_risk
from skstruct.metrics.entities import are_entity_tags
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.neural.network import Network

HEAD_SIZES = {"width": 256, "n_layers": 0}
_FEATURE_RATE = 0.04
_INVALID = -30.0


@dataclass(frozen=True, kw_only=True)
class EncodedTagging(Tagging, EncodedTask):
    network: "Network"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network.check_head("scores", n_outputs=len(self.labels))

    @property
    def n_columns(self) -> int:
        return self.items.n_columns + len(self.labels)

    def problem(self, X: Any) -> Problem:
        return self._problem(X, self.network.outputs)

    def training_problem(self, X: Any, y: Any) -> Problem:
        return self.with_truths(self._problem(X, AddedScores.training_features), y)

    def _problem(self, X: Any, columns_for: Callable[[list[Text]], Any]) -> Problem:
        inputs, restrictions = unwrap(X)
        sequences = read_sequences(inputs)
        rows, texts = self.items.rows(sequences), texts_of(sequences)
        problem = self.assemble(rows.beside(columns_for(texts)), sequences.lengths)
        return self.constrain(replace(problem, texts=texts), inputs, restrictions)

    def passes(self, problem: Problem) -> int:
        return passes_for(problem.sizes.sum(), scale=2000, least=4, most=30)

    def output_loss(
        self, problem: Problem, method: Method, restarts: int, threads: Threads, earlier: Any
    ) -> AddedScores:
        risk = make_risk(problem, method.objective, method.search, restarts, threads)
        start = self._first_weights(problem) if earlier is None else earlier
        return AddedScores(risk, problem.sizes, self.items.n_columns, _FEATURE_RATE, start)

    def _first_weights(self, problem: Problem) -> Floats:
        """Entity tags start far from the transitions that are invalid and never occur.

        The network soon fits the training data alone, which leaves no mistake to teach them.
        """
        weights, n_labels = table(*self.weights_shape()), len(self.labels)
        if are_entity_tags(self.labels):
            allowed = read_constraints("bio", self.labels).neighbours[0].allowed
            bounds, truths, _ = problem.examples
            with_edges = np.insert(truths, bounds, n_labels)
            if problem.masks is None:  # the stand-ins for open labels show nothing
                allowed[with_edges[:-1], with_edges[1:]] = True
            scores, (first, last) = np.where(allowed, 0.0, _INVALID), self.items.edge_columns()
            weights[self.n_columns :][:n_labels, :n_labels] = scores[:-1, :-1]
            weights[first, :n_labels], weights[last, :n_labels] = scores[-1, :-1], scores[:-1, -1]
        return weights


def texts_of(sequences: Sequences) -> list[Text]:
    require(
        sequences.tokens is not None, f"an encoder reads tokens, but X holds {sequences.form()}"
    )
    return [tuple(map(str, tokens)) for tokens in sequences.tokens or []]
