import networkx as nx
import numpy as np

from skstruct.structures import DAGs
from space_cases.case import Case, element_parts


def dag_case(n, max_parents, exact, pairs, **options):
    root, n_labels = options.get("root"), options.get("n_labels")
    least = max_parents if exact else max(options.get("min_parents", 0), root is not None)
    labels = (n_labels,) if n_labels else ()

    def is_valid(y):
        if any(y[:: n + 1]) or (root in ("fixed", "single") and any(y[::n])):
            return False
        edges = np.reshape(y, (n, n)) > 0
        if root == "single":
            if edges[0].sum() != 1 or edges[1:, edges[0].argmax()].any():
                return False
            edges = edges[1:, 1:]
        degrees = sorted(edges.sum(axis=0))
        if any(degree < min(place, least) for place, degree in enumerate(degrees)):
            return False
        return degrees[-1] <= max_parents and nx.is_directed_acyclic_graph(nx.DiGraph(edges))

    def parts(y):
        edges = [(*divmod(edge, n), value - 1) for edge, value in enumerate(y) if value]
        return element_parts([edge[: 2 + len(labels)] for edge in edges])

    name = f"dag-{n}-{'exactly' if exact else 'atmost'}{max_parents}" + "-pairs" * pairs
    return Case(
        name + "".join(f"-{option}={value}" for option, value in options.items()),
        DAGs(max_parents=max_parents, exact=exact, **options),
        n,
        lambda n: [(n, n, *labels), (n, n, *labels) * 2][: 1 + pairs],
        range(1 + (n_labels or 1)),
        is_valid,
        parts,
        size=n * n,
    )


CASES = [
    dag_case(1, 2, False, False),
    dag_case(3, 1, False, False),
    dag_case(3, 3, True, True),
    dag_case(4, 2, False, True),
    dag_case(4, 2, True, True),
    dag_case(3, 2, False, True, n_labels=2),
    dag_case(3, 2, False, False, root="single", n_labels=2),
    dag_case(4, 2, False, False, root="fixed"),
    dag_case(4, 2, False, True, root="any"),
    dag_case(4, 3, False, True, min_parents=2),
]
