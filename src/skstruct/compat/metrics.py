"""The measures of `sklearn_crfsuite.metrics`.

Each "flat" one is scikit-learn's measure of the items of all sequences, and takes its options.
"""

from typing import Any

from sklearn import metrics

from skstruct.compat.utils import flatten

__all__ = [
    "flat_accuracy_score",
    "flat_classification_report",
    "flat_f1_score",
    "flat_fbeta_score",
    "flat_precision_score",
    "flat_recall_score",
    "sequence_accuracy_score",
]


def flat_accuracy_score(y_true: Any, y_pred: Any) -> float:
    return float(metrics.accuracy_score(flatten(y_true), flatten(y_pred)))


def flat_precision_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    return metrics.precision_score(flatten(y_true), flatten(y_pred), **options)


def flat_recall_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    return metrics.recall_score(flatten(y_true), flatten(y_pred), **options)


def flat_f1_score(y_true: Any, y_pred: Any, **options: Any) -> Any:
    return metrics.f1_score(flatten(y_true), flatten(y_pred), **options)


def flat_fbeta_score(y_true: Any, y_pred: Any, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **options)


def flat_classification_report(y_true: Any, y_pred: Any, labels: Any = None, **options: Any) -> Any:
    return metrics.classification_report(flatten(y_true), flatten(y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: Any, y_pred: Any) -> float:
    """The share of sequences that are wholly right."""
    matches = [list(true) == list(found) for true, found in zip(y_true, y_pred, strict=True)]
    return sum(matches) / max(len(matches), 1)
