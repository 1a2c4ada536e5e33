"""Hashed features of the parts of dependency trees, scored on demand."""

import math
from typing import NamedTuple

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import compiled_methods, inline, widened
from skstruct.compiled.lanes import LANES
from skstruct.compiled.random import Word
from skstruct.features.gradient import Gradient
from skstruct.features.pruning import Candidates
from skstruct.features.syntax import Words
from skstruct.features.templates import Reader, Sink, Templates, Writer
from skstruct.spaces.dependents import ARC, NOBODY, Part
from skstruct.spaces.part_cache import PartCache
from skstruct.spaces.scores import Scores

_TEMPERATURE = 0.5  # of the random starts, in units of the pruner's margin


@compiled_methods
class HighOrderFeatures(NamedTuple):
    words: Words
    templates: Templates
    candidates: Candidates

    def weights_shape(self) -> tuple[int, int]:
        return self.templates.n_weights() // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.templates.salts))

    def score_shared(self, weights: Floats, cache: PartCache) -> None:
        pass

    def score_example(self, example: int, weights: Floats, cache: PartCache) -> "PartScorer":
        start, size = int(self.words.bounds[example]), self.words.size(example)
        cache.start(size)
        return PartScorer(self, Reader(weights), start, size, cache, cache.extra)

    def credit_part(
        self, example: int, kind: int, words: Part, amount: float, gradient: Gradient
    ) -> None:
        _emit(self, int(self.words.bounds[example]), kind, words, Writer(gradient, amount))

    def fingerprint(self, example: int) -> Word:
        return self.words.keys[example]


@compiled_methods
class PartScorer(NamedTuple):
    """The `Scorer` of one sentence."""

    features: HighOrderFeatures
    reader: Reader
    start: int
    size: int
    cache: PartCache
    extra: Scores

    def part(self, kind: int, words: Part, amount: float) -> float:
        key, slot = self.cache.locate(kind, words)
        if self.cache.keys[slot] != key:
            self.cache.keys[slot] = key
            self.cache.values[slot] = _emit(self.features, self.start, kind, words, self.reader)
        extra = self.extra.unary[0, words[0] * self.size + words[1]] if kind == ARC else 0.0
        return amount * float(self.cache.values[slot] + extra)

    def spread(self, n_rows: int, width: int) -> float:
        """Not a bound, which would take every part, but far more than any few moves can change."""
        total = 0.0
        for word in range(1, self.size):
            for rank in range(self.n_candidates(word)):
                total += abs(
                    self.part(ARC, (self.candidate(word, rank), word, NOBODY, NOBODY), 1.0)
                )
        return 100 * (1 + total)

    def n_candidates(self, word: int) -> int:
        return int(self.features.candidates.counts[self.start + word])

    def candidate(self, word: int, rank: int) -> int:
        return widened(self.features.candidates.heads[self.start + word, rank])

    def odds(self, word: int, rank: int) -> float:
        return math.exp(-self.features.candidates.doubts[self.start + word, rank] / _TEMPERATURE)


@inline
def _emit(features: HighOrderFeatures, start: int, kind: int, words: Part, sink: Sink) -> float:
    if kind != ARC:
        return features.words.part(features.templates, start, kind, words, sink)
    doubt = features.candidates.grade(start + words[1], words[0])
    return features.words.arc(features.templates, start, words[0], words[1], doubt, sink)
