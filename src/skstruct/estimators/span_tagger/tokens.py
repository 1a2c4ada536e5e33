"""What `SpanFeatures` needs to know of each token. Saved models depend on all of it."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Ints, bounds_of
from skstruct.compiled.random import scramble
from skstruct.estimators.span_tagger import features
from skstruct.estimators.span_tagger.features import N_ROLES, ROLE_NAMES
from skstruct.estimators.span_tagger.inputs import Text
from skstruct.estimators.tagger.words import VIEWS, WordFeatures
from skstruct.linear.rows import Rows

# A row of `WordFeatures` starts with a column for each view of the token itself.
_WORD, _SHAPE = VIEWS.index("word"), VIEWS.index("shape")
# Whether a token of a string touches the one before it, the one after it, or both.
_SPACINGS = "neither", "before", "after", "both"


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
        spacings = words.n_columns + touches + 2 * np.roll(touches, -1)
        columns = np.column_stack([columns, spacings.astype(np.int32)])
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
        own = [self.columns + role * self.n_columns for role in range(N_ROLES)]
        bounds = np.arange(len(self.columns) * N_ROLES + 1) * self.columns.shape[1]
        ones = np.zeros(0, np.float32)
        return Rows(bounds, np.hstack(own).ravel(), ones, N_ROLES * self.n_columns)

    def hashes(self) -> Ints:
        """As `SpanFeatures.hashes`. A span's shape ignores repeats, as that of a word does."""
        words, shapes = self.words.astype(np.uint64), self.columns[:, _SHAPE].astype(np.uint64)
        is_first = np.isin(np.arange(len(words)), self.bounds)
        table = np.empty((len(words), features.N_HASHES), np.uint64)
        table[:, features.WORD], table[:, features.SHAPE] = words, shapes
        table[:, [features.WORD_BEFORE, features.WORD_AFTER]] = _neighbours(words, is_first)
        table[:, [features.SHAPE_BEFORE, features.SHAPE_AFTER]] = _neighbours(shapes, is_first)
        table[:, features.WORDS] = np.cumsum(_pairs(words))
        table[:, features.SHAPES] = np.cumsum(_pairs(shapes) * (shapes != np.roll(shapes, 1)))
        return table


def _neighbours(values: Ints, is_first: Bools) -> Ints:
    """(token, 2): the values before and after, from 1, or 0 outside the text."""
    before, after = np.roll(values + 1, 1) * ~is_first, np.roll((values + 1) * ~is_first, -1)
    return np.column_stack([before, after])


def _pairs(values: Ints) -> Ints:
    """A hash of each value with the one before it."""
    hashes: Ints = scramble(scramble(np.roll(values, 1) + 1) + values)
    return hashes
