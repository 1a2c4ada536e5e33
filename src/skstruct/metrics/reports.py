"""Reports on predicted tag sequences, label sets and dependency trees."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.metrics.entities import OUTSIDE, Span, are_entity_tags, entity_spans
from skstruct.validation.partial import allows
from skstruct.wording import counted

_Bools = NDArray[np.bool_]
Trees = Sequence[Sequence[tuple[int, str]]]


def tagging_report(
    y_true: Iterable[Iterable[Hashable]], y_pred: Iterable[Iterable[Hashable]]
) -> dict[str, Any]:
    """Compare predicted tag sequences with the true ones. The result is ready for JSON.

    Its keys are ``accuracy`` (of tokens), ``sequence_accuracy`` (of non-empty sequences) and
    ``labels``, which gives each label's ``precision``, ``recall``, ``f1`` and ``support``.
    Entity tags add ``entity_precision``, ``entity_recall``, ``entity_f1``, and ``entities``
    with the same four figures for each type of entity.

    A true tag may be `None`, for unknown. Such tokens are left out, and end any entity on both
    sides. The key ``unknown`` then counts them.
    """
    true, predicted = _aligned_tags(y_true, y_pred)
    if any(None in tags for tags in true):
        return _report_on_known(true, predicted)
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


def entity_f1_scorer(estimator: Any, X: Any, y: Any) -> float:
    """The entity F1 of a tagger's predictions. Pass it as `scoring=` to scikit-learn's searches."""
    report = tagging_report(y, estimator.predict(X))
    if "entity_f1" not in report and report["labels"].keys() != {OUTSIDE}:
        raise ValueError("entity F1 needs entity tags, such as 'B-PER' and 'O'")
    return float(report.get("entity_f1", 0.0))


def _report_on_known(true: list[list[Any]], predicted: list[list[Any]]) -> dict[str, Any]:
    runs, verdicts = [], []
    for pairs in map(zip, true, predicted):
        groups = groupby(pairs, lambda pair: pair[0] is not None)
        own = [list(zip(*run, strict=True)) for is_known, run in groups if is_known]
        runs += own
        verdicts += [all(a == b for a, b in own)] if own else []
    report = tagging_report((tags for tags, _ in runs), (tags for _, tags in runs))
    n_unknown = sum(tags.count(None) for tags in true)
    return report | {"sequence_accuracy": sum(verdicts) / len(verdicts), "unknown": n_unknown}


def _aligned_tags(
    y_true: Iterable[Iterable[Hashable]], y_pred: Iterable[Iterable[Hashable]]
) -> tuple[list[list[Any]], list[list[Any]]]:
    """Check that both have the same shape, and drop the empty sequences."""
    true, predicted = _as_lists(y_true, "y_true"), _as_lists(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(
            f"y_true has {counted(len(true), 'sequence')}, but y_pred has {len(predicted)}"
        )
    for index, (a, b) in enumerate(zip(true, predicted, strict=True)):
        if len(a) != len(b):
            raise ValueError(
                f"example {index} has {counted(len(a), 'true tag')}, but {len(b)} predicted"
            )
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


def span_report(
    y_true: Iterable[Iterable[tuple[Any, int, int]]],
    y_pred: Iterable[Iterable[tuple[Any, int, int]]],
) -> dict[str, Any]:
    """Compare each example's `Span`s, which may nest. The result is ready for JSON.

    A span is right if its label, start and stop all are. The keys are ``precision``, ``recall``,
    ``f1``, ``support``, and ``labels`` with the same four figures for each label.

    >>> span_report([[("PER", 0, 2), ("LOC", 1, 2)]], [[("PER", 0, 2)]])["recall"]
    0.5
    """
    sides = [list(map(list, y)) for y in (y_true, y_pred)]
    if len(sides[0]) != len(sides[1]):
        raise ValueError(
            f"y_true has {counted(len(sides[0]), 'example')}, but y_pred has {len(sides[1])}"
        )
    for index, span in ((i, span) for y in sides for i, own in enumerate(y) for span in own):
        if not isinstance(span, tuple | list) or len(span) != 3:
            raise ValueError(f"example {index} has {span!r}, which is not (label, start, stop)")
    true, predicted = ({(i, Span(*span)) for i, own in enumerate(y) for span in own} for y in sides)
    report = _entity_report(true, predicted)
    overall = {key: report[f"entity_{key}"] for key in ("precision", "recall", "f1")}
    return {**overall, "support": len(true), "labels": report["entities"]}


def multilabel_report(
    Y_true: Any, Y_pred: Any, *, label_names: Iterable[str] | None = None
) -> dict[str, Any]:
    """Compare two dense or sparse 0/1 matrices, a row an example. The result is ready for JSON.

    Its keys are ``hamming_loss``, ``exact_match``, ``example_f1``, ``micro_f1``, ``macro_f1``
    and ``labels``, which gives each label's ``precision``, ``recall``, ``f1`` and ``support``.
    An example with no true and no predicted label has F1 1. A label that is never true and
    never predicted has F1 0, as in scikit-learn.
    """
    true, predicted = _aligned_sets(Y_true, Y_pred)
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
    return float(f1_by_example(Y_true, Y_pred).mean())


def f1_by_example(Y_true: Any, Y_pred: Any) -> Any:
    true, predicted = _aligned_sets(Y_true, Y_pred)
    sizes = true.sum(axis=1) + predicted.sum(axis=1)
    overlaps = (true & predicted).sum(axis=1)
    return np.divide(2 * overlaps, sizes, out=np.ones(len(sizes)), where=sizes > 0)


def _figures(correct: _Bools, true: _Bools, predicted: _Bools) -> dict[str, float]:
    return precision_recall_f1(
        correct=int(correct.sum()), true=int(true.sum()), predicted=int(predicted.sum())
    )


def _names(label_names: Iterable[str] | None, n_labels: int) -> list[str]:
    names = [str(name) for name in (range(n_labels) if label_names is None else label_names)]
    if not len(names) == len(set(names)) == n_labels:
        raise ValueError(
            f"label_names must be {counted(n_labels, 'distinct name')}, one for each column"
        )
    return names


def _aligned_sets(Y_true: Any, Y_pred: Any) -> tuple[_Bools, _Bools]:
    true, predicted = _indicators(Y_true, "Y_true"), _indicators(Y_pred, "Y_pred")
    if true.shape != predicted.shape:
        raise ValueError(f"Y_true has shape {true.shape}, but Y_pred has {predicted.shape}")
    return true, predicted


def _indicators(Y: Any, name: str) -> _Bools:
    matrix = np.asarray(Y.toarray() if hasattr(Y, "toarray") else Y)
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must have shape (examples, labels), not {matrix.shape}")
    invalid = (matrix != 0) & (matrix != 1)
    if invalid.any():
        row, column = np.argwhere(invalid)[0]
        raise ValueError(f"{name}[{row}, {column}] is {matrix.item(row, column)!r}, not 0 or 1")
    return matrix.astype(np.bool_)


def universal(relation: str) -> str:
    """A relation without its subtype: "nmod" for "nmod:poss"."""
    return relation.partition(":")[0]


def parsing_report(true_trees: Trees, predicted_trees: Trees) -> dict[str, Any]:
    """Compare trees, each a (head, relation) for every word. The result is ready for JSON.

    ``uas`` is the share of words with the right head, and ``las`` of those with the right head and
    universal relation; punctuation counts, as in the CoNLL 2018 shared task. ``relations`` gives
    each one's ``precision``, ``recall``, ``f1`` and ``support``.

    True trees may be partial. A word whose head is `None` is left out, any head in a `set` is
    right, and so is any relation where the true one is `None`.
    """
    if list(map(len, true_trees)) != list(map(len, predicted_trees)):
        raise ValueError("the true and the predicted trees differ in their numbers of words")
    true, predicted = [], []
    for arc, (head, relation) in zip(chain(*true_trees), chain(*predicted_trees), strict=True):
        true_head, true_relation = (None, None) if arc is None else arc
        if true_head is not None:
            true_relation = relation if true_relation is None else true_relation
            true.append((head if allows(true_head, head) else true_head, universal(true_relation)))
            predicted.append((head, universal(relation)))
    if not true:
        raise ValueError("there are no words to score")
    correct = [a for a, b in zip(true, predicted, strict=True) if a == b]
    relations = ([relation for _, relation in arcs] for arcs in (correct, true, predicted))
    return {
        "uas": sum(a[0] == b[0] for a, b in zip(true, predicted, strict=True)) / len(true),
        "las": len(correct) / len(true),
        "relations": _by_label(*relations),
    }


def precision_recall_f1(*, correct: int, true: int, predicted: int) -> dict[str, float]:
    """Return the three figures and the support. A ratio with nothing to count is 0."""
    return {
        "precision": correct / max(predicted, 1),
        "recall": correct / max(true, 1),
        "f1": 2 * correct / max(true + predicted, 1),
        "support": true,
    }


def _by_label(
    correct: Iterable[Hashable], true: Iterable[Hashable], predicted: Iterable[Hashable]
) -> dict[str, dict[str, float]]:
    """Each label's figures, from the labels of the correct, the true and the predicted items."""
    n_correct, n_true, n_predicted = Counter(correct), Counter(true), Counter(predicted)
    return {
        str(label): precision_recall_f1(
            correct=n_correct[label], true=n_true[label], predicted=n_predicted[label]
        )
        for label in sorted(n_true | n_predicted, key=str)
    }
