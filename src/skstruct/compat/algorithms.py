"""CRFsuite's five algorithms, as the engine's objectives and solvers.

CRFsuite sums the loss over examples where the engine takes the mean, so the penalties are divided
by the number of examples on the way in, and the figures multiplied by it on the way out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skstruct.compat.log import Iteration
from skstruct.compat.parameters import Parameters
from skstruct.compiled.threads import Threads
from skstruct.learning.objectives import OBJECTIVES
from skstruct.learning.problem import Problem
from skstruct.learning.risks import Risk, make_risk
from skstruct.learning.solvers import Epoch, Settings, lbfgs
from skstruct.learning.solvers.online import ONLINE
from skstruct.search.exact import EXACT

# The online solver's rates, for items of unit length.
_CONDITIONAL_RATE = 1.0
_MARGIN_RATE = 0.35
# A perceptron has no margin to protect it from AdaGrad's long steps on rare features. Gradients
# this faint stay below the solver's damping, so that at this rate every step is the classic 1.
_PERCEPTRON_IMPORTANCE = 1e-3
_PERCEPTRON_RATE = 100.0

_OBJECTIVES = {
    "lbfgs": "conditional",
    "l2sgd": "conditional",
    "ap": "perceptron",
    "pa": "margin",
    "arow": "margin",
}


def iterate(
    problem: Problem, parameters: Parameters, threads: Threads
) -> Iterator[tuple[Epoch, Iteration]]:
    """Each epoch with its figures, until one of CRFsuite's rules says to stop."""
    losses = []
    for epoch in _epochs(problem, parameters, threads):
        figures = _figures(epoch, len(problem), parameters)
        yield epoch, figures
        losses.append(figures["loss"])
        if _is_close(epoch, figures, parameters) or _has_stalled(losses, parameters):
            return


def _epochs(problem: Problem, parameters: Parameters, threads: Threads) -> Iterator[Epoch]:
    risk = make_risk(problem, OBJECTIVES[_OBJECTIVES[parameters.algorithm]], EXACT, 1, threads)
    l1, l2 = parameters.c1 / len(problem), parameters.c2 / len(problem)
    settings = Settings(l1=l1, l2=l2, max_iter=parameters.max_iterations)
    if parameters.algorithm == "lbfgs":
        return lbfgs.epochs(risk, settings, problem.new_weights(), parameters.num_memories)
    if parameters.algorithm == "ap":
        return _perceptron_epochs(risk, settings)
    rate = _CONDITIONAL_RATE if parameters.algorithm == "l2sgd" else _MARGIN_RATE
    return _online_epochs(risk, settings, rate / problem.features.typical_norm())


def _online_epochs(risk: Risk, settings: Settings, rate: float) -> Iterator[Epoch]:
    return ONLINE.epochs(risk, replace(settings, learning_rate=rate), risk.problem.new_weights())


def _perceptron_epochs(risk: Risk, settings: Settings) -> Iterator[Epoch]:
    risk.importances *= _PERCEPTRON_IMPORTANCE
    for epoch in _online_epochs(risk, settings, _PERCEPTRON_RATE):
        yield replace(epoch, loss=epoch.loss / _PERCEPTRON_IMPORTANCE)


def _figures(epoch: Epoch, n_examples: int, parameters: Parameters) -> Iteration:
    if parameters.algorithm == "lbfgs":
        return {
            "loss": n_examples * epoch.extras["objective"],
            "feature_norm": epoch.extras["weight_norm"],
            "error_norm": n_examples * epoch.extras["gradient_norm"],
            "active_features": epoch.extras["active_weights"],
        }
    weights = epoch.weights()
    squares = float(np.einsum("ij,ij->i", weights, weights).sum(dtype=np.float64))
    loss = n_examples * epoch.loss + parameters.c2 * squares
    return {"loss": loss, "feature_norm": math.sqrt(squares)}


def _is_close(epoch: Epoch, figures: Iteration, parameters: Parameters) -> bool:
    if parameters.algorithm == "lbfgs":
        return bool(figures["error_norm"] <= parameters.epsilon * max(figures["feature_norm"], 1))
    return max(epoch.loss, 0.0) < parameters.epsilon


def _has_stalled(losses: list[float], parameters: Parameters) -> bool:
    if not 0 < parameters.period < len(losses):
        return False
    return losses[-1 - parameters.period] - losses[-1] < parameters.delta * losses[-1]
