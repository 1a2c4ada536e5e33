"""Measures of predicted label sets, given as rows of 0 and 1."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.metrics.counts import precision_recall_f1


def multilabel_report(
    Y_true: Any, Y_pred: Any, *, label_names: Iterable[str] | None = None
) -> dict[str, Any]:
    """Compare two dense or sparse 0/1 matrices, a row an example. The result is ready for JSON.

    Its keys are ``hamming_loss``, ``exact_match``, ``example_f1``, ``micro_f1``, ``macro_f1``
    and ``labels``, which gives each label's ``precision``, ``recall``, ``f1`` and ``support``.
    An example with no true and no predicted label has F1 1. A label that is never true and
    never predicted has F1 0, as in scikit-learn.
    """
    true, predicted = _aligned(Y_true, Y_pred)
    correct = true & predicted
    labels = {
        name: _figures(correct[:, column], true[:, column], predicted[:, column])
        for column, name in enumerate(_names(label_names, true.shape[1]))
    }
    return {
        "hamming_loss": float(np.mean(true != predicted)),
        "exact_match": float(np.mean((true == predicted).all(axis=1))),
        "example_f1": example_f1(true, predicted),
        "micro_f1": _figures(correct, true, predicted)["f1"],
        "macro_f1": sum(figures["f1"] for figures in labels.values()) / len(labels),
        "labels": labels,
    }


def example_f1(Y_true: Any, Y_pred: Any) -> float:
    """The mean F1 of the examples, where two empty sets have F1 1."""
    true, predicted = _aligned(Y_true, Y_pred)
    sizes = true.sum(axis=1) + predicted.sum(axis=1)
    overlaps = (true & predicted).sum(axis=1)
    return float(np.divide(2 * overlaps, sizes, out=np.ones(len(sizes)), where=sizes > 0).mean())


def _figures(
    correct: NDArray[np.bool_], true: NDArray[np.bool_], predicted: NDArray[np.bool_]
) -> dict[str, float]:
    return precision_recall_f1(
        correct=int(correct.sum()), true=int(true.sum()), predicted=int(predicted.sum())
    )


def _names(label_names: Iterable[str] | None, n_labels: int) -> list[str]:
    names = [str(name) for name in (range(n_labels) if label_names is None else label_names)]
    if not len(names) == len(set(names)) == n_labels:
        raise ValueError(f"label_names must be {n_labels} distinct names, one for each column")
    return names


def _aligned(Y_true: Any, Y_pred: Any) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    true, predicted = _indicators(Y_true, "Y_true"), _indicators(Y_pred, "Y_pred")
    if true.shape != predicted.shape:
        raise ValueError(f"Y_true has shape {true.shape}, but Y_pred has {predicted.shape}")
    return true, predicted


def _indicators(Y: Any, name: str) -> NDArray[np.bool_]:
    matrix = np.asarray(Y.toarray() if hasattr(Y, "toarray") else Y)
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must have shape (examples, labels), not {matrix.shape}")
    invalid = (matrix != 0) & (matrix != 1)
    if invalid.any():
        row, column = np.argwhere(invalid)[0]
        raise ValueError(f"{name}[{row}, {column}] is {matrix.item(row, column)!r}, not 0 or 1")
    return matrix.astype(np.bool_)
