"""Prediction: the best of the outputs that a search finds (the paper's eq. 10)."""

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.learning.problem import Problem
from skstruct.learning.rivals import Request, RivalFinder, Rivals
from skstruct.search import Finder


class Predictions:
    """Searches for the best outputs, under any weights, of any of a problem's examples."""

    def __init__(self, problem: Problem, finder: Finder, threads: Threads, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self._finder = RivalFinder(problem, finder, threads)

    def decode(self, weights: Floats, examples: Ints) -> Ints:
        """The outputs of these examples, end to end."""
        pieces = [np.zeros(0, np.int32)]
        for rivals in self._finder.find(examples, weights, Request(self.seed)):
            best = rivals.outputs[np.arange(len(rivals.examples)), rivals.margins.argmin(axis=1)]
            pieces.append(best[_used_places(rivals, self.problem)])
        return np.concatenate(pieces)


def decode(problem: Problem, weights: Floats, finder: Finder, threads: Threads, seed: int) -> Ints:
    """The predicted outputs of all examples, end to end."""
    return Predictions(problem, finder, threads, seed).decode(weights, np.arange(len(problem)))


def propose_all(
    problem: Problem, weights: Floats, finder: Finder, threads: Threads, seed: int
) -> Ints:
    """(proposal, place): every proposal of a finder that makes as many for each example."""
    pieces: list[Ints] = [np.zeros((finder.n_proposals(), 0), np.int32)]
    everything = np.arange(len(problem))
    for rivals in RivalFinder(problem, finder, threads).find(everything, weights, Request(seed)):
        pieces.append(rivals.outputs.swapaxes(0, 1)[:, _used_places(rivals, problem)])
    return np.concatenate(pieces, axis=1)


def _used_places(rivals: Rivals, problem: Problem) -> Bools:
    """(batch, place): where the padded outputs hold something."""
    return np.arange(rivals.outputs.shape[2]) < problem.sizes[rivals.examples, None]
