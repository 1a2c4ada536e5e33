"""A user's compiled structure, and a new built-in one that is written whole in this file."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from structures.mine import CompiledRankings, kendall

from skstruct.compiled.jit import compiled_methods
from skstruct.inference.scores import Scores
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.inference.structure import BuiltIn
from skstruct.validation.labels import as_label_numbers
from space_cases.case import Case


class ListedRankings(CompiledRankings):
    def outputs(self, shape):
        return (y for y in itertools.permutations(range(shape[0])) if self.is_valid(y, shape))


@dataclass(repr=False, eq=False)
class Staircases(BuiltIn):
    """Labels that never fall from one position to the next."""

    _axes = "n", "labels"

    def _space(self, shapes):
        return Staircase(shapes.most("n"), shapes.most("labels"))

    def _encode(self, y, shape, name):
        labels = as_label_numbers(y, *shape, name=name)
        if (np.diff(labels) < 0).any():
            raise ValueError(f"{name} falls")
        return labels


@compiled_methods
class Staircase(NamedTuple):
    """Only what every space must have, and a list of its outputs."""

    max_length: int
    n_labels: int

    def draw(self, y, random):
        for place in range(len(y)):
            least = y[place - 1] if place else 0
            y[place] = least + random.below(self.n_labels - least)

    def improve(self, y, scores):
        gained = 0.0
        for place in range(len(y)):
            stop = y[place + 1] + 1 if place + 1 < len(y) else self.n_labels
            for label in range(y[place - 1] if place else 0, stop):
                gain = scores.unary[place, label] - scores.unary[place, y[place]]
                if gain > MIN_GAIN:
                    y[place], gained = label, gained + gain
        return gained

    def score(self, y, scores):
        score = 0.0
        for place in range(len(y)):
            score += scores.unary[place, y[place]]
        return score

    def visit(self, y, other, amount, visitor):
        for place in range(len(y)):
            if len(other) == 0 or y[place] != other[place]:
                visitor.add_unary(place, int(y[place]), amount)

    def loss(self, truth, y):
        loss = 0.0
        for place in range(len(y)):
            loss += y[place] != truth[place]
        return loss

    def worst_loss(self, truth):
        return float(len(truth))

    def extents(self, size):
        return size, self.n_labels, 0, 0

    def abilities(self):
        return Ability.LIST

    def new_scores(self):
        return Scores.create(self.extents(self.max_length))

    def outputs(self, size):
        return itertools.combinations_with_replacement(range(self.n_labels), size)

    def n_outputs(self, size):
        return len(list(self.outputs(size)))


CASES = [
    Case(
        "own-rankings",
        ListedRankings(),
        (4, 4),
        lambda sides: [(*sides,)],
        range(4),
        lambda y: len(set(y)) == 4,
        lambda y: [itertools.combinations(y, 2)],
        kendall,
        least=(2, 2),
    ),
    Case(
        "new-staircases",
        Staircases(),
        4,
        lambda n: [(n, 3)],
        range(3),
        lambda y: sorted(y) == list(y),
        lambda y: [enumerate(y)],
    ),
]
