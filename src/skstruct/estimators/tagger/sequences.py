"""The items of sequences, in any of the forms that a tagger takes, as rows of features."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.estimators.tagger.named import NamedItems
from skstruct.estimators.tagger.words import WordFeatures
from skstruct.formats.limits import MAX_SENTENCE_LINES
from skstruct.linear.attributes import Attributes
from skstruct.linear.rows import Rows
from skstruct.linear.scaling import Scaler
from skstruct.validation.checks import as_examples, describe, require, require_names
from skstruct.validation.matrices import (
    Matrix,
    as_dense_or_sparse,
    as_matrix,
    check_finite,
    check_width,
    column_names,
    in_column_order,
)

_MARKERS = ["<bias>", "<first>", "<last>"]


class Sequences(NamedTuple):
    """Checked examples, with the items of each split by form. A form not in use is `None`."""

    lengths: Ints
    tokens: list[list[str]] | None = None
    attributes: list[list[Any]] | None = None
    matrices: dict[int, Matrix] | None = None  # by example, without the empty ones
    columns: list[str] | None = None  # their names, if they came as data frames

    def form(self) -> str:
        return _form(self.tokens, self.attributes, self.matrices)


def read_sequences(X: Any, columns: list[str] | None = None) -> Sequences:
    """Tell the form of the examples from the first that has items, and hold the rest to it.

    Data frames are put in the order of `columns`, or else of the first.
    """
    sequences = _read(as_examples(X, "X"), columns)
    lengths, limit = sequences.lengths.tolist(), MAX_SENTENCE_LINES
    if (length := max(lengths, default=0)) > limit:
        index = lengths.index(length)
        raise ValueError(f"example {index} has {length:,} items, past the limit of {limit:,}")
    return sequences


def _read(examples: list[Any], columns: list[str] | None) -> Sequences:
    if _are_lists_of_text(examples):  # the usual case, told without a loop in Python
        return Sequences(np.fromiter(map(len, examples), np.int64), tokens=examples)
    examples = [_as_sequence(x, index) for index, x in enumerate(examples)]
    lengths = np.array([len(x) if type(x) is list else x.shape[0] for x in examples], np.int64)
    first = examples[np.flatnonzero(lengths)[0]] if lengths.any() else [""]
    if not isinstance(first, list) or _is_vector(first[0]):
        columns = columns or column_names(first)
        return Sequences(
            lengths, matrices=_as_matrices(examples, lengths, columns), columns=columns
        )
    for index, x in enumerate(examples):
        if not isinstance(x, list) and lengths[index]:
            raise ValueError(f"example {index} is a matrix, unlike those before it")
    examples = [x if isinstance(x, list) else [] for x in examples]
    if isinstance(first[0], str):
        _check_items(examples, lambda item: isinstance(item, str), "a token")
        return Sequences(lengths, tokens=examples)
    if _is_token_with_attributes(first[0]):
        _check_items(examples, _is_token_with_attributes, "a pair of a token and its attributes")
        tokens, attributes = ([[item[part] for item in x] for x in examples] for part in (0, 1))
        return Sequences(lengths, tokens=tokens, attributes=attributes)
    return Sequences(lengths, attributes=examples)


@dataclass(frozen=True)
class ItemFeatures:
    """Columns: the built-in features of tokens or else three markers, then the user's own."""

    words: WordFeatures | None
    attributes: Attributes | None
    scaler: Scaler | None  # of the user's own features
    columns: list[str] | None = None  # of data frames

    def __post_init__(self) -> None:
        if self.columns is not None:
            require_names(self.columns, "the list of columns")
            fits = self.scaler and len(self.scaler.scales) == len(self.columns)
            require(fits, "the scales do not match the columns")
        require(self.words or self.scaler, "the model has no features")
        if self.attributes:
            fits = self.scaler and len(self.scaler.scales) == len(self.attributes.names)
            require(fits, "the scales do not match the attributes")
        else:
            require(not (self.words and self.scaler), "the model has scales but no attributes")

    @classmethod
    def learn(cls, sequences: Sequences, is_wide: bool = False) -> tuple[ItemFeatures, Rows]:
        words = word_rows = attributes = own = None
        if sequences.tokens is not None:
            words, word_rows = WordFeatures.learn(sequences.tokens, is_wide)
        if sequences.attributes is not None:
            attributes, matrix = Attributes.learn(sequences.attributes)
            own = [as_matrix(matrix, "X")]
        if sequences.matrices is not None:
            own = _of_width(sequences.matrices, next(iter(sequences.matrices.values())).shape[1])
        features = cls(
            words, attributes, None if own is None else Scaler.learn(*own), sequences.columns
        )
        return features, features._join(word_rows, own, sequences.lengths)

    def rows(self, sequences: Sequences) -> Rows:
        has_tokens_alone = self.scaler is None and sequences.attributes is None
        if has_tokens_alone and self.words and any(tokens := sequences.tokens or []):
            return self.words.rows(tokens)  # the usual case, which must be quick for one sentence
        if not sequences.lengths.any():
            nothing = np.zeros(0, np.int32), np.zeros(0, np.float32)
            return Rows(bounds_of([]), *nothing, self.n_columns)
        expected = _form(self.words, self.attributes, None if self.attributes else self.scaler)
        if sequences.form() != expected:
            raise ValueError(f"the model was trained on {expected}, but X holds {sequences.form()}")
        if self._named is not None and sequences.attributes:
            return self._named.rows(sequences.attributes, sequences.lengths)
        word_rows = own = None
        if self.words and sequences.tokens:
            word_rows = self.words.rows(sequences.tokens)
        if self.attributes and sequences.attributes:
            own = [as_matrix(self.attributes.matrix(sequences.attributes), "X")]
        if self.scaler and sequences.matrices:
            own = _of_width(sequences.matrices, len(self.scaler.scales))
        return self._join(word_rows, own, sequences.lengths)

    def _join(self, word_rows: Rows | None, own: list[Matrix] | None, lengths: Ints) -> Rows:
        if self.scaler is None or own is None:
            assert word_rows is not None
            return word_rows
        if word_rows is None:
            rows: Rows = self.scaler.rows(own, _markers(lengths), are_first=True)
            return rows
        return word_rows.beside(self.scaler.apply(*own))

    @property
    def n_built_in(self) -> int:
        return self.words.n_columns if self.words else len(_MARKERS)

    @property
    def n_columns(self) -> int:
        return self.n_built_in + (len(self.scaler.scales) if self.scaler else 0)

    @cached_property
    def _named(self) -> NamedItems | None:
        if self.words or not (self.attributes and self.scaler):
            return None
        return NamedItems.of(self.attributes, self.scaler)

    def edge_columns(self) -> tuple[int, int]:
        """The columns that mark the first item of a sequence, and the last."""
        if self.words:
            return self.words.edge_columns()
        return _MARKERS.index("<first>"), _MARKERS.index("<last>")

    def names(self) -> list[str]:
        built_in = self.words.names() if self.words else _MARKERS
        if self.attributes:
            return built_in + self.attributes.names
        unnamed = [f"x{column}" for column in range(self.n_columns - len(built_in))]
        return built_in + (self.columns or unnamed)


def _form(tokens: Any, attributes: Any, matrices: Any) -> str:
    parts = {"tokens": tokens, "named attributes": attributes, "matrices": matrices}
    return " with ".join(name for name, part in parts.items() if part is not None)


def _are_lists_of_text(examples: list[Any]) -> bool:
    items = itertools.chain.from_iterable(examples)
    return set(map(type, examples)) <= {list} and set(map(type, items)) <= {str}


def _as_sequence(x: Any, index: int) -> Any:
    """A list of items, or else a matrix."""
    if type(x) is list:
        return x
    if len(getattr(x, "shape", ())) == 2 and not _holds_text(x):
        return x
    if isinstance(x, str | bytes | Mapping | Set) or not isinstance(x, Iterable):
        raise ValueError(f"example {index} must be a list of tokens or items, not {describe(x)}")
    return x.tolist() if isinstance(x, np.ndarray) else list(x)


def _holds_text(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "OU"


def _as_matrices(
    examples: list[Any], lengths: Ints, columns: list[str] | None
) -> dict[int, Matrix]:
    matrices = {}
    for index in np.flatnonzero(lengths).tolist():
        name = f"example {index}"
        matrices[index] = as_dense_or_sparse(in_column_order(examples[index], columns, name), name)
        check_finite(matrices[index], f"{name}, item {{}}".format)
    return matrices


def _of_width(matrices: dict[int, Matrix], width: int) -> list[Matrix]:
    for index, matrix in matrices.items():
        check_width(matrix, width, f"example {index}")
    return list(matrices.values())


def _is_vector(item: Any) -> bool:
    is_row = isinstance(item, list | tuple | np.ndarray) and len(item) > 0
    return is_row and not isinstance(item[0], str)


def _is_token_with_attributes(item: Any) -> bool:
    is_pair = isinstance(item, list | tuple) and len(item) == 2
    return is_pair and isinstance(item[0], str) and not isinstance(item[1], str)


def _check_items(examples: list[list[Any]], is_right: Any, expected: str) -> None:
    for index, items in enumerate(examples):
        for position, item in enumerate(items):
            if not is_right(item):
                raise ValueError(
                    f"example {index}, item {position}: expected {expected}, like the first item, "
                    f"not {describe(item)}"
                )


def _markers(lengths: Ints) -> Floats:
    bounds = bounds_of(lengths[lengths > 0])
    markers = np.zeros((bounds[-1], len(_MARKERS)), np.float32)
    markers[:, 0] = markers[bounds[:-1], 1] = markers[bounds[1:] - 1, 2] = 1
    return markers
