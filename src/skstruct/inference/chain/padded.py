"""The chain's algorithms straight on a padded batch, with scores for the first and last labels.

`given` spends longer on checking and laying out a small batch than its kernels take, so
`compat.torchcrf` uses this instead; `benchmarks/layers.py` times both. Bad input gives `None`, and
`given` is then asked to name the fault.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.threads import Threads
from skstruct.inference.chain.costs import Costs
from skstruct.inference.chain.space import Chain
from skstruct.inference.scores import Scores
from skstruct.inference.shapes import LARGEST_SCORE


@compiled_methods
class PaddedChains(NamedTuple):
    emissions: Floats  # (example, position, label)
    transitions: Floats  # (previous, label); then a row for the first label, and one for the last
    lengths: Ints  # of at least 1

    def losses(self, tags: Ints, n_threads: int) -> tuple[Floats, Floats, Floats] | None:
        """−log p(tags) of each example, and its gradients by emissions and by transitions."""
        losses, dtype = np.empty(len(tags), self.emissions.dtype), self.emissions.dtype
        slopes = (
            np.zeros_like(self.emissions),
            np.empty((len(tags), *self.transitions.shape), dtype),
        )
        is_sound = self._run(_differentiate, n_threads, 2, tags, losses, *slopes)
        return (losses, *slopes) if is_sound else None

    def best(self, n_threads: int) -> Ints | None:
        """(example, position)."""
        tags = np.empty(self.emissions.shape[:2], np.int64)
        return tags if self._run(_decode, n_threads, 1, tags) else None

    def _run(
        self, work: Callable[..., bool], n_threads: int, n_tables: int, *arrays: object
    ) -> bool:
        _, length, n_labels = self.emissions.shape

        def on_thread(thread: int) -> bool:
            chain = Chain.create(Costs.uniform(n_labels), length)
            tables = [chain.new_scores() for _ in range(n_tables)]
            return work(self, thread, n_threads, chain, *tables, *arrays)

        with Threads(n_threads) as threads:
            return all(threads.on_each(on_thread))

    def read_transitions(self, scores: Scores) -> bool:
        """Whether all transitions are valid scores."""
        is_valid = True
        for row in range(len(self.transitions)):
            for label in range(self.transitions.shape[1]):
                is_valid &= self.transitions[row, label] <= LARGEST_SCORE
                if row < self.transitions.shape[1]:
                    scores.pair[row, label] = self.transitions[row, label]
        return is_valid

    def read_example(self, example: int, scores: Scores) -> bool:
        """Whether its emissions are valid scores."""
        n_invalid, last, n_labels = 0, self.lengths[example] - 1, self.transitions.shape[1]
        for position in range(last + 1):
            own, into = self.emissions[example, position], scores.unary[position]
            for label in range(np.uint64(n_labels)):
                into[label] = own[label]
                n_invalid += not into[label] <= LARGEST_SCORE
        for label in range(n_labels):
            scores.unary[0, label] += self.transitions[n_labels, label]
            scores.unary[last, label] += self.transitions[n_labels + 1, label]
        return n_invalid == 0


@kernel
def _decode(
    batch: PaddedChains, first: int, step: int, chain: Chain, scores: Scores, tags: Ints
) -> bool:
    is_sound = batch.read_transitions(scores)
    for example in range(first, len(tags), step):
        is_sound &= batch.read_example(example, scores)
        y = tags[example, : batch.lengths[example]]
        chain.argmax(y, scores)
        is_sound &= chain.forward[len(y) - 1, y[-1]] > -np.inf
    return is_sound


@kernel
def _differentiate(
    batch: PaddedChains,
    first: int,
    step: int,
    chain: Chain,
    scores: Scores,
    counts: Scores,
    tags: Ints,
    losses: Floats,
    by_emission: Floats,
    by_transition: Floats,
) -> bool:
    is_sound, n_labels = batch.read_transitions(scores), chain.n_labels()
    for example in range(first, len(tags), step):
        y = tags[example, : batch.lengths[example]]
        for label in y:
            is_sound &= 0 <= label < n_labels
        if not (is_sound and batch.read_example(example, scores)):
            return False
        losses[example] = chain.marginals(len(y), scores, counts) - chain.score(y, scores)
        is_sound &= losses[example] < np.inf
        chain.visit(y, y[:0], -1.0, counts)
        for position in range(len(y)):
            for label in range(np.uint64(n_labels)):
                by_emission[example, position, label] = counts.unary[position, label]
        for label in range(n_labels):
            for following in range(n_labels):
                by_transition[example, label, following] = counts.pair[label, following]
            by_transition[example, n_labels, label] = counts.unary[0, label]
            by_transition[example, n_labels + 1, label] = counts.unary[len(y) - 1, label]
    return is_sound
