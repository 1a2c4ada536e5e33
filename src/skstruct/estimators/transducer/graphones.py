"""The chunks that each input symbol may write: those that it wrote in the training data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.estimators.transducer.alignment import Aligner, graphone_keys
from skstruct.estimators.transducer.symbols import END, FIRST_SYMBOL, UNSEEN, Alphabet, Strings
from skstruct.inference.transduction import Chunks, Transduction
from skstruct.validation.checks import require, require_array

_UNSEEN_SCORE = -1e7  # below that of any alignment without an unseen graphone


@dataclass(frozen=True)
class Graphones:
    """They are sorted by input symbol. `UNSEEN` has one, which writes nothing or `UNSEEN`."""

    inputs: Alphabet
    outputs: Alphabet
    sources: Ints  # (graphone,): its input symbol
    chunks: Ints  # (graphone, longest): its output symbols, padded with `END`
    log_probabilities: Floats  # (graphone,): of its chunk, given its input symbol

    def __post_init__(self) -> None:
        count = len(self.sources)
        require_array(self.sources, "the list of graphones", "i", [count])
        require_array(self.chunks, "the table of chunks", "i", [count, self.chunks.shape[1] or 1])
        require_array(self.log_probabilities, "the list of probabilities", "f", [count])
        is_whole = np.array_equal(np.unique(self.sources), np.arange(len(self.inputs)))
        is_sorted = (self.keys[1:] > self.keys[:-1]).all()
        require(is_whole and is_sorted, "the graphones are not in order, or a symbol has none")
        are_known = self.chunks.min() >= 0 and self.chunks.max() < len(self.outputs)
        require(are_known, "a chunk has an unknown symbol")
        require(UNSEEN not in self.chunks[self.sources != UNSEEN], "a chunk has an unseen symbol")

    @classmethod
    def learn(cls, X: list[list[Any]], y: list[list[Any]]) -> tuple["Graphones", Ints]:
        """The graphones of the best alignments, and those alignments, end to end."""
        inputs, outputs = Alphabet.learn(X), Alphabet.learn(y)
        strings = inputs.encode(X)
        aligner, twins = Aligner(strings, outputs.encode(y)), _twins(inputs, outputs)
        copies = graphone_keys(np.arange(len(inputs)), twins[:, None])[twins > 0]
        scores = aligner.learn(copies)
        chunks = aligner.best(scores)
        aligned = graphone_keys(strings.symbols, chunks)
        # An unseen symbol is copied if most symbols mostly are.
        n_copied = np.bincount(strings.symbols, np.isin(aligned, copies))
        is_copied = (n_copied > np.bincount(strings.symbols) / 2).sum() > len(inputs.symbols) / 2
        unseen = np.eye(1, chunks.shape[1], dtype=np.int32) * (UNSEEN if is_copied else END)
        sources, chunks = np.append(strings.symbols, UNSEEN), np.vstack([chunks, unseen])
        keys, firsts = np.unique(graphone_keys(sources, chunks), return_index=True)
        own_scores = _look_up(keys, aligner.keys, scores, 0.0)
        graphones = cls(inputs, outputs, sources[firsts], chunks[firsts], own_scores)
        return graphones, np.searchsorted(keys, aligned).astype(np.int32)

    @cached_property
    def keys(self) -> Ints:
        return graphone_keys(self.sources, self.chunks)

    @cached_property
    def choices(self) -> Ints:
        """(input symbol, 2): its first graphone, and how many it has."""
        counts = np.bincount(self.sources)
        return np.column_stack([bounds_of(counts)[:-1], counts]).astype(np.int32)

    @cached_property
    def labels(self) -> Ints:
        """(3, graphone): its own number, that of its chunk, and that of its edit.

        An edit is a chunk in which the input symbol stands as "itself", so that symbols share what
        is learned about copying.
        """
        is_itself = self.chunks == _twins(self.inputs, self.outputs)[self.sources, None]
        tables = self.chunks, np.where(is_itself, UNSEEN, self.chunks)
        numbers = (np.unique(own, axis=0, return_inverse=True)[1].ravel() for own in tables)
        return np.array([np.arange(len(self.sources)), *numbers], np.uint64)

    @cached_property
    def written(self) -> list[list[Any]]:
        """The symbols of each chunk, with `None` for a copy of an unseen one."""
        symbols = [*[None] * FIRST_SYMBOL, *self.outputs.symbols]
        return [[symbols[own] for own in chunk if own != END] for chunk in self.chunks.tolist()]

    def space(self, strings: Strings) -> Transduction:
        chunks = Chunks(self.chunks.astype(np.int32), self.outputs.is_vowel.copy())
        return Transduction.create(self.choices[strings.symbols], strings.bounds, chunks)

    def align(self, strings: Strings, y: list[list[Any]]) -> tuple[Ints, Bools]:
        """The best alignments, end to end, and whether these graphones make up each."""
        aligner = Aligner(strings, self.outputs.encode(y, unseen=len(self.outputs)))
        scores = _look_up(aligner.keys, self.keys, self.log_probabilities, _UNSEEN_SCORE)
        aligned = graphone_keys(strings.symbols, aligner.best(scores))
        numbers = _look_up(aligned, self.keys, np.arange(len(self.keys)), -1)
        is_possible = np.minimum.reduceat(numbers, strings.bounds[:-1]) >= 0
        numbers = np.where(numbers < 0, self.choices[strings.symbols, 0], numbers)
        return numbers.astype(np.int32), is_possible


def _twins(inputs: Alphabet, outputs: Alphabet) -> Ints:
    """(input symbol,): the number of the same symbol among the outputs, or -1."""
    numbers = [outputs.numbers.get(symbol, -1) for symbol in inputs.symbols]
    return np.array([*[-1] * FIRST_SYMBOL, *numbers])


def _look_up(wanted: Ints, keys: Ints, values: Any, missing: float) -> Any:
    """`keys` are sorted."""
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], missing)
