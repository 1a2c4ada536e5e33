"""A fitted model of label sets, which predicts without scikit-learn."""

import warnings
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.estimators.fitted import FittedModel
from skstruct.estimators.multilabel.task import Labelling
from skstruct.estimators.predictor import Predictor
from skstruct.guarantees.platt import on_curve
from skstruct.linear.problem import Problem

# Scores crowd at the margins, so one slope fits them badly. Saved curves depend on these knots.
KNOTS = -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0


class FittedMultiLabel(FittedModel[Labelling]):
    def decision_function(self, X: Any) -> Floats:
        """(example, label): what each label adds to the score, given the others predicted.

        It is positive for the labels that `predict` gives, unless their number is constrained.
        """
        return label_scores(self._predictor(), self._fitted_task().problem(X))

    def predict_proba(self, X: Any) -> Floats:
        """(example, label): a logistic curve of `decision_function`, fitted to held-out data."""
        scores = self.decision_function(X)
        if self._evidence.curve is None:
            advice = "call calibrate on examples that training did not use, or train with --dev"
            warnings.warn(f"these probabilities are not calibrated; {advice}", stacklevel=2)
            return on_curve([1.0, 0.0], scores)
        return on_curve(self._evidence.curve, scores, KNOTS)

    @property
    def classes_(self) -> Any:
        """The names of the labels, if `y` listed them, and otherwise their numbers."""
        task = self._learned("classes_")
        return np.array(task.label_names) if task.gives_lists else np.arange(task.n_labels)

    @property
    def n_features_in_(self) -> int:
        return self._learned("n_features_in_").n_features


def label_scores(model: Predictor[Labelling], problem: Problem) -> Floats:
    predicted = model.predict_encoded(problem) if model.task.pairs else None
    return model.task.label_scores(problem, model.weights, predicted)
