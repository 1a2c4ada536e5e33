"""The models around the choice of heads: the tagger and the pruner before, the labeller after."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import LANES, padded
from skstruct.compiled.threads import Threads
from skstruct.estimators.parser.properties import Views, is_property, syntactic_features
from skstruct.estimators.parser.pruning import HeadCandidates, prune
from skstruct.estimators.parser.relations import relation_features
from skstruct.estimators.parser.scorers import ArcFeatures
from skstruct.estimators.parser.syntax import FACTS, FIRST_VIEWS, GROUPS, Words
from skstruct.estimators.tagger.task import Tagging
from skstruct.formats.treebank import Word
from skstruct.inference.candidates import KeptSearch
from skstruct.inference.chain.space import Chain
from skstruct.inference.kept import KeptSpaces, Spares
from skstruct.inference.search import Argmax
from skstruct.linear.hashing import ROLES, Templates, View
from skstruct.linear.prediction import decode_ready
from skstruct.linear.problem import Problem
from skstruct.metrics.reports import universal
from skstruct.validation import options
from skstruct.validation.checks import require, require_array, require_names
from skstruct.validation.labels import label_array

Sentences = Sequence[Sequence[Word]]

_MOST_BITS = 26
_MOST_VIEWS = 256
_FEW_CHAINS = 200
_SUBTYPE_COST = 0.5
_UPOS, _FEATS = attrgetter("upos"), attrgetter("feats")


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
        require(self.views.n_views <= _MOST_VIEWS, "the templates have too many views")

    @cached_property
    def _compiled(self) -> tuple[Templates, Views]:
        views: list[View] = list(FIRST_VIEWS)
        groups = [self.groups.get(name, []) for name in GROUPS]
        return Templates.create(groups, FACTS, views, self.bits), Views.of(views)

    @property
    def templates(self) -> Templates:
        return self._compiled[0]

    @property
    def views(self) -> Views:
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
        tags = self.task.outputs(_decode(self.task.spaces, problem, self.weights), problem.sizes)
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
        if not all(map(_UPOS, sentence)):
            return True
        return self._knows_features and not any(map(_FEATS, sentence))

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
        features = ArcFeatures(words, self.hashing.templates)
        prune(features, words.bounds, self.weights, candidates, self._spares)
        return candidates

    @cached_property
    def _spares(self) -> Spares[Any]:
        return Spares()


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
        features, rows = relation_features(
            words, self.hashing.templates, heads, len(self.relations)
        )
        sizes = features.bounds[1:] - features.bounds[:-1]
        space = self._spaces.holding(max(sizes.tolist(), default=0), self._new_chain)
        numbers = np.full(len(words.views), len(self.relations))
        # A long sentence has more heads than a kept search takes at once.
        step = KeptSearch.MOST_EXAMPLES if len(sizes) <= _FEW_CHAINS else len(sizes)
        for first in range(0, len(sizes), step):
            bounds = features.bounds[first : first + step + 1]
            problem = Problem(space, features._replace(bounds=bounds), sizes[first : first + step])
            numbers[rows[bounds[0] : bounds[-1]]] = _decode(self._spaces, problem, self.weights)
        return list(self._names.take(numbers).tolist())

    def _new_chain(self, length: int) -> Chain:
        return _relation_chain(self.relations, length)

    @cached_property
    def _spaces(self) -> KeptSpaces:
        return KeptSpaces()

    @cached_property
    def _names(self) -> Any:
        return label_array([*self.relations, self.root_relation])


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
    features, rows = relation_features(words, hashing.templates, heads, len(relations))
    sizes = np.diff(features.bounds)
    return Problem(_relation_chain(relations, int(sizes.max(initial=0))), features, sizes), rows


def _relation_chain(relations: list[str], length: int) -> Chain:
    kinds = np.unique(list(map(universal, relations)), return_inverse=True)[1]
    costs = np.where(kinds[:, None] == kinds, _SUBTYPE_COST, 1.0) * (1 - np.eye(len(kinds)))
    return Chain.create(costs, length)


def _forms(sentences: Sentences) -> list[list[str]]:
    return [[word.form for word in sentence] for sentence in sentences]


class _Exactly(NamedTuple):
    """The `Searcher` of the tagger and the labeller."""

    n_jobs: int = 1

    def proposer(self, problem: Problem) -> Argmax:
        return Argmax()

    def threads(self) -> Threads:
        return Threads(self.n_jobs)


def _decode(spaces: KeptSpaces, problem: Problem, weights: Floats) -> Ints:
    return decode_ready(spaces, problem, weights, _Exactly(), 0)


def _check_weights(weights: Any, n_rows: int, width: int, name: str) -> None:
    require_array(weights, f"the {name}'s table", "f", (n_rows, padded(width)))
    require(weights.dtype == np.float32, f"the {name}'s table has a wrong type")
