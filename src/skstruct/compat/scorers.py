"""Values for the `scoring` argument of scikit-learn's model selection."""

from sklearn.metrics import make_scorer

from skstruct.compat import metrics

__all__ = ["flat_accuracy", "sequence_accuracy"]

flat_accuracy = make_scorer(metrics.flat_accuracy_score)
sequence_accuracy = make_scorer(metrics.sequence_accuracy_score)
