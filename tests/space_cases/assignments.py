import itertools
from dataclasses import dataclass

import numpy as np

from skstruct.estimators.matcher.features import MatchScores
from skstruct.estimators.matcher.inputs import match_features, read_match_inputs
from skstruct.inference.matching.space import Assignment
from skstruct.linear.scaling import Scaler
from space_cases.case import Case, random_numbers


@dataclass(frozen=True, eq=False)
class AssignmentCase(Case):
    features: object = None
    links: list = None  # of each: its graph and its two ends

    def random_scores(self, seed, scale=1.0, ties=False):
        draw, unary = random_numbers(seed, scale, ties), self.spaces.new_scores().unary
        unary[:] = draw(unary.shape)
        features = self.features
        return MatchScores(unary, features.links, self.example, features.edges, draw((1, 3)), 0)

    def part_score(self, part, scores):
        kind, first, second = part
        if kind == "unary":
            return scores.unary[first, second]
        (left, i, k), (right, j, m) = self.links[first], self.links[second]
        laid = [(left[i, k], right[j, m]), (left[k, i], right[m, j])]
        return sum(scores.weights[0] @ [1, abs(a - b), a * b] for a, b in laid if a and b)


def assignment_case(n_left, n_right, partial, pairs):
    """The second of two examples, between weighted directed graphs."""
    rng = np.random.default_rng(0)
    graphs = [rng.choice([0, 0, -1, 2], (n, n)) * pairs for n in (3, 5, n_left, n_right)]
    X = [(np.zeros((len(a), len(b), 1)), a, b) for a, b in (graphs[:2], graphs[2:])]
    features = match_features(read_match_inputs(X), *[Scaler(np.zeros(1), np.ones(1))] * 2)
    links = [
        (graph, i, k)
        for graph in graphs
        for i, k in itertools.permutations(range(len(graph)), 2)
        if graph[i, k] or graph[k, i]
    ]
    left, right = (
        {(i, k): number for number, (owner, i, k) in enumerate(links) if owner is graph}
        for graph in graphs[2:]
    )

    def is_valid(y):
        used = [partner for partner in y if partner >= 0]
        return len(set(used)) == len(used) and (partial or len(used) == min(n_left, n_right))

    def parts(y):
        kept = [(i, k) for i, k in left if i < k and (y[i], y[k]) in right]
        unary = [(i, j) for i, j in enumerate(y) if j >= 0]
        return unary, [(left[i, k], right[y[i], y[k]]) for i, k in kept]

    name = f"assignment-{n_left}x{n_right}" + "-partial" * partial + "-pairs" * pairs
    spaces = Assignment.create(features.links, partial=partial, pairs=pairs)
    values = range(-1, n_right)
    return AssignmentCase(name, spaces, n_left, values, is_valid, parts, 1, features, links)


CASES = [
    assignment_case(2, 0, False, True),
    *(
        assignment_case(*shape, pairs)
        for shape in [(4, 4, False), (3, 5, False), (5, 2, False), (4, 3, True), (2, 4, True)]
        for pairs in (False, True)
    ),
]
