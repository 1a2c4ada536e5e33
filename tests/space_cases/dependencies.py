"""The parser's space. Its parts fit no tables, so here each is given a place in one flat table."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from skstruct.inference.scores import Scores
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tree import parts as kinds
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.parts import MOST_COUNTED, NOBODY
from space_cases.case import Case
from space_cases.trees import is_tree, wrong_arcs


def parts_of(heads, order):
    """The definition of each kind of part, from the heads of words 1 to n."""
    head_of = dict(enumerate(heads, 1))
    parts = [(kinds.ARC, head, word, NOBODY, NOBODY) for word, head in head_of.items()]
    for word, head in head_of.items():
        if head:
            parts.append((kinds.GRANDPARENT, head, word, head_of[head], NOBODY))
    for head in set(heads):
        parts += _family_parts(head, head_of)
    for word, later in itertools.combinations(head_of, 2):
        if later == word + 1:
            parts.append((kinds.NEXT_HEADS, head_of[later], later, word, head_of[word]))
        (a, b), (c, d) = sorted(sorted((end, head_of[end])) for end in (word, later))
        if a < c < b < d:
            parts.append((kinds.CROSSING, head_of[later], later, word, head_of[word]))
    second_order = kinds.ARC, kinds.SIBLINGS, kinds.GRANDPARENT
    return Counter(part for part in parts if order == 3 or part[0] in second_order)


def _family_parts(head, head_of):
    family = [word for word in head_of if head_of[word] == head]
    left, right = [w for w in reversed(family) if w < head], [w for w in family if w > head]
    yield kinds.VALENCY, head, NOBODY, min(len(left), MOST_COUNTED), min(len(right), MOST_COUNTED)
    for word, later in itertools.combinations(family, 2):
        yield kinds.ANY_SIBLINGS, head, later, word, NOBODY
    for side in filter(None, (left, right)):
        for near, far in itertools.pairwise([NOBODY, *side, NOBODY]):
            yield kinds.SIBLINGS, head, far, near, NOBODY
            if head:
                yield kinds.GRAND_SIBLINGS, head, far, near, head_of[head]
        for near, middle, far in zip([NOBODY, *side], side, side[1:], strict=False):
            yield kinds.THREE_SIBLINGS, head, far, middle, near


@dataclass(frozen=True)
class FlatParts:
    """`PartScores`, or a visitor, over the flat table. Every head is a candidate."""

    places: dict
    n: int
    extra: object  # the table, whose first n² entries are the arcs

    def part(self, kind, words, amount):
        place = self.places[kind, *map(int, words)]
        if isinstance(self.extra, Counter):
            self.extra[place] += amount
            return 0.0
        return amount * self.extra.unary[0, place]

    def n_candidates(self, word):
        return self.n - 1

    def candidate(self, word, rank):
        return [word - 1, *(head for head in range(self.n) if head not in (word - 1, word))][rank]

    def odds(self, word, rank):
        return 1.0


@dataclass(frozen=True)
class FlatDependency:
    """A space in plain Python, which passes everything on to the parser's."""

    space: Dependency
    places: dict
    n: int

    def __getattr__(self, name):
        method = getattr(self.space, name)

        def wrap(value):
            return FlatParts(self.places, self.n, value) if isinstance(value, Scores) else value

        return lambda *arguments: method(*map(wrap, arguments))

    def score(self, y, scores):
        return sum(n * scores.unary[0, place] for place, n in self._counts(y, y[:0]).items() if n)

    def visit(self, y, other, amount, visitor):
        for place, count in self._counts(y, other).items():
            visitor.add_unary(0, place, count * amount)

    def _counts(self, y, other):
        self.space.visit(y, other, 1.0, FlatParts(self.places, self.n, counts := Counter()))
        return counts

    def extents(self, size):
        return 1, len(self.places), 0, 0

    def new_scores(self):
        return Scores.create(self.extents(self.n))


@dataclass(repr=False, eq=False)
class Dependencies(BuiltIn):
    space: FlatDependency
    _axes = ("labels",)  # which are never padded

    def _space(self, shapes):
        return replace(self.space)

    def _output_shapes(self, shapes):
        return np.full((len(shapes), 1), self.space.n)

    def _encode(self, y, shape, name):
        return np.array(y)


class DependencyCase(Case):
    def call(self, tables, lengths):
        return self.structure.given(*tables)


def dependency_case(n, order):
    """Every part of any forest has a place, since a move passes through parts that no tree has."""
    places = {
        (kinds.ARC, *arc, NOBODY, NOBODY): None for arc in itertools.product(range(n), repeat=2)
    }
    for heads in itertools.product(range(n), repeat=n - 1):
        places |= dict.fromkeys(parts_of(heads, order))
    places = {part: place for place, part in enumerate(places)}
    return DependencyCase(
        f"dependency-{n}-order{order}",
        Dependencies(FlatDependency(Dependency.create(n, order), places, n)),
        n,
        lambda n: [(len(places),)],
        range(-1, n),
        lambda y: is_tree(y, "single"),
        lambda y: [[(places[part],) for part in parts_of(y[1:], order).elements()]],
        wrong_arcs,
        is_public=False,
    )


CASES = [dependency_case(4, 2), dependency_case(4, 3)]
