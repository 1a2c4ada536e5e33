"""The few heads of each word that a cheap first-order model finds plausible."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, kernel
from skstruct.compiled.threads import stop_if_abandoned
from skstruct.features.arcs import ArcFeatures
from skstruct.spaces.scores import Scores
from skstruct.spaces.tree import SINGLE_CHILD, Tree

_ARCS_PER_CALL = 2**17  # of the kernel, so that Ctrl-C is heard


@compiled_methods
class Candidates(NamedTuple):
    """By the rows of `Words`. A word's first candidate is its head in the best tree."""

    counts: Ints
    heads: Ints  # (row, rank)
    doubts: Floats  # (row, rank): how far its score is behind the first's, or 0 if ahead
    reach: float  # the largest doubt that is kept

    @staticmethod
    def create(n_rows: int, most: int, reach: float) -> "Candidates":
        heads, doubts = np.zeros((n_rows, most), np.int16), np.zeros((n_rows, most), np.float32)
        return Candidates(np.zeros(n_rows, np.int64), heads, doubts, float(reach))

    @staticmethod
    def joined(pieces: list[tuple[Ints, "Candidates"]]) -> "Candidates":
        """From pieces that between them cover every row, each given with its rows."""
        first, n_rows = pieces[0][1], 1 + max(int(rows.max()) for rows, _ in pieces)
        whole = Candidates.create(n_rows, first.heads.shape[1], first.reach)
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


def prune(features: ArcFeatures, weights: Floats, into: Candidates) -> None:
    sizes = np.diff(features.words.bounds)
    longest = int(sizes.max(initial=1))
    space = Tree.create(longest, rooting=SINGLE_CHILD, pairs=False)
    scores, best = space.new_scores(), np.zeros(longest, np.int32)
    calls = np.cumsum(sizes.astype(np.int64) ** 2) // _ARCS_PER_CALL
    for batch in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(calls)) + 1):
        stop_if_abandoned()
        _prune(features, weights, batch, space, scores, best, into)


@kernel
def _prune(
    features: ArcFeatures,
    weights: Floats,
    sentences: Ints,
    space: Tree,
    scores: Scores,
    best: Ints,
    into: Candidates,
) -> None:
    for sentence in sentences:
        features.score_example(sentence, weights, scores)
        y = best[: features.words.size(sentence)]
        space.argmax(y, scores)
        _keep_best(y, scores, features.words.bounds[sentence], into)


@inline
def _keep_best(y: Ints, scores: Scores, start: int, into: Candidates) -> None:
    n = len(y)
    for word in range(1, n):
        into.offer(start + word, y[word], 0.0)
        for head in range(n):
            doubt = scores.unary[0, y[word] * n + word] - scores.unary[0, head * n + word]
            if doubt < into.reach and head != word and head != y[word]:
                into.offer(start + word, head, max(doubt, 0.0))
