"""The models around the choice of heads: the tagger and the pruner before, the labeller after."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.threads import Threads
from skstruct.estimators.parser.properties import is_property, syntactic_features
from skstruct.estimators.parser.relations import Families, relation_features
from skstruct.estimators.parser.scorers import ArcFeatures, HeadCandidates, prune
from skstruct.estimators.parser.syntax import FACTS, FIRST_VIEWS, GROUPS, Words
from skstruct.estimators.tagger.task import Tagging
from skstruct.formats.treebank import Word
from skstruct.inference.chain.space import Chain
from skstruct.inference.search import Argmax
from skstruct.linear.hashing import ROLES, Templates, View
from skstruct.linear.prediction import decode
from skstruct.linear.problem import Problem
from skstruct.metrics.reports import universal
from skstruct.validation import options
from skstruct.validation.checks import require, require_array, require_names
from skstruct.validation.labels import label_array

Sentences = Sequence[Sequence[Word]]

_MOST_BITS = 26
_MOST_VIEWS = 256
_SUBTYPE_COST = 0.5


@dataclass(frozen=True)
class Hashing:
    """Templates by group, and the size of the table that they are hashed into."""

    groups: dict[str, list[str]]
    bits: int

    def __post_init__(self) -> None:
        require(options.count("bits", self.bits, least=3) <= _MOST_BITS, "a table is too large")
        require(self.groups.keys() <= set(GROUPS), "a group of templates is unknown")
        for term in set(" ".join(map(" ".join, self.groups.values())).split()):
            role, _, name = term.partition(".")
            is_known = term in FACTS or (role in set(ROLES) and is_property(name))
            require(is_known, f"a template has the unknown term {term!r}")
        require(len(self._compiled[1]) <= _MOST_VIEWS, "the templates have too many views")

    @cached_property
    def _compiled(self) -> tuple[Templates, list[View]]:
        views: list[View] = list(FIRST_VIEWS)
        groups = [self.groups.get(name, []) for name in GROUPS]
        return Templates.create(groups, FACTS, views, self.bits), views

    @property
    def templates(self) -> Templates:
        return self._compiled[0]

    @property
    def views(self) -> list[View]:
        return self._compiled[1]


@dataclass(frozen=True)
class WordTagger:
    """Predicts missing tags, together with the features that matter most to syntax."""

    task: Tagging
    weights: Floats

    def __post_init__(self) -> None:
        require_names(self.task.labels, "the list of tags")
        _check_weights(self.weights, *self.task.weights_shape(), "tagger")

    def tag(self, sentences: Sentences) -> list[list[Word]]:
        """Words with predicted tags and features, from the forms alone."""
        forms = _forms(sentences)
        problem = self.task.problem(forms)
        tags = self.task.outputs(_decode(problem, self.weights), problem.sizes)
        return [
            [Word(form, *tag.rsplit("\t", 1)) for form, tag in zip(*pair, strict=True)]
            for pair in zip(forms, tags, strict=True)
        ]

    def complete(self, sentences: list[list[Word]]) -> list[list[Word]]:
        places = [place for place, sentence in enumerate(sentences) if self._could_add(sentence)]
        completed = list(sentences)
        if places:
            for place, guess in zip(places, self.tag([sentences[i] for i in places]), strict=True):
                completed[place] = fill_in(sentences[place], guess)
        return completed

    def _could_add(self, sentence: list[Word]) -> bool:
        if not all(word.upos for word in sentence):
            return True
        return self._knows_features and not any(word.feats for word in sentence)

    @cached_property
    def tags(self) -> set[str]:
        return {label.rpartition("\t")[0] for label in self.task.labels}

    @cached_property
    def _knows_features(self) -> bool:
        return any(not label.endswith("\t") for label in self.task.labels)


@dataclass(frozen=True)
class Pruner:
    """A cheap first-order model that chooses which heads are worth trying."""

    hashing: Hashing
    weights: Floats
    # A head is kept if it is among the `max_heads` best and within `max_gap` of the best. Scores
    # are in units of the margin, so one gap suits every treebank.
    max_heads: int = 10
    max_gap: float = 1.5

    def __post_init__(self) -> None:
        _check_weights(self.weights, 2**self.hashing.bits // LANES, LANES, "pruner")
        require(
            options.count("the number of candidates", self.max_heads) <= 100, "too many candidates"
        )
        options.amount("the pruner's reach", self.max_gap)

    def candidates(self, words: Words) -> HeadCandidates:
        candidates = HeadCandidates.create(len(words.views), self.max_heads, self.max_gap)
        prune(ArcFeatures(words, self.hashing.templates), words.bounds, self.weights, candidates)
        return candidates


@dataclass(frozen=True)
class Labeller:
    """Chooses the relations of a finished tree."""

    hashing: Hashing
    relations: list[str]
    root_relation: str
    weights: Floats

    def __post_init__(self) -> None:
        require_names(self.relations, "the list of relations")
        require(self.relations and isinstance(self.root_relation, str), "relations are missing")
        n_labels = len(self.relations)
        _check_weights(self.weights, 2**self.hashing.bits + n_labels, n_labels, "labeller")

    def known(self) -> list[str]:
        return sorted({*self.relations, self.root_relation})

    def label(self, words: Words, heads: Ints) -> list[str]:
        """The relation of each row of `words`."""
        problem, rows = relation_problem(self.hashing, self.relations, words, heads)
        numbers = np.full(len(words.views), len(self.relations))
        numbers[rows] = _decode(problem, self.weights)
        return list(label_array([*self.relations, self.root_relation])[numbers].tolist())


def fill_in(sentence: list[Word], guesses: list[Word]) -> list[Word]:
    """Guessed tags where there are none, and guessed features if the sentence has none at all."""
    has_features = any(word.feats for word in sentence)
    return [
        word._replace(upos=guess.upos, feats=word.feats if has_features else guess.feats)
        if word.upos in ("", guess.upos)
        else word
        for word, guess in zip(sentence, guesses, strict=True)
    ]


def tagged_words(sentences: Sentences) -> tuple[list[list[str]], list[list[str]]]:
    """The `X` and `y` of a `WordTagger`, from the sentences that are wholly tagged."""
    tagged = [sentence for sentence in sentences if all(word.upos for word in sentence)]
    labels = [[f"{word.upos}\t{syntactic_features(word.feats)}" for word in x] for x in tagged]
    return _forms(tagged), labels


def relation_problem(
    hashing: Hashing, relations: list[str], words: Words, heads: Ints
) -> tuple[Problem, Ints]:
    """The chains to label, and the row of each of their items."""
    families = Families.of(words, heads)
    features = relation_features(words, hashing.templates, families, len(relations))
    kinds = np.unique(list(map(universal, relations)), return_inverse=True)[1]
    costs = np.where(kinds[:, None] == kinds, _SUBTYPE_COST, 1.0) * (1 - np.eye(len(kinds)))
    sizes = np.diff(features.bounds)
    space = Chain.create(costs, int(sizes.max(initial=0)))
    return Problem(space, features, sizes), families.members


def _forms(sentences: Sentences) -> list[list[str]]:
    return [[word.form for word in sentence] for sentence in sentences]


def _decode(problem: Problem, weights: Floats) -> Ints:
    return decode(problem, weights, Argmax(), Threads(1), 0)


def _check_weights(weights: Any, n_rows: int, width: int, name: str) -> None:
    require_array(weights, f"the {name}'s table", "f", (n_rows, padded(width)))
    require(weights.dtype == np.float32, f"the {name}'s table has a wrong type")
