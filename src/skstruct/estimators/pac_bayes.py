"""Training that ends with a PAC-Bayes bound."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from skstruct.clusters.data import as_indexable
from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.checkpoints import Checkpoint
from skstruct.estimators.costs import read_sample_weight
from skstruct.estimators.fitted import Callback, Dev, Fitted
from skstruct.estimators.guarantor import held_out
from skstruct.estimators.predictor import T
from skstruct.guarantees.gibbs import Decoder
from skstruct.guarantees.pac_bayes import PacBayes, Scope, split
from skstruct.guarantees.seen import Seen, are_too_many, count_duplicates
from skstruct.linear.methods import choose_prediction_search
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import SOLVERS
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import check_delta

if TYPE_CHECKING:
    from skstruct.estimators.base import Estimator


class _Data(NamedTuple):
    X: Any
    y: Any
    importances: Floats | None

    def take(self, examples: Ints) -> "_Data":
        importances = None if self.importances is None else self.importances[examples]
        return _Data(
            _safe_indexing(self.X, examples), _safe_indexing(self.y, examples), importances
        )


def fit_with_bound(
    model: "Estimator[T]",
    X: Any,
    y: Any,
    sample_weight: Any,
    dev: Any,
    callback: Callback,
    checkpoint: Checkpoint,
) -> Fitted[T]:
    """The vocabulary, the scaling and the prior's weights come from one part of the data alone.

    Development data is kept from them too, because it might overlap the other part.
    """
    if isinstance(dev, tuple | list):  # it is read twice
        dev = [list(part) if isinstance(part, Iterator) else part for part in dev]
    delta = check_delta(model.pac_bayes_delta, "pac_bayes_delta")
    random = np.random.default_rng(options.seed(model.random_state))
    data, sizes = _checked(model, X, y, sample_weight, dev, checkpoint)
    first, second = (data.take(part) for part in split(np.flatnonzero(sizes), random))
    task, problem = model._learn_task(first.X, first.y)
    prior = model._train(task, problem, first.importances, None, None, callback, checkpoint)
    fitted = _train_on_all(model, prior, data, dev, callback, checkpoint)
    problem, truths = held_out(task, second.X, second.y)
    with model._threads() as threads:
        proposer = model._prediction_proposer(problem)
        decoder = Decoder(problem, proposer, threads, fitted.settings["seed"])
        bound = PacBayes(decoder, truths, delta, random)
        posterior = bound.choose_posterior(prior.trained.weights, fitted.trained.weights)
        certificate = bound.certify(posterior, _scope(model, problem))
    # The posterior stays close to the prior, so the prior's history describes it best.
    return fitted._replace(
        trained=prior.trained._replace(weights=posterior.weights),
        evidence=replace(fitted.evidence, certificate=certificate),
    )


def _scope(model: "Estimator[T]", problem: Problem) -> Scope:
    search = choose_prediction_search(problem.space, model.predict_search, model.search)
    restarts = model._predict_restarts() if search.covers == "nothing" else None
    return Scope(model._certified_unit, search.name, restarts)


def _checked(
    model: "Estimator[T]", X: Any, y: Any, sample_weight: Any, dev: Any, checkpoint: Checkpoint
) -> tuple[_Data, Ints]:
    """Check the data whole, so that a fault is given the number that the user knows it by."""
    X, y = as_indexable(X, "X"), as_indexable(y, "y")
    task, problem = model._learn_task(X, y)
    sizes, keys = problem.sizes, Seen.of(problem).keys
    require(len(keys) >= 2, "pac_bayes needs at least 2 examples, to split them")
    if are_too_many(n_duplicates := count_duplicates(keys), len(keys)):
        warnings.warn(
            f"{n_duplicates:,} of the {len(keys):,} examples duplicate an earlier input; "
            "if they are copies, and not repeats by chance, the PAC-Bayes bound does not hold",
            stacklevel=4,
        )
    importances = read_sample_weight(sample_weight, len(sizes))
    checkpoint.match_data(problem, importances, None, Dev.read(task, dev))
    return _Data(X, y, importances), sizes


def _train_on_all(
    model: "Estimator[T]",
    prior: Fitted[T],
    data: _Data,
    dev: Any,
    callback: Callback,
    checkpoint: Checkpoint,
) -> Fitted[T]:
    """Examples with a label that the prior's part lacks cannot be learned from."""
    task = prior.task
    problem, truths = held_out(task, data.X, data.y)
    seen = Seen.of(problem)
    if not truths.is_possible.all():
        data = data.take(np.flatnonzero(truths.is_possible))
        problem, truths = held_out(task, data.X, data.y)
    problem = replace(problem, truths=np.concatenate(truths.outputs))
    start = prior.trained.weights if SOLVERS[prior.settings["solver"]].warm_starts else None
    fitted = model._train(
        task, problem, data.importances, start, Dev.read(task, dev), callback, checkpoint
    )
    return fitted._replace(evidence=replace(fitted.evidence, trained_on=seen))
