"""What `SpanFeatures` needs to know of each token. Saved models depend on all of it."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import kernel
from skstruct.compiled.random import scramble
from skstruct.estimators.span_tagger.features import (
    N_HASHES,
    N_ROLES,
    ROLE_NAMES,
    SHAPE,
    SHAPE_AFTER,
    SHAPE_BEFORE,
    SHAPES,
    WORD,
    WORD_AFTER,
    WORD_BEFORE,
    WORDS,
)
from skstruct.estimators.span_tagger.inputs import Text
from skstruct.estimators.tagger.words import VIEWS, WordFeatures
from skstruct.linear.rows import Rows

# A row of `WordFeatures` starts with a column for each view of the token itself.
_WORD, _SHAPE = VIEWS.index("word"), VIEWS.index("shape")
# Whether a token of a string touches the one before it, the one after it, or both.
_SPACINGS = "neither", "before", "after", "both"
_ONE = np.uint64(1)


class Tokens(NamedTuple):
    """The tokens of all texts, end to end."""

    columns: Ints  # (token, template): of its features. The last tells of white space around it
    n_columns: int
    bounds: Ints  # (text + 1,)

    @staticmethod
    def of(texts: list[Text], words: WordFeatures) -> "Tokens":
        bounds = bounds_of([len(text.tokens) for text in texts])
        if bounds[-1] == 0:
            return Tokens(np.zeros((0, len(VIEWS)), np.int32), Tokens.width(words), bounds)
        columns = words.rows([text.tokens for text in texts]).columns.reshape(bounds[-1], -1)
        touches = np.concatenate([text.touches() for text in texts])
        spacings = (words.n_columns + touches).astype(np.int32)
        spacings[:-1] += 2 * touches[1:]
        columns = np.column_stack([columns, spacings])
        return Tokens(columns, Tokens.width(words), bounds)

    @staticmethod
    def width(words: WordFeatures) -> int:
        return words.n_columns + len(_SPACINGS)

    @staticmethod
    def names(words: WordFeatures) -> list[str]:
        """Of the columns of `roles`."""
        names = words.names() + [f"touches={spacing}" for spacing in _SPACINGS]
        return [f"{role}:{name}" for role in ROLE_NAMES for name in names]

    @property
    def words(self) -> Ints:
        return self.columns[:, _WORD]

    def roles(self) -> Rows:
        """A row for each token and role. Each role has its own copy of the features."""
        own = self.columns[:, None] + np.arange(N_ROLES, dtype=np.int32)[:, None] * self.n_columns
        bounds = np.arange(len(self.columns) * N_ROLES + 1) * self.columns.shape[1]
        ones = np.zeros(0, np.float32)
        return Rows(bounds, own.ravel(), ones, N_ROLES * self.n_columns)

    def hashes(self) -> Ints:
        """As `SpanFeatures.hashes`. A span's shape ignores repeats, as that of a word does."""
        table = np.empty((len(self.columns), N_HASHES), np.uint64)
        _fill_hashes(self.columns, self.bounds, table)
        return table


@kernel
def _fill_hashes(columns: Ints, bounds: Ints, table: Ints) -> None:
    """A neighbour's value counts from 1, so that 0 can stand for what lies outside the text."""
    for text in range(len(bounds) - 1):
        for token in range(bounds[text], bounds[text + 1]):
            own = table[token]
            own[WORD], own[SHAPE] = columns[token, _WORD], columns[token, _SHAPE]
            own[WORD_AFTER] = own[SHAPE_AFTER] = 0
            if token == bounds[text]:
                own[WORD_BEFORE] = own[SHAPE_BEFORE] = own[WORDS] = own[SHAPES] = 0
                continue
            before = table[token - 1]
            own[WORD_BEFORE], own[SHAPE_BEFORE] = before[WORD] + _ONE, before[SHAPE] + _ONE
            before[WORD_AFTER], before[SHAPE_AFTER] = own[WORD] + _ONE, own[SHAPE] + _ONE
            own[WORDS] = before[WORDS] + scramble(scramble(own[WORD_BEFORE]) + own[WORD])
            own[SHAPES] = before[SHAPES]
            if own[SHAPE] != before[SHAPE]:
                own[SHAPES] += scramble(scramble(own[SHAPE_BEFORE]) + own[SHAPE])
