"""The estimator of node labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, bounds_of
from skstruct.estimators.base import Estimator, read_only
from skstruct.estimators.costs import read_label_costs
from skstruct.estimators.graph_labeler.features import GraphFeatures
from skstruct.estimators.graph_labeler.fitted import FittedGraphLabeler
from skstruct.estimators.graph_labeler.inputs import (
    read_graphs,
    read_node_labels,
)
from skstruct.estimators.graph_labeler.task import GraphLabelling
from skstruct.inference.graph.space import Graph
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import ordered_labels


@dataclass(kw_only=True, repr=False, eq=False)
class GraphLabeler(FittedGraphLabeler, Estimator[GraphLabelling]):
    """Gives a label to each node of a graph, scoring nodes and the labels at the ends of edges.

    One `x` is `(node_features, edges)` or `(node_features, edges, edge_features)`. The features
    are dense or sparse matrices, and `edges` has a row `(source, target)` for each edge. One `y`
    has a label for each node. If `node_features` is an array of shape (height, width, features),
    as from `skstruct.grids.grid_graph`, labels have the shape (height, width).
    The label `None` marks a void node, whose label is unknown, and a `set` lists candidates.
    `predict_marginals` gives (node, label) for graphs small enough to list their labellings.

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

    def _learn_task(self, X: Any, y: Any) -> tuple[GraphLabelling, Problem]:
        graphs = read_graphs(X)
        truths = read_node_labels(y, graphs.shapes)
        check_some_examples(len(truths))
        require(graphs.sizes.any(), "every graph is empty")
        labels = ordered_labels(truths, partial=True)
        require(labels, "no label is known")
        edge_features = graphs.edge_features if len(graphs.edges) else sparse.csr_array((1, 0))
        fault = "neither the nodes nor the edges have features"
        require(graphs.nodes.shape[1] or edge_features.shape[1], fault)
        scalers = Scaler.learn(graphs.nodes), Scaler.learn(edge_features)
        task = GraphLabelling(labels, *scalers, self._is_directed(edge_features.shape[1]))
        return task, task.assemble(graphs).with_targets(task.encode(truths)[0], task.masks(truths))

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
        bounds, costs = bounds_of(problem.sizes[kept]), self._costs(task.labels)
        return Problem(
            space.with_costs(costs)._replace(bounds=bounds),
            features._replace(nodes=features.nodes._replace(bounds=bounds)),
            problem.sizes[kept],
            truths=problem.truths,
            masks=None if problem.masks is None else problem.masks.with_costs(costs),
            importances=None if problem.importances is None else problem.importances[kept],
            task_loss=problem.task_loss,
        )

    def _costs(self, labels: list[Any]) -> Floats:
        costs = read_label_costs(self.label_costs, labels).matrix()
        return costs if self._uses_loss() else 1.0 - np.eye(len(labels))

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The share of nodes whose label is right. Void nodes are left out."""
        return self._score(X, y, sample_weight)

    @property
    def coef_(self) -> Floats:
        """(label, feature): the weights of the node features after scaling, and of a constant."""
        task = self._learned("coef_")
        return read_only(self._weights[: task.widths[0] + 1, : len(task.labels)].T)

    @property
    def edge_coef_(self) -> Floats:
        """(source's label, target's label, feature): as `coef_`, for the edge features."""
        task = self._learned("edge_coef_")
        n_labels = len(task.labels)
        weights = self._weights[task.widths[0] + 1 :, :n_labels]
        return read_only(weights.reshape(-1, n_labels, n_labels).transpose(1, 2, 0))
