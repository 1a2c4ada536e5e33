"""Subsets of many elements with scores on pairs, searched among the few that score best alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import compiled_methods, optional_method
from skstruct.compiled.random import Stream
from skstruct.inference.elements import list_members
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import Ability
from skstruct.inference.subset import Subset

_BITS = 48  # that one random number gives
_SURELY_MET = 4  # a uniform draw of many elements all but always takes more than 1 in this many


@optional_method("has_changed")
def has_changed(scores: Scores) -> bool:
    """Whether the scorer may have written the scores since this was last asked."""
    return True


@compiled_methods
class Shortlisted(NamedTuple):
    """The outputs of a `Subset`. Local search runs in a smaller one, over a shortlist.

    So it reads the pairs of the shortlist alone, and `Scores.pair_score` may find them on demand.
    """

    whole: Subset
    short: Subset
    elements: Ints  # scratch: the shortlist, in rising order
    among: Scores  # scratch: its scores
    chosen: Ints  # scratch: the output of `short`
    is_stale: Bools  # scratch: whether scores have been raised since the shortlist was made

    output_type = np.int8  # type: ignore[misc]

    @staticmethod
    def create(whole: Subset, length: int) -> "Shortlisted":
        length = min(max(length, whole.least), len(whole.members))
        costs, most = np.ones((2, length)), min(whole.most, length)
        short = Subset.create(costs, least=whole.least, most=most, pairs=True)
        (elements, chosen), is_stale = np.zeros((2, length), np.int32), np.ones(1, bool)
        return Shortlisted._make((whole, short, elements, short.new_scores(), chosen, is_stale))

    def draw(self, y: Ints, random: Stream) -> None:
        """A uniform output, and beside it the start that `begin` puts in its place."""
        self.short.draw(self.chosen, random)
        count = -1
        if self.whole.most >= len(y) > _SURELY_MET * self.whole.least:
            count = 0
            for start in range(0, len(y), _BITS):
                bits, piece = random.below(1 << _BITS), y[start : start + _BITS]
                for place in range(len(piece)):
                    piece[place] = bits >> place & 1
                    count += bits >> place & 1
        if count < self.whole.least:
            self.whole.draw(y, random)

    def begin(self, y: Ints, scores: Scores) -> None:
        self._refresh(len(y), scores)
        self._start(y)

    def resume(self, y: Ints, scores: Scores) -> None:
        """From the part of `y` that is on the shortlist, filled up to the least size."""
        self._refresh(len(y), scores)
        lacking = self.short.least
        for element in self.elements:
            lacking -= y[element]
        for place in range(len(self.elements)):
            is_added = lacking > 0 and y[self.elements[place]] == 0
            self.chosen[place] = y[self.elements[place]] + is_added
            lacking -= is_added
        self._start(y)

    def _refresh(self, size: int, scores: Scores) -> None:
        if has_changed(scores) or self.is_stale[0]:
            self._choose_elements(scores.unary[0, :size])
            self._gather(scores)
            self.is_stale[0] = False

    def _start(self, y: Ints) -> None:
        for element in range(len(y)):
            y[element] = 0
        self.short.begin(self.chosen, self.among)
        self._write(y)

    def improve(self, y: Ints, scores: Scores) -> float:
        gain = self.short.improve(self.chosen, self.among)
        self._write(y)
        return gain

    def _write(self, y: Ints) -> None:
        for place in range(len(self.elements)):
            y[self.elements[place]] = self.chosen[place]

    def _choose_elements(self, unary: Floats) -> None:
        """Those of the highest scores. Ties go to the first."""
        length, highest = len(self.elements), self.short.scratch
        for element in range(len(unary)):
            if element < length or unary[element] > highest[length - 1]:
                place = min(element, length - 1)
                while place > 0 and highest[place - 1] < unary[element]:
                    highest[place] = highest[place - 1]
                    self.elements[place] = self.elements[place - 1]
                    place -= 1
                highest[place], self.elements[place] = unary[element], element
        for last in range(1, length):
            place, moved = last, self.elements[last]
            while place > 0 and self.elements[place - 1] > moved:
                self.elements[place] = self.elements[place - 1]
                place -= 1
            self.elements[place] = moved

    def _gather(self, scores: Scores) -> None:
        for first in range(len(self.elements)):
            self.among.unary[0, first] = scores.unary[0, self.elements[first]]
            for second in range(first + 1, len(self.elements)):
                score = scores.pair_score(self.elements[first], self.elements[second])
                self.among.pair[first, second] = self.among.pair[second, first] = score

    def score(self, y: Ints, scores: Scores) -> float:
        score, members = 0.0, self.whole.members
        count = list_members(y, members)
        for first in range(count):
            score += scores.unary[0, members[first]]
            for second in range(first + 1, count):
                score += scores.pair_score(members[first], members[second])
        return score

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        self.is_stale[0] = True
        self.whole.add_cost(truth, scores, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        self.is_stale[0] = True
        self.whole.favour(size, place, value, amount, scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self.whole.visit(y, other, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.whole.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.whole.worst_loss(truth)

    def extents(self, size: int) -> Extents:
        return self.whole.extents(size)

    def abilities(self) -> Ability:
        return self.whole.abilities()

    def new_scores(self) -> Scores:
        return self.whole.new_scores()

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return self.whole.outputs(size)

    def n_outputs(self, size: int) -> float:
        return self.whole.n_outputs(size)
