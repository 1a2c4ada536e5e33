"""Tiny problems whose joint feature vectors are written out, as a reference for the engine."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from space_cases import chain_case, dag_case, subset_case, tree_case

from skstruct.compiled.threads import Threads
from skstruct.linear.methods import choose_method
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.rows import Rows
from skstruct.linear.solvers import Settings
from skstruct.linear.training import train
from skstruct.structures.inputs import part_features, read_part_inputs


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
        space, true_outputs = self.problem.space, self.outputs[self.truths]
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
    phi = np.zeros((n, len(case.outputs), 5, 8))
    for index, y in enumerate(case.outputs):
        for (kind, row, column), count in case.counts(y).items():
            if kind == "unary":
                phi[:, index, :2, column] += x[:, row]
            else:
                phi[:, index, 2 + row, column] += count
    return _assemble(case, features, phi.reshape(n, len(case.outputs), -1), rng)


def listed_elements(case, n=6):
    rng, (_, n_elements) = np.random.default_rng(0), case.space.extent(case.size)
    x = rng.integers(-4, 5, (n, n_elements, 3)) / 4
    pairs = rng.integers(-2, 3, (n, n_elements, n_elements, 2)) / 4
    X = list(zip(x, pairs, strict=True)) if case.space.pairs else list(x)
    features = part_features(read_part_inputs(X, 1), (3, 2 * case.space.pairs))
    phi = np.zeros((n, len(case.outputs), 8))
    for index, y in enumerate(case.outputs):
        for kind, row, column in case.counts(y):
            if kind == "unary":
                phi[:, index, :3] += x[:, column]
            else:
                phi[:, index, 3:5] += pairs[:, row, column] + pairs[:, column, row]
    return _assemble(case, features, phi, rng)


def _assemble(case, features, phi, rng):
    """True outputs follow planted weights, with noise."""
    outputs = np.array(case.outputs, np.int32)
    scores = phi @ rng.standard_normal(phi.shape[2]) + rng.gumbel(size=phi.shape[:2]) / 2
    truths, sizes = scores.argmax(axis=1), np.full(len(phi), case.size)
    return Listed(
        Problem(case.space, features, sizes, outputs[truths].ravel()), outputs, phi, truths
    )


LISTED = {
    "chains": listed_chains(),
    "sets": listed_elements(subset_case(5, 1, 3, pairs=False)),
    "paired sets": listed_elements(subset_case(5, 2, 2, pairs=True)),
    "trees": listed_elements(tree_case(4, "ANY_ROOT", pairs=False)),
    "paired trees": listed_elements(tree_case(4, "SINGLE_CHILD", pairs=True)),
    "dags": listed_elements(dag_case(3, 2, exact=False, pairs=True)),
}
