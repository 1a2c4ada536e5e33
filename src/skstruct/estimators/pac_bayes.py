"""Training that ends with a PAC-Bayes bound."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.estimators.checkpoints import Checkpoint
from skstruct.estimators.costs import read_sample_weight
from skstruct.estimators.data import WeightedData, as_indexable, rereadable
from skstruct.estimators.fitting import Callback, Dev, TrainingSet, fit_weights
from skstruct.estimators.guarantees import held_out
from skstruct.estimators.predictor import Fitted, T
from skstruct.guarantees.gibbs import Decoder
from skstruct.guarantees.pac_bayes import PacBayes, Scope, split
from skstruct.guarantees.seen import Seen, are_too_many, count_duplicates, signed_keys
from skstruct.linear.methods import choose_prediction_search
from skstruct.linear.solvers import SOLVERS
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import check_delta

if TYPE_CHECKING:
    from skstruct.estimators.base import Estimator


def fit_with_bound(
    model: "Estimator[T]",
    X: Any,
    y: Any,
    sample_weight: Any,
    dev: Any,
    callback: Callback,
    checkpoint: Checkpoint,
) -> Fitted:
    """Train a prior on one part of the data, go on with all of it, and bound on the other part.

    The vocabulary and the scaling come from the first part alone. The prior does not see the
    development data either, because that might overlap the second part.
    """
    if isinstance(dev, tuple | list):  # it is read twice
        dev = list(map(rereadable, dev))
    delta = check_delta(model.pac_bayes_delta, "pac_bayes_delta")
    random = np.random.default_rng(options.seed(model.random_state))
    data, sizes = _checked(model, X, y, sample_weight, dev, checkpoint)
    first, second = (data.take(part) for part in split(np.flatnonzero(sizes), random))
    task, problem = model._learn_task(first.X, first.y)
    prior = fit_weights(
        model, task, TrainingSet(problem), first.importances, None, None, callback, checkpoint
    )
    fitted = _train_on_all(model, prior, data, dev, callback, checkpoint)

    problem, truths = held_out(task, second.X, second.y)
    prediction = model._prediction_options(task)
    search = choose_prediction_search(problem.space, model.predict_search, model.search)
    restarts = prediction.restarts() if search.kind == "randomized" else None
    with prediction.threads() as threads:
        proposer = prediction.proposer(problem)
        decoder = Decoder(problem, proposer, threads, fitted.settings["seed"])
        bound = PacBayes(decoder, truths, delta, random)
        posterior = bound.choose_posterior(np.asarray(prior.weights), np.asarray(fitted.weights))
        scope = Scope(truths.unit(task.certified_unit), search.name, restarts)
        certificate = bound.certify(posterior, scope)
    # The posterior stays close to the prior, so the prior's history describes it best.
    return prior._replace(
        weights=posterior.weights,
        settings=fitted.settings,
        guarantees=replace(fitted.guarantees, certificate=certificate),
    )


def _checked(
    model: "Estimator[T]", X: Any, y: Any, sample_weight: Any, dev: Any, checkpoint: Checkpoint
) -> tuple[WeightedData, Ints]:
    """Check the data before it is split, so that errors number the examples as the user does."""
    X, y = as_indexable(X, "X"), as_indexable(y, "y")
    task, problem = model._learn_task(X, y)
    sizes, keys = problem.sizes, Seen.of(problem).keys
    require(len(keys) >= 2, "pac_bayes needs at least 2 examples, to split them")
    if are_too_many(n_duplicates := count_duplicates(signed_keys(problem)[sizes > 0]), len(keys)):
        warnings.warn(
            f"{n_duplicates:,} of the {len(keys):,} examples duplicate an earlier input; "
            "if they are copies, and not repeats by chance, the PAC-Bayes bound does not hold",
            stacklevel=5,
        )
    importances = read_sample_weight(sample_weight, len(sizes))
    checkpoint.match_data(TrainingSet(problem), importances, None, Dev.read(task, dev))
    return WeightedData(X, y, importances), sizes


def _train_on_all(
    model: "Estimator[T]",
    prior: Fitted,
    data: WeightedData,
    dev: Any,
    callback: Callback,
    checkpoint: Checkpoint,
) -> Fitted:
    """Go on from the prior. Examples with a label that its part lacks are left out."""
    task = prior.task
    problem, truths = held_out(task, data.X, data.y)
    seen, signed = Seen.of(problem), signed_keys(problem)
    if not truths.is_possible.all():
        data = data.take(np.flatnonzero(truths.is_possible))
        problem, truths = held_out(task, data.X, data.y)
    examples = TrainingSet(task.with_targets(problem, np.concatenate(truths.outputs), truths.masks))
    start = prior.weights if SOLVERS[prior.settings["solver"]].warm_starts else None
    fitted = fit_weights(
        model, task, examples, data.importances, start, Dev.read(task, dev), callback, checkpoint
    )
    state = fitted.guarantees
    state = replace(state, trained_on=seen, signed=state.signed and state.signed.adding(signed))
    return fitted._replace(guarantees=state)
