"""Ways to find outputs of high score in any space. They know nothing of features or weights."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, for_example
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores
from skstruct.inference.space import Ability, Space, output_type


class Proposer(Protocol):
    """The compiled half of a search: a `NamedTuple` that proposes outputs one at a time."""

    def n_proposals(self) -> int:
        """How many outputs it proposes. If that differs by example, it has `at`, as a space may."""

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        """Overwrite `y` with the proposal of this index. They are asked for in order."""


@dataclass(frozen=True)
class Search:
    name: str
    # From a space, the size of each example and the number of restarts.
    proposer: Callable[[Space, Ints, int], Proposer]
    # What the proposals are sure to include.
    covers: Literal["nothing", "best", "all"] = "nothing"
    # Whether, in training, it climbs on the score plus the part-wise cost.
    augments: bool = False
    needs: Ability = Ability.NONE

    def suits(self, space: Space) -> bool:
        return self.needs in space.abilities()


@compiled_methods
class Argmax(NamedTuple):
    proposals: int = 1  # Numba has no named tuple without fields

    def n_proposals(self) -> int:
        return self.proposals

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.argmax(y, scores)


EXACT = Search(
    "exact",
    lambda space, sizes, restarts: Argmax(),
    covers="best",
    needs=Ability.ARGMAX,
)


# Searches end by themselves long before this, unless scores are so large that rounding passes for
# a gain. Compiled code cannot be interrupted, so it must not be able to loop for ever.
_MOST_ROUNDS = 10_000


@compiled_methods
class LocalSearch(NamedTuple):
    """Draws uniform starts, and improves each until no move helps."""

    restarts: int
    most_rounds: int = _MOST_ROUNDS

    def n_proposals(self) -> int:
        return self.restarts

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        space.draw(y, random)
        if self.most_rounds > 0:
            space.begin(y, scores)
        for _ in range(self.most_rounds):
            if not space.improve(y, scores) > 0:
                break


GREEDY = Search("greedy", lambda space, sizes, restarts: LocalSearch(restarts))
AUGMENTED = Search("augmented", GREEDY.proposer, augments=True, needs=Ability.ROUGH_COST)
UNIFORM = Search(
    "uniform",
    lambda space, sizes, restarts: LocalSearch(restarts, most_rounds=0),
    needs=Ability.DRAW,
)


@compiled_methods
class Samples(NamedTuple):
    draws: int

    def n_proposals(self) -> int:
        return self.draws

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.sample(y, scores, index == 0, random)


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


def _proposer(space: Space, sizes: Ints, restarts: int) -> Listing:
    try:
        return list_outputs(space, sizes)
    except TooManyOutputsError as error:
        raise TooManyOutputsError(f"{error}; choose a search other than 'exhaustive'") from None


EXHAUSTIVE = Search("exhaustive", _proposer, covers="all", needs=Ability.LIST)


SEARCHES = {search.name: search for search in (GREEDY, AUGMENTED, UNIFORM, EXACT, EXHAUSTIVE)}
