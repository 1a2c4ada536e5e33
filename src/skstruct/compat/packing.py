"""A compact table of weights, for training that reads all of them in every iteration.

Most attributes occur with a label or two, so most of their row has no weight. Here rows are cut
into blocks of `LANES` labels, and only blocks with a weight are stored and visited.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, kernel
from skstruct.compiled.lanes import LANES, load, splat, store
from skstruct.compiled.random import Hash
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient
from skstruct.linear.problem import Problem
from skstruct.linear.rows import Rows

# Packing must drop a quarter of the table to pay, and may list this many blocks for each entry.
_MOST_KEPT = 0.75
_MOST_GROWTH = 8


@compiled_methods
class PackedFeatures(NamedTuple):
    """What exact sums need of `NodeFeatures`, over a table with a row for each stored block."""

    blocks: Rows  # a row for each node and block of labels, with a column for each stored block
    bounds: Ints  # where each example's nodes start
    n_labels: int
    n_blocks: int  # in a whole row. Those of transitions are all stored, after the others.

    def weights_shape(self) -> tuple[int, int]:
        return self.blocks.n_columns + self.n_labels * self.n_blocks, LANES

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        for label in range(self.n_labels):
            for block in range(self.n_blocks):
                row = self.blocks.n_columns + label * self.n_blocks + block
                store(scores.pair, label, block * LANES, load(weights, row, 0))

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        first, blocks = self.bounds[example], self.blocks
        for node in range(first, self.bounds[example + 1]):
            for block in range(self.n_blocks):
                score = splat(0.0)
                for entry in blocks.entries(node * self.n_blocks + block):
                    score += splat(blocks.value(entry)) * load(weights, blocks.column(entry), 0)
                store(scores.unary, node - first, block * LANES, score)
        return scores

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        first, blocks = self.bounds[example], self.blocks
        for node in range(first, self.bounds[example + 1]):
            for block in range(self.n_blocks):
                count = splat(amount) * load(counts.unary, node - first, block * LANES)
                for entry in blocks.entries(node * self.n_blocks + block):
                    _add(gradient, blocks.column(entry), splat(blocks.value(entry)) * count)
        for label in range(self.n_labels):
            for block in range(self.n_blocks):
                row = blocks.n_columns + label * self.n_blocks + block
                _add(gradient, row, splat(amount) * load(counts.pair, label, block * LANES))

    def fingerprint(self, example: int) -> Hash:
        return np.uint64(example)  # exact sums draw no random numbers


@inline
def _add(gradient: Gradient, row: int, vector: Floats) -> None:
    slot = gradient.slot(row)
    store(gradient.values, slot, 0, load(gradient.values, slot, 0) + vector)


def pack(problem: Problem) -> tuple[Problem, Callable[[Floats], Floats]]:
    """The problem over a packed table, and a function from its weights to the usual table."""
    features: Any = problem.features
    nodes, free = features.nodes, problem.free_weights()
    is_kept = free.view(np.uint64) != 0  # (row, block): the eight flags of a block are one word
    is_kept[nodes.n_columns :] = True
    own, n_blocks = is_kept[: nodes.n_columns], is_kept.shape[1]
    n_entries = int(np.bincount(nodes.columns, minlength=len(own)) @ own.sum(axis=1))
    if is_kept.mean() > _MOST_KEPT or n_entries > _MOST_GROWTH * len(nodes.columns):
        return problem, np.asarray
    blocks = Rows(
        np.zeros((len(nodes.bounds) - 1) * n_blocks + 1, np.int64),
        np.empty(n_entries, np.uint32),
        np.empty(n_entries if len(nodes.values) else 0, np.float32),
        int(own.sum()),
    )
    _list_blocks(nodes, np.where(own, own.cumsum(dtype=np.int32).reshape(own.shape), 0), blocks)
    kept = np.flatnonzero(is_kept)

    def unpack(weights: Floats) -> Floats:
        usual = np.zeros(free.shape)
        usual.reshape(-1, LANES)[kept] = weights
        return usual

    packed: Any = PackedFeatures(blocks, features.bounds, features.n_labels, n_blocks)
    return replace(problem, features=packed, free=free.reshape(-1, LANES)[kept]), unpack


@kernel
def _list_blocks(nodes: Rows, numbers: Ints, blocks: Rows) -> None:
    """`numbers[attribute, block]` counts the stored blocks from 1, and is 0 for the others."""
    count, n_blocks = 0, numbers.shape[1]
    for node in range(len(nodes.bounds) - 1):
        for block in range(n_blocks):
            for entry in nodes.entries(node):
                number = numbers[nodes.column(entry), block]
                if number:
                    blocks.columns[count] = number - 1
                    if len(blocks.values):
                        blocks.values[count] = nodes.value(entry)
                    count += 1
            blocks.bounds[node * n_blocks + block + 1] = count
