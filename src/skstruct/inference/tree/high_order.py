"""Dependency trees with parts of a higher order than arcs, for which exact search is NP-hard."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import (
    Reference,
    compiled_methods,
    follow,
    inline,
    optional_method,
    outline,
    refer,
    widened,
)
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Extents, Scores
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.inference.tree.parts import NOBODY, Forest, PartList, PartVisitor, unpacked
from skstruct.inference.tree.space import SINGLE_CHILD, Tree

ROOT = 0
_ODDS_WORTH_TWO_MOVES = 0.3  # trying less likely heads too takes a tenth longer, and gains nothing


class PartScores(Protocol):
    """Scores the parts of one sentence on demand, and names the heads worth trying.

    It is a `PartVisitor`, or else has `sum_parts`, which takes a `PartList` and may overwrite it.
    """

    @property
    def extra(self) -> Scores:
        """What has been added to the scores of arcs, laid out as for `Tree`."""

    def n_candidates(self, word: int) -> int: ...

    def candidate(self, word: int, rank: int) -> int:
        """The candidates of rank 0 form a tree."""

    def odds(self, word: int, rank: int) -> float:
        """How often a search should start with this candidate, relative to the first."""


@optional_method("sum_parts")
def _sum_parts(visitor: PartVisitor, parts: PartList) -> float:
    """The sum of what the visitor gives for the listed parts."""
    total = 0.0
    for place in range(parts.length[0]):
        kind, words = unpacked(parts.codes[place])
        total += visitor.part(kind, words, parts.amounts[place])
    return total


@compiled_methods
class _Attacher(NamedTuple):
    """A forest, a list and a scorer or visitor, held by reference so that it is cheap to pass."""

    target: Reference[tuple[Forest, PartList, Any]]

    def attachment(self, word: int, head: int, amount: float) -> float:
        """As `Forest.visit_attachment`."""
        return _attachment(self.target, word, head, amount)

    def n_candidates(self, word: int) -> int:
        return int(follow(self.target)[2].n_candidates(word))

    def candidate(self, word: int, rank: int) -> int:
        return int(follow(self.target)[2].candidate(word, rank))


@outline
def _attachment(target: Reference[Any], word: int, head: int, amount: float) -> float:
    forest, parts, visitor = follow(target)
    parts.length[0] = 0
    forest.visit_attachment(word, head, amount, parts)
    return _sum_parts(visitor, parts)


def tree_without_sums(max_nodes: int, *, pairs: bool) -> Tree:
    """A dependency `Tree` for `argmax`, draws and losses. Unused arrays are slow to compile."""
    unused: dict[str, Any] = dict.fromkeys(("gains", "scaled_sums", "sums", "sampler"))
    return Tree.create(max_nodes, rooting=SINGLE_CHILD, pairs=pairs)._replace(**unused)


@compiled_methods
class Dependency(NamedTuple):
    """The trees of `Tree` with a single child under the root, searched among candidate heads.

    A move gives a word another head. Where that would make a cycle or a second root, the word that
    is in the way moves too.
    """

    tree: Tree
    forest: Forest
    parts: PartList
    random: Stream
    odds: Floats  # scratch

    @staticmethod
    def create(max_nodes: int, order: int) -> "Dependency":
        tree = tree_without_sums(max_nodes, pairs=True)
        forest, parts = Forest.create(max_nodes + 1, int(order)), PartList.create(max_nodes)
        return Dependency(tree, forest, parts, Stream.create(), np.zeros(max_nodes))

    def draw(self, y: Ints, random: Stream) -> None:
        self.tree.draw(y, random)
        self.random.restart(random.below(2**53), 0)

    def begin(self, y: Ints, scores: PartScores) -> None:
        """Replace `y` by a random tree of candidates: a uniform one is far from any good tree."""
        self.forest.clear(len(y))
        for word in range(1, len(y)):
            self.forest.attach(word, scores.candidate(word, 0))
        for word in range(1, len(y)):
            for rank in range(scores.n_candidates(word)):
                self.odds[rank] = scores.odds(word, rank)
            rank = self.random.choose(self.odds[: scores.n_candidates(word)])
            head = scores.candidate(word, rank)
            if rank > 0 and _obstacle(self.forest, word, head) == NOBODY:
                self.forest.detach(word)
                self.forest.attach(word, head)
            y[word] = self.forest.heads[word]

    def resume(self, y: Ints, scores: PartScores) -> None:
        self.forest.clear(len(y))
        for word in range(1, len(y)):
            self.forest.attach(word, widened(y[word]))

    def improve(self, y: Ints, scores: PartScores) -> float:
        """Sweep from the leaves up. Double moves cost more, so they wait until single ones fail."""
        self.tree.order_from_leaves(y)
        gained, scorer = 0.0, _Attacher(refer((self.forest, self.parts, scores)))
        words = self.tree.order[: max(len(y) - 1, 0)]  # the root comes last
        for word in words:
            if scores.n_candidates(word) > 1:
                gained += _move(self.forest, widened(word), scorer)
        for word in words[: 0 if gained else len(words)]:
            for rank in range(scores.n_candidates(word)):
                if scores.odds(word, rank) >= _ODDS_WORTH_TWO_MOVES:
                    head = scores.candidate(word, rank)
                    gained += _move_two(self.forest, widened(word), head, scorer)
        for word in range(1, len(y)):
            y[word] = self.forest.heads[word]
        return gained

    def score(self, y: Ints, scores: PartScores) -> float:
        return self.visit(y, y[:0], 1.0, scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Any) -> float:
        """The parts of `y`, less those of the forest that it shares with `other`."""
        attacher = _Attacher(refer((self.forest, self.parts, visitor)))
        return _visit(self.forest, y, other, amount, attacher)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.tree.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.tree.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: PartScores, scale: float) -> None:
        self.tree.add_cost(truth, scores.extra, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: PartScores) -> None:
        self.tree.favour(size, place, value, amount, scores.extra)

    def extents(self, size: int) -> Extents:
        return 1, size * size, 0, 0  # of `PartScores.extra`

    def abilities(self) -> Ability:
        return Ability.USUAL

    def new_scores(self) -> None:
        """Its parts are too many for tables."""

    def max_nodes(self) -> int:
        return len(self.odds)

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return self.tree.outputs(size)

    def n_outputs(self, size: int) -> float:
        return self.tree.n_outputs(size)


@outline
def _visit(forest: Forest, y: Ints, other: Ints, amount: float, attacher: _Attacher) -> float:
    forest.clear(len(y))
    for word in range(1, len(other)):
        if y[word] == other[word]:
            forest.attach(word, widened(y[word]))
    total = 0.0
    for word in range(1, len(y)):
        if forest.heads[word] == NOBODY:
            total += attacher.attachment(word, widened(y[word]), amount)
            forest.attach(word, widened(y[word]))
    return total


@inline
def _move(forest: Forest, word: int, scores: _Attacher) -> float:
    old = int(forest.heads[word])
    forest.detach(word)
    head, best, kept = _best_head(forest, word, old, scores)
    forest.attach(word, head if best > kept + MIN_GAIN else old)
    return best - kept if best > kept + MIN_GAIN else 0.0


@inline
def _move_two(forest: Forest, word: int, head: int, scores: _Attacher) -> float:
    other = _obstacle(forest, word, head)
    if other in (NOBODY, word) or scores.n_candidates(other) == 1:
        return 0.0
    old, others_old = int(forest.heads[word]), int(forest.heads[other])
    forest.detach(word)
    gain = -scores.attachment(word, old, 1.0)
    forest.detach(other)
    gain -= scores.attachment(other, others_old, 1.0)
    gain += scores.attachment(word, head, 1.0)
    forest.attach(word, head)
    others_new, best, _ = _best_head(forest, other, NOBODY, scores)
    if gain + best > MIN_GAIN:
        forest.attach(other, others_new)
        return gain + best
    forest.detach(word)
    forest.attach(word, old)
    forest.attach(other, others_old)
    return 0.0


@inline
def _best_head(forest: Forest, word: int, old: int, scores: _Attacher) -> tuple[int, float, float]:
    """The best head that makes a tree again, what it adds, and what `old` would add."""
    best_head, best, kept = NOBODY, -np.inf, -np.inf
    for rank in range(scores.n_candidates(word)):
        head = scores.candidate(word, rank)
        if _obstacle(forest, word, head) == NOBODY:
            gain = scores.attachment(word, head, 1.0)
            if gain > best:
                best_head, best = head, gain
            if head == old:
                kept = gain
    return best_head, best, kept


@inline
def _obstacle(forest: Forest, word: int, head: int) -> int:
    """The word that must move for `word` to take this head: the top, or a dependent."""
    if head == ROOT:
        return int(forest.nearest[ROOT, 1])
    while head != NOBODY and forest.heads[head] != word:
        head = int(forest.heads[head])
    return head
