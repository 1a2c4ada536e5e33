"""Letting held-out data choose between precision and recall.

A threshold is taken from the score of every label, or of every entity tag, by changing weights that
the model already has. So trying one costs a prediction, and no training.
"""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skstruct.estimators.data import WeightedData, as_indexable
from skstruct.estimators.fitting import Dev
from skstruct.estimators.predictor import Fitted, Predictor
from skstruct.estimators.task import check_held_out
from skstruct.linear.problem import Problem
from skstruct.progress import tracked

LEAST_EXAMPLES = 200  # fewer would choose by chance

_THRESHOLDS = np.arange(-0.75, 1.6, 0.25)  # in units of the margin
_N_FOLDS = 5
_N_BLOCKS = 50  # runs of examples share a fold, since those of one document are much alike


class Trial(NamedTuple):
    """A model, and examples that it was not trained on."""

    model: Predictor[Any]
    problem: Problem
    truths: Any

    def at(self, threshold: float) -> Predictor[Any]:
        weights = self.model.task.with_threshold(self.model.weights, threshold)
        return replace(self.model, weights=weights)

    def measure(self, threshold: float) -> float:
        predicted = self.at(threshold).predict_encoded(self.problem)
        return float(self.model.task.measure(self.problem, self.truths, predicted))


class HeldOut(NamedTuple):
    """Where trials come from: the development data, or else slices of the training data."""

    data: WeightedData
    dev: Dev | None

    def trials(self, model: Any, fitted: Fitted, enough: int, thin: bool = False) -> list[Trial]:
        """With about `enough` examples in all, or none if there are too few.

        `model` is an unfitted copy, whose options must not ask for trials in their turn. With
        `thin`, a large slice is thinned to `enough`.
        """
        model.verbose, model.random_state = 0, fitted.settings["seed"]
        model.warm_start = False  # or each fold would start from one that saw its examples
        if self.dev and len(self.dev.problem) >= LEAST_EXAMPLES:
            model._set_fitted(fitted)
            return [Trial(model._predictor(), self.dev.problem, self.dev.truths)]
        X, y = as_indexable(self.data.X, "X"), as_indexable(self.data.y, "y")
        data = self.data._replace(X=X, y=y)
        n_examples, trials = X.shape[0] if hasattr(X, "shape") else len(X), []
        if n_examples < LEAST_EXAMPLES:
            return []
        folds = np.arange(n_examples) * _N_BLOCKS // n_examples % _N_FOLDS
        n_folds = min(math.ceil(enough * _N_FOLDS / n_examples), _N_FOLDS)
        for fold in tracked(range(n_folds), "choosing a threshold", "folds"):
            own = np.flatnonzero(folds == fold)
            seen = data.take(np.flatnonzero(folds != fold))
            unseen = data.take(own[:: math.ceil(len(own) / enough) if thin else 1])
            # The whole data has been checked, but a slice may lack a label that an option names.
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                model.fit(seen.X, seen.y, sample_weight=seen.importances)
                predictor = model._predictor()
                trials.append(Trial(predictor, *check_held_out(predictor.task, unseen.X, unseen.y)))
        return trials


def with_best_threshold(fitted: Fitted, trials: list[Trial]) -> Fitted:
    """Each threshold's measure is averaged with its neighbours', to lessen the part of chance."""
    measures = [sum(trial.measure(each) for trial in trials) for each in _THRESHOLDS]
    smooth = np.convolve(np.pad(measures, 1, mode="edge"), [1, 2, 1], mode="valid")
    best = float(max(zip(smooth.round(9), -abs(_THRESHOLDS), _THRESHOLDS, strict=True))[-1])
    weights = fitted.task.with_threshold(fitted.weights, best)
    return fitted._replace(weights=weights, settings=fitted.settings | {"threshold": best})
