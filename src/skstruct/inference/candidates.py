"""The one search loop: it finds and measures candidate outputs for a batch, on threads."""

import itertools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import for_example, inline, kernel
from skstruct.compiled.random import Hash, combine
from skstruct.compiled.threads import Threads, take_ticket
from skstruct.inference.batch import Batch, Examples, Workspace, run
from skstruct.inference.scores import Scorer, Scores
from skstruct.inference.search import LocalSearch, Proposer, Samples, patience_of
from skstruct.inference.space import MIN_GAIN, Space, output_type
from skstruct.inference.targets import Targets

_MAX_EXAMPLES = 256
_MAX_CELLS = 2**23
_SECONDS_A_CALL = 0.1  # of the kernel, so that Ctrl-C is heard
# Waking a thread costs about a tenth of this, so shorter batches stay on the calling thread.
_SECONDS_WORTH_THREADS = 1e-3


class Candidates(NamedTuple):
    """The outputs found for some examples. An unused or forbidden one has an infinite margin."""

    examples: Ints  # (slot,)
    outputs: Ints  # (slot, candidate, place), padded to the largest size
    margins: Floats  # (slot, candidate): the truth's score, or 0, less the candidate's
    losses: Floats  # (slot, candidate)
    distances: Floats  # (slot, candidate): the paper's H, if it was asked for
    fingerprints: Ints  # (slot, candidate): a hash that is 0 for the truth, if it was asked for
    worst_losses: Floats  # (slot,), if they were asked for


class Request(NamedTuple):
    seed: int
    cost_scale: float = 0.0  # how much of the task loss to add to the score while searching
    cost_decay: float = 1.0  # what that is multiplied by after each proposal
    distances: bool = False
    fingerprints: bool = False
    worst_losses: bool = False
    patience: int = 0  # if not 0, stop after this many proposals in a row bring nothing better
    has_shared_scores: bool = False  # whether the workspace holds them already


class CandidateSearch:
    """Runs a proposer on the examples of a batch, under scorers of one kind.

    A batch with masks and no truths is searched for the outputs that the masks allow.
    """

    def __init__(self, batch: Batch, proposer: Proposer, threads: Threads) -> None:
        self._batch, self._proposer, self._threads = batch, proposer, threads
        self.workspaces: list[Workspace] = []
        self._has_distances = False
        n_candidates, largest = max(1, proposer.n_proposals()), int(batch.sizes.max(initial=0))
        fitting = _MAX_CELLS // (n_candidates * (largest + 8))
        self._capacity = max(1, min(len(batch), _MAX_EXAMPLES, max(fitting, threads.count)))
        self._buffers = _new_buffers(batch.space, (self._capacity, n_candidates), largest)
        self._views = self._buffers
        self._patience = _patience(batch, proposer)
        self._in_order = np.arange(self._capacity)
        self._tickets = np.zeros(1, np.int64)
        self._seconds_per_example = np.inf

    def find(self, examples: Ints, scorer: Scorer, request: Request) -> Iterator[Candidates]:
        """The candidates of these examples, in pieces, each valid until the next is asked for."""
        if not self.workspaces or request.distances > self._has_distances:
            self._has_distances = request.distances
            self.workspaces = [
                self._batch.new_workspace(scorer, distances=request.distances)
                for _ in range(self._threads.count)
            ]
        if self._patience:
            request = request._replace(patience=self._patience)
        relaxed = scorer if isinstance(self._proposer, Samples) else scorer.relaxed()
        for start in range(0, len(examples), self._capacity):
            piece = examples[start : start + self._capacity]
            if len(self._views[-1]) != len(piece):
                self._views = tuple(buffer[: len(piece)] for buffer in self._buffers)
            candidates = Candidates(piece, *self._views)
            self._fill(candidates, relaxed, request)
            if relaxed is not scorer:
                arguments = self._batch.examples, scorer, self.workspaces[0], candidates
                run(self._batch.space, _drop_forbidden, *arguments)
            yield candidates

    def best(self, examples: Ints, scorer: Scorer, seed: int) -> tuple[Ints, Floats]:
        """The best proposal for each example (the paper's eq. 10), end to end, and its score."""
        outputs, scores = [np.zeros(0, np.int32)], [np.zeros(0)]
        for found in self.find(examples, scorer, Request(seed)):
            sizes = self._batch.sizes[found.examples]
            outputs.append(np.empty(sizes.sum(), found.outputs.dtype))
            scores.append(-found.margins.min(axis=1))
            arguments = found.outputs, found.margins, bounds_of(sizes), outputs[-1]
            run(self._batch.space, _copy_best, *arguments)
        return np.concatenate(outputs), np.concatenate(scores)

    def proposals(self, examples: Ints, scorer: Scorer, seed: int) -> Ints:
        """(proposal, place): every proposal, where each example has as many."""
        pieces: list[Ints] = [np.zeros((self._proposer.n_proposals(), 0), np.int32)]
        for found in self.find(examples, scorer, Request(seed)):
            pieces.append(found.outputs.swapaxes(0, 1)[:, self._used_places(found)])
        return np.concatenate(pieces, axis=1)

    def _used_places(self, found: Candidates) -> Bools:
        """(slot, place): where the padded outputs hold something."""
        return np.arange(found.outputs.shape[2]) < self._batch.sizes[found.examples, None]

    def _fill(self, candidates: Candidates, scorer: Scorer, request: Request) -> None:
        def work(thread: int) -> float:
            started = time.perf_counter()
            search = self._proposer, scorer, request, self.workspaces[thread]
            arguments = batch.examples, batch.targets, *search
            own = quota
            try:
                while self._tickets[0] < count:
                    run(batch.space, _find, *arguments, candidates, order, self._tickets, own)
                    own = max(quota, _first_quota(time.perf_counter() - started, own))
            finally:
                self._tickets[0] = count  # after an error or Ctrl-C, the other threads stop too
            return time.perf_counter() - started

        self._tickets[0] = 0
        batch, count = self._batch, len(candidates.examples)
        quota = 1 + int(_SECONDS_A_CALL / max(self._seconds_per_example, 1e-9))
        is_long = count > 1 and count * self._seconds_per_example > _SECONDS_WORTH_THREADS
        # The largest go first, so that no thread is left alone with one at the end.
        is_shared = is_long and self._threads.count > 1
        order = np.argsort(-batch.sizes[candidates.examples]) if is_shared else self._in_order
        self._seconds_per_example = sum(self._threads.on_each(work, None if is_long else 1)) / count


class KeptSearch:
    """A search for a few examples at a time, whose workspace and buffers serve call after call.

    It runs on the calling thread. Its scorers may differ only in their examples.
    """

    MOST_EXAMPLES = 16

    def __init__(self, batch: Batch, proposer: Proposer, scorer: Scorer, seed: int) -> None:
        self._space, self._proposer = batch.space, proposer
        self._workspace = batch.new_workspace(scorer)
        self._request = Request(seed, patience=_patience(batch, proposer))
        self._no_truths, self._targets = batch.examples.truths, batch.targets
        self._in_order, self._tickets = np.arange(self.MOST_EXAMPLES), np.zeros(1, np.int64)
        self._found: dict[int, Candidates] = {}  # by the number of examples

    def best(self, sizes: Ints, keys: Ints, scorer: Scorer) -> Ints:
        """The best proposal for each example, end to end."""
        listed, found = sizes.tolist(), self._found.get(len(sizes))
        if found is None or found.outputs.shape[2] < max(listed):
            shape = len(sizes), max(1, self._proposer.n_proposals())
            buffers = _new_buffers(self._space, shape, max(listed))
            found = self._found[len(sizes)] = Candidates(np.arange(len(sizes)), *buffers)
        bounds = np.array([0, *itertools.accumulate(listed)])
        examples, request = Examples(bounds, self._no_truths, keys), self._request
        self._tickets[0] = 0
        search = self._proposer, scorer, request, self._workspace
        _find(examples, self._targets, *search, found, self._in_order, self._tickets, len(sizes))
        if not request.has_shared_scores:
            self._request = request._replace(has_shared_scores=True)
        best: Ints = np.empty(sum(listed), found.outputs.dtype)
        _copy_best(found.outputs, found.margins, bounds, best)
        return best


def _new_buffers(space: Space, shape: tuple[int, int], largest: int) -> tuple[Any, ...]:
    """The arrays of `Candidates` after the first, for this many examples and candidates."""
    outputs: Ints = np.empty((*shape, largest), output_type(space))
    return outputs, *np.zeros((3, *shape)), np.zeros(shape, np.uint64), np.zeros(shape[0])


def _patience(batch: Batch, proposer: Proposer) -> int:
    return batch.patience if isinstance(proposer, LocalSearch) else 0


def _first_quota(seconds: float, last: int) -> int:
    """Until the time for an example is known, calls grow for as long as they stay short."""
    return last * 32 if seconds * 32 < _SECONDS_A_CALL else 1


@kernel
def _find(
    examples: Examples,
    targets: Targets,
    proposer: Proposer,
    scorer: Scorer,
    request: Request,
    workspace: Workspace,
    candidates: Candidates,
    order: Ints,
    tickets: Ints,
    quota: int,
) -> None:
    """Take up to `quota` slots from the queue that the threads share, and fill them."""
    if not request.has_shared_scores:
        scorer.score_shared(workspace.scores)
    for _ in range(quota):
        ticket = take_ticket(tickets)
        if ticket >= len(candidates.examples):
            return
        slot = order[ticket]
        example = candidates.examples[slot]
        scored = workspace.reading(example, scorer.score_example(example, workspace.scores))
        workspace.random.restart(request.seed, examples.keys[example])
        target = targets.between(examples.bounds[example], examples.bounds[example + 1])
        own = for_example(proposer, example)
        _search_example(examples, target, own, request, scored, candidates, slot)


@inline
def _search_example(
    examples: Examples,
    target: Targets,
    proposer: Proposer,
    request: Request,
    workspace: Workspace,
    found: Candidates,
    slot: int,
) -> None:
    space, scores, example = workspace.space, workspace.scores, found.examples[slot]
    size, truth = examples.output_size(example), examples.truths[examples.span(example)]
    scale, true_score = request.cost_scale, 0.0
    best, stop = np.inf, proposer.n_proposals()
    patience = request.patience or patience_of(proposer, space, size)
    if len(truth):
        true_score = _augment(space, target, truth, scale, scores)
    else:
        target.restrict(space, size, scores)
    if request.worst_losses:
        found.worst_losses[slot] = target.worst_loss(space, truth)
    for index in range(found.margins.shape[1]):
        margin, loss, distance, fingerprint = np.inf, 0.0, 0.0, np.uint64(0)
        if index < stop:
            if index > 0 and request.cost_decay != 1:
                change = scale * (request.cost_decay - 1)
                true_score = _augment(space, target, truth, change, scores)
                scale *= request.cost_decay
            y = found.outputs[slot, index, :size]
            is_best = proposer.propose(index, y, space, scores, workspace.random)
            loss = target.loss(space, truth, y)
            added = scale * target.added_cost(space, truth, y, loss)
            margin = true_score - space.score(y, scores) + added
            if margin - request.cost_scale * loss < best - MIN_GAIN:
                best = margin - request.cost_scale * loss
                stop = min(index + 1 + patience, proposer.n_proposals())
            # Other objectives than the margin also want outputs that score less.
            if is_best and (len(truth) == 0 or (scale > 0 and request.cost_decay == 1)):
                stop = index + 1
            if request.distances:
                distance = workspace.backward.distance(example, space, y, truth)
            if request.fingerprints:
                fingerprint = _hash_differences(y, truth)
        found.margins[slot, index], found.losses[slot, index] = margin, loss
        found.distances[slot, index], found.fingerprints[slot, index] = distance, fingerprint


@inline
def _augment(space: Space, target: Targets, truth: Ints, scale: float, scores: Scores) -> float:
    """Add `scale` times the cost to the scores, and return what the truth then scores."""
    target.add_cost(space, truth, scores, scale)
    return space.score(truth, scores)


@inline
def _hash_differences(y: Ints, truth: Ints) -> Hash:
    digest = np.uint64(0)
    for place in range(len(y)):
        if y[place] != truth[place]:
            digest = combine(combine(digest, place), y[place])
    return digest


@kernel
def _copy_best(outputs: Ints, margins: Floats, bounds: Ints, into: Ints) -> None:
    for slot in range(len(bounds) - 1):
        best = 0
        for index in range(margins.shape[1]):
            if margins[slot, index] < margins[slot, best]:
                best = index
        for place in range(bounds[slot + 1] - bounds[slot]):
            into[bounds[slot] + place] = outputs[slot, best, place]


@kernel
def _drop_forbidden(
    examples: Examples, scorer: Scorer, workspace: Workspace, found: Candidates
) -> None:
    scorer.score_shared(workspace.scores)
    for slot, example in enumerate(found.examples):
        space, size = for_example(workspace.space, example), examples.output_size(example)
        scores = scorer.score_example(example, workspace.scores)
        for index in range(found.margins.shape[1]):
            y = found.outputs[slot, index, :size]
            if found.margins[slot, index] < np.inf and space.score(y, scores) == -np.inf:
                found.margins[slot, index], found.losses[slot, index] = np.inf, 0.0
