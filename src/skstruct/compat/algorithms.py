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
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import EXACT
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Epoch, Run, Settings
from skstruct.linear.solvers.lbfgs import QuasiNewton
from skstruct.linear.solvers.online import Online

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


def begin(problem: Problem, parameters: Parameters, threads: Threads) -> Run:
    risk = make_risk(problem, OBJECTIVES[_OBJECTIVES[parameters.algorithm]], EXACT, 1, threads)
    l1, l2 = parameters.c1 / len(problem), parameters.c2 / len(problem)
    settings = Settings(l1=l1, l2=l2, max_iter=parameters.max_iterations)
    if parameters.algorithm == "lbfgs":
        return QuasiNewton(risk, settings, problem.new_weights(), parameters.num_memories)
    if parameters.algorithm == "ap":
        risk.importances *= _PERCEPTRON_IMPORTANCE
        rate = _PERCEPTRON_RATE
    else:
        rate = _CONDITIONAL_RATE if parameters.algorithm == "l2sgd" else _MARGIN_RATE
        rate /= problem.features.typical_norm()
    return Online(risk, replace(settings, learning_rate=rate), problem.new_weights())


def iterate(run: Run, parameters: Parameters) -> Iterator[tuple[float, Iteration]]:
    """The mean loss and the figures of each epoch, until one of CRFsuite's rules says to stop."""
    importance = _PERCEPTRON_IMPORTANCE if parameters.algorithm == "ap" else 1.0
    losses = []
    for faint in run.epochs():
        epoch = replace(faint, loss=faint.loss / importance)
        figures = _figures(run, epoch, parameters)
        yield epoch.loss, figures
        losses.append(figures["loss"])
        if _is_close(epoch, figures, parameters) or _has_stalled(losses, parameters):
            return


def _figures(run: Run, epoch: Epoch, parameters: Parameters) -> Iteration:
    n_examples = len(run.risk.problem)
    if parameters.algorithm == "lbfgs":
        return {
            "loss": n_examples * epoch.extras["objective"],
            "feature_norm": epoch.extras["weight_norm"],
            "error_norm": n_examples * epoch.extras["gradient_norm"],
            "active_features": epoch.extras["active_weights"],
        }
    weights = run.weights()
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
