from dataclasses import dataclass

import numpy as np

from skstruct.structures import Labelings
from space_cases.case import Case


@dataclass(frozen=True, eq=False)
class GraphCase(Case):
    """The first example has edges of its own."""

    edges: tuple = ()
    first_edges: tuple = ()

    def call(self, tables, lengths):
        edges = np.full((2, tables[1].shape[1], 2), -1)
        edges[0, : len(self.first_edges)], edges[1, : len(self.edges)] = (
            self.first_edges,
            self.edges,
        )
        return self.structure.given(*tables, edges, lengths=lengths)

    def as_input(self, tables):
        return *tables, self.edges


def graph_case(name, n, n_labels, edges, first=(1, [(0, 0)])):
    least, first_edges = first

    def shapes(length):
        n_edges = {least: len(first_edges), n: len(edges)}.get(length, len(edges) + 2)
        return [(length, n_labels), (n_edges, n_labels, n_labels)]

    return GraphCase(
        f"graph-{name}",
        Labelings(),
        n,
        shapes,
        range(n_labels),
        lambda y: True,
        lambda y: (enumerate(y), [(edge, y[a], y[b]) for edge, (a, b) in enumerate(edges)]),
        least=least,
        edges=edges,
        first_edges=first_edges,
    )


TRIANGLE = 3, [(0, 1), (1, 2), (2, 0)]
FOREST = [(3, 0), (3, 1), (2, 3), (4, 5)]
GRID = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
CASES = [
    graph_case("loop", 1, 3, [(0, 0)]),
    graph_case("no-edges", 3, 2, np.zeros((0, 2), int)),
    graph_case("forest", 6, 2, FOREST),
    graph_case("forest-after-a-cycle", 6, 2, FOREST, TRIANGLE),
    graph_case("repeats", 3, 3, [(0, 1), (1, 0), (0, 1), (2, 2), (2, 1)]),
    graph_case("wide", 2, 11, [(1, 0)]),
    graph_case("complete", 4, 3, [(0, 1), (2, 0), (0, 3), (1, 2), (3, 1), (2, 3), (1, 1)]),
    graph_case("grid", 6, 2, GRID),
]
