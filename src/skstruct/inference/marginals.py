"""Sums over p(y) ∝ exp score(y): the log partition function, and the marginals of parts.

They are exact: by the space's own algorithm where it has one, and otherwise by listing outputs.
"""

from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch, Examples, Workspace, run
from skstruct.inference.candidates import Candidates, CandidateSearch, Request
from skstruct.inference.scores import Backward, Scorer, Scores
from skstruct.inference.search import Listing
from skstruct.inference.targets import Targets

_MAX_EXAMPLES = 256  # in one call of the kernel, so that Ctrl-C is heard


class ExactSums:
    """One thread's use of the space's own algorithm."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._counts = batch, batch.space.new_scores()
        self._workspace: Workspace | None = None

    def differentiate(
        self, examples: Ints, scorer: Scorer, amounts: Floats, backward: Backward
    ) -> Floats:
        """Return log Z − score(truth), and add `amounts[example]` times its gradient.

        That is the conditional loss. Without truths it is log Z, whose gradient is the marginals.
        For a partial target, log Z of the allowed outputs takes the place of the truth's score.
        """
        if self._workspace is None:
            self._workspace = self._batch.new_workspace(scorer)
        losses, memory = np.empty(len(examples)), (self._workspace, self._counts)
        batch = self._batch.examples, self._batch.targets
        _sum(*batch, examples, scorer, amounts, *memory, backward, losses)
        return losses


def exact_sums(
    batch: Batch,
    examples: Ints,
    scorer: Scorer,
    amounts: Floats,
    backward: Backward,
    threads: Threads,
) -> Floats:
    """`ExactSums.differentiate` on threads, for a `backward` that keeps examples apart."""
    sums = [ExactSums(batch) for _ in range(threads.count)]
    n_pieces = max(threads.count, -(-len(examples) // _MAX_EXAMPLES))

    def work(thread: int, piece: Ints) -> Floats:
        return sums[thread].differentiate(piece, scorer, amounts, backward)

    if n_pieces == 1:
        return work(0, examples)
    return np.concatenate(threads.map(work, np.array_split(examples, n_pieces)))


def listed_sums(
    batch: Batch,
    examples: Ints,
    scorer: Scorer,
    listing: Listing,
    backward: Backward | None,
    threads: Threads,
) -> Floats:
    """Return log Z of these examples, and add their marginals. The batch has no truths."""
    search, counts = CandidateSearch(batch, listing, threads), batch.space.new_scores()
    pieces: list[Floats] = [np.zeros(0)]
    for found in search.find(examples, scorer, Request(0)):
        log_partitions, probabilities = normalise(-found.margins)
        pieces.append(log_partitions)
        if backward is not None and counts is not None:
            space = search.workspaces[0].space
            run(space, add_counted, batch.examples, space, counts, found, probabilities, backward)
    return np.concatenate(pieces)


def normalise(scores: Floats) -> tuple[Floats, Floats]:
    """From (example, output) to log Z and the probabilities. A row of −∞ gives −∞ and zeros."""
    highest = scores.max(axis=1)
    weights = np.exp(scores - np.where(highest > -np.inf, highest, 0.0)[:, None])
    norms = np.maximum(weights.sum(axis=1), 1.0)
    return highest + np.log(norms), weights / norms[:, None]


@kernel
def _sum(
    examples: Examples,
    targets: Targets,
    chosen: Ints,
    scorer: Scorer,
    amounts: Floats,
    workspace: Workspace,
    counts: Scores,
    backward: Backward,
    losses: Floats,
) -> None:
    scorer.score_shared(workspace.scores)
    for slot, example in enumerate(chosen):
        space, size = for_example(workspace.space, example), examples.output_size(example)
        scores = scorer.score_example(example, workspace.scores)
        target = targets.between(examples.bounds[example], examples.bounds[example + 1])
        truth, losses[slot] = examples.truths[examples.span(example)], 0.0
        # A second round takes away the same loss over the allowed outputs, so the truth cancels.
        for sign in range(1, -2 if target.is_partial else 0, -2):
            if sign < 0:
                target.restrict(space, size, scores)
            loss = space.marginals(size, scores, counts)
            if len(truth):
                loss -= space.score(truth, scores)
                space.visit(truth, truth[:0], -1.0, counts)
            losses[slot] += sign * loss
            if amounts[example] != 0:
                backward.add_counts(example, counts, space.extents(size), sign * amounts[example])


def counts_of(batch: Batch, outputs: Ints, backward: Backward) -> None:
    """Add the counts of the parts of one output for each example. They are given end to end."""
    examples, space = batch.examples._replace(truths=outputs), private_copy(batch.space)
    run(space, _count_truths, examples, space, space.new_scores(), backward)


@kernel
def _count_truths(examples: Examples, spaces: Any, counts: Scores, backward: Backward) -> None:
    for example in range(len(examples.keys)):
        space, truth = for_example(spaces, example), examples.truths[examples.span(example)]
        counts.clear(space.extents(len(truth)))
        space.visit(truth, truth[:0], 1.0, counts)
        backward.add_counts(example, counts, space.extents(len(truth)), 1.0)


@kernel
def add_counted(
    examples: Examples,
    spaces: Any,
    counts: Scores,
    found: Candidates,
    amounts: Floats,
    backward: Backward,
) -> None:
    """Add `amounts[slot, candidate]` times the candidate's counts, less those of any truth."""
    for slot, example in enumerate(found.examples):
        space, truth = for_example(spaces, example), examples.truths[examples.span(example)]
        size, total = examples.output_size(example), 0.0
        counts.clear(space.extents(size))
        for index in range(amounts.shape[1]):
            if amounts[slot, index] != 0:
                space.visit(
                    found.outputs[slot, index, :size], truth[:0], amounts[slot, index], counts
                )
                total += amounts[slot, index]
        if len(truth):
            space.visit(truth, truth[:0], -total, counts)
        backward.add_counts(example, counts, space.extents(size), 1.0)
