"""What a labeler of graphs knows besides its weights: labels, scaling and direction."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.graph_labeler.features import link_graphs
from skstruct.estimators.graph_labeler.inputs import (
    Graphs,
    Shape,
    Widths,
    read_graphs,
    read_node_labels,
)
from skstruct.estimators.task import (
    ItemLabelling,
    Tallies,
    by_example,
    check_labels,
    items_right,
    passes_for,
)
from skstruct.linear.problem import Problem
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import require
from skstruct.validation.labels import distinct_labels, label_array


@dataclass(frozen=True)
class _ShapedProblem(Problem):
    shapes: list[Shape] = field(default_factory=list)


@dataclass(frozen=True)
class GraphLabelling(ItemLabelling):
    """Nodes and edges each get one more feature, after their own, which is always 1."""

    labels: list[Any]
    node_scaler: Scaler
    edge_scaler: Scaler
    directed: bool

    def __post_init__(self) -> None:
        check_labels(self.labels)
        require(isinstance(self.directed, bool), "directed must be True or False")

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
        return _ShapedProblem(space, features, graphs.sizes, shapes=graphs.shapes)

    def outputs(self, decoded: Ints, sizes: Ints) -> list[Any]:
        return by_example(typed_array(self.labels)[decoded], sizes)

    def predictions(self, problem: Problem, decoded: Ints, examples: Ints | None = None) -> Any:
        return _in_shape(problem, super().predictions(problem, decoded, examples), examples)

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        return _in_shape(problem, super().marginals(problem, cells, bounds))

    def check_truths(self, y: Any, problem: Problem) -> list[Any]:
        assert isinstance(problem, _ShapedProblem)
        truths = read_node_labels(y, problem.shapes)
        distinct_labels(truths, partial=True)
        return list(map(typed_array, truths))

    def tallies(self, problem: Problem, truths: list[Any], predicted: list[Any]) -> Tallies:
        return items_right(*([y.ravel().tolist() for y in side] for side in (truths, predicted)))

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        # A first step moves scores by about the rate times norm². Few graphs make few steps.
        rate = 2.5 / norm**2 * min(max(10 / math.sqrt(len(problem)), 1.0), 3.0)
        passes = passes_for(problem.sizes.sum(), scale=4000, least=10, most=60)
        l2 = 0.2 * norm**2 / len(problem)
        # Each edge feature has a weight for every pair of labels, and few of those matter.
        l1 = 0.5 / max(len(problem), 10)
        return Defaults(l2, online_l2=0.0, learning_rate=rate, passes=passes, online_l1=l1)

    def weights_shape(self) -> tuple[int, int]:
        (node_width, edge_width), n_labels = self.widths, len(self.labels)
        return node_width + 1 + (edge_width + 1) * n_labels, n_labels


def _in_shape(problem: Problem, arrays: list[Any], examples: Ints | None = None) -> list[Any]:
    """Give the first axis of each array the shape of its example's nodes."""
    assert isinstance(problem, _ShapedProblem)
    shapes = problem.shapes if examples is None else [problem.shapes[i] for i in examples]
    return [y.reshape(shape + y.shape[1:]) for y, shape in zip(arrays, shapes, strict=True)]


def _with_constant(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.hstack([matrix, sparse.csr_array(np.ones((matrix.shape[0], 1)))], format="csr")


def typed_array(labels: list[Any]) -> Any:
    """Numbers of one type make an ordinary array. Other labels stay the objects that they are."""
    kind, *others = set(map(type, labels)) or {object}
    if not others and (kind in (bool, int, float) or issubclass(kind, np.generic)):
        with suppress(OverflowError):
            return np.array(labels, kind if kind is int else None)
    return label_array(labels)
