"""Every output, for spaces small enough to list."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, for_example
from skstruct.compiled.random import Stream
from skstruct.search.protocol import Search
from skstruct.spaces.protocol import Ability, Space, output_type
from skstruct.spaces.scores import Scores

MAX_OUTPUTS = 100_000
MAX_CELLS = 50_000_000  # outputs times their size
_MAX_CELLS_IN_ALL = 4 * MAX_CELLS


class TooManyOutputsError(ValueError):
    """Says only the fact, for the remedy depends on why the outputs were wanted."""


@compiled_methods
class Listing(NamedTuple):
    """The outputs of each variety of example, end to end."""

    counts: Ints  # by example
    starts: Ints  # by example
    cells: Ints
    n_listed: int  # for the example at hand, or else the most for any
    start: int = 0

    def at(self, example: int) -> "Listing":
        listed = self.counts[example], self.starts[example]
        return Listing(self.counts, self.starts, self.cells, *listed)

    def n_proposals(self) -> int:
        return self.n_listed

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        for place in range(len(y)):
            y[place] = self.cells[self.start + index * len(y) + place]


def representatives(space: Space, sizes: Ints) -> Ints:
    """For each example, the first that has the same outputs."""
    if not hasattr(space, "at"):
        _, firsts, varieties = np.unique(sizes, return_index=True, return_inverse=True)
        return firsts[varieties]
    if not hasattr(space, "variety"):
        return np.arange(len(sizes))
    first: dict[Hashable, int] = {}
    keys = ((size, space.at(example).variety()) for example, size in enumerate(sizes.tolist()))
    return np.array([first.setdefault(key, example) for example, key in enumerate(keys)], int)


def output_counts(space: Space, sizes: Ints) -> Iterator[tuple[int, float]]:
    """One example of each variety, and how many outputs it has."""
    for example in np.unique(representatives(space, sizes)).tolist():
        yield example, for_example(space, example).n_outputs(int(sizes[example]))


def check_listable(space: Space, sizes: Ints) -> None:
    n_cells = 0.0
    for example, count in output_counts(space, sizes):
        if count > (limit := min(MAX_OUTPUTS, MAX_CELLS // max(int(sizes[example]), 1))):
            raise TooManyOutputsError(
                f"example {example} has more than {limit:,} outputs, too many to list"
            )
        if (n_cells := n_cells + count * sizes[example]) > _MAX_CELLS_IN_ALL:
            raise TooManyOutputsError(
                f"the first {example + 1:,} examples have too many outputs to list"
            )


def list_outputs(space: Space, sizes: Ints) -> Listing:
    check_listable(space, sizes)
    examples, varieties = np.unique(representatives(space, sizes), return_inverse=True)
    lists = [_list(for_example(space, i), int(sizes[i])) for i in examples.tolist()]
    counts = np.array(list(map(len, lists)), np.int64)[varieties]
    starts = bounds_of([outputs.size for outputs in lists])[varieties]
    cells = np.concatenate([np.zeros(0, np.int32), *lists], axis=None)
    return Listing(counts, starts, cells, int(counts.max(initial=0)))


def _list(space: Space, size: int) -> Ints:
    return np.array(list(space.outputs(size)), output_type(space))


def _finder(space: Space, sizes: Ints, restarts: int) -> Listing:
    try:
        return list_outputs(space, sizes)
    except TooManyOutputsError as error:
        raise TooManyOutputsError(f"{error}; choose a search other than 'exhaustive'") from None


EXHAUSTIVE = Search("exhaustive", _finder, covers="all", needs=Ability.LIST)
