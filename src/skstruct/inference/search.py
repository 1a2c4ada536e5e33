"""Searches: ways to propose outputs of high score, in any space."""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, for_example, inline, optional_method
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores
from skstruct.inference.space import Ability, Space, begin, output_type, refine

MAX_OUTPUTS = 100_000  # of one example, for listing
FEW_OUTPUTS = 2048  # up to here, listing costs so little that it is preferred to a guess
MAX_BEAM = 1000
_MAX_CELLS = 50_000_000  # outputs times their size
_MAX_CELLS_IN_ALL = 4 * _MAX_CELLS
# A local search ends long before this, unless scores are so large that rounding passes for a
# gain. Compiled code cannot be interrupted, so it must not be able to loop for ever.
_MAX_ROUNDS = 10_000

# Where the first local search starts: a random output, the space's `guess`, or what `y` holds.
DRAWN, GUESSED, GIVEN = range(3)

Named = TypeVar("Named")


class Proposer(Protocol):
    """The compiled half of a search: a `NamedTuple` that proposes outputs one at a time."""

    def n_proposals(self) -> int:
        """How many outputs it proposes. If that differs by example, it has `at`, as a space may."""

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> Any:
        """Overwrite `y` with the proposal of this index. They are asked for in order.

        It may return `True` to say that no later one could score more.
        """


@dataclass(frozen=True)
class Search:
    name: str
    # From a space, the size of each example and the number of restarts.
    proposer: Callable[[Space, Ints, int], Proposer]
    # An exact search proposes the best output, and an exhaustive one proposes every output.
    kind: Literal["randomized", "exact", "exhaustive"] = "randomized"
    # Whether it is loss-augmented in training: it then searches on the score plus the cost.
    augments: bool = False
    needs: Ability = Ability.NONE

    def suits(self, space: Space) -> bool:
        return self.needs in space.abilities()


@compiled_methods
class Argmax(NamedTuple):
    """The best output, by the space's own algorithm."""

    proposals: int = 1  # Numba has no named tuple without fields

    def n_proposals(self) -> int:
        return self.proposals

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.argmax(y, scores)


@compiled_methods
class LocalSearch(NamedTuple):
    """Randomized greedy search (the paper's Algorithm 2): improve each random output in turn.

    An example with more than `small` unary scores is large. Its search may start from a guess, and
    its patience falls in proportion to its size. `restarts.py` chooses these settings.
    """

    restarts: int
    max_rounds: int = _MAX_ROUNDS
    first: int = DRAWN
    small: int = 0  # if 0, no example is large
    least_patience: int = 0

    def n_proposals(self) -> int:
        return self.restarts

    def patience(self, space: Space, size: int) -> int:
        if self.small == 0:
            return self.restarts
        n_scores = max(_n_scores(space, size), self.small)
        return max(self.restarts * self.small // n_scores, self.least_patience)

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> bool:
        start = self.first if index == 0 else DRAWN
        if start == GUESSED and _n_scores(space, len(y)) > self.small:
            if _guess(space, y, scores):
                return True
        elif start == GIVEN:
            _resume(space, y, scores)
        else:
            start = DRAWN
            space.draw(y, random)
            if self.max_rounds > 0:
                begin(space, y, scores)
        for _ in range(self.max_rounds):
            if not space.improve(y, scores) > 0:
                break
        return index == 0 and self.max_rounds > 0 and start != GUESSED and refine(space, y, scores)


@optional_method("patience")
def patience_of(proposer: Proposer, space: Space, size: int) -> int:
    """After how many proposals in a row that bring nothing better the search stops."""
    return proposer.n_proposals()


@optional_method("guess")
def _guess(space: Space, y: Ints, scores: Scores) -> bool:
    return False


@optional_method("resume")
def _resume(space: Space, y: Ints, scores: Scores) -> None:
    begin(space, y, scores)


@inline
def _n_scores(space: Space, size: int) -> int:
    n_rows, width, _, _ = space.extents(size)
    return max(n_rows * width, size)


@compiled_methods
class Beam(NamedTuple):
    """The outputs that one beam search ends with, best first. The last repeats if they are few."""

    width: int

    @staticmethod
    def create(width: int) -> "Beam":
        if width > MAX_BEAM:
            raise ValueError(f"a beam holds at most {MAX_BEAM:,} outputs, not {width:,}")
        return Beam(width)

    def n_proposals(self) -> int:
        return self.width

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        if index == 0:
            space.search_beam(len(y), self.width, scores)
        space.read_beam(index, y)


@compiled_methods
class Samples(NamedTuple):
    """Draws from p(y) ∝ exp score(y), by the space's own algorithm."""

    draws: int

    def n_proposals(self) -> int:
        return self.draws

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.sample(y, scores, index == 0, random)


@compiled_methods
class OwnProposals(NamedTuple):
    """Draws from the space's own proposal distribution, the paper's R(w, x)."""

    draws: int

    def n_proposals(self) -> int:
        return self.draws

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.propose(y, scores, random)


@compiled_methods
class Listing(NamedTuple):
    """Every output. Examples with the same outputs share one list."""

    counts: Ints  # (example,)
    starts: Ints  # (example,): where its list starts in `cells`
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


class TooManyOutputsError(ValueError):
    """Says only the fact, since the remedy depends on why the outputs were wanted."""


def list_outputs(space: Space, sizes: Ints, examples: Ints | None = None) -> Listing:
    """The outputs of these examples, or of all."""
    check_listable(space, sizes, examples)
    chosen = slice(None) if examples is None else examples
    firsts, groups = np.unique(_representatives(space, sizes, examples), return_inverse=True)
    lists: list[Ints] = [
        np.array(list(for_example(space, i).outputs(int(sizes[i]))), output_type(space))
        for i in firsts.tolist()
    ]
    counts, starts = np.zeros((2, len(sizes)), np.int64)
    counts[chosen] = np.array(list(map(len, lists)), np.int64)[groups]
    starts[chosen] = bounds_of([outputs.size for outputs in lists])[groups]
    cells = np.concatenate([np.zeros(0, np.int32), *lists], axis=None)
    return Listing(counts, starts, cells, int(counts.max(initial=0)))


def check_listable(space: Space, sizes: Ints, examples: Ints | None = None) -> None:
    n_cells = 0.0
    for example, count in output_counts(space, sizes, examples):
        if count > (limit := min(MAX_OUTPUTS, _MAX_CELLS // max(int(sizes[example]), 1))):
            raise TooManyOutputsError(
                f"example {example} has more than {limit:,} outputs, too many to list"
            )
        if (n_cells := n_cells + count * sizes[example]) > _MAX_CELLS_IN_ALL:
            raise TooManyOutputsError(
                f"the first {example + 1:,} examples have too many outputs to list"
            )


def output_counts(
    space: Space, sizes: Ints, examples: Ints | None = None
) -> Iterator[tuple[int, float]]:
    """One of each group of examples that have the same outputs, and how many those are."""
    for example in np.unique(_representatives(space, sizes, examples)).tolist():
        yield example, for_example(space, example).n_outputs(int(sizes[example]))


def count_outputs(outputs: Iterable[Any]) -> float:
    """`n_outputs` for a space that can only list them. Past the limit it is infinite."""
    count = sum(1 for _ in itertools.islice(outputs, MAX_OUTPUTS + 1))
    return count if count <= MAX_OUTPUTS else np.inf


def _representatives(space: Space, sizes: Ints, examples: Ints | None) -> Ints:
    """For each of these examples, the first of them that has the same outputs."""
    examples = np.arange(len(sizes)) if examples is None else examples
    if not hasattr(space, "at"):
        _, firsts, groups = np.unique(sizes[examples], return_index=True, return_inverse=True)
        return examples[firsts[groups]]
    if not hasattr(space, "outputs_key"):
        return examples
    first: dict[Hashable, int] = {}
    keys = {i: (int(sizes[i]), space.at(i).outputs_key()) for i in examples.tolist()}
    return np.array([first.setdefault(key, example) for example, key in keys.items()], int)


def _list_for_search(space: Space, sizes: Ints, restarts: int) -> Listing:
    try:
        return list_outputs(space, sizes)
    except TooManyOutputsError as error:
        raise TooManyOutputsError(f"{error}; choose a search other than 'exhaustive'") from None


GREEDY = Search("greedy", lambda space, sizes, restarts: LocalSearch(restarts))
AUGMENTED = Search("augmented", GREEDY.proposer, augments=True, needs=Ability.ROUGH_COST)
UNIFORM = Search(
    "uniform", lambda space, sizes, restarts: LocalSearch(restarts, 0), needs=Ability.DRAW
)
EXACT = Search("exact", lambda space, sizes, restarts: Argmax(), "exact", needs=Ability.ARGMAX)
EXHAUSTIVE = Search("exhaustive", _list_for_search, "exhaustive", needs=Ability.LIST)
BEAM = Search(
    "beam", lambda space, sizes, width: Beam.create(width), augments=True, needs=Ability.BEAM
)
PROPOSAL = Search(
    "proposal", lambda space, sizes, restarts: OwnProposals(restarts), needs=Ability.PROPOSE
)
SEARCHES = {
    own.name: own for own in (BEAM, GREEDY, AUGMENTED, UNIFORM, EXACT, EXHAUSTIVE, PROPOSAL)
}


def prediction_searches(space: Space) -> list[Search]:
    """The searches that work on a space, with the exact one first."""
    usable = [search for search in SEARCHES.values() if search.suits(space)]
    return sorted(usable, key=lambda search: search.kind != "exact")


def pick(
    option: str, name: str, known: Mapping[str, Named], usable: list[str], context: str
) -> Named:
    """What an option names, or for "auto" the first usable one. An error lists the usable ones."""
    if isinstance(name, str) and name == "auto":
        return known[usable[0]]
    named = look_up(option, name, known)
    if name not in usable:
        raise ValueError(f"{option} {name!r} does not work with {context}; use {either(usable)}")
    return named


def look_up(option: str, name: str, known: Mapping[str, Named]) -> Named:
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"unknown {option} {name!r}; use {either(known)}")
    return known[name]


def either(names: Collection[str]) -> str:
    *others, last = map(repr, dict.fromkeys(names))
    return f"{', '.join(others)} or {last}" if others else last
