"""Fitting a model with CRFsuite's features, by the engine's nearest match to its algorithms.

CRFsuite sums the loss over examples where the engine takes the mean, so the penalties are divided
by the number of examples on the way in, and the figures multiplied by it on the way out.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compat.data import chain_problem, lengths_of, read_items, read_labels
from skstruct.compat.log import Iteration, TrainingLog, dev_figures
from skstruct.compat.model import Model, best_labels
from skstruct.compat.packing import pack
from skstruct.compat.parameters import Parameters
from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import check_label_count
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import EXACT
from skstruct.linear.attributes import Attributes
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Run, Settings
from skstruct.linear.solvers.lbfgs import Lbfgs
from skstruct.linear.solvers.online import Online
from skstruct.linear.training import Record, train
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import distinct_labels, number_labels

# The online solver's rates, for items of unit length.
_CONDITIONAL_RATE = 1.0
_MARGIN_RATE = 0.35
# AdaGrad's long steps on rare features harm a perceptron, which has no margin. Gradients scaled
# this small stay below the solver's damping, so that at this rate every step is the classic 1.
_PERCEPTRON_IMPORTANCE = 1e-3
_PERCEPTRON_RATE = 100.0

_OBJECTIVES = {
    "lbfgs": "conditional",
    "l2sgd": "conditional",
    "ap": "perceptron",
    "pa": "margin",
    "arow": "margin",
}


class _TrainingSet(NamedTuple):
    attributes: Attributes
    labels: list[Any]
    problem: Problem


def fit_model(
    data: tuple[Any, Any],
    dev: tuple[Any, Any] | None,
    parameters: Parameters,
    threads: Threads,
    report: Callable[[TrainingLog], None],
) -> tuple[Model, TrainingLog]:
    """`data` and `dev` are pairs (X, y). Development data only adds figures to the log.

    `report` is called once the features are chosen, and after each iteration.
    """
    started = time.perf_counter()
    attributes, labels, problem = _training_set(*data, parameters)
    evaluate = None if dev is None else _dev_evaluator(*dev, attributes, labels, threads)
    log = TrainingLog(int(problem.free_weights().sum()), time.perf_counter() - started)
    report(log)
    run = _begin(problem, parameters, threads)

    def log_and_check(record: Record) -> bool:
        figures = _figures(run, record, parameters)
        figures |= {"scores": {}} if evaluate is None else evaluate(run.weights())
        seconds = time.perf_counter() - started - log.featgen_seconds - log.training_seconds
        log.iterations.append({"num": record["epoch"], **figures, "time": seconds})
        log.training_seconds += seconds
        report(log)
        return _has_converged(record, figures, parameters) or _has_stalled(log, parameters)

    weights = train(run, should_stop=log_and_check).weights
    return Model.from_table(attributes, labels, weights), log


def _training_set(X: Any, y: Any, parameters: Parameters) -> _TrainingSet:
    sequences = read_items(X)
    truths, lengths = read_labels(y, sequences), lengths_of(sequences)
    check_some_examples(len(sequences))
    require(lengths.any(), "every sequence is empty")
    labels, lengths = distinct_labels(truths), lengths[lengths > 0]
    check_label_count(len(labels))
    numbers = number_labels(truths, labels)
    attributes, items = Attributes.learn(sequences)
    states = _state_features(items, numbers, len(labels), parameters)
    transitions = _transition_features(numbers, lengths, len(labels), parameters)
    items.eliminate_zeros()  # a 0 makes a feature, but adds nothing to a score
    problem = chain_problem(items, lengths, len(labels))
    free = np.vstack([states, transitions])
    return _TrainingSet(attributes, labels, replace(problem, truths=numbers, free=free))


def _state_features(
    items: scipy.sparse.csr_array, truths: Ints, n_labels: int, parameters: Parameters
) -> Bools:
    """(attribute, label): whether the pair has a weight."""
    cells = items.indices.astype(np.int64) * n_labels + np.repeat(truths, np.diff(items.indptr))
    kept = np.bincount(cells, items.data, items.shape[1] * n_labels) >= parameters.min_freq
    if not parameters.all_possible_states:
        kept &= np.bincount(cells, minlength=len(kept)) > 0
    return kept.reshape(-1, n_labels)


def _transition_features(
    truths: Ints, lengths: Ints, n_labels: int, parameters: Parameters
) -> Bools:
    """(previous label, label): whether the pair has a weight."""
    cells = np.delete(truths[:-1] * n_labels + truths[1:], bounds_of(lengths)[1:-1] - 1)
    counts = np.bincount(cells, minlength=n_labels**2).reshape(n_labels, n_labels)
    is_candidate = (counts > 0) | bool(parameters.all_possible_transitions)
    return is_candidate & (counts >= parameters.min_freq)


def _dev_evaluator(
    X: Any, y: Any, attributes: Attributes, labels: list[Any], threads: Threads
) -> Callable[[Floats], Iteration]:
    """A function from weights to their figures on held-out data."""
    try:
        sequences = read_items(X)
        truths, lengths = read_labels(y, sequences), lengths_of(sequences)
        check_some_examples(int(lengths.sum()))
        problem = chain_problem(attributes.matrix(sequences), lengths, len(labels))
    except ValueError as error:
        raise ValueError(f"in the development data: {error}") from None
    return lambda weights: dev_figures(
        truths, best_labels(problem, weights, labels, threads), labels
    )


def _begin(problem: Problem, parameters: Parameters, threads: Threads) -> Run:
    risk = make_risk(problem, OBJECTIVES[_OBJECTIVES[parameters.algorithm]], EXACT, 1, threads)
    l1, l2 = parameters.c1 / len(problem), parameters.c2 / len(problem)
    settings = Settings(l1=l1, l2=l2, max_iter=parameters.max_iterations)
    if parameters.algorithm == "lbfgs":
        return Lbfgs(pack(risk), settings, problem.new_weights(), parameters.num_memories)
    if parameters.algorithm == "ap":
        risk.importances *= _PERCEPTRON_IMPORTANCE
        rate = _PERCEPTRON_RATE
    else:
        rate = _CONDITIONAL_RATE if parameters.algorithm == "l2sgd" else _MARGIN_RATE
        rate /= problem.features.typical_norm()
    return Online(risk, replace(settings, learning_rate=rate), problem.new_weights())


def _mean_loss(record: Record, parameters: Parameters) -> float:
    return record["loss"] / (_PERCEPTRON_IMPORTANCE if parameters.algorithm == "ap" else 1.0)


def _figures(run: Run, record: Record, parameters: Parameters) -> Iteration:
    """An epoch's record as CRFsuite logs it."""
    n_examples = len(run.risk.problem)
    if parameters.algorithm == "lbfgs":
        return {
            "loss": n_examples * record["objective"],
            "feature_norm": record["weight_norm"],
            "error_norm": n_examples * record["gradient_norm"],
            "active_features": record["active_weights"],
        }
    weights = run.weights()
    squares = float(np.einsum("ij,ij->i", weights, weights).sum(dtype=np.float64))
    loss = n_examples * _mean_loss(record, parameters) + parameters.c2 * squares
    return {"loss": loss, "feature_norm": math.sqrt(squares)}


def _has_converged(record: Record, figures: Iteration, parameters: Parameters) -> bool:
    """CRFsuite's rule for `epsilon`."""
    if parameters.algorithm == "lbfgs":
        return bool(figures["error_norm"] <= parameters.epsilon * max(figures["feature_norm"], 1))
    return max(_mean_loss(record, parameters), 0.0) < parameters.epsilon


def _has_stalled(log: TrainingLog, parameters: Parameters) -> bool:
    """CRFsuite's rule for `period` and `delta`."""
    if not 0 < parameters.period < len(log.iterations):
        return False
    earlier, latest = log.iterations[-1 - parameters.period]["loss"], log.last_iteration["loss"]
    return bool(earlier - latest < parameters.delta * latest)
