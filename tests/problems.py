"""Tiny problems whose joint feature vectors are written out, as a reference for the engine."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from space_cases.case import random_costs
from space_cases.chains import chain_case
from space_cases.dags import dag_case
from space_cases.graphs import FOREST, GRID
from space_cases.matchings import matching_case
from space_cases.subsets import subset_case
from space_cases.trees import tree_case

from skstruct.compiled.threads import Threads
from skstruct.estimators.graph_labeler.features import link_graphs
from skstruct.estimators.graph_labeler.inputs import read_graphs
from skstruct.estimators.matcher.inputs import match_features, read_match_inputs
from skstruct.inference.chain.space import Chain
from skstruct.inference.matching.space import Assignment
from skstruct.linear.methods import choose_method
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.rows import Rows
from skstruct.linear.scaling import Scaler
from skstruct.linear.solvers import Settings
from skstruct.linear.training import train
from skstruct.structures.inputs import part_problem, read_part_inputs


@dataclass(frozen=True)
class Listed:
    problem: Problem
    outputs: np.ndarray  # (output, place)
    phi: np.ndarray  # (example, output, weight), with weights as in the flattened table
    truths: np.ndarray  # (example,): an index of `outputs`

    def weighted(self, importances):
        return replace(
            self, problem=replace(self.problem, importances=np.array(importances, float))
        )

    def random_weights(self, seed=0):
        weights = self.problem.new_weights()
        weights[:] = np.random.default_rng(seed).standard_normal(weights.shape)
        return weights * self.problem.free_weights()

    def pieces(self, objective):
        """Offsets and gradients: a candidate's violation is offset + gradient @ weights."""
        space, true_outputs = self.problem.space_of(0), self.outputs[self.truths]
        differences = self.phi - self.phi[np.arange(len(self.truths)), self.truths][:, None]
        losses = np.array([[space.loss(truth, y) for y in self.outputs] for truth in true_outputs])
        distortions = losses / np.array([[space.worst_loss(truth)] for truth in true_outputs])
        offsets, slopes = {
            "margin": (losses, 1),
            "slack": (losses, losses[..., None]),
            "max-loss": (distortions * (1 + abs(differences).sum(2)), distortions[..., None]),
        }.get(objective, (0 * losses, 1))
        return offsets, slopes * differences

    def mean_loss(self, objective, weights):
        offsets, gradients = self.pieces(objective)
        violations, scores = offsets + gradients @ weights.ravel(), self.phi @ weights.ravel()
        losses = {
            "conditional": special.logsumexp(violations, axis=1),
            "generative": special.logsumexp(scores) - scores[np.arange(len(scores)), self.truths],
        }.get(objective, violations.max(axis=1))
        return np.average(losses, weights=self.problem.importances)

    def risk(self, objective, search, restarts=5):
        method = choose_method(self.problem, objective, search, "auto")
        return make_risk(self.problem, method.objective, method.search, restarts, Threads(1))

    def solve(self, objective, search, solver, start=0.0, **settings):
        """The weights that a solver ends with, and its history."""
        begin = choose_method(self.problem, objective, search, solver).solver.begin
        start = self.problem.new_weights() + start
        run = begin(self.risk(objective, search), Settings(**settings), start)
        return train(run)[:2]


def listed_chains(n=6):
    case, rng = chain_case(3, 3), np.random.default_rng(0)
    x = rng.integers(-4, 5, (n, 3, 2)) / 4
    features = NodeFeatures(Rows.from_matrix(x.reshape(-1, 2)), np.arange(n + 1) * 3, 3)
    phi, (unary, pairs) = np.zeros((n, len(case.outputs), 5, 8)), case.split(case.counts.T)
    phi[:, :, :2, :3] = np.einsum("xpf,plo->xofl", x, unary)
    phi[:, :, 2:, :3] = pairs.transpose(2, 0, 1)
    problem = Problem(Chain.create(random_costs(3), 3), features, np.full(n, 3))
    return _with_truths(problem, case.outputs, phi, rng)


def listed_elements(case, n=6):
    rng, X, phi = np.random.default_rng(0), [], np.zeros((n, len(case.outputs), 8))
    tables = list(zip(case.split(case.counts.T), [slice(0, 3), slice(3, 5)], [4, 2], strict=False))
    for example in range(n):
        x = []
        for counts, weights, largest in tables:
            shape = *counts.shape[:-1], weights.stop - weights.start
            x.append(rng.integers(-largest, largest + 1, shape) / 4)
            phi[example, :, weights] = np.tensordot(counts, x[-1], [range(counts.ndim - 1)] * 2)
        X.append(case.as_input(x))
    inputs = read_part_inputs(X, case.structure)
    return _with_truths(
        part_problem(case.structure, inputs, inputs.widths()), case.outputs, phi, rng
    )


def listed_graphs(edges, n=6):
    """`GraphLabeler`'s features. Some edges repeat, and some share their features."""
    rng, outputs = np.random.default_rng(0), list(itertools.product(range(2), repeat=6))
    edges = [*edges, edges[0][::-1], (2, 2)]
    X = [
        (rng.integers(-4, 5, (6, 2)) / 4, edges, rng.integers(2, size=(len(edges), 2)))
        for _ in range(n)
    ]
    phi = np.zeros((n, len(outputs), 6, 8))
    for (example, (nodes, _, of_edges)), (index, y) in itertools.product(
        enumerate(X), enumerate(outputs)
    ):
        phi[example, index, :2, :2] = nodes.T @ np.eye(2)[list(y)]
        for (source, target), values in zip(edges, of_edges, strict=True):
            phi[example, index, 2 + y[source] :: 2, y[target]] += values
    space, features = link_graphs(read_graphs(X), 2, directed=True)
    return _with_truths(Problem(space, features, np.full(n, 6)), outputs, phi, rng)


def listed_matchings(n=6):
    """`Matcher`'s features, between weighted directed graphs."""
    rng, outputs = np.random.default_rng(0), matching_case(3, 4, True, False).outputs
    graphs = [[rng.choice([0, 0, -1, 2], (side, side)) for side in (3, 4)] for _ in range(n)]
    X = [(rng.integers(-4, 5, (3, 4, 1)) / 4, *pair) for pair in graphs]
    phi = np.zeros((n, len(outputs), 8))
    for (example, (x, left, right)), (index, y) in itertools.product(
        enumerate(X), enumerate(outputs)
    ):
        matches = [(i, j) for i, j in enumerate(y) if j >= 0]
        phi[example, index, :2] = sum(x[match][0] for match in matches), len(matches)
        for (i, j), (k, m) in itertools.permutations(matches, 2):
            if (a := left[i, k]) and (b := right[j, m]):
                phi[example, index, 2:5] += 1, abs(a - b), a * b
    features = match_features(read_match_inputs(X), *[Scaler(np.zeros(1), np.ones(1))] * 2)
    space = Assignment.create(features.links, partial=True, pairs=True)
    return _with_truths(Problem(space, features, np.full(n, 3)), outputs, phi, rng)


def _with_truths(problem, outputs, phi, rng):
    """True outputs follow planted weights, with noise."""
    outputs, phi = np.array(outputs, np.int32), phi.reshape(*phi.shape[:2], -1)
    scores = phi @ rng.standard_normal(phi.shape[2]) + rng.gumbel(size=phi.shape[:2]) / 2
    truths = scores.argmax(axis=1)
    return Listed(replace(problem, truths=outputs[truths].ravel()), outputs, phi, truths)


LISTED = {
    "chains": listed_chains(),
    "sets": listed_elements(subset_case(5, 1, 3, pairs=False)),
    "paired sets": listed_elements(subset_case(5, 2, 2, pairs=True)),
    "trees": listed_elements(tree_case(4, "any", pairs=False)),
    "paired trees": listed_elements(tree_case(4, "single", pairs=True)),
    "dags": listed_elements(dag_case(3, 2, exact=False, pairs=True)),
    "forests": listed_graphs(FOREST),
    "grids": listed_graphs(GRID),
    "matchings": listed_matchings(),
}
