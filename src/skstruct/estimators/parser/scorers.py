"""The scorers of dependency trees: every arc, for order 1 and for pruning; or parts on demand."""

import math
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, kernel, widened
from skstruct.compiled.lanes import LANES
from skstruct.compiled.random import Hash, scramble
from skstruct.compiled.threads import stop_if_abandoned
from skstruct.estimators.parser.syntax import Words
from skstruct.inference.scores import Extents, Scores
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.parts import ARC, NOBODY, Part
from skstruct.inference.tree.space import SINGLE_CHILD, Tree
from skstruct.linear.gradient import Gradient
from skstruct.linear.hashing import Reader, Sink, Templates, Writer

_NEGLIGIBLE = 1e-9  # of an arc's expected count


@compiled_methods
class ArcFeatures(NamedTuple):
    words: Words
    templates: Templates

    def weights_shape(self) -> tuple[int, int]:
        return self.templates.n_weights() // LANES, LANES

    def typical_norm(self) -> float:
        return math.sqrt(len(self.templates.salts))

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        pass

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        start, n = self.words.bounds[example], self.words.size(example)
        for head in range(n):
            for word in range(n):
                score = 0.0
                if word > 0 and word != head:
                    score = self.words.arc(self.templates, start, head, word, 0, Reader(weights))
                scores.unary[0, head * n + word] = score
        return scores

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        start, n = self.words.bounds[example], self.words.size(example)
        self.words.arc(self.templates, start, column // n, column % n, 0, Writer(gradient, amount))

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


_SLOTS_PER_NODE = 128
_STAMP = 2**48  # below it a key has 4 bits for the kind and 11 for each node, so at most 2,047


@compiled_methods
class PartCache(NamedTuple):
    """Each part has one slot, which it takes from any other, so memory is linear in the nodes."""

    extra: Scores
    keys: Ints
    values: Floats
    state: Ints  # the stamp of the example in hand, and the number of slots that it uses

    @staticmethod
    def create(max_nodes: int) -> "PartCache":
        n_slots, state = _SLOTS_PER_NODE * max_nodes, np.zeros(2, np.int64)
        extra = Scores.create((1, max_nodes**2, 0, 0))
        return PartCache(extra, np.zeros(n_slots, np.int64), np.zeros(n_slots), state)

    def start(self, n_nodes: int) -> None:
        """Forget every score, by changing the stamp that keys carry."""
        self.extra.clear((1, n_nodes * n_nodes, 0, 0))
        if self.state[0] >= 2**62:
            self.state[0] = 0
            for slot in range(len(self.keys)):
                self.keys[slot] = 0
        self.state[0] += _STAMP
        self.state[1] = _SLOTS_PER_NODE * n_nodes

    def locate(self, kind: int, nodes: tuple[int, int, int, int]) -> tuple[int, int]:
        """A part's key and its slot."""
        key = kind
        for node in nodes:
            key = key << 11 | (node + 1)
        mixed = widened(scramble(np.uint64(key)) >> np.uint64(32))
        return key + int(self.state[0]), mixed * int(self.state[1]) >> 32


_ARCS_PER_CALL = 2**17  # of the kernel, so that Ctrl-C is heard


@compiled_methods
class HeadCandidates(NamedTuple):
    """By the rows of `Words`. A word's first candidate is its head in the best tree."""

    counts: Ints
    heads: Ints  # (row, rank)
    doubts: Floats  # (row, rank): how far its score is behind the first's, or 0 if ahead
    reach: float  # the largest doubt that is kept

    @staticmethod
    def create(n_rows: int, most: int, reach: float) -> "HeadCandidates":
        heads, doubts = np.zeros((n_rows, most), np.int16), np.zeros((n_rows, most), np.float32)
        return HeadCandidates(np.zeros(n_rows, np.int64), heads, doubts, float(reach))

    @staticmethod
    def joined(pieces: list[tuple[Ints, "HeadCandidates"]]) -> "HeadCandidates":
        """From pieces that between them cover every row, each given with its rows."""
        first, n_rows = pieces[0][1], 1 + max(int(rows.max()) for rows, _ in pieces)
        whole = HeadCandidates.create(n_rows, first.heads.shape[1], first.reach)
        for rows, piece in pieces:
            whole.counts[rows], whole.heads[rows], whole.doubts[rows] = piece[:3]
        return whole

    def recall(self, heads: Ints) -> float:
        """The share of words whose head is a candidate. `heads` starts at row 1."""
        is_used = np.arange(self.heads.shape[1]) < self.counts[1:, None]
        is_found = (is_used & (self.heads[1:] == heads[:, None])).any(axis=1)
        return float(is_found[heads >= 0].mean())

    def grade(self, row: int, head: int) -> int:
        """0 for the first candidate; then 1 to 7 by doubt, where 7 includes what was pruned."""
        for rank in range(self.counts[row]):
            if self.heads[row, rank] == head:
                return 1 + int(6 * self.doubts[row, rank] / self.reach) if rank else 0
        return 7

    def offer(self, row: int, head: int, doubt: float) -> None:
        """Keep a head if it is among the best so far, in order."""
        rank = int(self.counts[row])
        if rank < self.heads.shape[1]:
            self.counts[row] += 1
        while rank > 1 and self.doubts[row, rank - 1] > doubt:
            if rank < self.heads.shape[1]:
                self.heads[row, rank] = self.heads[row, rank - 1]
                self.doubts[row, rank] = self.doubts[row, rank - 1]
            rank -= 1
        if rank < self.heads.shape[1]:
            self.heads[row, rank], self.doubts[row, rank] = head, doubt


def prune(features: Any, bounds: Ints, weights: Floats, into: HeadCandidates) -> None:
    """By features that score arcs, for sentences whose rows start at `bounds`."""
    sizes = np.diff(bounds)
    longest = int(sizes.max(initial=1))
    space = Tree.create(longest, rooting=SINGLE_CHILD, pairs=False)
    scores, best = space.new_scores(), np.zeros(longest, np.int32)
    calls = np.cumsum(sizes.astype(np.int64) ** 2) // _ARCS_PER_CALL
    for batch in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(calls)) + 1):
        stop_if_abandoned()
        _prune(features, bounds, weights, batch, space, scores, best, into)


@kernel
def _prune(
    features: Any,
    bounds: Ints,
    weights: Floats,
    sentences: Ints,
    space: Tree,
    scores: Scores,
    best: Ints,
    into: HeadCandidates,
) -> None:
    for sentence in sentences:
        features.score_example(sentence, weights, scores)
        y = best[: bounds[sentence + 1] - bounds[sentence]]
        if len(y):
            space.argmax(y, scores)
            _keep_best(y, scores, bounds[sentence], into)


@inline
def _keep_best(y: Ints, scores: Scores, start: int, into: HeadCandidates) -> None:
    n = len(y)
    for word in range(1, n):
        into.offer(start + word, y[word], 0.0)
        for head in range(n):
            doubt = scores.unary[0, y[word] * n + word] - scores.unary[0, head * n + word]
            if doubt < into.reach and head != word and head != y[word]:
                into.offer(start + word, head, max(doubt, 0.0))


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
        return PartCache.create(space.max_nodes())

    def score_shared(self, weights: Floats, cache: PartCache) -> None:
        pass

    def score_example(self, example: int, weights: Floats, cache: PartCache) -> "CachedScores":
        start, size = int(self.words.bounds[example]), self.words.size(example)
        cache.start(size)
        return CachedScores(self, weights, start, size, cache, cache.extra)

    def score_part(self, start: int, kind: int, words: Part, weights: Floats) -> float:
        return _emit(self, start, kind, words, Reader(weights))

    def add_part(
        self, example: int, kind: int, words: Part, amount: float, gradient: Gradient
    ) -> None:
        _emit(self, int(self.words.bounds[example]), kind, words, Writer(gradient, amount))

    def fingerprint(self, example: int) -> Hash:
        return self.words.keys[example]


@compiled_methods
class CachedScores(NamedTuple):
    """The `PartScores` of one sentence."""

    features: Any  # with `candidates` and `score_part`
    weights: Floats
    start: int
    size: int
    cache: PartCache
    extra: Scores

    def part(self, kind: int, words: Part, amount: float) -> float:
        key, slot = self.cache.locate(kind, words)
        if self.cache.keys[slot] != key:
            self.cache.keys[slot] = key
            self.cache.values[slot] = self.features.score_part(
                self.start, kind, words, self.weights
            )
        extra = self.extra.unary[0, words[0] * self.size + words[1]] if kind == ARC else 0.0
        return amount * float(self.cache.values[slot] + extra)

    def spread(self, extents: Extents) -> float:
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
