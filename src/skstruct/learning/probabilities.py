"""The distribution p(y | x) ∝ exp score: marginals of single parts, and log Z.

Sums are exact: by the space's own algorithm where it has one, and otherwise by listing outputs.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.threads import Threads
from skstruct.learning.problem import Examples, Problem, Workspace
from skstruct.learning.rivals import Request, RivalFinder
from skstruct.search.exhaustive import TooManyOutputsError, list_outputs
from skstruct.spaces.protocol import Ability, Space
from skstruct.spaces.scores import Scores

_BATCH = 256


class Marginals(NamedTuple):
    log_partitions: Floats  # (example,)
    cells: Floats  # each example's `unary` table, unpadded and flat, end to end
    bounds: Ints


def marginals(problem: Problem, weights: Floats, threads: Threads) -> Marginals:
    sizes = enumerate(problem.sizes.tolist())
    extents = np.array(
        [problem.space_of(example).extent(size) for example, size in sizes], np.int64
    )
    bounds = bounds_of(extents.reshape(-1, 2).prod(axis=1))
    result = Marginals(np.empty(len(problem)), np.empty(bounds[-1]), bounds)
    compute = _by_algorithm if Ability.MARGINALS in problem.space.abilities() else _by_listing
    compute(problem, weights, threads, result)
    np.minimum(result.cells, 1.0, out=result.cells)
    return result


def scores_of(problem: Problem, weights: Floats, outputs: Ints) -> Floats:
    """The score of one output for each example. The outputs are given end to end."""
    scores, examples = np.empty(len(problem)), problem.examples._replace(truths=outputs)
    problem.run(_score_truths, examples, weights, problem.new_workspace(), scores)
    return scores


def _by_algorithm(problem: Problem, weights: Floats, threads: Threads, result: Marginals) -> None:
    examples, workspaces = problem.examples, [problem.new_workspace() for _ in range(threads.count)]

    def work(thread: int, start: int) -> None:
        stop = min(start + _BATCH, len(problem))
        _marginalise(examples, start, stop, weights, workspaces[thread], result)

    list(threads.map(work, range(0, len(problem), _BATCH)))


def _by_listing(problem: Problem, weights: Floats, threads: Threads, result: Marginals) -> None:
    if Ability.LIST not in problem.space.abilities():
        raise ValueError("probabilities need every output listed, which this structure cannot do")
    try:
        finder = RivalFinder(problem, list_outputs(problem.space, problem.sizes), threads)
    except TooManyOutputsError as error:
        raise ValueError(
            f"{error}; where pairs are scored, or a structure has no algorithm for sums, "
            "probabilities need every output listed; predict_confidence works at any size"
        ) from None
    workspace = finder.workspaces[0]
    counts = workspace.spare
    for rivals in finder.find(np.arange(len(problem)), weights, Request(0)):
        result.log_partitions[rivals.examples] = special.logsumexp(-rivals.margins, axis=1)
        chances = special.softmax(-rivals.margins, axis=1)
        for slot, example in enumerate(rivals.examples.tolist()):
            space, size = for_example(workspace.space, example), int(problem.sizes[example])
            n_rows, width = space.extent(size)
            if n_rows == 0:
                continue
            problem.run(_count_outputs, space, size, rivals.outputs[slot], chances[slot], counts)
            cells = counts.unary[:n_rows, :width].ravel()
            result.cells[result.bounds[example] : result.bounds[example + 1]] = cells


@kernel
def _marginalise(
    examples: Examples,
    start: int,
    stop: int,
    weights: Floats,
    workspace: Workspace,
    result: Marginals,
) -> None:
    scores, counts = workspace.scores, workspace.spare
    examples.features.score_shared(weights, scores)
    for example in range(start, stop):
        space, size = for_example(workspace.space, example), examples.output_size(example)
        examples.features.score_example(example, weights, scores)
        result.log_partitions[example] = space.marginals(size, scores, counts)
        n_rows, width = space.extent(size)
        for row in range(n_rows):
            for column in range(width):
                cell = result.bounds[example] + row * width + column
                result.cells[cell] = counts.unary[row, column]


@kernel
def _count_outputs(space: Space, size: int, outputs: Ints, chances: Floats, counts: Scores) -> None:
    counts.clear(*space.extent(size))
    for rival in range(len(chances)):
        if chances[rival] > 0:
            y = outputs[rival, :size]
            space.visit(y, y[:0], chances[rival], counts)


@kernel
def _score_truths(examples: Examples, weights: Floats, workspace: Workspace, into: Floats) -> None:
    examples.features.score_shared(weights, workspace.scores)
    for example in range(len(into)):
        scores = examples.features.score_example(example, weights, workspace.scores)
        truth = examples.truths[examples.span(example)]
        into[example] = for_example(workspace.space, example).score(truth, scores)
