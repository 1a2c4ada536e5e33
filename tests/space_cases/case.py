"""An instance of a space, with its outputs and their parts listed from the definition alone."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skstruct.compiled.jit import for_example


@dataclass(frozen=True, eq=False)
class Case:
    """For a space with a scorer of its own, a subclass overrides `random_scores` and `part_score`.

    A part is named as a visitor hears of it: `visitor.add_unary(2, 0, amount)` is the part
    `("unary", 2, 0)`, and `visitor.part(kind, nodes, amount)` is `("part", kind, nodes)`.
    """

    name: str
    spaces: object  # as a problem holds it: for all examples, if it has `at`
    size: int
    values: range  # what one place of an output can hold
    is_valid: Callable
    # Of an output: its cells of `unary`, its cells of `pair` and perhaps its other parts, by name.
    parts: Callable
    example: int = 0

    @property
    def space(self):
        return for_example(self.spaces, self.example)

    def can(self, ability):
        return ability in self.spaces.abilities()

    @functools.cached_property
    def outputs(self):
        candidates = itertools.product(self.values, repeat=self.size)
        return [y for y in candidates if self.is_valid(y)]

    def counts(self, y):
        unary, pair, *others = self.parts(tuple(y))
        cells = [("unary", *cell) for cell in unary] + [("pair", *cell) for cell in pair]
        return Counter(itertools.chain(cells, *others))

    def random_scores(self, seed, scale=1.0, ties=False):
        """What the space reads scores from. With a scale of 0, every part scores 0."""
        draw, scores = random_numbers(seed, scale, ties), self.spaces.new_scores()
        rows, width = self.space.extent(self.size)
        scores.unary[:rows, :width] = draw((rows, width))
        if scores.has_pairs():
            pair = draw((width, width))
            if scores.is_symmetric():
                pair = np.triu(pair, 1) + np.triu(pair, 1).T
            scores.pair[:width, :width] = pair
        return scores

    def part_score(self, part, scores):
        kind, row, column = part
        return getattr(scores, kind)[row, column]

    def score(self, y, scores):
        return sum(n * self.part_score(part, scores) for part, n in self.counts(y).items())

    def all_scores(self, scores):
        parts, counts = self._all_counts
        return counts @ np.array([self.part_score(part, scores) for part in parts], float)

    def expected_counts(self, probabilities):
        """For each part that some output has."""
        parts, counts = self._all_counts
        return dict(zip(parts, probabilities @ counts, strict=True))

    @functools.cached_property
    def _all_counts(self):
        by_output = [self.counts(y) for y in self.outputs]
        parts = list(dict.fromkeys(itertools.chain.from_iterable(by_output)))
        return parts, np.array([[counts[part] for part in parts] for counts in by_output], float)


def random_numbers(seed, scale, ties):
    """A function from a shape to an array of scores."""
    rng = np.random.default_rng(seed)
    return lambda shape: scale * (rng.integers(-1, 2, shape) if ties else rng.normal(size=shape))


def random_costs(n_labels):
    return np.random.default_rng(0).uniform(0.5, 2, (n_labels, n_labels)) * (1 - np.eye(n_labels))


def element_parts(members, pairs):
    members = sorted(members)
    return [(0, e) for e in members], list(itertools.combinations(members, 2)) if pairs else []
