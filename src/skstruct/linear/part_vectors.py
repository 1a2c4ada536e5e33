"""One example's part scores and marginals, as arrays that Python can work on."""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import for_example, kernel
from skstruct.inference.scores import Scores
from skstruct.inference.space import ExactSpace, Space
from skstruct.linear.gradient import Gradient
from skstruct.linear.problem import Examples, Problem


class PartVectors:
    """Lays the tables of a space with marginals out flat: `unary`, then `pair`."""

    def __init__(self, problem: Problem) -> None:
        self._examples = problem.examples
        workspace = problem.new_workspace()
        self._space, self._scores, self._counts = workspace.space, workspace.scores, workspace.spare

    def scores(self, example: int, weights: Floats) -> Floats:
        _score(self._examples, example, weights, self._scores)
        return self._read(example, self._scores)

    def costs(self, example: int) -> Floats:
        self._write(example, 0.0, self._scores)
        _add_cost(self._examples, example, self._space, self._scores)
        return self._read(example, self._scores)

    def truth(self, example: int) -> Floats:
        self._write(example, 0.0, self._counts)
        _count_truth(self._examples, example, self._space, self._counts)
        return self._read(example, self._counts)

    def expect(self, example: int, scores: Floats) -> tuple[float, Floats]:
        """log Z and the marginals, under these scores."""
        self._write(example, scores, self._scores)
        size = self._examples.output_size(example)
        log_partition = _marginals(self._space, example, size, self._scores, self._counts)
        return log_partition, self._read(example, self._counts)

    def credit(self, example: int, counts: Floats, gradient: Gradient) -> None:
        self._write(example, counts, self._counts)
        _credit(self._examples, example, self._counts, gradient)

    def _views(self, example: int, tables: Scores) -> tuple[Floats, Floats]:
        n_rows, width = for_example(self._space, example).extent(
            self._examples.output_size(example)
        )
        return tables.unary[:n_rows, :width], tables.pair[:width, :width]

    def _read(self, example: int, tables: Scores) -> Floats:
        return np.concatenate(self._views(example, tables), axis=None)

    def _write(self, example: int, vector: Floats | float, tables: Scores) -> None:
        unary, pair = self._views(example, tables)
        rows = np.broadcast_to(vector, unary.size + pair.size).reshape(-1, unary.shape[1])
        unary[:], pair[:] = rows[: len(unary)], rows[len(unary) :]


@kernel
def _score(examples: Examples, example: int, weights: Floats, scores: Scores) -> None:
    examples.features.score_shared(weights, scores)
    examples.features.score_example(example, weights, scores)


@kernel
def _add_cost(examples: Examples, example: int, space: Space, scores: Scores) -> None:
    for_example(space, example).add_cost(examples.truths[examples.span(example)], scores, 1.0)


@kernel
def _count_truth(examples: Examples, example: int, space: Space, counts: Scores) -> None:
    truth = examples.truths[examples.span(example)]
    for_example(space, example).visit(truth, truth[:0], 1.0, counts)


@kernel
def _marginals(space: Space, example: int, size: int, scores: Scores, counts: Scores) -> float:
    exact: ExactSpace = for_example(space, example)
    return exact.marginals(size, scores, counts)


@kernel
def _credit(examples: Examples, example: int, counts: Scores, gradient: Gradient) -> None:
    examples.features.credit_counts(example, counts, 1.0, gradient)
