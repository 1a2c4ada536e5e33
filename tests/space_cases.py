"""Small instances of every space, each with its outputs listed from the definition alone."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import networkx as nx
import numpy as np

from skstruct.spaces import tree
from skstruct.spaces.chain import Chain
from skstruct.spaces.dag import Dag
from skstruct.spaces.subset import Subset


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    space: object
    size: int
    values: range  # what one place of an output can hold
    is_valid: Callable
    parts: Callable  # of an output: its cells of `unary` and of `pair`

    @functools.cached_property
    def outputs(self):
        candidates = itertools.product(self.values, repeat=self.size)
        return [y for y in candidates if self.is_valid(y)]

    def counts(self, y):
        unary, pair = self.parts(tuple(y))
        return Counter([("unary", *cell) for cell in unary] + [("pair", *cell) for cell in pair])

    @functools.cached_property
    def _all_counts(self):
        return [self.counts(y) for y in self.outputs]

    def score(self, y, scores):
        return _weigh(self.counts(y), scores)

    def all_scores(self, scores):
        return np.array([_weigh(counts, scores) for counts in self._all_counts])

    def expected_counts(self, probabilities):
        tables = self.space.new_scores()
        for counts, probability in zip(self._all_counts, probabilities, strict=True):
            for (kind, row, column), count in counts.items():
                getattr(tables, kind)[row, column] += count * probability
        return tables

    def random_scores(self, seed, scale=1.0, ties=False):
        rng, scores = np.random.default_rng(seed), self.space.new_scores()
        draw = (lambda shape: rng.integers(-1, 2, shape)) if ties else rng.standard_normal
        rows, width = self.space.extent(self.size)
        scores.unary[:rows, :width] = scale * draw((rows, width))
        if scores.has_pairs():
            pair = scale * draw((width, width))
            if scores.is_symmetric():
                pair = np.triu(pair, 1) + np.triu(pair, 1).T
            scores.pair[:width, :width] = pair
        return scores


def _weigh(counts, scores):
    return sum(n * getattr(scores, kind)[row, column] for (kind, row, column), n in counts.items())


def _element_parts(members, pairs):
    members = sorted(members)
    return [(0, e) for e in members], list(itertools.combinations(members, 2)) if pairs else []


def chain_case(length, n_labels):
    costs = np.random.default_rng(0).uniform(0.5, 2, (n_labels, n_labels)) * (1 - np.eye(n_labels))
    return Case(
        f"chain-{length}x{n_labels}",
        Chain.create(costs, length + 2),
        length,
        range(n_labels),
        lambda y: True,
        lambda y: (list(enumerate(y)), list(itertools.pairwise(y))),
    )


def subset_case(n, least, most, pairs):
    costs = np.random.default_rng(0).uniform(0.5, 2, (2, n + 2))
    return Case(
        f"subset-{least}to{most}of{n}" + "-pairs" * pairs,
        Subset.create(costs, least=least, most=most, pairs=pairs),
        n,
        range(2),
        lambda y: least <= sum(y) <= (n if most is None else most),
        lambda y: _element_parts(np.flatnonzero(y).tolist(), pairs),
    )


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
        lambda y: _element_parts([parent * n + node for parent, node in edges(y)], pairs),
    )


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
        Dag.create(n + 1, max_parents=max_parents, exact=exact, pairs=pairs),
        n * n,
        range(2),
        is_valid,
        lambda y: _element_parts(np.flatnonzero(y).tolist(), pairs),
    )


CASES = [
    *(chain_case(*shape) for shape in [(1, 3), (3, 1), (4, 3), (2, 11)]),
    *(
        subset_case(*shape, pairs)
        for shape in [(1, 0, None), (6, 0, None), (9, 3, 3), (7, 0, 2), (6, 2, None), (6, 1, 7)]
        for pairs in (False, True)
    ),
    *(
        tree_case(n, rooting, pairs)
        for rooting in ("ANY_ROOT", "FIXED_ROOT", "SINGLE_CHILD")
        for n, pairs in [(1, False), (2, True), (5, False), (5, True)]
    ),
    dag_case(1, 2, False, False),
    dag_case(3, 1, False, False),
    dag_case(3, 3, True, True),
    dag_case(4, 2, False, True),
    dag_case(4, 2, True, True),
]
