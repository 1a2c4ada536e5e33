import networkx as nx

from skstruct.structures import Trees
from space_cases.case import Case, element_parts


def arcs_of(y):
    return [(parent, node) for node, parent in enumerate(y) if parent >= 0]


def is_tree(y, root):
    if y.count(-1) != 1 or (root != "any" and y[0] != -1):
        return False
    graph = nx.DiGraph(arcs_of(y))
    graph.add_nodes_from(range(len(y)))
    return nx.is_arborescence(graph) and (root != "single" or y.count(0) <= 1)


def wrong_arcs(truth, y):
    return len(set(arcs_of(y)) - set(arcs_of(truth)))


class TreeCase(Case):
    def call(self, tables, lengths):
        arcs, pairs = [*tables, None][:2]
        return self.structure.given(arcs, pairs=pairs, lengths=lengths)


def tree_case(n, root, pairs):
    return TreeCase(
        f"tree-{n}-{root}" + "-pairs" * pairs,
        Trees(root=root),
        n,
        lambda n: [(n,) * 2, (n,) * 4][: 1 + pairs],
        range(-1, n),
        lambda y: is_tree(y, root),
        lambda y: element_parts(arcs_of(y)),
        wrong_arcs,
    )


CASES = [
    tree_case(n, root, pairs)
    for root in ("any", "fixed", "single")
    for n, pairs in [(1, False), (2, True), (5, False), (5, True)]
]
