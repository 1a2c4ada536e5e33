"""Matching the items of two sets, or the nodes of two graphs."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.estimators.base import Estimator
from skstruct.estimators.matcher.features import n_match_weights
from skstruct.estimators.matcher.inputs import (
    MatchInput,
    check_widths,
    match_features,
    read_assignment,
    read_match_inputs,
)
from skstruct.estimators.task import share_right
from skstruct.inference.matching.space import Assignment
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import as_examples, check_same_count, check_some_examples, require


@dataclass(frozen=True)
class Matching:
    scaler: Scaler
    edge_scaler: Scaler  # of no features if there are no graphs
    partial: bool

    def __post_init__(self) -> None:
        is_flag = isinstance(self.partial, bool)
        require(is_flag, f"partial must be True or False, not {self.partial!r}")
        require(self.n_features or self.n_edge_features, "X has no features")

    @property
    def n_features(self) -> int:
        return len(self.scaler.scales)

    @property
    def n_edge_features(self) -> int:
        return len(self.edge_scaler.scales)

    def problem(self, X: Any) -> Problem:
        inputs = read_match_inputs(X)
        check_widths(inputs, self.n_features, self.n_edge_features)
        return self.assemble(inputs)

    def assemble(self, inputs: list[MatchInput]) -> Problem:
        features: Any = match_features(inputs, self.scaler, self.edge_scaler)
        has_graphs = self.n_edge_features > 0
        space: Any = Assignment.create(features.links, partial=self.partial, pairs=has_graphs)
        return Problem(space, features, np.array([x.left.n_nodes for x in inputs], np.int64))

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Ints]:
        spans = itertools.pairwise(bounds_of(sizes))
        return [decoded[start:stop].astype(int) for start, stop in spans]

    def check_truths(self, y: Any, problem: Problem) -> list[Ints]:
        truths = as_examples(y, "y")
        check_same_count(len(problem), len(truths))
        return [
            read_assignment(truth, *shape, self.partial, f"the output of example {index}")
            for index, (truth, shape) in enumerate(zip(truths, _shapes(problem), strict=True))
        ]

    def encode(self, truths: list[Ints]) -> tuple[Ints, Bools]:
        flat = np.concatenate([np.zeros(0, int), *truths]).astype(np.int32)
        return flat, np.ones(len(truths), bool)

    def marginals(self, cells: Floats, bounds: Ints) -> list[Floats]:
        return [cells[start:stop] for start, stop in itertools.pairwise(bounds)]

    def measure(self, truths: Any, predicted: Any) -> float:
        return share_right(truths, predicted)

    def advice(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        l2 = 0.01 * norm**2 / len(problem)
        return Defaults(l2, online_l2=l2, learning_rate=0.5 / norm, passes=20)

    def weights_shape(self) -> tuple[int, int]:
        return 1, n_match_weights(self.n_features, self.n_edge_features)


@dataclass(kw_only=True, repr=False, eq=False)
class Matcher(Estimator[Matching]):
    """Learns to match the items of two sets one to one, or the nodes of two graphs.

    One `x` is an array of shape (n_left, n_right, features), or a tuple of that, the left graph and
    the right graph. A graph is an adjacency matrix, dense or sparse, perhaps of weights; or, with
    several features, an array (n, n, features) or a list of sparse matrices. One `y` has for each
    left item the number of its right item, or -1. Without graphs, prediction is exact.

    partial
        Whether any item may stay unmatched. Otherwise all of the smaller side is matched.
    """

    partial: bool = False
    predict_restarts: int = 50

    @staticmethod
    def _restore_task(state: dict[str, Any]) -> Matching:
        scalers = {name: Scaler(**state[name]) for name in ("scaler", "edge_scaler")}
        return Matching(**{**state, **scalers})

    def _learn_task(self, X: Any, y: Any) -> tuple[Matching, Problem]:
        inputs = read_match_inputs(X)
        check_some_examples(len(inputs))
        require(any(x.pairs.shape[0] for x in inputs), "no example has items on both sides")
        check_widths(inputs, inputs[0].pairs.shape[1], inputs[0].left.features.shape[1])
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

    def predict_marginals(self, X: Any) -> list[Floats]:
        """For each input, the probability of each pair: (n_left, n_right). It lists all outputs."""
        X = as_examples(X, "X")
        tables = zip(super().predict_marginals(X), _shapes(self._task.problem(X)), strict=True)
        return [cells.reshape(shape) for cells, shape in tables]

    def score(self, X: Any, y: Any) -> float:
        """The share of all left items that get the right partner, or rightly none."""
        return self._fitted_task().measure(*self._truths_and_predictions(X, y))

    @property
    def coef_(self) -> Floats:
        """The weights of the features of pairs, as they are after scaling."""
        n_features = self._learned("coef_").n_features
        return self._weights[0, :n_features].copy()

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
        return weights.reshape(-1, 2).copy()


def _learn_scaler(matrices: list[sparse.csr_array]) -> Scaler:
    return Scaler.learn(sparse.vstack(matrices, format="csr"))


def _shapes(problem: Problem) -> list[tuple[int, int]]:
    return [problem.space_of(i).extent(size) for i, size in enumerate(problem.sizes.tolist())]
