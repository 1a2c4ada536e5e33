"""One example's part scores and marginals, as arrays that Python can work on."""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.inference.scores import Extents, Scores
from skstruct.inference.space import add_cost
from skstruct.linear.gradient import Gradient
from skstruct.linear.problem import Problem
from skstruct.linear.scorer import Linear, LinearBackward


class PartVectors:
    """For a space with marginals. A vector holds an example's `unary` and then its `pair`, flat."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._space = problem, private_copy(problem.space)
        self._scores, self._counts = self._space.new_scores(), self._space.new_scores()
        self._memory = problem.scorer(np.zeros((0, 0))).new_memory(self._space)

    def scores(self, example: int, weights: Floats) -> Floats:
        scorer, extents = self._problem.scorer(weights), self._extents(example)
        _tabulate(scorer, example, self._memory, extents, self._scores)
        return self._read(example, self._scores)

    def costs(self, example: int) -> Floats:
        self._write(example, 0.0, self._scores)
        _add_cost(self._space, example, self._truth(example), self._scores)
        return self._read(example, self._scores)

    def truth(self, example: int) -> Floats:
        self._write(example, 0.0, self._counts)
        _count(self._space, example, self._truth(example), self._counts)
        return self._read(example, self._counts)

    def expect(self, example: int, scores: Floats) -> tuple[float, Floats]:
        """log Z and the marginals, under these scores."""
        self._write(example, scores, self._scores)
        size = int(self._problem.sizes[example])
        log_partition = _marginals(self._space, example, size, self._scores, self._counts)
        return log_partition, self._read(example, self._counts)

    def add_counts(self, example: int, counts: Floats, gradient: Gradient) -> None:
        self._write(example, counts, self._counts)
        backward = LinearBackward(self._problem.features, gradient)
        _add_counts(backward, example, self._counts, self._extents(example))

    def _truth(self, example: int) -> Ints:
        return self._problem.examples.truths[self._problem.examples.span(example)]

    def _extents(self, example: int) -> Extents:
        return self._problem.space_of(example).extents(int(self._problem.sizes[example]))

    def _views(self, example: int, tables: Scores) -> tuple[Floats, Floats]:
        n_rows, width, n_pair_rows, pair_width = self._extents(example)
        return tables.unary[:n_rows, :width], tables.pair[:n_pair_rows, :pair_width]

    def _read(self, example: int, tables: Scores) -> Floats:
        return np.concatenate(self._views(example, tables), axis=None)

    def _write(self, example: int, vector: Floats | float, tables: Scores) -> None:
        unary, pair = self._views(example, tables)
        cells = np.broadcast_to(vector, unary.size + pair.size)
        unary[:] = cells[: unary.size].reshape(unary.shape)
        pair[:] = cells[unary.size :].reshape(pair.shape)


@kernel
def _tabulate(scorer: Linear, example: int, memory: Any, extents: Extents, into: Scores) -> None:
    scorer.score_shared(memory)
    scores = scorer.score_example(example, memory)
    for row in range(extents[0]):
        for column in range(extents[1]):
            into.unary[row, column] = scores.unary[row, column]
    for row in range(extents[2]):
        for column in range(extents[3]):
            into.pair[row, column] = scores.pair_score(row, column)


@kernel
def _add_cost(spaces: Any, example: int, truth: Ints, scores: Scores) -> None:
    add_cost(for_example(spaces, example), truth, scores, 1.0)


@kernel
def _count(spaces: Any, example: int, y: Ints, counts: Scores) -> None:
    for_example(spaces, example).visit(y, y[:0], 1.0, counts)


@kernel
def _marginals(spaces: Any, example: int, size: int, scores: Scores, counts: Scores) -> float:
    return float(for_example(spaces, example).marginals(size, scores, counts))


@kernel
def _add_counts(backward: LinearBackward, example: int, counts: Scores, extents: Extents) -> None:
    backward.add_counts(example, counts, extents, 1.0)
