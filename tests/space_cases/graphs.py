from dataclasses import dataclass

import numpy as np

from skstruct.compiled.lanes import table
from skstruct.estimators.graph_labeler.features import link_graphs
from skstruct.estimators.graph_labeler.inputs import read_graphs
from space_cases.case import Case, random_costs, random_numbers


@dataclass(frozen=True, eq=False)
class GraphCase(Case):
    """Every node, and every edge, has a feature of its own, and so scores of its own."""

    features: object = None
    edges: tuple = ()
    n_slots: int | None = None  # for tables, if too few are to be kept

    def random_scores(self, seed, scale=1.0, ties=False):
        shape = self.features.weights_shape()
        weights, memory = table(*shape), self.spaces.new_scores()
        weights[:, : shape[1]] = random_numbers(seed, scale, ties)(shape)
        memory = memory._replace(kept=memory.kept[: self.n_slots])
        return self.features.score_example(self.example, weights, memory)

    def part_score(self, part, scores):
        name, row, column = part
        if name == "unary":
            return scores.unary[row, column]
        kind, label = divmod(row, len(self.values))
        lower, upper = next(ends for ends, its in link_kinds(self).items() if its == kind)
        labels = {lower: label, upper: column}
        tables = scores.weights[self.size :].reshape(len(self.edges), len(self.values), -1)
        return sum(
            tables[edge, labels[source], labels[target]]
            for edge, (source, target) in enumerate(self.edges)
            if {source, target} == {lower, upper}
        )


def link_kinds(case):
    """The numbers that the space happens to give to its links."""
    blocks = case.space.blocks
    return {
        (node, other): blocks.links.face(entry) // 2
        for node in range(case.size)
        for entry in blocks.entries(node)
        if (other := blocks.links.neighbour(entry)) >= node
    }


def graph_case(name, size, n_labels, edges, n_slots=None):
    def parts(y):
        kinds, pairs = link_kinds(case), {(min(edge), max(edge)) for edge in edges}
        return list(enumerate(y)), [(kinds[a, b] * n_labels + y[a], y[b]) for a, b in pairs]

    before = np.ones((2, size)), [(1, 0)][: len(edges)], np.ones((min(len(edges), 1), len(edges)))
    graphs = read_graphs([before, (np.eye(size), edges, np.eye(len(edges)))])
    space, features = link_graphs(graphs, n_labels, directed=True)
    space, values = space.with_costs(random_costs(n_labels)), range(n_labels)
    common = f"graph-{name}", space, size, values, lambda y: True, parts
    case = GraphCase(*common, example=1, features=features, edges=edges, n_slots=n_slots)
    return case


GRID = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
CASES = [
    graph_case("loop", 1, 3, [(0, 0)]),
    graph_case("forest", 6, 2, [(3, 0), (3, 1), (2, 3), (4, 5)]),
    graph_case("repeats", 3, 3, [(0, 1), (1, 0), (0, 1), (2, 2), (2, 1)]),
    graph_case("wide", 2, 11, [(1, 0)]),
    graph_case("complete", 4, 3, [(0, 1), (2, 0), (0, 3), (1, 2), (3, 1), (2, 3), (1, 1)]),
    graph_case("grid", 6, 2, GRID),
    graph_case("grid-forgetful", 6, 2, GRID, n_slots=2),
]
