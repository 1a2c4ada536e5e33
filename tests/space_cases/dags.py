import networkx as nx
import numpy as np

from skstruct.structures import DAGs
from space_cases.case import Case, element_parts


def dag_case(n, max_parents, exact, pairs):
    def is_valid(y):
        if any(y[:: n + 1]):
            return False
        degrees = sorted(sum(y[node::n]) for node in range(n))
        if exact and degrees != [min(place, max_parents) for place in range(n)]:
            return False
        graph = nx.DiGraph([divmod(edge, n) for edge in range(n * n) if y[edge]])
        return degrees[-1] <= max_parents and nx.is_directed_acyclic_graph(graph)

    return Case(
        f"dag-{n}-{'exactly' if exact else 'atmost'}{max_parents}" + "-pairs" * pairs,
        DAGs(max_parents=max_parents, exact=exact),
        n,
        lambda n: [(n,) * 2, (n,) * 4][: 1 + pairs],
        range(2),
        is_valid,
        lambda y: element_parts(np.argwhere(np.reshape(y, (n, n))).tolist()),
        size=n * n,
    )


CASES = [
    dag_case(1, 2, False, False),
    dag_case(3, 1, False, False),
    dag_case(3, 3, True, True),
    dag_case(4, 2, False, True),
    dag_case(4, 2, True, True),
]
