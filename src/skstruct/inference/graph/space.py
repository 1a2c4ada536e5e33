"""Labellings of a given graph: one label for each node, with scores on the labels of neighbours."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel, refer, widened
from skstruct.compiled.random import Stream
from skstruct.inference.chain.space import Chain
from skstruct.inference.given import Scored, scored
from skstruct.inference.graph.blocks import Blocks
from skstruct.inference.graph.expansion import expand, is_submodular
from skstruct.inference.graph.flow import Network
from skstruct.inference.graph.links import Links, merge_edges, read_edge_lists
from skstruct.inference.graph.sums import ForestSums
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.shapes import LABELS, Axes, Shapes
from skstruct.inference.space import Ability, Space
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tables import Tables
from skstruct.validation.checks import require
from skstruct.validation.labels import as_label_numbers


@dataclass(kw_only=True, repr=False, eq=False)
class Labelings(BuiltIn):
    """A label for each node of a graph, scored by node and by the labels at the ends of each edge.

    `y[node]` is the number of a label. For `StructuredModel`, `x` is a tuple of the features of
    nodes (nodes, labels, features), those of edges (edges, labels, labels, features), and the edges
    (edges, 2). `GraphLabeler` is the easier way to learn a weight for each feature and label.
    """

    _axes = "nodes", LABELS
    _names = "unary", "pairwise"

    def given(  # type: ignore[override]
        self,
        unary: Any,
        pairwise: Any,
        edges: Any,
        *,
        lengths: Any = None,
        n_jobs: int | None = None,
    ) -> Scored:
        """The labellings under a batch of scores, which is padded on the right.

        unary
            (batch, nodes, labels). -inf forbids a part.
        pairwise
            (batch, edges, labels, labels), by the label of an edge's first node and of its second.
        edges
            (edges, 2) for all examples; or such an array for each, perhaps padded with rows of -1.
            Edges may repeat, and may join a node to itself.
        lengths
            (batch,): the number of nodes of each example. By default, all.

        >>> Labelings().given([[[2, 0], [0, 1]]], [[3 * np.eye(2)]], [(0, 1)]).argmax()
        [array([0, 0])]
        """
        require(pairwise is not None, "pairwise must be an array of numbers, not None")
        read_edges = functools.partial(read_edge_lists, edges)
        return scored(self, {"unary": unary, "pairwise": pairwise}, lengths, n_jobs, read_edges)

    def _space(self, shapes: Shapes) -> Space:
        ends, _ = merge_edges(_numbered_through(shapes), int(shapes["nodes"].sum()))
        return Graph.create(ends, np.arange(len(ends)), shapes["nodes"], shapes.most(LABELS))

    def _under(self, space: Any, tables: Tables) -> Space:
        graph: Graph = space
        if graph.blocks.n_labels != 2 or graph.blocks.links.is_forest():
            return graph
        _mark_submodular(graph, tables.relaxed(), graph.new_scores())
        return graph._replace(is_submodular=bool(graph.are_submodular.all()))

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(shape[1])

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        return as_label_numbers(y, *shape, name=name)

    def _pair_forms(self) -> list[Axes]:
        return [("edges", LABELS, LABELS)]

    def _pair_cells(self, space: Any, shapes: Shapes, examples: Ints, entries: Ints) -> Ints:
        edges, n_labels = _numbered_through(shapes), shapes.most(LABELS)
        _, links = merge_edges(edges, int(shapes["nodes"].sum()))
        edge, first, second = np.unravel_index(entries, (shapes.most("edges"), n_labels, n_labels))
        edge = edge + bounds_of(shapes["edges"])[examples]
        kinds = links[edge] - space.blocks.links.kinds_before[space.bounds[examples]]
        is_down = edges[edge, 0] > edges[edge, 1]
        lower, upper = np.where(is_down, second, first), np.where(is_down, first, second)
        start = 2 * kinds * n_labels
        return np.column_stack([start + lower, upper, start + n_labels + upper, lower])


def _numbered_through(shapes: Shapes) -> Ints:
    """(edge, 2): the edges of all examples, with their nodes numbered through the batch."""
    edges = np.concatenate([np.zeros((0, 2), np.int64), *shapes.edges])
    return np.asarray(edges + np.repeat(bounds_of(shapes["nodes"])[:-1], shapes["edges"])[:, None])


@compiled_methods
class Graph(NamedTuple):
    """`y[node]` is a label. A move relabels an induced tree, which is all of a graph that is one.

    `Scores.unary` is (node, label), and `Scores.pair` holds the faces that `Links` describes.
    """

    labellings: Chain  # whose outputs and costs are the same
    blocks: Blocks
    network: Network
    sums: ForestSums
    bounds: Ints  # where each example's nodes start
    max_kinds: int  # of links, in one example
    # (example,), and for those at hand: whether a cut is known to be exact. Only `given` can know.
    are_submodular: Bools
    is_submodular: bool = False
    least_expanded: int = 100  # nodes; on fewer, the usual number of restarts finds as much

    @staticmethod
    def create(ends: Ints, kinds: Ints, sizes: Ints, n_labels: int) -> "Graph":
        """The first three arguments are as for `Links.create`."""
        links, bounds = Links.create(ends, kinds, sizes), bounds_of(sizes)
        forests = sizes[np.diff(links.cycles_before[bounds]) == 0]
        n_arcs = np.diff(links.bounds[bounds])[np.diff(links.cycles_before[bounds]) > 0]
        return Graph(
            Chain.create(1.0 - np.eye(n_labels), 0),
            Blocks.create(links, n_labels, int(sizes.max(initial=0))),
            Network.create(int(sizes.max(initial=0)), int(n_arcs.max(initial=0))),
            ForestSums.create(int(forests.max(initial=0)), n_labels),
            bounds,
            int(np.diff(links.kinds_before[bounds]).max(initial=0)),
            np.zeros(len(sizes), bool),
        )

    def at(self, example: int) -> "Graph":
        start, stop = widened(self.bounds[example]), widened(self.bounds[example + 1])
        blocks = self.blocks.on(self.blocks.links.within(start, stop))
        own = self.are_submodular[example], self.least_expanded
        return Graph(self.labellings, blocks, *self[2:7], *own)

    def begin(self, y: Ints, scores: Scores) -> None:
        self.blocks.begin(y)

    def improve(self, y: Ints, scores: Scores) -> float:
        return self.blocks.improve(y, scores)

    def guess(self, y: Ints, scores: Scores) -> bool:
        """Expansion moves from a smooth start. They leave little to gain inside a region."""
        self.blocks.smooth(y, scores)
        is_best = self.refine(y, scores)
        self.begin(y, scores)
        if len(y) >= self.least_expanded and not self.blocks.links.is_forest():
            self.blocks.settle_interiors(y)
        return is_best

    def refine(self, y: Ints, scores: Scores) -> bool:
        """One cut if that is exact. Otherwise, on a large graph, an expansion of each label."""
        links, n_labels, reference = self.blocks.links, self.blocks.n_labels, refer(scores)
        if links.is_forest():
            return False
        is_exact = n_labels == 2 and is_submodular(links, reference)
        for node in range(len(y) if is_exact else 0):
            y[node] = 0
        if is_exact or len(y) >= self.least_expanded:
            for label in range(int(is_exact), n_labels):
                expand(y, label, n_labels, links, scores.unary, reference, self.network)
        return is_exact

    def argmax(self, y: Ints, scores: Scores) -> None:
        """In a forest, the first block that meets a tree takes all of it."""
        for node in range(len(y)):
            y[node] = 0
        links, one = self.blocks.links, widened(1)
        if links.is_forest():
            self.begin(y, scores)
            self.improve(y, scores)
        else:
            expand(y, one, self.blocks.n_labels, links, scores.unary, refer(scores), self.network)

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        log_partition = self.sums.upward(size, self.blocks.links, scores)
        counts.clear(self.extents(size))
        self.sums.marginals(size, self.blocks.links, scores, counts)
        return log_partition

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        if is_first:
            self.sums.upward(len(y), self.blocks.links, scores)
        self.sums.sample(y, scores, random)

    def score(self, y: Ints, scores: Scores) -> float:
        score, links = 0.0, self.blocks.links
        for node in range(len(y)):
            score += scores.unary[node, y[node]]
            for entry in links.entries(node):
                other = links.neighbour(entry)
                if other >= node:
                    row = links.face(entry) * self.blocks.n_labels + y[node]
                    score += scores.pair_score(row, widened(y[other]))
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        links = self.blocks.links
        for node in range(len(y)):
            differs = len(other) == 0 or y[node] != other[node]
            if differs:
                visitor.add_unary(node, int(y[node]), amount)
            for entry in links.entries(node):
                upper = links.neighbour(entry)
                if upper >= node and (differs or y[upper] != other[upper]):
                    row = links.face(entry) * self.blocks.n_labels + y[node]
                    visitor.add_pair(row, int(y[upper]), amount)

    def draw(self, y: Ints, random: Stream) -> None:
        self.labellings.draw(y, random)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.labellings.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.labellings.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        self.labellings.add_cost(truth, scores, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        self.labellings.favour(size, place, value, amount, scores)

    def extents(self, size: int) -> Extents:
        n_labels = self.blocks.n_labels
        return size, n_labels, self.blocks.links.n_faces() * n_labels, n_labels

    def with_costs(self, costs: Floats) -> "Graph":
        return self._replace(labellings=Chain.create(costs, 0))

    def abilities(self) -> Ability:
        if self.blocks.links.is_forest():
            return Ability.EXACT
        return Ability.USUAL | Ability.ARGMAX if self.is_submodular else Ability.USUAL

    def new_scores(self) -> Scores:
        n_nodes, n_labels = len(self.blocks.best), self.blocks.n_labels
        return Scores.create((n_nodes, n_labels, 2 * self.max_kinds * n_labels, n_labels))

    def outputs_key(self) -> None:
        """Graphs of one size have the same outputs."""

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return self.labellings.outputs(size)

    def n_outputs(self, size: int) -> float:
        return self.labellings.n_outputs(size)


@kernel
def _mark_submodular(graph: Graph, tables: Tables, memory: Scores) -> None:
    for example in range(len(graph.are_submodular)):
        scores = tables.score_example(example, memory)
        graph.are_submodular[example] = is_submodular(graph.at(example).blocks.links, refer(scores))
