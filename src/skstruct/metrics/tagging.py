"""Measures of predicted tag sequences."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

from skstruct.metrics.counts import precision_recall_f1
from skstruct.metrics.entities import Span, are_entity_tags, entity_spans


def tagging_report(
    y_true: Iterable[Iterable[Hashable]], y_pred: Iterable[Iterable[Hashable]]
) -> dict[str, Any]:
    """Compare predicted tag sequences with the true ones. The result is ready for JSON.

    Its keys are ``accuracy`` (of tokens), ``sequence_accuracy`` (of non-empty sequences) and
    ``labels``, which gives each label's ``precision``, ``recall``, ``f1`` and ``support``.
    Entity tags add ``entity_precision``, ``entity_recall``, ``entity_f1``, and ``entities``
    with the same four figures for each type of entity.
    """
    true, predicted = _aligned(y_true, y_pred)
    true_tags, predicted_tags = list(chain(*true)), list(chain(*predicted))
    correct = [a for a, b in zip(true_tags, predicted_tags, strict=True) if a == b]
    report = {
        "accuracy": len(correct) / len(true_tags),
        "sequence_accuracy": sum(a == b for a, b in zip(true, predicted, strict=True)) / len(true),
        "labels": _by_label(correct, true_tags, predicted_tags),
    }
    if are_entity_tags(chain(true_tags, predicted_tags)):
        report |= _entity_report(_entities(true), _entities(predicted))
    return report


def _aligned(
    y_true: Iterable[Iterable[Hashable]], y_pred: Iterable[Iterable[Hashable]]
) -> tuple[list[list[Any]], list[list[Any]]]:
    """Check that both have the same shape, and drop the empty sequences."""
    true, predicted = _as_lists(y_true, "y_true"), _as_lists(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} sequences, but y_pred has {len(predicted)}")
    for index, (a, b) in enumerate(zip(true, predicted, strict=True)):
        if len(a) != len(b):
            raise ValueError(f"example {index} has {len(a)} true tags, but {len(b)} predicted")
    if not any(true):
        raise ValueError("there are no tags to compare")
    return list(filter(None, true)), list(filter(None, predicted))


def _as_lists(sequences: Iterable[object], name: str) -> list[list[Any]]:
    lists = []
    for index, tags in enumerate(sequences):
        if isinstance(tags, str | bytes) or not isinstance(tags, Iterable):
            raise ValueError(f"example {index} of {name} is {tags!r}, not a list of tags")
        lists.append(list(tags))
    return lists


def _entities(sequences: list[list[str]]) -> set[tuple[int, Span]]:
    return {(index, span) for index, tags in enumerate(sequences) for span in entity_spans(tags)}


def _entity_report(true: set[tuple[int, Span]], predicted: set[tuple[int, Span]]) -> dict[str, Any]:
    correct = true & predicted
    overall = precision_recall_f1(correct=len(correct), true=len(true), predicted=len(predicted))
    types = ([span.label for _, span in entities] for entities in (correct, true, predicted))
    return {
        "entity_precision": overall["precision"],
        "entity_recall": overall["recall"],
        "entity_f1": overall["f1"],
        "entities": _by_label(*types),
    }


def _by_label(
    correct: Iterable[Hashable], true: Iterable[Hashable], predicted: Iterable[Hashable]
) -> dict[str, dict[str, float]]:
    n_correct, n_true, n_predicted = Counter(correct), Counter(true), Counter(predicted)
    return {
        str(label): precision_recall_f1(
            correct=n_correct[label], true=n_true[label], predicted=n_predicted[label]
        )
        for label in sorted(n_true | n_predicted, key=str)
    }
