"""The conditional loss over small tables of weights, for L-BFGS, which evaluates it whole.

Most attributes occur with a label or two, so most of their row has no weight. Here rows are cut
into blocks of `LANES` labels. Each chunk of examples has a table of just the blocks with a weight
that it reads, in the order in which it first reads them. That table stays in the CPU's cache.
"""

from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, splat, store, table
from skstruct.inference.marginals import ExactSums
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.risks import Risk, chunks_of
from skstruct.linear.rows import Rows
from skstruct.linear.solvers.flat import FlatRisk

# With many labels, an attribute of an item may become many blocks. This bounds their mean number.
_MOST_GROWTH = 8


@compiled_methods
class _Blocks(NamedTuple):
    """A chunk's `Scorer` if `cells` holds weights, and its `Backward` if they hold a gradient."""

    rows: Rows  # a row for each of its nodes and each block of labels; a column is a row of `cells`
    bounds: Ints  # for every example, where its nodes start, counted from the chunk's first
    n_labels: int
    n_blocks: int  # in a whole row
    cells: Floats  # (block, lane). All blocks of transitions come first.

    def new_memory(self, space: Any) -> Any:
        return space.new_scores()

    def score_shared(self, scores: Scores) -> None:
        for label in range(self.n_labels):
            for block in range(self.n_blocks):
                weights = load(self.cells, label * self.n_blocks + block, 0)
                store(scores.pair, label, block * LANES, weights)

    def score_example(self, example: int, scores: Scores) -> Scores:
        first, rows = self.bounds[example], self.rows
        for node in range(first, self.bounds[example + 1]):
            for block in range(self.n_blocks):
                score = splat(0.0)
                for entry in rows.entries(node * self.n_blocks + block):
                    score += splat(rows.value(entry)) * load(self.cells, rows.column(entry), 0)
                store(scores.unary, node - first, block * LANES, score)
        return scores

    def add_counts(self, example: int, counts: Scores, extents: Extents, amount: float) -> None:
        first, rows = self.bounds[example], self.rows
        for node in range(first, self.bounds[example + 1]):
            for block in range(self.n_blocks):
                count = splat(amount) * load(counts.unary, node - first, block * LANES)
                for entry in rows.entries(node * self.n_blocks + block):
                    self._add(rows.column(entry), splat(rows.value(entry)) * count)
        for label in range(self.n_labels):
            for block in range(self.n_blocks):
                count = splat(amount) * load(counts.pair, label, block * LANES)
                self._add(label * self.n_blocks + block, count)

    def _add(self, row: int, vector: Floats) -> None:
        store(self.cells, row, 0, load(self.cells, row, 0) + vector)


class _Chunk(NamedTuple):
    examples: Ints
    rows: Rows
    bounds: Ints
    cells: Ints  # where its table has weights
    places: Ints  # where those are in the solver's vector


def pack(risk: Risk) -> Risk:
    """The same conditional risk of `NodeFeatures`, packed unless that takes too much memory."""
    features: Any = risk.problem.features
    nodes, free = features.nodes, risk.problem.free_weights()
    is_kept = free.view(np.uint64) != 0  # (row, block): the eight flags of a block are one word
    widths = is_kept[: nodes.n_columns].sum(axis=1)
    n_entries = np.bincount(nodes.columns, minlength=len(widths)) @ widths
    if n_entries > _MOST_GROWTH * len(nodes.columns) or free.size >= 2**31:
        return risk
    return _PackedRisk(risk, is_kept)


class _PackedRisk(FlatRisk):
    """Threads take whole chunks, whose gradients are added in order, as in `MarginalRisk`."""

    def __init__(self, risk: Risk, is_kept: Bools) -> None:
        super().__init__(risk)
        problem, self._threads = risk.problem, risk.threads
        features: Any = problem.features
        self._sizes, self._amounts = (features.n_labels, is_kept.shape[1]), risk.importances
        places = np.full((is_kept.size, LANES), -1, np.int32)
        places.ravel()[self._places] = np.arange(len(self._places))
        self._chunks = self._threads.map(
            lambda thread, examples: _chunk(features, examples, is_kept, places),
            [examples for examples in chunks_of(problem) if len(examples)],
        )
        n_rows = max(chunk.rows.n_columns for chunk in self._chunks)
        self._rooms = [
            (ExactSums(problem.batch), table(n_rows, LANES), table(n_rows, LANES))
            for _ in range(min(self._threads.count, len(self._chunks)))
        ]

    def evaluate(self, weights: Floats, seed: int, into: Floats) -> float:
        in_hand, share = {}, 1 / len(self.problem)

        def work(thread: int, chunk: _Chunk) -> float:
            in_hand[thread] = chunk
            sums, *tables = self._rooms[thread]
            own, gradient = (cells[: chunk.rows.n_columns] for cells in tables)
            own[:] = gradient[:] = 0.0
            _add_cells(weights, chunk.places, 1.0, own.ravel(), chunk.cells)
            halves: Any = [
                _Blocks(chunk.rows, chunk.bounds, *self._sizes, cells) for cells in (own, gradient)
            ]
            losses = sums.differentiate(chunk.examples, halves[0], self._amounts, halves[1])
            return float((losses * self._amounts[chunk.examples]).sum())

        def gather(thread: int) -> None:
            chunk, (*_, gradient) = in_hand[thread], self._rooms[thread]
            _add_cells(gradient.ravel(), chunk.cells, share, into, chunk.places)

        into[:] = 0.0
        return sum(self._threads.map(work, self._chunks, then=gather)) * share


def _chunk(features: Any, examples: Ints, is_kept: Bools, places: Ints) -> _Chunk:
    """`places` has each weight's place in the solver's vector, or -1, by block and lane."""
    nodes, n_blocks = features.nodes, is_kept.shape[1]
    first, stop = features.bounds[[examples[0], examples[-1] + 1]]
    own = nodes._replace(bounds=nodes.bounds[first : stop + 1])
    # A loose bound does no harm, since memory is taken only where it is written.
    most = int(own.bounds[-1] - own.bounds[0]) * n_blocks
    bounds, columns = np.zeros((stop - first) * n_blocks + 1, np.int64), np.empty(most, np.uint32)
    values = np.empty(most if len(nodes.values) else 0, np.float32)
    order, n_shared = np.empty(is_kept.size, np.int64), features.n_labels * n_blocks
    order[:n_shared] = np.arange(is_kept.size - n_shared, is_kept.size)
    numbers = np.where(is_kept, np.int32(0), np.int32(-1))
    n_rows = _list_blocks(own, numbers, order, Rows(bounds, columns, values, n_shared))
    rows = Rows(bounds, columns[: bounds[-1]].copy(), values[: bounds[-1]].copy(), n_rows)
    found = places.take(order[:n_rows], axis=0).ravel()
    cells = np.flatnonzero(found >= 0)
    pairs = cells.astype(np.uint32), found[cells].astype(np.uint32)
    return _Chunk(examples, rows, features.bounds - first, *pairs)


@kernel
def _list_blocks(nodes: Rows, numbers: Ints, order: Ints, rows: Rows) -> int:
    """Fill `rows`, and return how many blocks have a number. `order` lists those blocks.

    `numbers[attribute, block]` is -1 for a block with no weight, and 0 for one not yet seen.
    """
    count, n_numbered, n_blocks = 0, rows.n_columns, numbers.shape[1]
    for node in range(len(nodes.bounds) - 1):
        for block in range(n_blocks):
            for entry in nodes.entries(node):
                attribute = nodes.column(entry)
                if numbers[attribute, block] == 0:
                    numbers[attribute, block] = n_numbered
                    order[n_numbered] = attribute * n_blocks + block
                    n_numbered += 1
                if numbers[attribute, block] > 0:
                    rows.columns[count] = numbers[attribute, block]
                    if len(rows.values):
                        rows.values[count] = nodes.value(entry)
                    count += 1
            rows.bounds[node * n_blocks + block + 1] = count
    return n_numbered


@kernel
def _add_cells(source: Floats, read: Ints, scale: float, target: Floats, written: Ints) -> None:
    for index in range(len(read)):
        target[written[index]] += scale * source[read[index]]
