import itertools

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


class SecondOrderCase(Case):
    def call(self, tables, lengths):
        names = [name for name in ("siblings", "grandparents") if name in self.name]
        named = dict(zip(names, tables[1:], strict=True))
        return self.structure.given(tables[0], **named, lengths=lengths)


def siblings_of(y):
    for parent in range(len(y)):
        children = [node for node in range(len(y)) if y[node] == parent]
        for side in [c for c in children if c > parent], [c for c in children[::-1] if c < parent]:
            yield from ((parent, *pair) for pair in itertools.pairwise(side))


def grandparents_of(y):
    return [(y[parent], parent, node) for parent, node in arcs_of(y) if y[parent] >= 0]


def second_order_case(n, root, **kinds):
    return SecondOrderCase(
        f"second-order-{n}-{root}-{'-'.join(kinds)}",
        Trees(root=root),
        n,
        lambda n: [(n,) * 2, *[(n,) * 3] * len(kinds)],
        range(-1, n),
        lambda y: is_tree(y, root),
        lambda y: [arcs_of(y), *(list(parts(y)) for parts in kinds.values())],
        wrong_arcs,
        is_public=False,
    )


CASES = [
    tree_case(n, root, pairs)
    for root in ("any", "fixed", "single")
    for n, pairs in [(1, False), (2, True), (5, False), (5, True)]
] + [
    second_order_case(5, "single", siblings=siblings_of, grandparents=grandparents_of),
    second_order_case(4, "any", siblings=siblings_of),
    second_order_case(4, "fixed", grandparents=grandparents_of),
]
