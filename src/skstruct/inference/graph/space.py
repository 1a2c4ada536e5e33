"""Labellings of a given graph: one label for each node, with scores on the labels of neighbours."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.compiled.random import Stream
from skstruct.inference.chain.space import Chain
from skstruct.inference.graph.blocks import Blocks
from skstruct.inference.graph.links import LinkMemory, LinkScores
from skstruct.inference.space import Ability, Visitor


@compiled_methods
class Graph(NamedTuple):
    """`y[node]` is a label. A move relabels an induced tree, which is all of a graph that is one.

    A visitor hears of a link's labels as a pair: `(kind * n_labels + lower label, upper label)`.
    """

    labellings: Chain  # whose outputs and costs are the same
    blocks: Blocks
    bounds: Ints  # where each example's nodes start
    max_kinds: int  # of links, in one example
    are_forests: bool

    def at(self, example: int) -> "Graph":
        blocks = self.blocks.starting_at(widened(self.bounds[example]))
        return Graph(self.labellings, blocks, self.bounds, self.max_kinds, self.are_forests)

    def begin(self, y: Ints, scores: LinkScores) -> None:
        self.blocks.begin(y)

    def improve(self, y: Ints, scores: LinkScores) -> float:
        return self.blocks.improve(y, scores)

    def argmax(self, y: Ints, scores: LinkScores) -> None:
        """In a forest, the first block that meets a tree takes all of it."""
        for node in range(len(y)):
            y[node] = 0
        self.begin(y, scores)
        self.improve(y, scores)

    def score(self, y: Ints, scores: LinkScores) -> float:
        score, links = 0.0, self.blocks.links
        for node in range(len(y)):
            score += scores.unary[node, y[node]]
            for entry in self.blocks.entries(node):
                other = links.neighbour(entry)
                if other >= node:
                    score += scores.cell(links.face(entry), widened(y[node]), widened(y[other]))
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        links = self.blocks.links
        for node in range(len(y)):
            differs = len(other) == 0 or y[node] != other[node]
            if differs:
                visitor.add_unary(node, int(y[node]), amount)
            for entry in self.blocks.entries(node):
                upper = links.neighbour(entry)
                if upper >= node and (differs or y[upper] != other[upper]):
                    row = links.face(entry) // 2 * self.blocks.n_labels + y[node]
                    visitor.add_pair(row, int(y[upper]), amount)

    def draw(self, y: Ints, random: Stream) -> None:
        self.labellings.draw(y, random)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.labellings.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.labellings.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: Any, scale: float) -> None:
        self.labellings.add_cost(truth, scores, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Any) -> None:
        self.labellings.favour(size, place, value, amount, scores)

    def extent(self, size: int) -> tuple[int, int]:
        return self.labellings.extent(size)

    def with_costs(self, costs: Floats) -> "Graph":
        return self._replace(labellings=Chain.create(costs, 0))

    def abilities(self) -> Ability:
        return Ability.USUAL | Ability.ARGMAX if self.are_forests else Ability.USUAL

    def new_scores(self) -> Any:
        return LinkMemory.create(len(self.blocks.best), self.max_kinds, self.blocks.n_labels)

    def variety(self) -> None:
        """Graphs of one size have the same outputs."""

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return self.labellings.outputs(size)

    def n_outputs(self, size: int) -> float:
        return self.labellings.n_outputs(size)
