"""The best output that a mask allows, which stands in for the true output of a partial target."""

from dataclasses import replace

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.threads import Threads
from skstruct.inference.batch import Batch
from skstruct.inference.candidates import CandidateSearch, Request
from skstruct.inference.scores import Scorer
from skstruct.inference.search import Argmax, LocalSearch, Proposer
from skstruct.inference.space import Ability
from skstruct.validation.checks import require
from skstruct.validation.labels import ExampleError

_RESTARTS = 1, 20, 400  # most masks are met at the first try


class AllowedSearch:
    """Runs a proposer among the outputs that the masks of a batch allow."""

    def __init__(self, batch: Batch, proposer: Proposer, threads: Threads) -> None:
        self._batch = batch
        self._search = CandidateSearch(replace(batch, truths=None), proposer, threads)

    def fill(self, examples: Ints, scorer: Scorer, seed: int, truths: Ints) -> Ints:
        """Overwrite the partial ones among these examples' truths with the best that is found.

        Return the examples for which no allowed output was found, and whose truths stay.
        """
        missed, partial = [], examples[self._batch.are_partial[examples]]
        for found in self._search.find(partial, scorer, Request(seed)):
            margins = np.where(found.losses == 0, found.margins, np.inf)
            for slot, best in enumerate(margins.argmin(axis=1).tolist()):
                example = found.examples[slot]
                truth = truths[self._batch.examples.span(example)]
                if margins[slot, best] < np.inf:
                    truth[:] = found.outputs[slot, best, : len(truth)]
                else:
                    missed.append(example)
        return np.array(missed, np.int64)


def completed(batch: Batch, scorer: Scorer) -> Ints:
    """The batch's truths, with an allowed output for each partial one. If there is none, raise."""
    abilities, truths = batch.space.abilities(), batch.examples.truths.copy()
    require(Ability.FAVOUR in abilities, "this structure takes no partial outputs")
    is_exact = Ability.ARGMAX in abilities
    waiting: Ints = np.arange(len(batch))
    for proposer in [Argmax()] if is_exact else map(LocalSearch, _RESTARTS):
        waiting = AllowedSearch(batch, proposer, Threads(1)).fill(waiting, scorer, 0, truths)
    for example in waiting.tolist():
        if batch.masks is not None and batch.masks.is_latent:
            raise ValueError(f"the output of example {example} needs a part that is -inf")
        found = "no output" if is_exact else "search found no output that"
        raise ExampleError(f"{found} satisfies its partial annotation", example)
    return truths
