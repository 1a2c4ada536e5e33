"""Calling every method of prediction that a model has."""

import warnings
from contextlib import suppress
from typing import Any

from skstruct.compiled.cache import CacheWarning
from skstruct.linear.memory import NotEnoughMemoryError
from skstruct.warm_up.inputs import TEXT, WORDS, batches_for

_METHODS = {
    "predict_top_k": [3],
    "predict_marginals": [],
    "predict_confidence": [],
    "predict_span_confidence": [],
    "predict_proba": [],
    "sample": [1],
    "tag": [],
}


def warm_up(model: Any) -> None:
    """Raise `ValueError` if the model takes none of the made-up inputs."""
    if type(model).__name__ == "Annotator":
        for part in model._parts.values():  # a text need not reach each of them
            part.predict(batches_for(part)[0])
        model.predict([TEXT])
        return
    if type(model).__name__ == "CRF":
        X = [[[word] for word in WORDS]]
        model.predict(X)
        model.tagger_.probability(model.predict_single(X[0]))
        model.predict_marginals(X)
        return
    batches, faults = batches_for(model), []
    for X in batches:
        try:
            outputs = model.predict(X)
        except ValueError as fault:
            faults.append(fault)
            continue
        calls = {**_METHODS, "log_probability": [outputs]}
        for name in filter(lambda name: hasattr(model, name), calls):
            with suppress(ValueError):  # the model has no such probabilities, or is not calibrated
                getattr(model, name)(X, *calls[name])
        with suppress(ValueError, NotEnoughMemoryError):
            model.sample_gibbs(X, 1, scale=1.0)
    if len(faults) == len(batches):
        raise ValueError(
            f"the model refuses made-up inputs ({faults[0]}); to compile for it, predict once"
        )


def heed_only_the_cache() -> None:
    """Made-up data gives warnings that concern nobody, but a cache that fails is an error."""
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", CacheWarning)
