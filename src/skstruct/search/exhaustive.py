"""Every output, for spaces small enough to list."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.search.protocol import Search
from skstruct.spaces.protocol import Space
from skstruct.spaces.scores import Scores

MAX_OUTPUTS = 100_000
MAX_CELLS = 50_000_000  # outputs times their size


class TooManyOutputsError(ValueError):
    """Says only the fact, for the remedy depends on why the outputs were wanted."""


@compiled_methods
class Listing(NamedTuple):
    """The outputs of each size that occurs, end to end."""

    counts: Ints  # by size
    starts: Ints  # by size
    cells: Ints

    def n_proposals(self, size: int) -> int:
        return int(self.counts[size])

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        start = self.starts[len(y)] + index * len(y)
        for place in range(len(y)):
            y[place] = self.cells[start + place]


def count_outputs(space: Space, sizes: Ints) -> Ints:
    """By size, for those that occur."""
    distinct, first_examples = np.unique(sizes, return_index=True)
    counts = np.zeros(int(sizes.max(initial=0)) + 1, np.int64)
    for size, example in zip(distinct.tolist(), first_examples, strict=True):
        limit = min(MAX_OUTPUTS, MAX_CELLS // max(size, 1))
        if (count := space.n_outputs(size)) > limit:
            raise TooManyOutputsError(
                f"example {example} has more than {limit:,} outputs, too many to list"
            )
        counts[size] = count
    return counts


def list_outputs(space: Space, sizes: Ints) -> Listing:
    counts, distinct = count_outputs(space, sizes), np.unique(sizes)
    lists = [np.array(list(space.outputs(size)), np.int32).ravel() for size in distinct.tolist()]
    starts = bounds_of(counts * np.arange(len(counts)))
    return Listing(counts, starts, np.concatenate([np.zeros(0, np.int32), *lists]))


def _finder(space: Space, sizes: Ints, restarts: int) -> Listing:
    try:
        return list_outputs(space, sizes)
    except TooManyOutputsError as error:
        raise TooManyOutputsError(f"{error}; choose a search other than 'exhaustive'") from None


EXHAUSTIVE = Search("exhaustive", _finder, covers="all")
