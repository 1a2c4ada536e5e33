"""A span tagger for which a network scores each token in each role, beside the features."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.encoded_task import EncodedTask
from skstruct.estimators.span_tagger.features import N_ROLES
from skstruct.estimators.span_tagger.task import SpanProblem, SpanTagging
from skstruct.estimators.task import passes_for
from skstruct.linear.methods import Method
from skstruct.linear.outputs import AddedScores
from skstruct.linear.problem import Text
from skstruct.linear.risks import make_risk

if TYPE_CHECKING:
    from skstruct.neural.network import Network

HEAD_SIZES = {"width": 256, "n_layers": 0}
_FEATURE_RATE = 0.04


@dataclass(frozen=True, kw_only=True)
class EncodedSpanTagging(SpanTagging, EncodedTask):
    network: "Network"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network.check_head("scores", n_outputs=N_ROLES * len(self.labels))

    @property
    def n_columns(self) -> int:
        return super().n_columns + len(self.labels)

    def problem(self, X: Any) -> SpanProblem:
        texts = _texts_of(problem := super().problem(X))
        return _beside(problem, texts, self.network.outputs(texts).reshape(-1, len(self.labels)))

    def training_problem(self, X: Any, y: Any) -> SpanProblem:
        texts = _texts_of(problem := super().training_problem(X, y))
        n_rows = N_ROLES * sum(map(len, texts))
        return _beside(
            problem, texts, scipy.sparse.eye_array(n_rows, dtype=np.float32, format="csr")
        )

    def passes(self, problem: Any) -> int:
        return passes_for(problem.features.bounds[-1], scale=2000, least=4, most=30)

    def output_loss(
        self, problem: Any, method: Method, restarts: int, threads: Threads, earlier: Any
    ) -> AddedScores:
        risk = make_risk(problem, method.objective, method.search, restarts, threads)
        n_rows = N_ROLES * np.diff(problem.features.bounds)
        return _RoleScores(risk, n_rows, super().n_columns, _FEATURE_RATE, earlier)


class _RoleScores(AddedScores):
    """The network has a row for each token, and the features have one for each of its roles."""

    def differentiate(self, examples: Ints, outputs: Floats, seed: int) -> tuple[float, Floats]:
        loss, slopes = super().differentiate(examples, outputs.reshape(-1, self._n_labels), seed)
        return loss, slopes.reshape(outputs.shape)


def _texts_of(problem: SpanProblem) -> list[Text]:
    return [tuple(map(str, text.tokens)) for text in problem.inputs]


def _beside(problem: SpanProblem, texts: list[Text], columns: Any) -> SpanProblem:
    features = problem.features._replace(roles=problem.features.roles.beside(columns))
    return replace(problem, features=features, texts=texts)
