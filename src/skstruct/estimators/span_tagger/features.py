"""The features of spans. Saved models depend on the roles, the templates and their order.

No span's features are stored. Those of its tokens add up, and those of the whole span are hashed
when they are needed, in a time that does not depend on its width.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, widened
from skstruct.compiled.lanes import LANES, load, splat, store
from skstruct.compiled.random import Hash, combine
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.rows import Rows

# The roles of a token in a span. The token of a span of one has all four.
FIRST, LAST, INSIDE, ALONE = range(4)
ROLE_NAMES = "first", "last", "inside", "alone"
N_ROLES = len(ROLE_NAMES)

# The columns of `SpanFeatures.hashes`. The last two are running sums, over pairs of neighbours.
WORD, SHAPE, WORD_BEFORE, SHAPE_BEFORE, WORD_AFTER, SHAPE_AFTER, WORDS, SHAPES = range(8)
N_HASHES = 8


@compiled_methods
class SpanFeatures(NamedTuple):
    """The span of k + 1 tokens is the row `start * width + k` of `Scores.unary`.

    The weights have a column for each label. Their rows are the features of tokens in roles, the
    hashed features, and then, if transitions are scored, the previous labels.
    """

    roles: Rows  # a row for each token and role
    hashes: Ints  # (token, N_HASHES)
    known: Ints  # (token, width): the lexicon's code for the span that starts there
    bounds: Ints  # (example + 1,): where each example's tokens start
    n_hashed: int  # a power of two
    n_labels: int
    has_transitions: bool
    bias: float  # a fixed part of each span's score

    def weights_shape(self) -> tuple[int, int]:
        return self._transition_row(self.has_transitions * self.n_labels), self.n_labels

    def typical_norm(self) -> float:
        return self.roles.typical_norm()

    def _transition_row(self, label: int) -> int:
        return self.roles.n_columns + self.n_hashed + label

    def _keys(self, first: int, last: int) -> tuple[Hash, ...]:
        """A hash for each template of a whole span, from its first token and its last."""
        at, size = self.hashes, _size_class(last - first + 1)
        known = np.uint64(self.known[first, last - first])
        phrase = combine(at[last, WORDS] - at[first, WORDS], at[first, WORD])
        shape = combine(at[last, SHAPES] - at[first, SHAPES], at[first, SHAPE])
        return (
            combine(1, size),
            combine(2, known),
            _key(3, known, size),
            combine(4, phrase),
            _key(5, shape, size),
            _key(6, at[first, WORD], size),
            _key(7, at[last, WORD], size),
            _key(8, at[first, WORD], at[last, WORD]),
            _key(9, at[first, WORD_BEFORE], at[last, WORD_AFTER]),
            _key(10, at[first, WORD], at[last, WORD_AFTER]),
            _key(11, at[first, WORD_BEFORE], at[last, WORD]),
            _key(12, shape, combine(at[first, SHAPE_BEFORE], at[last, SHAPE_AFTER])),
        )

    def _hashed_row(self, key: Hash) -> int:
        return self.roles.n_columns + widened(key & np.uint64(self.n_hashed - 1))

    def _role_score(self, token: int, role: int, weights: Floats, block: int) -> Floats:
        score = splat(0.0)
        for entry in self.roles.entries(token * N_ROLES + role):
            score += splat(self.roles.value(entry)) * load(weights, self.roles.column(entry), block)
        return score

    def _add_role(
        self, token: int, role: int, amounts: Floats, gradient: Gradient, block: int
    ) -> None:
        for entry in self.roles.entries(token * N_ROLES + role):
            slot = gradient.slot(self.roles.column(entry))
            added = splat(self.roles.value(entry)) * amounts
            store(gradient.values, slot, block, load(gradient.values, slot, block) + added)

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        for previous in range(self.has_transitions * self.n_labels):
            for label in range(self.n_labels):
                scores.pair[previous, label] = weights[self._transition_row(previous), label]

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        offset, width, table = self.bounds[example], self.known.shape[1], scores.unary
        n = self.bounds[example + 1] - offset
        for block in range(0, weights.shape[1], LANES):
            # But for its first token, a span is the narrower one that starts a token later.
            for start in range(n - 1, -1, -1):
                inside = self._role_score(offset + start, INSIDE, weights, block)
                end = self._role_score(offset + start, LAST, weights, block)
                store(table, start * width, block, inside + end)
                for extra in range(1, width):
                    score = splat(0.0)
                    if start + extra < n:
                        score = inside + load(table, (start + 1) * width + extra - 1, block)
                    store(table, start * width + extra, block, score)
            for start in range(n):
                first = offset + start
                opening = self._role_score(first, FIRST, weights, block) + splat(self.bias)
                for extra in range(min(width, n - start)):
                    score = opening + load(table, start * width + extra, block)
                    if extra == 0:
                        score += self._role_score(first, ALONE, weights, block)
                    for key in self._keys(first, first + extra):
                        score += load(weights, self._hashed_row(key), block)
                    store(table, start * width + extra, block, score)
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        start, extra = divmod(row, self.known.shape[1])
        first = self.bounds[example] + start
        for token in range(first, first + extra + 1):
            has_roles = token == first, token == first + extra, True, extra == 0
            for role, has_role in enumerate(has_roles):
                for entry in self.roles.entries(token * N_ROLES + role) if has_role else range(0):
                    gradient.add(self.roles.column(entry), column, amount * self.roles.value(entry))
        for key in self._keys(first, first + extra):
            gradient.add(self._hashed_row(key), column, amount)

    def add_pair(
        self, example: int, previous: int, label: int, amount: float, gradient: Gradient
    ) -> None:
        gradient.add(self._transition_row(previous), label, amount)

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        offset, width, table = self.bounds[example], self.known.shape[1], counts.unary
        n = self.bounds[example + 1] - offset
        for block in range(0, table.shape[1], LANES):
            inside = splat(0.0)
            for token in range(n):
                starting, ending = splat(0.0), splat(0.0)
                for extra in range(min(width, n - token)):
                    starting += load(table, token * width + extra, block)
                for extra in range(min(width, token + 1)):
                    ending += load(table, (token - extra) * width + extra, block)
                inside += starting
                alone = load(table, token * width, block)
                for role, count in enumerate((starting, ending, inside, alone)):
                    self._add_role(offset + token, role, splat(amount) * count, gradient, block)
                inside = inside - ending
        for start in range(n):
            for extra in range(min(width, n - start)):
                for key in self._keys(offset + start, offset + start + extra):
                    gradient.add_row(self._hashed_row(key), amount, table, start * width + extra)
        for previous in range(self.has_transitions * self.n_labels):
            gradient.add_row(self._transition_row(previous), amount, counts.pair, previous)

    def fingerprint(self, example: int) -> Hash:
        first, stop = self.bounds[example], self.bounds[example + 1]
        return self.roles.hash_rows(np.uint64(0), first * N_ROLES, stop * N_ROLES)


@inline
def _size_class(n_tokens: int) -> int:
    """1 to 5 stand for themselves, 6 for up to 8, 7 for up to 16, and 8 for more."""
    return n_tokens if n_tokens <= 5 else 6 + (n_tokens > 8) + (n_tokens > 16)


@inline
def _key(template: int, first: Hash, second: Hash) -> Hash:
    return combine(combine(template, first), second)
