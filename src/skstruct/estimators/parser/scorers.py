"""The scorers of dependency trees: every arc, for order 1 and for pruning; or parts on demand."""

import math
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, outline, widened
from skstruct.compiled.lanes import LANES
from skstruct.compiled.random import Hash
from skstruct.estimators.parser.pruning import HeadCandidates
from skstruct.estimators.parser.syntax import Words, most_features
from skstruct.inference.scores import Extents, Scores
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.parts import (
    ARC,
    CODE_BITS,
    NOBODY,
    Part,
    PartList,
    most_parts,
    unpacked,
)
from skstruct.inference.tree.space import Tree
from skstruct.linear.gradient import Gradient
from skstruct.linear.hashing import FeatureList, Reader, Sink, Templates, Writer

_NEGLIGIBLE = 1e-9  # of an arc's expected count


class ArcMemory(NamedTuple):
    """The tables of `Scores`, and scratch."""

    unary: Floats
    pair: Floats
    listed: FeatureList  # the arcs of one head


@compiled_methods
class ArcFeatures(NamedTuple):
    words: Words
    templates: Templates

    def weights_shape(self) -> tuple[int, int]:
        return self.templates.n_weights() // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.templates.salts))

    def new_memory(self, space: Tree) -> ArcMemory:
        n = len(space.order)
        listed = FeatureList.create(self.templates, n, n, n * most_features(self.templates, 0))
        return ArcMemory(*space.new_scores(), listed)

    def score_shared(self, weights: Floats, memory: ArcMemory) -> None:
        pass

    def score_example(self, example: int, weights: Floats, memory: ArcMemory) -> Scores:
        start, n = self.words.bounds[example], self.words.size(example)
        scores, listed = Scores(memory.unary, memory.pair), memory.listed
        listed.read_sentence(self.templates, self.words.views, start, n)
        for head in range(n):
            listed.clear()
            for word in range(n):
                if word > 0 and word != head:
                    self.words.arc(self.templates, start, head, word, 0, listed)
                listed.end_part(word)
            listed.fetch(weights)
            for word in range(n):
                scores.unary[0, head * n + word] = listed.score(word)
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        start, n = self.words.bounds[example], self.words.size(example)
        _add_arc(self, start, column // n, column % n, Writer(gradient, amount))

    def add_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None:
        pass

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        for arc in range(self.words.size(example) ** 2):
            if abs(counts.unary[0, arc]) > _NEGLIGIBLE:
                self.add_unary(example, 0, arc, amount * counts.unary[0, arc], gradient)

    def fingerprint(self, example: int) -> Hash:
        return self.words.keys[example]


@outline
def _add_arc(features: ArcFeatures, start: int, head: int, word: int, writer: Writer) -> None:
    features.words.arc(features.templates, start, head, word, 0, writer)


_SLOTS_PER_NODE = 256
_STAMP = 1 << CODE_BITS  # a key is a multiple of it, plus the code of a part
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@compiled_methods
class PartCache(NamedTuple):
    """A part has two slots, and takes the second from any other: memory is linear in the nodes."""

    extra: Scores
    keys: Ints
    values: Floats
    state: Ints  # the stamp of the example in hand, and the number of slots that it uses
    # Scratch for the parts of one attachment that are not in the cache.
    fresh: Floats  # their scores
    listed: Any  # a `FeatureList`, if they have features

    @staticmethod
    def create(max_nodes: int, listed: FeatureList | None = None) -> "PartCache":
        n_slots, extra = _SLOTS_PER_NODE * max_nodes, Scores.create((1, max_nodes**2, 0, 0))
        slots = np.zeros(n_slots, np.int64), np.zeros(n_slots), np.zeros(2, np.int64)
        return PartCache(extra, *slots, np.zeros(most_parts(max_nodes)), listed)

    def start(self, n_nodes: int) -> None:
        """Forget every score, by changing the stamp that keys carry."""
        self.extra.clear((1, n_nodes * n_nodes, 0, 0))
        if self.state[0] >= 2**62:
            self.state[0] = 0
            for slot in range(len(self.keys)):
                self.keys[slot] = 0
        self.state[0] += _STAMP
        self.state[1] = _SLOTS_PER_NODE * n_nodes

    def locate(self, code: int) -> tuple[int, Hash]:
        """A part's key and its slot."""
        key = code + self.state[0]
        mixed = np.uint64(code) * _MIXER >> np.uint64(32)
        slot = mixed * np.uint64(self.state[1]) >> np.uint64(32)
        is_taken = (self.keys[slot] != key) & (self.keys[slot] >= self.state[0])
        return key, slot ^ np.uint64(is_taken)


_TEMPERATURE = 0.5  # of the random starts, in units of the pruner's margin


@compiled_methods
class HighOrderFeatures(NamedTuple):
    words: Words
    templates: Templates
    candidates: HeadCandidates

    def weights_shape(self) -> tuple[int, int]:
        return self.templates.n_weights() // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.templates.salts))

    def new_memory(self, space: Dependency) -> PartCache:
        n, n_parts = space.max_nodes(), most_parts(space.max_nodes())
        n_features = most_features(self.templates, n_parts)
        return PartCache.create(n, FeatureList.create(self.templates, n, n_parts, n_features))

    def score_shared(self, weights: Floats, cache: PartCache) -> None:
        pass

    def score_example(self, example: int, weights: Floats, cache: PartCache) -> "CachedScores":
        start, size = int(self.words.bounds[example]), self.words.size(example)
        cache.start(size)
        cache.listed.read_sentence(self.templates, self.words.views, start, size)
        return CachedScores(self, weights, start, size, cache, cache.extra)

    def score_part(self, start: int, kind: int, words: Part, weights: Floats) -> float:
        return _emit(self, start, kind, words, Reader(weights))

    def score_parts(self, start: int, codes: Ints, weights: Floats, cache: PartCache) -> None:
        """Fill `cache.fresh`."""
        cache.listed.clear()
        for place in range(len(codes)):
            kind, words = unpacked(codes[place])
            _emit(self, start, kind, words, cache.listed)
            cache.listed.end_part(place)
        cache.listed.fetch(weights)
        for place in range(len(codes)):
            cache.fresh[place] = cache.listed.score(place)

    def add_part(
        self, example: int, kind: int, words: Part, amount: float, gradient: Gradient
    ) -> None:
        _emit(self, int(self.words.bounds[example]), kind, words, Writer(gradient, amount))

    def fingerprint(self, example: int) -> Hash:
        return self.words.keys[example]


@compiled_methods
class CachedScores(NamedTuple):
    """The `PartScores` of one sentence."""

    features: Any  # with `candidates`, `score_part` and `score_parts`
    weights: Floats
    start: int
    size: int
    cache: PartCache
    extra: Scores

    def sum_parts(self, parts: PartList) -> float:
        """The arc comes first. Parts that are not in the cache are moved to the front."""
        cache, n_new = self.cache, np.uint64(0)
        _, arc = unpacked(parts.codes[0])
        total = parts.amounts[0] * self.extra.unary[0, arc[0] * self.size + arc[1]]
        for place in range(parts.length[0]):
            code, amount = parts.codes[place], parts.amounts[place]
            key, slot = cache.locate(code)
            is_new, score = cache.keys[slot] != key, amount * cache.values[slot]
            total += 0.0 if is_new else score
            parts.codes[n_new], parts.amounts[n_new] = code, amount
            n_new += np.uint64(is_new)
        self.features.score_parts(self.start, parts.codes[:n_new], self.weights, cache)
        for place in range(n_new):
            key, slot = cache.locate(parts.codes[place])
            cache.keys[slot], cache.values[slot] = key, cache.fresh[place]
            total += parts.amounts[place] * cache.fresh[place]
        return float(total)

    def spread(self, extents: Extents) -> float:
        """Not a bound, which would take every part, but far more than any few moves can change."""
        total = 0.0
        for word in range(1, self.size):
            for rank in range(self.n_candidates(word)):
                head = self.candidate(word, rank)
                arc = head, word, NOBODY, NOBODY
                score = self.features.score_part(self.start, ARC, arc, self.weights)
                total += abs(score + self.extra.unary[0, head * self.size + word])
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
