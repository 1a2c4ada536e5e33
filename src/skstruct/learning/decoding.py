"""Prediction: the best of the outputs that a search finds (the paper's eq. 10)."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.threads import Threads
from skstruct.learning.problem import Problem
from skstruct.learning.rivals import Request, RivalFinder
from skstruct.search import Finder


def decode(problem: Problem, weights: Floats, finder: Finder, threads: Threads, seed: int) -> Ints:
    """The predicted outputs, end to end."""
    bounds = problem.examples.bounds
    decoded = np.empty(bounds[-1], np.int32)
    everything = np.arange(len(problem))
    for rivals in RivalFinder(problem, finder, threads).find(everything, weights, Request(seed)):
        _gather(rivals.outputs, rivals.margins.argmin(axis=1), rivals.examples, bounds, decoded)
    return decoded


@kernel
def _gather(outputs: Ints, chosen: Ints, examples: Ints, bounds: Ints, decoded: Ints) -> None:
    for slot, example in enumerate(examples):
        for place in range(bounds[example + 1] - bounds[example]):
            decoded[bounds[example] + place] = outputs[slot, chosen[slot], place]


def propose_all(
    problem: Problem, weights: Floats, finder: Finder, threads: Threads, seed: int
) -> Ints:
    """(proposal, place): every proposal of a finder that makes as many for each example."""
    examples = problem.examples
    proposals = np.empty((finder.n_proposals(0), examples.bounds[-1]), np.int32)
    everything = np.arange(len(problem))
    for rivals in RivalFinder(problem, finder, threads).find(everything, weights, Request(seed)):
        for rival, decoded in enumerate(proposals):
            chosen = np.full(len(rivals.examples), rival)
            _gather(rivals.outputs, chosen, rivals.examples, examples.bounds, decoded)
    return proposals
