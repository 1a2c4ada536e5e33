"""The one search loop: it finds and measures candidate outputs for a batch, on threads."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import for_example, inline, kernel, optional_method
from skstruct.compiled.random import Hash, combine
from skstruct.compiled.threads import Threads, take_ticket
from skstruct.inference.scores import Scores
from skstruct.inference.search import LocalSearch, Proposer
from skstruct.inference.space import MIN_GAIN, Space, output_type
from skstruct.linear.problem import Examples, Problem, Workspace
from skstruct.linear.scorer import FeatureCounter, hamming_distance

_MOST_EXAMPLES = 256
_SECONDS_A_CALL = 0.1  # of the kernel, so that Ctrl-C is heard
_MOST_CELLS = 2**23
# Waking a thread costs about a tenth of this, so shorter batches stay on the calling thread.
_SECONDS_WORTH_THREADS = 1e-3


class Candidates(NamedTuple):
    """The outputs found for a batch. Unused places have an infinite margin and no loss."""

    examples: Ints  # (batch,)
    outputs: Ints  # (batch, candidate, place), padded to the largest size
    margins: Floats  # (batch, candidate): the true output's score, or 0, less the candidate's
    losses: Floats  # (batch, candidate)
    distances: Floats  # (batch, candidate): the paper's H, if it was asked for
    fingerprints: Ints  # (batch, candidate): a hash that is 0 for the truth, if it was asked for
    worst_losses: Floats  # (batch,)


class Request(NamedTuple):
    seed: int
    cost_scale: float = 0.0  # how much of the task loss to add to the score while searching
    cost_decay: float = 1.0  # what that is multiplied by after each proposal
    distances: bool = False
    fingerprints: bool = False
    patience: int = 0  # if not 0, stop after this many proposals in a row bring nothing better


class CandidateSearch:
    """Runs a proposer on the examples of one problem."""

    def __init__(self, problem: Problem, proposer: Proposer, threads: Threads) -> None:
        self._problem, self._proposer, self._threads = problem, proposer, threads
        self.workspaces = [problem.new_workspace() for _ in range(threads.count)]
        n_rivals, largest = max(1, proposer.n_proposals()), int(problem.sizes.max(initial=0))
        fitting = _MOST_CELLS // (n_rivals * (largest + 8))
        self._capacity = max(1, min(len(problem), _MOST_EXAMPLES, max(fitting, threads.count)))
        shape = self._capacity, n_rivals
        outputs: Ints = np.empty((*shape, largest), output_type(problem.space))
        measures = *np.zeros((3, *shape)), np.zeros(shape, np.uint64)
        self._buffers: tuple[Any, ...] = outputs, *measures, np.zeros(self._capacity)
        self._patience = problem.patience if isinstance(proposer, LocalSearch) else 0
        self._in_order = np.arange(self._capacity)
        self._tickets = np.zeros(1, np.int64)
        self._seconds_per_example = np.inf

    def find(self, examples: Ints, weights: Floats, request: Request) -> Iterator[Candidates]:
        """The candidates of these examples, in pieces, each valid until the next is asked for."""
        request = request._replace(patience=self._patience)
        for start in range(0, len(examples), self._capacity):
            piece = examples[start : start + self._capacity]
            candidates = Candidates(piece, *[buffer[: len(piece)] for buffer in self._buffers])
            self._fill(candidates, weights, request)
            yield candidates

    def _fill(self, candidates: Candidates, weights: Floats, request: Request) -> None:
        def work(thread: int) -> float:
            started = time.perf_counter()
            arguments = (
                examples,
                self._proposer,
                weights,
                request,
                self.workspaces[thread],
                candidates,
            )
            try:
                while self._tickets[0] < batch:
                    self._problem.run(_find_rivals, *arguments, order, self._tickets, quota)
            finally:
                self._tickets[0] = batch  # after an error or Ctrl-C, the other threads stop too
            return time.perf_counter() - started

        self._tickets[0] = 0
        examples, batch = self._problem.examples, len(candidates.examples)
        quota = 1 + int(_SECONDS_A_CALL / max(self._seconds_per_example, 1e-9))
        is_long = batch > 1 and batch * self._seconds_per_example > _SECONDS_WORTH_THREADS
        # The largest go first, so that no thread is left alone with one at the end.
        is_shared = is_long and self._threads.count > 1
        order = (
            np.argsort(-self._problem.sizes[candidates.examples]) if is_shared else self._in_order
        )
        self._seconds_per_example = sum(self._threads.on_each(work, None if is_long else 1)) / batch


@kernel
def _find_rivals(
    examples: Examples,
    proposer: Proposer,
    weights: Floats,
    request: Request,
    workspace: Workspace,
    candidates: Candidates,
    order: Ints,
    tickets: Ints,
    quota: int,
) -> None:
    examples.features.score_shared(weights, workspace.scores)
    for _ in range(quota):
        ticket = take_ticket(tickets)
        if ticket >= len(candidates.examples):
            return
        slot = order[ticket]
        example = candidates.examples[slot]
        scores = examples.features.score_example(example, weights, workspace.scores)
        workspace.random.restart(request.seed, examples.keys[example])
        scored = workspace.reading(example, scores, scores)
        _search_example(examples, for_example(proposer, example), request, scored, candidates, slot)


@inline
def _search_example(
    examples: Examples,
    proposer: Proposer,
    request: Request,
    workspace: Workspace,
    candidates: Candidates,
    slot: int,
) -> None:
    space, scores, example = workspace.space, workspace.scores, candidates.examples[slot]
    size, truth = examples.output_size(example), examples.truths[examples.span(example)]
    creditor = FeatureCounter(examples.features, example, workspace.gradient)
    scale, true_score = request.cost_scale, 0.0
    best, stop = np.inf, proposer.n_proposals()
    if len(truth):
        true_score = _charge(space, truth, scale, scores)
        candidates.worst_losses[slot] = space.worst_loss(truth)
    for candidate in range(candidates.margins.shape[1]):
        margin, loss, distance, fingerprint = np.inf, 0.0, 0.0, np.uint64(0)
        if candidate < stop:
            if candidate > 0 and request.cost_decay != 1:
                true_score = _charge(space, truth, scale * (request.cost_decay - 1), scores)
                scale *= request.cost_decay
            y = candidates.outputs[slot, candidate, :size]
            proposer.propose(candidate, y, space, scores, workspace.random)
            loss = space.loss(truth, y) if len(truth) else 0.0
            margin = true_score - space.score(y, scores) + scale * _charged(space, truth, y, loss)
            if request.patience and margin - request.cost_scale * loss < best - MIN_GAIN:
                best = margin - request.cost_scale * loss
                stop = min(candidate + 1 + request.patience, proposer.n_proposals())
            if request.distances:
                distance = hamming_distance(space, y, truth, creditor)
            if request.fingerprints:
                fingerprint = _hash_differences(y, truth)
        candidates.margins[slot, candidate], candidates.losses[slot, candidate] = margin, loss
        candidates.distances[slot, candidate], candidates.fingerprints[slot, candidate] = (
            distance,
            fingerprint,
        )


@inline
def _charge(space: Space, truth: Ints, scale: float, scores: Scores) -> float:
    """Add part-wise costs to the scores, and return what the truth then scores."""
    space.add_cost(truth, scores, scale)
    return space.score(truth, scores)


@optional_method("charge")
def _charged(space: Space, truth: Ints, y: Ints, loss: float) -> float:
    """What `add_cost` adds to the score of `y`, for each unit of its scale."""
    return loss


@inline
def _hash_differences(y: Ints, truth: Ints) -> Hash:
    digest = np.uint64(0)
    for place in range(len(y)):
        if y[place] != truth[place]:
            digest = combine(combine(digest, place), y[place])
    return digest
