"""The parts of dependency trees, scored on demand as products of vectors of their words.

A word has a row of factors: `ARC_RANK` columns as a dependent, as many as a head, a score for
each distance and side at which its head may lie, and then `PART_RANK` columns for each role in each
kind of higher-order part. Saved models depend on this layout.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, load, splat, store, total
from skstruct.inference.tree.parts import ARC, GRAND_SIBLINGS, NOBODY, VALENCY, Part

ARC_RANK = 192
PART_RANK = 16
DISTANCES = (1, 2, 3, 4, 5, 7, 11, 19)  # where each range starts
_DISTANCE_COLUMNS = 2 * ARC_RANK
ROLE_COLUMNS = _DISTANCE_COLUMNS + 2 * len(DISTANCES)
# By kind, the roles of all earlier kinds. Valency is no product of words, and is not scored.
_FIRST_ROLES: tuple[int, ...] = tuple(np.cumsum([0, 0, 3, 3, 4, 4, 3, 4, 4]).tolist())


def n_factors(order: int) -> int:
    return ROLE_COLUMNS + PART_RANK * _FIRST_ROLES[(ARC, GRAND_SIBLINGS, VALENCY)[order - 1]]


@compiled_methods
class Factors(NamedTuple):
    """The rows of many sentences. A method is told the row of the sentence's root."""

    values: Floats  # (row, factor)

    def score(self, start: int, kind: int, words: Part, scales: Floats) -> float:
        """Each term is multiplied by the entry of `scales`, (1, factor), of its first factor."""
        head, word, terms = start + words[0], start + words[1], splat(0.0)
        if kind == ARC:
            for column in range(0, ARC_RANK, LANES):
                own = load(scales, 0, column) * load(self.values, word, column)
                terms += own * load(self.values, head, ARC_RANK + column)
            column = _distance_column(head - word)
            return float(total(terms) + scales[0, column] * self.values[word, column])
        first = ROLE_COLUMNS + PART_RANK * _FIRST_ROLES[kind]
        for column in range(first, first + (0 if kind == VALENCY else PART_RANK), LANES):
            terms += load(scales, 0, column) * self._product(start, words, column, -1)
        return total(terms)

    def add_gradient(self, start: int, kind: int, words: Part, amount: float, into: Floats) -> None:
        """Add `amount` times the gradient of `score` under scales of 1."""
        head, word = start + words[0], start + words[1]
        if kind == ARC:
            for column in range(0, ARC_RANK, LANES):
                _add(into, word, column, amount, load(self.values, head, ARC_RANK + column))
                _add(into, head, ARC_RANK + column, amount, load(self.values, word, column))
            into[word, _distance_column(head - word)] += amount
            return
        first = ROLE_COLUMNS + PART_RANK * _FIRST_ROLES[kind]
        for column in range(first, first + (0 if kind == VALENCY else PART_RANK), LANES):
            for role in range(4):
                if words[role] != NOBODY:
                    others = self._product(start, words, column, role)
                    _add(into, start + words[role], column + role * PART_RANK, amount, others)

    def _product(self, start: int, words: Part, column: int, skipped: int) -> Floats:
        product = splat(1.0)
        for role in range(4):
            if role != skipped and words[role] != NOBODY:
                product *= load(self.values, start + words[role], column + role * PART_RANK)
        return product


@inline
def _distance_column(offset: int) -> int:
    step = 0
    for least in DISTANCES[1:]:
        step += abs(offset) >= least
    return _DISTANCE_COLUMNS + 2 * step + (offset > 0)


@inline
def _add(into: Floats, row: int, column: int, amount: float, vector: Floats) -> None:
    store(into, row, column, load(into, row, column) + splat(amount) * vector)
