"""Which output symbols each input symbol writes. EM learns that, summing over all alignments."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.random import combine
from skstruct.estimators.transducer.symbols import END, Strings
from skstruct.inference.chart.alignments import Alignments
from skstruct.inference.given import Scored
from skstruct.validation.labels import ExampleError

MAX_LENGTH = 1000  # an example's table of steps grows with the square of this
MAX_CHUNK = 50

# The first iterations read about this many examples, which is enough to settle the common symbols.
_SAMPLE_SIZES = *[1000] * 6, None, None
_SMOOTHING = 1e-4  # so that a graphone which the sample lacks can still be learned
_LONGEST_USUAL_CHUNK = 8
_LENGTH_PENALTY = 0.7  # for each symbol that a chunk has more, or fewer, than is usual
_COPY_BONUS = 2.0  # in the first iteration
_HASH_BITS = np.uint64(40)


def graphone_keys(sources: Ints, chunks: Ints) -> Ints:
    """The input symbol in the high bits, and a hash of the chunk, along the last axis, below."""
    places = np.arange(chunks.shape[-1])
    hashes = (combine(places, chunks) * (chunks != END)).sum(axis=-1, dtype=np.uint64)
    keys: Ints = sources.astype(np.uint64) << _HASH_BITS | hashes >> np.uint64(64) - _HASH_BITS
    return keys


class _Group(NamedTuple):
    """Examples with inputs of one length, and one longest chunk."""

    examples: Ints
    lengths: Ints  # (example, 2)
    steps: Ints  # (example, input + 1, output + 1, chunk length): a place in `keys`
    keys: Ints
    penalties: Floats  # (input + 1, 1, chunk length)

    def every(self, stride: int) -> "_Group":
        by_example = self.examples[::stride], self.lengths[::stride], self.steps[::stride]
        return _Group(*by_example, self.keys, self.penalties)

    def scored(self, scores: Floats) -> Scored:
        moves = [(1, length) for length in range(self.steps.shape[3])]
        table = scores[self.steps] - self.penalties
        return Alignments(moves=moves).given(table, lengths=self.lengths)


class Aligner:
    """The alignments of pairs of strings. Scores are given for `keys`, every graphone they have."""

    def __init__(self, inputs: Strings, outputs: Strings) -> None:
        self._inputs, self._outputs = inputs, outputs
        lengths = np.column_stack([inputs.sizes, outputs.sizes - 1])
        for example, side in np.argwhere(lengths - [1, 0] > MAX_LENGTH).tolist():
            cause = f"its {('input', 'output')[side]} has more than {MAX_LENGTH:,} symbols"
            raise ExampleError(f"{cause}, too many to align", example)
        kinds = np.column_stack([lengths[:, 0], _longest_chunks(*lengths.T)])
        for example in np.flatnonzero(kinds[:, 1] > MAX_CHUNK).tolist():
            cause = f"its output is more than {MAX_CHUNK} times as long as its input"
            raise ExampleError(cause, example)
        kinds, numbers = np.unique(kinds, axis=0, return_inverse=True)
        self._groups = [
            self._group(np.flatnonzero(numbers.ravel() == number), lengths, longest)
            for number, longest in enumerate(kinds[:, 1].tolist())
        ]
        self.keys = np.unique(np.concatenate([group.keys for group in self._groups]))
        self._places = [np.searchsorted(self.keys, group.keys) for group in self._groups]

    def _group(self, examples: Ints, lengths: Ints, longest: int) -> _Group:
        height, width = lengths[examples].max(axis=0) + 1
        sources = self._inputs.padded(examples, height)[:, :, None, None]
        windows = sliding_window_view(self._outputs.padded(examples, width + longest), longest, 1)
        chunks = windows[:, None, :width, None] * np.tri(longest + 1, longest, -1, np.int32)
        table = graphone_keys(sources, chunks)
        keys, inverse = np.unique(table, return_inverse=True)
        penalties = _LENGTH_PENALTY * np.abs(np.arange(longest + 1) - (sources[0] != END))
        steps = inverse.astype(np.int32).reshape(table.shape)
        return _Group(examples, lengths[examples], steps, keys, penalties)

    def learn(self, copies: Ints) -> Floats:
        """log p(chunk | input symbol). `copies` has the keys of symbols that write themselves."""
        scores: Floats = _COPY_BONUS * np.isin(self.keys, copies)
        sources = (self.keys >> _HASH_BITS).astype(int)
        for size in _SAMPLE_SIZES:
            stride = max(len(self._inputs.sizes) // size, 1) if size else 1
            counts = np.full(len(self.keys), _SMOOTHING)
            for whole, places in zip(self._groups, self._places, strict=True):
                group = whole.every(stride)
                (marginals,) = group.scored(scores[places]).marginals()
                counts[places] += np.bincount(group.steps.ravel(), marginals.ravel(), len(places))
            scores = np.log(counts / np.bincount(sources, counts)[sources])
        return scores

    def best(self, scores: Floats) -> Ints:
        """(input place, longest): the chunks of the best alignments, padded with `END`."""
        sizes = np.zeros(len(self._inputs.symbols), np.int64)
        for group, places in zip(self._groups, self._places, strict=True):
            paths = np.array(group.scored(scores[places]).argmax())
            sizes[self._inputs.bounds[group.examples, None] + paths[..., 0]] = paths[..., 2]
        chunks = np.full((len(sizes), max(sizes.max(), 1)), END, np.int32)
        written = self._outputs.symbols[self._outputs.symbols != END]
        chunks[np.arange(chunks.shape[1]) < sizes[:, None]] = written
        return chunks


def _longest_chunks(n_inputs: Ints, n_outputs: Ints) -> Ints:
    """Room for one symbol to write all that the output has extra, and always for some alignment.

    The inputs are counted with their `END`.
    """
    usual = np.clip(n_outputs - n_inputs + 2, 2, _LONGEST_USUAL_CHUNK)
    longest: Ints = np.maximum(usual, -(-n_outputs // np.maximum(n_inputs - 1, 1)))
    return longest
