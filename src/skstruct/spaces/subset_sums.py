"""Sums over all subsets whose size lies in a range, under scores on single elements."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.exponentials import log_add, share
from skstruct.compiled.jit import compiled_methods
from skstruct.spaces.scores import Scores


@compiled_methods
class SubsetSums(NamedTuple):
    """Forward-backward over the number of elements taken so far."""

    # Without an upper limit, counting stops at the least size: the last count means "or more".
    open_ended: bool
    forward: Floats  # scratch: (elements seen, count), the log of the summed weight
    reaching: Floats  # scratch: the probability of each count at the element in hand

    @staticmethod
    def create(n_elements: int, least: int, most: int | None) -> "SubsetSums":
        open_ended = most is None or most >= n_elements
        n_counts = min(least if open_ended or most is None else most, n_elements) + 1
        return SubsetSums(open_ended, np.zeros((n_elements + 1, n_counts)), np.zeros(n_counts))

    def marginals(self, size: int, least: int, scores: Scores, into: Scores) -> float:
        top = len(self.reaching) - 1
        for count in range(top + 1):
            self.forward[0, count] = -np.inf if count else 0.0
        for element in range(size):
            for count in range(top + 1):
                skipped, entered, stayed = self._ways(element, count, scores)
                self.forward[element + 1, count] = log_add(skipped, log_add(entered, stayed))
        log_partition = -np.inf
        for count in range(least, top + 1):
            log_partition = log_add(log_partition, self.forward[size, count])
        for count in range(top + 1):
            ending = self.forward[size, count] if count >= least else -np.inf
            self.reaching[count] = share(ending, log_partition)
        into.clear(1, size)
        for element in range(size - 1, -1, -1):
            into.unary[0, element] = min(self._step_back(element, scores), 1.0)
        return log_partition

    def _ways(self, element: int, count: int, scores: Scores) -> tuple[float, float, float]:
        """To reach a count: skip the element, take it from one below, or take it at the top."""
        skipped, score = self.forward[element, count], scores.unary[0, element]
        entered = self.forward[element, count - 1] + score if count else -np.inf
        is_top = self.open_ended and count == len(self.reaching) - 1
        return skipped, entered, skipped + score if is_top else -np.inf

    def _step_back(self, element: int, scores: Scores) -> float:
        """Move `reaching` to before an element, and return the probability of taking it."""
        taken = 0.0
        for count in range(len(self.reaching)):
            _, entered, stayed = self._ways(element, count, scores)
            whole, mass = self.forward[element + 1, count], self.reaching[count]
            moved = mass * share(entered, whole)
            taken += moved + mass * share(stayed, whole)
            if count:
                self.reaching[count] -= moved
                self.reaching[count - 1] += moved
        return taken
