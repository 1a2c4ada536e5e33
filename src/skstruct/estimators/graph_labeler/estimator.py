"""Labelling the nodes of graphs."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.estimators.base import Estimator
from skstruct.estimators.costs import cost_matrix
from skstruct.estimators.graph_labeler.features import GraphFeatures, link_graphs
from skstruct.estimators.graph_labeler.inputs import (
    Graphs,
    Shape,
    Widths,
    read_graphs,
    read_node_labels,
)
from skstruct.estimators.task import LabelsItems, check_label_count, share_right
from skstruct.guarantees.gibbs import USUAL_DRAWS
from skstruct.inference.graph.space import Graph
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.validation import options
from skstruct.validation.checks import as_examples, check_some_examples, require
from skstruct.validation.labels import distinct_labels, label_array, number_labels, ordered_labels


@dataclass(frozen=True)
class _ShapedProblem(Problem):
    shapes: list[Shape] = field(default_factory=list)


@dataclass(frozen=True)
class GraphLabelling(LabelsItems):
    """Nodes and edges each get one more feature, after their own, which is always 1."""

    labels: list[Any]
    node_scaler: Scaler
    edge_scaler: Scaler
    directed: bool

    def __post_init__(self) -> None:
        require(self.labels and distinct_labels([self.labels]) == self.labels, "labels repeat")
        require(isinstance(self.directed, bool), "directed must be True or False")
        check_label_count(len(self.labels))

    @property
    def widths(self) -> Widths:
        return len(self.node_scaler.scales), len(self.edge_scaler.scales)

    def problem(self, X: Any) -> Problem:
        return self.assemble(read_graphs(X, self.widths))

    def assemble(self, graphs: Graphs) -> Problem:
        graphs = graphs._replace(
            nodes=_with_constant(self.node_scaler.apply(graphs.nodes)),
            edge_features=_with_constant(self.edge_scaler.apply(graphs.edge_features)),
        )
        space, features = link_graphs(graphs, len(self.labels), self.directed)
        return _ShapedProblem(space, features, graphs.sizes, shapes=graphs.shapes)  # type: ignore[arg-type]

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Any]:
        return np.split(_typed_array(self.labels)[decoded], bounds_of(sizes)[1:])[:-1]

    def check_truths(self, y: Any, problem: Problem) -> list[Any]:
        assert isinstance(problem, _ShapedProblem)
        truths = read_node_labels(y, problem.shapes)
        distinct_labels(truths)
        return list(map(_typed_array, truths))

    def measure(self, truths: list[Any], predicted: list[Any]) -> float:
        return share_right(*([y.ravel().tolist() for y in side] for side in (truths, predicted)))

    def advice(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        # A first step moves scores by about the rate times norm². Few graphs make few steps.
        rate = 2.5 / norm**2 * min(max(10 / math.sqrt(len(problem)), 1.0), 3.0)
        passes = min(max(round(4000 / math.sqrt(problem.sizes.sum())), 10), 60)
        l2 = 0.2 * norm**2 / len(problem)
        # Each edge feature has a weight for every pair of labels, and few of those matter.
        l1 = 0.5 / max(len(problem), 10)
        return Defaults(l2, online_l2=0.0, learning_rate=rate, passes=passes, online_l1=l1)

    def weights_shape(self) -> tuple[int, int]:
        (node_width, edge_width), n_labels = self.widths, len(self.labels)
        return node_width + 1 + (edge_width + 1) * n_labels, n_labels


@dataclass(kw_only=True, repr=False, eq=False)
class GraphLabeler(Estimator[GraphLabelling]):
    """Gives a label to each node of a graph, scoring nodes and the labels at the ends of edges.

    One `x` is `(node_features, edges)` or `(node_features, edges, edge_features)`. The features
    are dense or sparse matrices, and `edges` has a row `(source, target)` for each edge. One `y`
    has a label for each node. If `node_features` is an array of shape (height, width, features),
    as from `skstruct.grids.grid_graph`, labels have the shape (height, width).

    directed
        Whether an edge from a to b may score differently from one from b to a. By default it may
        if edges have features.
    label_costs
        Multiplies the cost of mistakes: `{true: factor}`, or `{true: {predicted: factor}}`.

    >>> edges = [(0, 1), (1, 2)]
    >>> X = [([[1, 0], [0, 0], [0, 0]], edges), ([[0, 1], [0, 0], [0, 0]], edges)]
    >>> labeler = GraphLabeler().fit(X, [["red"] * 3, ["blue"] * 3])
    >>> labeler.predict([([[0, 0], [0, 1]], [(0, 1)])])
    [array(['blue', 'blue'], dtype=object)]
    """

    n_restarts: int = 2
    directed: bool | str = "auto"
    label_costs: Mapping[Any, Any] | None = None

    @staticmethod
    def _restore_task(state: dict[str, Any]) -> GraphLabelling:
        scalers = Scaler(**state["node_scaler"]), Scaler(**state["edge_scaler"])
        return GraphLabelling(state["labels"], *scalers, state["directed"])

    def _learn_task(self, X: Any, y: Any) -> tuple[GraphLabelling, Problem]:
        graphs = read_graphs(X)
        truths = read_node_labels(y, graphs.shapes)
        check_some_examples(len(truths))
        require(graphs.sizes.any(), "every graph is empty")
        labels = ordered_labels(truths)
        edge_features = graphs.edge_features if len(graphs.edges) else sparse.csr_array((1, 0))
        scalers = Scaler.learn(graphs.nodes), Scaler.learn(edge_features)
        task = GraphLabelling(labels, *scalers, self._is_directed(edge_features.shape[1]))
        return task, replace(task.assemble(graphs), truths=number_labels(truths, labels))

    def _is_directed(self, edge_width: int) -> bool:
        if options.is_auto(self.directed):
            return edge_width > 0
        fault = f"directed must be True, False or 'auto', not {self.directed!r}"
        require(isinstance(self.directed, bool | np.bool_), fault)
        return bool(self.directed)

    def _changed_options(self, task: GraphLabelling) -> list[str]:
        return ["directed"] if self._is_directed(task.widths[1]) != task.directed else []

    def _own_settings(self, task: GraphLabelling) -> dict[str, Any]:
        return {"directed": task.directed}

    def _for_training(self, task: GraphLabelling, problem: Problem) -> Problem:
        """Add the costs, and leave out the graphs without nodes."""
        space, features, kept = problem.space, problem.features, problem.sizes > 0
        assert isinstance(space, Graph)
        assert isinstance(features, GraphFeatures)
        bounds = bounds_of(problem.sizes[kept])
        return Problem(
            space.with_costs(self._costs(task.labels))._replace(bounds=bounds),
            features._replace(nodes=features.nodes._replace(bounds=bounds)),
            problem.sizes[kept],
            truths=problem.truths,
            importances=None if problem.importances is None else problem.importances[kept],
            task_loss=problem.task_loss,
        )

    def _costs(self, labels: list[Any]) -> Floats:
        costs = cost_matrix(self.label_costs, labels)
        return costs if self._uses_loss() else 1.0 - np.eye(len(labels))

    def _complete(self, problem: Problem, outputs: Any, examples: Ints | None = None) -> Any:
        """Give the first axis of each array the shape of its example's nodes."""
        assert isinstance(problem, _ShapedProblem)
        shapes = problem.shapes if examples is None else [problem.shapes[i] for i in examples]
        return [y.reshape(shape + y.shape[1:]) for y, shape in zip(outputs, shapes, strict=True)]

    def predict_marginals(self, X: Any) -> list[Floats]:
        """For each graph small enough to list its labellings, (node, label): exact chances."""
        X = as_examples(X, "X")
        return list(self._complete(self._fitted_task().problem(X), super().predict_marginals(X)))

    def predict_confidence(self, X: Any, *, n_draws: int = USUAL_DRAWS) -> list[Floats]:
        """For each label that `predict` gives, an estimate of the chance that it is right.

        It is the share of `n_draws` of the Gibbs decoder that agree. Call `calibrate` first.
        """
        X = as_examples(X, "X")
        shares = super().predict_confidence(X, n_draws=n_draws)
        return list(self._complete(self._task.problem(X), shares))

    def score(self, X: Any, y: Any) -> float:
        """The share of nodes whose label is right."""
        return self._fitted_task().measure(*self._truths_and_predictions(X, y))

    @property
    def classes_(self) -> Any:
        return _typed_array(self._learned("classes_").labels)

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the node features after scaling, and of a constant."""
        task = self._learned("coef_")
        return self._weights[: task.widths[0] + 1, : len(task.labels)].T.copy()

    @property
    def edge_coef_(self) -> Floats:
        """(source's label, target's label, feature): as `coef_`, for the edge features."""
        task = self._learned("edge_coef_")
        n_labels = len(task.labels)
        weights = self._weights[task.widths[0] + 1 :, :n_labels]
        return weights.reshape(-1, n_labels, n_labels).transpose(1, 2, 0).copy()


def _with_constant(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.hstack([matrix, sparse.csr_array(np.ones((matrix.shape[0], 1)))], format="csr")


def _typed_array(labels: list[Any]) -> Any:
    """Numbers of one type make an ordinary array. Other labels stay the objects that they are."""
    kind, *others = set(map(type, labels)) or {object}
    if not others and (kind in (bool, int, float) or issubclass(kind, np.generic)):
        with suppress(OverflowError):
            return np.array(labels, kind if kind is int else None)
    return label_array(labels)
