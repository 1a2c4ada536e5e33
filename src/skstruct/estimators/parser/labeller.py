"""Choosing the relations of a finished tree."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skstruct.clusters.problem import as_one
from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats, Ints
from skstruct.estimators.parser.relations import Families, relation_features
from skstruct.estimators.parser.stages import Hashing, Parsed, Trainer, best_outputs, check_weights
from skstruct.estimators.parser.syntax import Words
from skstruct.estimators.task import check_label_count
from skstruct.inference.chain.space import Chain
from skstruct.linear.problem import Problem
from skstruct.metrics.reports import universal
from skstruct.validation.checks import require, require_names
from skstruct.validation.labels import label_array, number_labels

_LEARNING_RATE = 0.04
_PASSES = 3
_SUBTYPE_COST = 0.5


@dataclass(frozen=True)
class Labeller:
    hashing: Hashing
    relations: list[str]
    root_relation: str
    weights: Floats

    def __post_init__(self) -> None:
        require_names(self.relations, "the list of relations")
        require(self.relations and isinstance(self.root_relation, str), "relations are missing")
        n_labels = len(self.relations)
        check_weights(self.weights, 2**self.hashing.bits + n_labels, n_labels, "labeller")

    @classmethod
    def learn(cls, hashing: Hashing, parsed: Shards[Parsed], trainer: Trainer) -> "Labeller":
        counts = sum(parsed.gather(_count_relations), Counter[tuple[str, bool]]())
        relations = sorted(relation for relation, is_root in counts if not is_root) or ["dep"]
        check_label_count(len(relations))
        at_roots = (relation for (relation, is_root), _ in counts.most_common() if is_root)
        problem = as_one(parsed.map(_training_problem, hashing, relations))
        return cls(
            hashing, relations, next(at_roots), trainer.fit(problem, _LEARNING_RATE, _PASSES)
        )

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Labeller":
        return cls(**{**state, "hashing": Hashing(**state["hashing"])})

    def known(self) -> list[str]:
        return sorted({*self.relations, self.root_relation})

    def label(self, words: Words, heads: Ints) -> list[str]:
        """The relation of each row of `words`."""
        problem, rows = _problem(self.hashing, self.relations, words, heads)
        numbers = np.full(len(words.views), len(self.relations))
        numbers[rows] = best_outputs(problem, self.weights)
        return list(label_array([*self.relations, self.root_relation])[numbers].tolist())


def _count_relations(parsed: Parsed) -> Counter[tuple[str, bool]]:
    return Counter((arc.relation, not arc.head) for tree in parsed.trees for arc in tree)


def _training_problem(parsed: Parsed, hashing: Hashing, relations: list[str]) -> Problem:
    by_sentence = (["", *(arc.relation for arc in tree)] for tree in parsed.trees)
    problem, rows = _problem(hashing, relations, parsed.words, parsed.heads)
    return replace(problem, truths=number_labels([[""], *by_sentence], relations)[rows])


def _problem(
    hashing: Hashing, relations: list[str], words: Words, heads: Ints
) -> tuple[Problem, Ints]:
    """The chains to label, and the row of each of their items."""
    families = Families.of(words, heads)
    features = relation_features(words, hashing.templates, families, len(relations))
    kinds = np.unique(list(map(universal, relations)), return_inverse=True)[1]
    costs = np.where(kinds[:, None] == kinds, _SUBTYPE_COST, 1.0) * (1 - np.eye(len(kinds)))
    sizes = np.diff(features.bounds)
    return Problem(
        Chain.create(costs, int(sizes.max(initial=0))), features, sizes
    ), families.members
