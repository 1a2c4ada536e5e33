import functools
import itertools

import networkx as nx
import numpy as np

from skstruct.structures import Alignments, Segmentations, Spans, Trees
from space_cases.case import Case
from space_cases.trees import arcs_of, is_tree, wrong_arcs


class RowsCase(Case):
    """Users see an output as rows of three numbers.

    `values` maps the vector of each output to those rows, which `parts` and `loss` are given.
    """

    @staticmethod
    def create(name, structure, length, shapes, rows, vector, parts, miss_cost=1, **options):
        listed = {tuple(vector(own)): own for own in rows}
        assert len(listed) == len(rows)

        def loss(truth, y):
            truth, y = set(listed[truth]), set(listed[y])
            return miss_cost * len(truth - y) + len(y - truth)

        return RowsCase(
            name,
            structure,
            length,
            shapes,
            listed,
            None,
            lambda y: parts(listed[y]),
            loss,
            **options,
        )

    @functools.cached_property
    def outputs(self):
        return list(self.values)

    def call(self, tables, lengths):
        """All examples share the transitions."""
        return super().call([tables[0], *(table[1] for table in tables[1:])], lengths)

    def as_output(self, y):
        return list(self.values[tuple(y)])

    def index(self, y):
        if np.ndim(y) == 1:
            return super().index(y)
        return self._by_rows[tuple(map(tuple, y.tolist()))]

    @functools.cached_property
    def _by_rows(self):
        return {tuple(rows): index for index, rows in enumerate(self.values.values())}


def filled(size, entries):
    y = [-1] * size
    for place, value in entries:
        y[place] = value
    return y


def labelled_sets(n, width, n_labels, is_valid):
    """Every valid set of (start, stop), with every choice of labels."""
    spans = [(a, b) for a, b in itertools.combinations(range(n + 1), 2) if b - a <= width]
    subsets = (own for k in range(len(spans) + 1) for own in itertools.combinations(spans, k))
    return [
        [(label, *span) for label, span in zip(labels, own, strict=True)]
        for own in filter(is_valid, subsets)
        for labels in itertools.product(range(n_labels), repeat=len(own))
    ]


def segmentation_case(n, width, n_labels, transitions, miss_cost=1):
    def tiles(spans):
        return sorted(token for span in spans for token in range(*span)) == list(range(n))

    def parts(spans):
        segments = [(start, stop - start - 1, label) for label, start, stop in spans]
        return segments, list(itertools.pairwise(label for label, _, _ in spans))

    return RowsCase.create(
        f"segmentation-{n}x{width}x{n_labels}" + "-transitions" * transitions,
        Segmentations(miss_cost=miss_cost),
        n,
        lambda n: [(n, width, n_labels), (n_labels, n_labels)][: 1 + transitions],
        labelled_sets(n, width, n_labels, tiles),
        lambda spans: filled(n, [(start, label) for label, start, _ in spans]),
        parts,
        miss_cost,
    )


def spans_case(n, n_labels, kind, max_width=None, banded=False, miss_cost=1):
    def is_valid(spans):
        tokens = [set(range(*span)) for span in spans]
        pairs = [(a, b) for a, b in itertools.combinations(tokens, 2) if a & b]
        if kind == "disjoint":
            return not pairs
        is_full = kind == "nested" or len(spans) == 2 * n - 1
        return is_full and all(a < b or b < a for a, b in pairs)

    def cells(spans):
        return [(a, b - a - 1 if banded else b, label) for label, a, b in spans]

    stride = max_width if banded else n + 1
    return RowsCase.create(
        f"spans-{n}x{n_labels}-{kind}" + f"-{max_width}" * bool(max_width) + "-banded" * banded,
        Spans(kind=kind, max_width=max_width, banded=banded, miss_cost=miss_cost),
        n,
        lambda n: [(n, max_width if banded else n + 1, n_labels)],
        labelled_sets(n, max_width or n, n_labels, is_valid),
        lambda spans: filled(n * stride, [(a * stride + b, label) for a, b, label in cells(spans)]),
        lambda spans: [cells(spans)],
        miss_cost,
    )


def alignment_case(n_left, n_right, moves=((1, 1), (1, 0), (0, 1))):
    paths = []
    for k in range(n_left + n_right + 1):
        for taken in itertools.product(range(len(moves)), repeat=k):
            lefts, rights = ([0, *itertools.accumulate(moves[m][s] for m in taken)] for s in (0, 1))
            if (lefts[-1], rights[-1]) == (n_left, n_right):
                paths.append(list(zip(lefts, rights, taken, strict=False)))
    return RowsCase.create(
        f"alignment-{n_left}x{n_right}x{len(moves)}",
        Alignments(moves=moves),
        (n_left, n_right),
        lambda sides: [(sides[0] + 1, sides[1] + 1, len(moves))],
        paths,
        lambda path: filled(n_left + n_right, [(i + j, move) for i, j, move in path]),
        lambda path: [path],
        least=(1, 1),
    )


def is_projective(y):
    graph = nx.DiGraph(arcs_of(y))
    subtrees = ({node, *nx.descendants(graph, node)} for node in graph)
    return all(max(own) - min(own) < len(own) for own in subtrees)


def projective_case(n, root):
    return Case(
        f"projective-{n}-{root}",
        Trees(root=root, projective=True),
        n,
        lambda n: [(n, n)],
        range(-1, n),
        lambda y: is_tree(y, root) and is_projective(y),
        lambda y: [arcs_of(y)],
        wrong_arcs,
    )


CASES = [
    segmentation_case(4, 3, 2, transitions=True, miss_cost=2),
    segmentation_case(3, 5, 2, transitions=False),
    spans_case(4, 2, "disjoint", max_width=3),
    spans_case(3, 2, "nested", miss_cost=0.5),
    spans_case(4, 1, "nested", max_width=3, banded=True),
    spans_case(3, 2, "binary"),
    alignment_case(3, 2),
    alignment_case(3, 4, [(1, 1), (1, 2), (2, 1), (1, 0)]),
    projective_case(4, "any"),
    projective_case(5, "fixed"),
    projective_case(5, "single"),
]
