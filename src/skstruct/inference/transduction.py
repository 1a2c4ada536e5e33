"""Transductions: each input symbol writes a chunk of output symbols, which may be empty.

An input symbol with one of its chunks is a *graphone* (Bisani and Ney 2008). Scores may depend on
what was written before, which no chart of modest size can hold, so the search is a beam.
"""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, outline, widened
from skstruct.compiled.random import Stream, combine
from skstruct.inference.scores import Extents
from skstruct.inference.search import MAX_BEAM
from skstruct.inference.space import MIN_GAIN, Ability

# Two words of slots, the latest in the lowest. One has three output symbols and then the last
# graphone, and the other has three vowels. Saved models depend on this.
History: TypeAlias = tuple[int, int]
SLOT_BITS = 15
SLOT = (1 << SLOT_BITS) - 1
_THREE_SLOTS = (1 << 3 * SLOT_BITS) - 1

_MOVE_WIDTH = 4


class HistoryScores(Protocol):
    """The scores of one input. Those that depend on a history are made on demand."""

    @property
    def unary(self) -> Floats:
        """(position, the graphone's rank among those of its symbol)."""

    def turn_to(self, position: int, history: History) -> None: ...

    def after_history(self, graphone: int) -> float:
        """What a graphone adds to its unary score, where `turn_to` last said."""


class HistoryVisitor(Protocol):
    def add_unary(self, position: int, graphone: int, amount: float) -> None: ...

    def part(self, position: int, nodes: tuple[int, int, int, int], amount: float) -> float:
        """A graphone after a history, as (graphone, *history, 0)."""


@compiled_methods
class Chunks(NamedTuple):
    """What each graphone writes."""

    symbols: Ints  # (graphone, place), padded with 0
    is_vowel: Bools  # (output symbol,)

    def extended(self, history: History, graphone: int) -> History:
        recent, vowels = history
        for symbol in self.symbols[graphone]:
            if symbol == 0:
                break
            recent = (recent & _THREE_SLOTS) << SLOT_BITS | widened(symbol) & SLOT
            if self.is_vowel[symbol]:
                vowels = (vowels << SLOT_BITS | widened(symbol) & SLOT) & _THREE_SLOTS
        return recent & _THREE_SLOTS | ((widened(graphone) + 1) & SLOT) << 3 * SLOT_BITS, vowels

    def spell(self, y: Ints, into: Ints) -> int:
        """Write the output symbols of `y`, and return their number."""
        count = 0
        for graphone in y:
            for symbol in self.symbols[graphone]:
                if symbol == 0:
                    break
                into[count] = symbol
                count += 1
        return count


@compiled_methods
class Prefixes(NamedTuple):
    """The beam. Its prefixes are sorted by score, and no two spell the same.

    A first axis of 2 holds those of even positions and of odd ones.
    """

    scores: Floats  # (2, rank)
    spellings: Ints  # (2, rank): hashes
    histories: Ints  # (2, rank, 2)
    links: Ints  # (position, rank, 2): the rank of the prefix before, and the graphone
    counts: Ints  # (2,)
    tried: Ints  # scratch: the graphones of one position

    @staticmethod
    def create(longest: int) -> "Prefixes":
        shape = 2, MAX_BEAM
        by_rank = np.zeros(shape), np.zeros(shape, np.uint64), np.zeros((*shape, 2), np.int64)
        links = np.zeros((longest, MAX_BEAM, 2), np.int32)
        return Prefixes(*by_rank, links, np.zeros(2, np.int64), np.zeros(MAX_BEAM, np.int64))

    def history(self, side: int, rank: int) -> History:
        return widened(self.histories[side, rank, 0]), widened(self.histories[side, rank, 1])

    def offer(
        self, position: int, width: int, link: tuple[int, int], score: float, chunks: Chunks
    ) -> None:
        """Keep a longer prefix if it is among the best, and the best of its spelling."""
        side = position % 2
        count = self.counts[side]
        if count == width and not score > self.scores[side, count - 1]:
            return
        spelling = self.spellings[1 - side, link[0]]
        for symbol in chunks.symbols[link[1]]:
            spelling = combine(spelling, symbol) if symbol else spelling
        rank = 0
        while rank < min(count, width - 1) and self.spellings[side, rank] != spelling:
            rank += 1
        if rank == count:
            self.counts[side] += 1
        elif not score > self.scores[side, rank]:
            return
        while rank > 0 and score > self.scores[side, rank - 1]:
            self.scores[side, rank] = self.scores[side, rank - 1]
            self.spellings[side, rank] = self.spellings[side, rank - 1]
            for end in range(2):
                self.links[position, rank, end] = self.links[position, rank - 1, end]
            rank -= 1
        self.scores[side, rank], self.spellings[side, rank] = score, spelling
        self.links[position, rank, 0], self.links[position, rank, 1] = link


@compiled_methods
class Transduction(NamedTuple):
    """`y[position]` is a graphone of the input symbol there.

    The loss is the edit distance between what two outputs spell, up to the truth's length. So it is
    0 for another alignment of the truth. Searches are led by the number of wrong graphones.
    """

    choices: Ints  # (place, 2): the first graphone of each input symbol, and how many it has
    bounds: Ints  # (example + 1,): where its places start
    start: int  # of the example at hand
    chunks: Chunks
    prefixes: Prefixes
    scratch: Ints  # (3, place in a spelling)

    @staticmethod
    def create(choices: Ints, bounds: Ints, chunks: Chunks) -> "Transduction":
        choices.setflags(write=False)  # so that threads share it
        longest = int(np.diff(bounds).max(initial=0))
        scratch = np.zeros((3, longest * chunks.symbols.shape[1] + 1), np.int32)
        return Transduction(choices, bounds, 0, chunks, Prefixes.create(longest), scratch)

    def at(self, example: int) -> "Transduction":
        start = widened(self.bounds[example])
        return Transduction(
            self.choices, self.bounds, start, self.chunks, self.prefixes, self.scratch
        )

    def graphones_at(self, position: int) -> tuple[int, int]:
        """The first, and how many there are."""
        place = self.start + position
        return widened(self.choices[place, 0]), widened(self.choices[place, 1])

    def search_beam(self, size: int, width: int, scores: HistoryScores) -> None:
        _search_beam(self, size, width, scores)

    def read_beam(self, rank: int, y: Ints) -> None:
        rank = min(rank, widened(self.prefixes.counts[(len(y) - 1) % 2]) - 1)
        for position in range(len(y) - 1, -1, -1):
            y[position] = self.prefixes.links[position, rank, 1]
            rank = widened(self.prefixes.links[position, rank, 0])

    def draw(self, y: Ints, random: Stream) -> None:
        for position in range(len(y)):
            first, count = self.graphones_at(position)
            y[position] = first + random.below(count)

    def improve(self, y: Ints, scores: HistoryScores) -> float:
        """The one move goes to the best output of a narrow beam."""
        best = self.scratch[0, : len(y)]
        self.search_beam(len(y), widened(_MOVE_WIDTH), scores)
        self.read_beam(widened(0), best)
        gain = self.score(best, scores) - self.score(y, scores)
        if not gain > MIN_GAIN:
            return 0.0
        self.read_beam(widened(0), y)
        return gain

    def score(self, y: Ints, scores: HistoryScores) -> float:
        score, history = 0.0, (widened(0), widened(0))
        for position in range(len(y)):
            graphone = widened(y[position])
            scores.turn_to(position, history)
            score += scores.unary[position, graphone - self.graphones_at(position)[0]]
            score += scores.after_history(graphone)
            history = self.chunks.extended(history, graphone)
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: HistoryVisitor) -> None:
        history = other_history = widened(0), widened(0)
        for position in range(len(y)):
            graphone = widened(y[position])
            differs = len(other) == 0 or graphone != other[position]
            if differs:
                visitor.add_unary(position, graphone, amount)
            if differs or history != other_history:
                visitor.part(position, (graphone, history[0], history[1], widened(0)), amount)
            history = self.chunks.extended(history, graphone)
            if len(other):
                other_history = self.chunks.extended(other_history, widened(other[position]))

    def loss(self, truth: Ints, y: Ints) -> float:
        true = self.scratch[0, : self.chunks.spell(truth, self.scratch[0])]
        other = self.scratch[1, : self.chunks.spell(y, self.scratch[1])]
        return float(min(_edit_distance(true, other, self.scratch[2]), max(len(true), 1)))

    def worst_loss(self, truth: Ints) -> float:
        return float(max(self.chunks.spell(truth, self.scratch[0]), 1))

    def add_cost(self, truth: Ints, scores: HistoryScores, scale: float) -> None:
        for position in range(len(truth)):
            scores.unary[position, truth[position] - self.graphones_at(position)[0]] -= scale

    def added_cost(self, truth: Ints, y: Ints, loss: float) -> float:
        cost = 0.0
        for position in range(len(truth)):
            cost += y[position] != truth[position]
        return cost

    def extents(self, size: int) -> Extents:
        return size, 0, 0, 0

    def abilities(self) -> Ability:
        return Ability.DRAW | Ability.ROUGH_COST | Ability.BEAM

    def new_scores(self) -> None:
        return None


@outline
def _search_beam(space: Transduction, size: int, width: int, scores: HistoryScores) -> None:
    """Extend each prefix by the `width` graphones of the highest unary scores."""
    beam = space.prefixes
    beam.counts[1], beam.scores[1, 0], beam.spellings[1, 0] = 1, 0.0, 0
    beam.histories[1, 0, 0] = beam.histories[1, 0, 1] = 0
    for position in range(size):
        side, (first, count) = position % 2, space.graphones_at(position)
        tried = beam.tried[: min(count, width)]
        _select_highest(scores.unary[position, :count], tried)
        beam.counts[side] = 0
        for rank in range(beam.counts[1 - side]):
            scores.turn_to(position, beam.history(1 - side, rank))
            for choice in tried:
                score = scores.unary[position, choice] + scores.after_history(first + choice)
                score += beam.scores[1 - side, rank]
                beam.offer(position, width, (rank, first + choice), score, space.chunks)
        for rank in range(beam.counts[side]):
            before = beam.history(1 - side, widened(beam.links[position, rank, 0]))
            history = space.chunks.extended(before, widened(beam.links[position, rank, 1]))
            beam.histories[side, rank, 0], beam.histories[side, rank, 1] = history


@inline
def _select_highest(values: Floats, into: Ints) -> None:
    """Fill `into` with the indices of the highest values, in order."""
    for index in range(len(values)):
        rank = min(index, len(into))
        while rank > 0 and values[index] > values[into[rank - 1]]:
            if rank < len(into):
                into[rank] = into[rank - 1]
            rank -= 1
        if rank < len(into):
            into[rank] = index


@inline
def _edit_distance(left: Ints, right: Ints, row: Ints) -> int:
    """Levenshtein's. What the two share at either end is skipped, which is nearly all of them."""
    start, height, width = 0, len(left), len(right)
    while start < min(height, width) and left[start] == right[start]:
        start += 1
    while start < min(height, width) and left[height - 1] == right[width - 1]:
        height, width = height - 1, width - 1
    for j in range(start, width + 1):
        row[j] = j - start
    for i in range(start, height):
        diagonal, row[start] = row[start], i - start + 1
        for j in range(start, width):
            best = min(diagonal + (left[i] != right[j]), min(row[j], row[j + 1]) + 1)
            diagonal, row[j + 1] = row[j + 1], best
    return int(row[width])
