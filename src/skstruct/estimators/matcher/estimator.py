"""The estimator of matchings."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats
from skstruct.estimators.base import Estimator, read_only
from skstruct.estimators.matcher.inputs import (
    check_widths,
    read_match_inputs,
)
from skstruct.estimators.matcher.task import Matching
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.validation.checks import check_some_examples, require


@dataclass(kw_only=True, repr=False, eq=False)
class Matcher(Estimator[Matching]):
    """Learns to match the items of two sets one to one, or the nodes of two graphs.

    One `x` is an array of shape (n_left, n_right, features), or a tuple of that, the left graph and
    the right graph. A graph is an adjacency matrix, dense or sparse, perhaps of weights; or, with
    several features, an array (n, n, features) or a list of sparse matrices. One `y` has for each
    left item the number of its right item, or -1. Without graphs, prediction is exact.
    `predict_marginals` lists all outputs to give the probability of each pair: (n_left, n_right).

    partial
        Whether any item may stay unmatched. Otherwise all of the smaller side is matched.
    """

    partial: bool = False

    def _learn_task(self, X: Any, y: Any) -> tuple[Matching, Problem]:
        inputs = read_match_inputs(X)
        check_some_examples(len(inputs))
        require(any(x.pairs.shape[0] for x in inputs), "no example has items on both sides")
        widths = inputs[0].pairs.shape[1], inputs[0].left.features.shape[1]
        check_widths(inputs, *widths)
        require(any(widths), "the pairs have no features, and there are no graphs")
        task = Matching(
            _learn_scaler([x.pairs for x in inputs]),
            _learn_scaler([graph.features for x in inputs for graph in (x.left, x.right)]),
            bool(self.partial) if isinstance(self.partial, np.bool_) else self.partial,
        )
        problem = task.assemble(inputs)
        truths, _ = task.encode(task.check_truths(y, problem))
        return task, replace(problem, truths=truths)

    def _changed_options(self, task: Matching) -> list[str]:
        return [] if self.partial == task.partial else ["partial"]

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The share of all left items that get the right partner, or rightly none."""
        return self._score(X, y, sample_weight)

    @property
    def coef_(self) -> Floats:
        """The weights of the features of pairs, as they are after scaling."""
        n_features = self._learned("coef_").n_features
        return read_only(self._weights[0, :n_features])

    @property
    def intercept_(self) -> float:
        """What any pair scores. It matters only with `partial`."""
        n_features = self._learned("intercept_").n_features
        return float(self._weights[0, n_features])

    @property
    def edge_intercept_(self) -> float:
        """What any kept edge scores."""
        n_features = self._learned("edge_intercept_").n_features
        return float(self._weights[0, n_features + 1])

    @property
    def edge_coef_(self) -> Floats:
        """(edge feature, 2): the weights of |a − b| and a·b, for a kept edge's two values."""
        task = self._learned("edge_coef_")
        weights = self._weights[0, task.n_features + 2 : task.weights_shape()[1]]
        return read_only(weights.reshape(-1, 2))


def _learn_scaler(matrices: list[sparse.csr_array]) -> Scaler:
    return Scaler.learn(sparse.vstack(matrices, format="csr"))
