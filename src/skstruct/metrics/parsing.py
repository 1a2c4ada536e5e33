"""Attachment scores, as the CoNLL 2018 shared task defines them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from skstruct.metrics.counts import precision_recall_f1

Trees = Sequence[Sequence[tuple[int, str]]]


def universal(relation: str) -> str:
    """A relation without its subtype: "nmod" for "nmod:poss"."""
    return relation.partition(":")[0]


def parsing_report(true_trees: Trees, predicted_trees: Trees) -> dict[str, Any]:
    """Compare trees, each a (head, relation) for every word. The result is ready for JSON.

    ``uas`` is the share of words with the right head, and ``las`` of those with the right head and
    universal relation; punctuation counts. ``relations`` gives each one's ``precision``,
    ``recall``, ``f1`` and ``support``.
    """
    if list(map(len, true_trees)) != list(map(len, predicted_trees)):
        raise ValueError("the true and the predicted trees differ in their numbers of words")
    true: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    correct: Counter[str] = Counter()
    attached = 0
    for tree, other in zip(true_trees, predicted_trees, strict=True):
        for (head, relation), (other_head, other_relation) in zip(tree, other, strict=True):
            name, other_name = universal(relation), universal(other_relation)
            true[name] += 1
            predicted[other_name] += 1
            attached += head == other_head
            correct[name] += head == other_head and name == other_name
    if not true:
        raise ValueError("there are no words to score")
    return {
        "uas": attached / true.total(),
        "las": correct.total() / true.total(),
        "relations": {
            name: precision_recall_f1(
                correct=correct[name], true=true[name], predicted=predicted[name]
            )
            for name in sorted(true | predicted)
        },
    }
