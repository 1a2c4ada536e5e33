"""An example of a structure, with its outputs and their parts listed from the definition alone."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skstruct.compiled.jit import for_example


def hamming(truth, y):
    return sum(a != b for a, b in zip(truth, y, strict=True))


@dataclass(frozen=True, eq=False)
class Case:
    """It is the second example of a padded batch, after one of the length `least`.

    A vector of *scores* has all entries of its tables, end to end.
    """

    name: str
    structure: object
    length: int | tuple[int, int]
    shapes: Callable  # from a length to the shape of each table
    values: range  # what one place of an output can hold
    is_valid: Callable
    parts: Callable  # from an output to a list of indices for each table
    loss: Callable = hamming
    size: int | None = None  # of an output, if not the length
    least: int | tuple[int, int] = 1
    is_public: bool = True  # whether users can pass the structure to `StructuredModel`
    ranks_all: bool = True  # whether `top_k` tells all of these outputs apart

    def call(self, tables, lengths):
        return self.structure.given(*tables, lengths=lengths)

    def as_input(self, tables):
        """One `x` for `StructuredModel`, from tables of features."""
        return tuple(tables) if len(tables) > 1 else tables[0]

    def given(self, scores, call=None):
        """The padding is NaN, so that any use of it shows."""
        tables, padded = [], self.shapes(np.add(self.length, 1))
        for room, first, own in zip(
            padded, self.shapes(self.least), self.split(scores), strict=True
        ):
            tables.append(np.full((2, *room), np.nan))
            tables[-1][0, *map(slice, first)] = 0.0
            tables[-1][1, *map(slice, own.shape)] = own
        return (call or self.call)(tables, np.array([self.least, self.length]))

    def split(self, scores):
        shapes = self.shapes(self.length)
        pieces = np.split(scores, np.cumsum(list(map(math.prod, shapes)))[:-1])
        return [
            p.reshape(*shape, *scores.shape[1:]) for p, shape in zip(pieces, shapes, strict=True)
        ]

    def join(self, tables):
        """The example's own entries of padded tables, as a vector."""
        pairs = zip(tables, self.shapes(self.length), strict=True)
        own = [t if t.ndim == len(shape) else t[1, *map(slice, shape)] for t, shape in pairs]
        return np.concatenate(own, axis=None)

    def with_shapes(self, tables):
        """Each padded table that has a batch axis, with the example's own shape."""
        pairs = zip(tables, self.shapes(self.length), strict=True)
        return [(table, shape) for table, shape in pairs if table.ndim > len(shape)]

    def batch_of(self, y):
        """`y`, after an output of the first example."""
        return [self._first_output, self.as_output(y)]

    def as_output(self, y):
        return self.blank._structure._decode(np.array(y))

    def index(self, y):
        return self._indices[tuple(np.ravel(y).tolist())]

    def random_scores(self, seed, scale=1.0, ties=False, forbid=0.0):
        """A share `forbid` of the entries is −∞, but for the parts of one output."""
        rng, n = np.random.default_rng(seed), self.counts.shape[1]
        scores = scale * (rng.integers(-1, 2, n) if ties else rng.normal(size=n))
        is_spared = self.counts[rng.integers(len(self.outputs))] != 0
        return np.where((rng.random(n) < forbid) & ~is_spared, -np.inf, scores)

    def all_scores(self, scores):
        """The score of each output."""
        is_forbidden = (self.counts[:, scores == -np.inf] != 0).any(axis=1)
        return np.where(is_forbidden, -np.inf, self.counts @ np.nan_to_num(scores, neginf=0))

    def can(self, ability):
        return ability in self.space.abilities()

    @functools.cached_property
    def outputs(self):
        size = self.size or np.ravel(self.length)[0]
        return list(filter(self.is_valid, itertools.product(self.values, repeat=size)))

    @functools.cached_property
    def counts(self):
        """(output, entry)"""
        counts = np.zeros((sum(map(math.prod, self.shapes(self.length))), len(self.outputs)))
        tables = self.split(counts)
        for column, y in enumerate(self.outputs):
            for table, indices in zip(tables, self.parts(y), strict=False):
                for index in indices:
                    table[*index, column] += 1
        return counts.T

    @functools.cached_property
    def blank(self):
        return self.given(np.zeros(sum(map(math.prod, self.shapes(self.length)))))

    @property
    def space(self):
        return for_example(self.blank._batch.space, 1)

    def space_scores(self, scores):
        """As the space reads them."""
        return self.given(scores)._tables.score_example(1, self.blank._batch.space.new_scores())

    @functools.cached_property
    def _first_output(self):
        return self.blank.argmax()[0]

    @functools.cached_property
    def _indices(self):
        return {y: index for index, y in enumerate(self.outputs)}


def element_parts(members):
    """Each chosen element, and each two of them in both orders."""
    return members, [(*a, *b) for a, b in itertools.permutations(members, 2)]


def random_costs(n_labels):
    return np.random.default_rng(0).uniform(0.5, 2, (n_labels, n_labels)) * (1 - np.eye(n_labels))
