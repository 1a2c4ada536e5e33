"""Precision, recall and F1 from counts."""


def precision_recall_f1(*, correct: int, true: int, predicted: int) -> dict[str, float]:
    """Return the three figures and the support. A ratio with nothing to count is 0."""
    return {
        "precision": correct / max(predicted, 1),
        "recall": correct / max(true, 1),
        "f1": 2 * correct / max(true + predicted, 1),
        "support": true,
    }
