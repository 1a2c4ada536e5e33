import networkx as nx

from skstruct.inference.tree import space as tree
from space_cases.case import Case, element_parts


def tree_case(n, rooting, pairs):
    def edges(y):
        return [(parent, node) for node, parent in enumerate(y) if parent >= 0]

    def is_valid(y):
        if y.count(-1) != 1 or (rooting != "ANY_ROOT" and y[0] != -1):
            return False
        graph = nx.DiGraph(edges(y))
        graph.add_nodes_from(range(n))
        return nx.is_arborescence(graph) and (rooting != "SINGLE_CHILD" or y.count(0) <= 1)

    return Case(
        f"tree-{n}-{rooting.lower()}" + "-pairs" * pairs,
        tree.Tree.create(n + 1, rooting=getattr(tree, rooting), pairs=pairs),
        n,
        range(-1, n),
        is_valid,
        lambda y: element_parts([parent * n + node for parent, node in edges(y)], pairs),
    )


CASES = [
    tree_case(n, rooting, pairs)
    for rooting in ("ANY_ROOT", "FIXED_ROOT", "SINGLE_CHILD")
    for n, pairs in [(1, False), (2, True), (5, False), (5, True)]
]
