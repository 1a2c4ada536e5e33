"""All that a parser knows besides the weights that choose heads."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.lanes import LANES
from skstruct.estimators.parser import annotation
from skstruct.estimators.parser.inputs import is_whole, read_sentences, read_trees
from skstruct.estimators.parser.partial import Heads, allowed_trees, head_masks, heads_by_row
from skstruct.estimators.parser.properties import WordProperties
from skstruct.estimators.parser.pruning import HeadCandidates
from skstruct.estimators.parser.scorers import ArcFeatures, HighOrderFeatures
from skstruct.estimators.parser.stages import Hashing, Labeller, Pruner, WordTagger, fill_in
from skstruct.estimators.task import Tallies, Task, items_right, passes_for
from skstruct.formats.treebank import Arc, Word
from skstruct.inference.scores import Scorer
from skstruct.inference.space import Space
from skstruct.inference.targets import Masks
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.space import SINGLE_CHILD, Tree
from skstruct.linear.problem import Problem
from skstruct.linear.scorer import Linear
from skstruct.linear.solvers import Defaults
from skstruct.validation.checks import as_examples, require

RESTART_PATIENCE = 1
_MOST_KEPT_NODES = 512  # of a space that is kept between calls, whose tables grow with the square

_new_arc = functools.partial(tuple.__new__, Arc)  # from a pair, and thrice as fast as `Arc`


@dataclass(frozen=True, kw_only=True)
class ParsingProblem(Problem):
    """An output has a place for the root and one for each word; an empty sentence's has none."""

    properties: WordProperties
    # The jackknifed sentences that training uses in place of these, and the source of each.
    jackknifed: tuple[Problem, Ints] | None = None


class TreeTask(Task):
    """What the tasks of the linear parser and of the neural one share."""

    order: int
    certified_unit = "heads"

    def tag(self, X: Any) -> list[list[Word]]:
        """The words, with what was missing filled in."""
        raise NotImplementedError

    def known_relations(self) -> list[str]:
        raise NotImplementedError

    def outputs(self, decoded: Ints, sizes: Ints) -> Heads:
        heads, bounds = decoded.tolist(), itertools.accumulate(sizes.tolist(), initial=0)
        return [heads[start + 1 : stop] for start, stop in itertools.pairwise(bounds)]

    def confidences(self, problem: Problem, decoded: Ints, values: Floats) -> list[Floats]:
        return [own[1:] for own in np.split(values, np.cumsum(problem.sizes))[:-1]]

    def with_truths(self, problem: Problem, y: Any) -> Problem:
        y, known = as_examples(y, "y"), set(self.known_relations())
        problem = super().with_truths(problem, y)
        for index, tree in enumerate(read_trees(y, np.maximum(problem.sizes - 1, 0))):
            for new in sorted({arc.relation for arc in tree if is_whole(arc)} - known):
                raise ValueError(
                    f"example {index} has the new relation {new!r}; fit without warm_start"
                )
        return problem

    def with_targets(self, problem: Problem, truths: Ints, masks: Masks | None) -> Problem:
        """A search among pruned heads may miss every allowed tree, so all arcs are searched."""
        if masks is not None:
            truths = allowed_trees(problem.sizes, truths, masks, self._arc_scorer(problem))
        return replace(problem, truths=truths, masks=masks)

    def _arc_scorer(self, problem: Problem) -> Scorer | None:
        return None

    def check_has_probabilities(self) -> None:
        fault = "exact probabilities need order=1; predict_confidence works at every order"
        require(self.order == 1, fault)

    def check_truths(self, y: Any, problem: Problem) -> Heads:
        trees = read_trees(y, np.maximum(problem.sizes - 1, 0))
        return [[arc.head for arc in tree] for tree in trees]

    def encode(self, truths: Heads) -> tuple[Ints, Bools]:
        return heads_by_row(list(filter(None, truths))), np.ones(len(truths), bool)

    def masks(self, truths: Heads) -> Masks | None:
        return head_masks(list(filter(None, truths)))

    def marginals(self, problem: Problem, cells: Floats, bounds: Ints) -> list[Floats]:
        sides = [math.isqrt(size) for size in np.diff(bounds).tolist()]
        tables = np.split(cells, bounds[1:-1])
        return [table.reshape(n, n).T[1:] for table, n in zip(tables, sides, strict=False)]

    def tallies(self, problem: Problem, truths: Heads, predicted: Heads) -> Tallies:
        return items_right(truths, predicted)


@dataclass(frozen=True)
class Parsing(TreeTask):
    order: int
    fields: list[str]  # of `Word`, that training had
    hashing: Hashing
    tagger: WordTagger | None
    pruner: Pruner | None
    labeller: Labeller

    def __post_init__(self) -> None:
        check_order(self.order)
        require(set(self.fields) <= set(annotation.FIELDS), "a field of words is unknown")
        require((self.order > 1) == (self.pruner is not None), "the pruner does not fit the order")

    def tag(self, X: Any) -> list[list[Word]]:
        given = read_sentences(X)
        pairs = zip(given, self.as_trained(given), strict=True)
        return [words if words is seen else fill_in(words, seen) for words, seen in pairs]

    def as_trained(self, sentences: list[list[Word]]) -> list[list[Word]]:
        """Drop the annotation that training lacked, and predict what is missing if possible."""
        sentences = annotation.keep_fields(sentences, self.fields)
        if self.tagger is None:
            annotation.warn_of_missing(sentences, self.fields)
            return sentences
        return self.tagger.complete(annotation.keep_tags(sentences, self.tagger.tags))

    def problem(self, X: Any) -> ParsingProblem:
        properties = WordProperties(self.as_trained(read_sentences(X)))
        candidates = None
        if self.pruner is not None:
            candidates = self.pruner.candidates(properties.words(self.pruner.hashing.views))
        return self.assemble(properties, candidates)

    def assemble(
        self, properties: WordProperties, candidates: HeadCandidates | None
    ) -> ParsingProblem:
        words = properties.words(self.hashing.views, bare_apart=self.tagger is not None)
        templates = self.hashing.templates
        features: Any = ArcFeatures(words, templates)
        if candidates is not None:
            features = HighOrderFeatures(words, templates, candidates)
        sizes = words.bounds[1:] - words.bounds[:-1]
        longest, create = max(sizes.tolist(), default=1), functools.partial(space_for, self.order)
        is_kept = longest <= _MOST_KEPT_NODES
        space = self.spaces.holding(longest, create) if is_kept else create(longest)
        patience = RESTART_PATIENCE if self.order > 1 else 0
        return ParsingProblem(
            space, features, sizes * (sizes > 1), patience=patience, properties=properties
        )

    def _arc_scorer(self, problem: Problem) -> Scorer | None:
        assert isinstance(problem, ParsingProblem)
        if (pruner := self.pruner) is None:
            return None
        words = problem.properties.words(pruner.hashing.views)
        return Linear(ArcFeatures(words, pruner.hashing.templates), pruner.weights)

    @property
    def can_tag(self) -> bool:
        return self.tagger is not None

    def known_relations(self) -> list[str]:
        return self.labeller.known()

    def predictions(
        self, problem: Problem, decoded: Ints, examples: Ints | None = None
    ) -> list[list[Arc]]:
        """The heads, with their relations."""
        assert isinstance(problem, ParsingProblem)
        heads = super().predictions(problem, decoded, examples)
        words = problem.properties.words(self.labeller.hashing.views)
        if examples is not None:
            words, _ = words.select(examples)
        by_row = decoded if all(heads) else heads_by_row(heads)  # an empty sentence has a row too
        relations = self.labeller.label(words, by_row)
        return [
            list(map(_new_arc, zip(own, relations[start + 1 : start + 1 + len(own)], strict=True)))
            for own, start in zip(heads, words.bounds.tolist(), strict=False)
        ]

    def defaults(self, problem: Problem) -> Defaults:
        norm = problem.features.typical_norm()
        passes = passes_for(int(problem.sizes.sum()), scale=1200, least=4, most=20)
        l2 = 0.2 * norm**2 / len(problem)
        return Defaults(l2, online_l2=0.0, learning_rate=0.08 / norm, passes=passes)

    def weights_shape(self) -> tuple[int, int]:
        return 2**self.hashing.bits // LANES, LANES


def check_order(order: Any) -> int:
    is_known = isinstance(order, int | np.integer) and order is not True and 1 <= order <= 3
    require(is_known, f"order must be 1, 2 or 3, not {order!r}")
    return int(order)


def space_for(order: int, max_nodes: int) -> Space:
    if order == 1:
        return Tree.create(max_nodes, rooting=SINGLE_CHILD, pairs=False)
    return cast(Space, Dependency.create(max_nodes, order))
