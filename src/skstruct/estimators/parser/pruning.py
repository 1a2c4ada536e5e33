"""The heads worth trying for each word: those that a model of arcs alone scores near its best."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, kernel
from skstruct.compiled.threads import stop_if_abandoned
from skstruct.inference.kept import Spares
from skstruct.inference.scores import Scores
from skstruct.inference.tree.high_order import tree_without_sums
from skstruct.inference.tree.space import Tree
from skstruct.linear.scorer import Linear

_ARCS_PER_CALL = 2**17  # of the kernel, so that Ctrl-C is heard
_USUAL_NODES = 128  # scratch memory for this many is kept between calls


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


def prune(
    features: Any,
    bounds: Ints,
    weights: Floats,
    into: HeadCandidates,
    spares: Spares[Any] | None = None,
) -> None:
    """By features that score arcs, for sentences whose rows start at `bounds`.

    `spares` keeps scratch memory for later calls under the same templates.
    """
    sizes = [stop - start for start, stop in itertools.pairwise(bounds.tolist())]
    longest = max(sizes, default=1)
    if spares is None or longest > _USUAL_NODES:
        spares, scratch = Spares(), _new_scratch(Linear(features, weights), longest)
    else:
        scratch = spares.take() or _new_scratch(Linear(features, weights), _USUAL_NODES)
    first = n_arcs = 0
    for stop, size in enumerate(sizes, start=1):
        n_arcs += size * size
        if n_arcs >= _ARCS_PER_CALL or stop == len(sizes):
            stop_if_abandoned()
            _prune(features, bounds, weights, first, stop, *scratch, into)
            first, n_arcs = stop, 0
    spares.give_back(scratch)


def _new_scratch(scorer: Linear, max_nodes: int) -> tuple[Tree, Any, Ints]:
    space = tree_without_sums(max_nodes, pairs=False)
    return space, scorer.new_memory(space), np.zeros(max_nodes, np.int32)


@kernel
def _prune(
    features: Any,
    bounds: Ints,
    weights: Floats,
    first: int,
    stop: int,
    space: Tree,
    memory: Any,
    best: Ints,
    into: HeadCandidates,
) -> None:
    for sentence in range(first, stop):
        scores = features.score_example(sentence, weights, memory)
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
