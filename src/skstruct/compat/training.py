"""Fitting a model that has the features which CRFsuite would give it."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compat.algorithms import begin, iterate
from skstruct.compat.data import chain_problem, lengths_of, read_items, read_labels
from skstruct.compat.log import Iteration, TrainingLog, as_line, held_out_figures
from skstruct.compat.model import Model, best_labels
from skstruct.compat.parameters import Parameters
from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import check_label_count
from skstruct.linear.attributes import Attributes
from skstruct.linear.problem import Problem
from skstruct.linear.training import check_loss, checked_weights
from skstruct.validation.checks import check_some_examples, require
from skstruct.validation.labels import distinct_labels, number_labels


class _TrainingSet(NamedTuple):
    attributes: Attributes
    labels: list[Any]
    problem: Problem


def fit_model(
    data: tuple[Any, Any],
    dev: tuple[Any, Any] | None,
    parameters: Parameters,
    threads: Threads,
    verbose: bool,
) -> tuple[Model, TrainingLog]:
    started = time.perf_counter()
    attributes, labels, problem = known = _training_set(*data, parameters)
    judge = None if dev is None else _judge(*dev, known, threads)
    log = TrainingLog(int(problem.free_weights().sum()), time.perf_counter() - started)
    run = begin(problem, parameters, threads)
    for number, (loss, figures) in enumerate(iterate(run, parameters), start=1):
        check_loss(loss, number)
        figures |= {"scores": {}} if judge is None else judge(run.weights())
        seconds = time.perf_counter() - started - log.featgen_seconds - log.training_seconds
        log.iterations.append({"num": number, **figures, "time": seconds})
        log.training_seconds += seconds
        if verbose:
            print(as_line(log.last_iteration))
    return Model.from_table(attributes, labels, checked_weights(run.weights())), log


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
    items: sparse.csr_array, truths: Ints, n_labels: int, parameters: Parameters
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


def _judge(X: Any, y: Any, known: _TrainingSet, threads: Threads) -> Callable[[Floats], Iteration]:
    """A function from weights to their figures on held-out data."""
    try:
        sequences = read_items(X)
        truths, lengths = read_labels(y, sequences), lengths_of(sequences)
        check_some_examples(int(lengths.sum()))
        problem = chain_problem(known.attributes.matrix(sequences), lengths, len(known.labels))
    except ValueError as error:
        raise ValueError(f"in the development data: {error}") from None
    return lambda weights: held_out_figures(
        truths, best_labels(problem, weights, known.labels, threads), known.labels
    )
