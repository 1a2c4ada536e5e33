"""Scores and local search for a user's structure, from the parts and the moves that it lists."""

from typing import Any, NamedTuple

import numpy as np
from numba import literal_unroll
from numba.core import types
from numba.extending import overload

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import OPTIONS, compiled_methods, inline, widened
from skstruct.inference.search import LocalSearch

MAX_ROUNDS = LocalSearch(1).max_rounds
_INLINED = {**OPTIONS, "forceinline": True}


@compiled_methods
class Parts(NamedTuple):
    """One table, as `parts` sees it. It counts into `cells`, or else sums them into `total`."""

    cells: Floats
    start: int
    shape: tuple[int, ...]
    total: Floats  # one number
    is_counting: bool

    def add(self, *index: int) -> None:
        cell = self.start + _flat_index(index, self.shape)
        if self.is_counting:
            self.cells[np.uint64(cell)] += 1
        else:
            self.total[0] += self.cells[np.uint64(cell)]


@compiled_methods
class Favours(NamedTuple):
    """What `favour` has added to values at places, as a linked list for each place."""

    firsts: Ints  # (place,): an entry, or 0
    links: Ints  # (entry, 2): its value and the next entry. `links[0, 0]` counts the entries
    amounts: Floats  # (entry,)

    @staticmethod
    def create(size: int, capacity: int) -> "Favours":
        links = np.zeros((capacity + 1, 2), np.int32)
        return Favours(np.zeros(size, np.int32), links, np.zeros(capacity + 1))

    def any(self) -> bool:
        return bool(self.links[0, 0] > 0)

    def clear(self) -> None:
        for place in range(len(self.firsts) if self.any() else 0):
            self.firsts[place] = 0
        self.links[0, 0] = 0

    def add(self, place: int, value: int, amount: float) -> None:
        entry = self._find(place, value)
        if entry == 0:
            entry = self.links[0, 0] + 1
            if entry == len(self.amounts):
                raise ValueError("a partial output lists more candidates than there are parts")
            self.links[entry, 0], self.links[entry, 1] = value, self.firsts[place]
            self.links[0, 0] = self.firsts[place] = entry
            self.amounts[entry] = 0.0
        self.amounts[entry] += amount

    def of(self, place: int, value: int) -> float:
        return float(self.amounts[self._find(place, value)])

    def gain(self, place: int, old: int, new: int) -> float:
        return self.of(place, new) - self.of(place, old) if self.any() else 0.0

    def _find(self, place: int, value: int) -> int:
        entry: int = self.firsts[place]
        while entry != 0 and self.links[entry, 0] != value:
            entry = self.links[entry, 1]
        return entry


@compiled_methods
class Scoring(NamedTuple):
    """One example under its scores: those of the parts, and then of the output's features."""

    own: Any
    shape: Any
    n_parts: int
    scores: Floats
    favours: Favours
    total: Floats  # scratch: one number
    counts: Floats  # scratch: as long as `scores`

    def of(self, y: Ints) -> float:
        score = self.of_parts(y) + self.of_features(y)
        for place in range(len(y) if self.favours.any() else 0):
            score += self.favours.of(place, y[place])
        return score

    def of_parts(self, y: Ints) -> float:
        self.total[0] = 0.0
        if self.own.hook_has_parts():
            self.own.hook_parts(
                y, self.own.hook_visitor(self.scores, self.shape, self.total, False)
            )
            return float(self.total[0])
        count_parts(self.own, self.shape, y, self.counts[: self.n_parts])
        return self._dot(0, self.n_parts)

    def of_features(self, y: Ints) -> float:
        if not self.own.hook_has_output_features():
            return 0.0
        count_features(self.own, y, self.counts[self.n_parts : len(self.scores)])
        return self._dot(self.n_parts, len(self.scores))

    def around(self, y: Ints, place: int) -> float:
        """The score of the parts that depend on one place, or without `parts_at`, of all."""
        if not self.own.hook_has_parts_at():
            return self.of_parts(y)
        self.total[0] = 0.0
        visitor = self.own.hook_visitor(self.scores, self.shape, self.total, False)
        self.own.hook_parts_at(y, place, visitor)
        return float(self.total[0])

    def _dot(self, start: int, stop: int) -> float:
        score = 0.0
        for cell in range(start, stop):
            if self.counts[cell] != 0:
                if self.scores[cell] == -np.inf:
                    return -np.inf
                score += self.counts[cell] * self.scores[cell]
        return score


@compiled_methods
class BestMoves(NamedTuple):
    """The few moves that gain most. A move gives new values to some places."""

    changes: Ints  # (move, change, 2): a place and its value
    lengths: Ints  # (move,): 0 if there is none
    gains: Floats  # (move,)
    worst: Ints  # one number: the move to replace next
    trial: Ints  # scratch: (3, change): places, new values and old values

    @staticmethod
    def create(count: int, size: int) -> "BestMoves":
        changes, lengths = np.zeros((count, size, 2), np.int32), np.zeros(count, np.int64)
        scratch = np.zeros(1, np.int64), np.zeros((3, size), np.int64)
        return BestMoves(changes, lengths, np.full(count, -np.inf), *scratch)

    def offer(self, length: int, gain: float) -> None:
        """The move that is in `trial`."""
        slot = self.worst[0]
        if gain > self.gains[slot]:
            self.lengths[slot], self.gains[slot] = length, gain
            for change in range(length):
                self.changes[slot, change, 0] = self.trial[0, change]
                self.changes[slot, change, 1] = self.trial[1, change]
            for other in range(len(self.gains)):
                if self.gains[other] < self.gains[self.worst[0]]:
                    self.worst[0] = other

    def apply(self, move: int, y: Ints) -> None:
        for change in range(self.lengths[move]):
            y[self.changes[move, change, 0]] = self.changes[move, change, 1]


@compiled_methods
class Moves(NamedTuple):
    """What `moves` is given. It makes each move, scores it, and takes it back."""

    scoring: Scoring
    best: BestMoves
    y: Ints
    place: int
    around: float  # these two are of `y` as it is
    of_features: float

    def add(self, places: Any, values: Any) -> None:
        _add(self, places, values)

    def change(self, place: int, value: int, is_first: bool) -> float:
        """Change one place, and return the gain as far as that place tells it."""
        y, scoring = self.y, self.scoring
        gain = scoring.favours.gain(place, y[place], value)
        if scoring.own.hook_has_parts_at():
            gain -= self.around if is_first and place == self.place else scoring.around(y, place)
        y[place] = value
        return gain + scoring.around(y, place) if scoring.own.hook_has_parts_at() else gain

    def finish(self) -> float:
        """The rest of the gain, once all places are changed."""
        gain = self.scoring.of_features(self.y) - self.of_features
        if self.scoring.own.hook_has_parts_at():
            return gain
        return gain + self.scoring.of_parts(self.y) - self.around

    def value_at(self, place: int) -> int:
        if not 0 <= place < len(self.y):
            raise IndexError("moves.add was given a place that is out of bounds")
        return int(self.y[place])


def _add(moves: Moves, places: Any, values: Any) -> None:
    (_add_several if np.ndim(places) else _add_one)(moves, places, values)


def _add_one(moves: Moves, places: Any, values: Any) -> None:
    """The usual move, which runs much faster without a list of changes."""
    place, value, best = widened(places), widened(values), moves.best
    old = moves.value_at(place)
    if value != old:
        gain = moves.change(place, value, True) + moves.finish()
        moves.y[place] = old
        if gain > best.gains[best.worst[0]]:
            best.trial[0, 0], best.trial[1, 0] = place, value
            best.offer(1, gain)


def _add_several(moves: Moves, places: Any, values: Any) -> None:
    trial, gain, has_changed = moves.best.trial, 0.0, False
    length = _stage(places, trial[0], 1)
    if _stage(values, trial[1], length) != length:
        raise ValueError("moves.add needs one value, or as many values as places")
    for change in range(length):
        place, value = trial[0, change], trial[1, change]
        trial[2, change] = moves.value_at(place)
        if value != trial[2, change]:
            gain += moves.change(place, value, not has_changed)
            has_changed = True
    if has_changed:
        moves.best.offer(length, gain + moves.finish())
        for change in range(length - 1, -1, -1):
            moves.y[trial[0, change]] = trial[2, change]


@overload(_add, jit_options=_INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_add(moves: Any, places: Any, values: Any) -> Any:
    return _add_one if isinstance(places, types.Number) else _add_several


@inline
def offer_moves(scoring: Scoring, y: Ints, place: int, best: BestMoves) -> None:
    moves = Moves(scoring, best, y, place, scoring.around(y, place), scoring.of_features(y))
    scoring.own.hook_moves(y, place, moves)


@inline
def count_parts(own: Any, shape: Any, y: Ints, counts: Floats) -> None:
    """Overwrite `counts`. An empty `y` has no parts."""
    for cell in range(len(counts)):
        counts[cell] = 0.0
    if len(y) and own.hook_has_parts():
        own.hook_parts(y, own.hook_visitor(counts, shape, counts, True))
    elif len(y):
        own.hook_count_parts(y, own.hook_tables(counts, shape)[0])


@inline
def count_features(own: Any, y: Ints, features: Floats) -> None:
    for cell in range(len(features)):
        features[cell] = 0.0
    if len(y):
        own.hook_output_features(y, features)
    for value in features:
        if not abs(value) < np.inf:
            raise ValueError("output_features gave a number that is not finite")


@inline
def _flat_index(index: tuple[int, ...], shape: tuple[int, ...]) -> int:
    """A negative index is refused, since a label of -1 would pass for the last one."""
    # The cast keeps Numba from pruning the rest, which would hide this message behind its own.
    if np.int64(len(index)) != len(shape):
        raise IndexError("parts.add needs an index for each axis of its table")
    cell = axis = 0
    for given in literal_unroll(index):
        own = np.int64(given)
        if np.uint64(own) >= np.uint64(shape[axis]):
            raise IndexError("parts.add was given an index that is negative or out of bounds")
        cell, axis = cell * shape[axis] + int(own), axis + 1
    return cell


def _stage(numbers: Any, into: Ints, repeats: int) -> int:
    """Copy several numbers, or repeat one, and return how many there are."""
    return (_stage_one if np.ndim(numbers) == 0 else _stage_several)(numbers, into, repeats)


def _stage_one(numbers: Any, into: Ints, repeats: int) -> int:
    for change in range(repeats):
        into[change] = numbers
    return repeats


def _stage_several(numbers: Any, into: Ints, repeats: int) -> int:
    if len(numbers) > len(into):
        raise ValueError("moves.add was given more places than y has")
    for change in range(len(numbers)):
        into[change] = numbers[change]
    return len(numbers)


def _stage_mixed(numbers: Any, into: Ints, repeats: int) -> int:
    if len(numbers) > len(into):
        raise ValueError("moves.add was given more places than y has")
    change = 0
    for number in literal_unroll(numbers):
        into[change] = number
        change += 1
    return change


@overload(_stage, jit_options=_INLINED, strict=False)  # type: ignore[untyped-decorator]
def _compiled_stage(numbers: Any, into: Any, repeats: Any) -> Any:
    if isinstance(numbers, types.Number | types.Boolean):
        return _stage_one
    return _stage_mixed if isinstance(numbers, types.Tuple) else _stage_several
