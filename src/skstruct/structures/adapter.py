"""A user's compiled structure as a space, which derives what the user need not write."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import OPTIONS, compiled_methods, kernel
from skstruct.compiled.random import Stream
from skstruct.inference.k_best import Lead
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.search import count_outputs
from skstruct.inference.space import MIN_GAIN, Ability
from skstruct.structures.alternatives import by_moves, by_parts
from skstruct.structures.compiling import Random, interpreted
from skstruct.structures.moves import (
    MAX_ROUNDS,
    BestMoves,
    Favours,
    Scoring,
    count_features,
    count_parts,
    offer_moves,
)
from skstruct.structures.outputs import read_vector
from skstruct.structures.own import ROUNDING
from skstruct.validation.checks import require

_N_PROBES = 30


@compiled_methods
class Adapter(NamedTuple):
    """`Scores.unary` has one row: each table's parts in turn, and then the output's features."""

    own: Any
    shapes: Ints  # these two are as in `Inputs`
    data: tuple[Any, ...]
    n_features: int  # of a whole output
    has_outputs: bool
    counts: Floats  # scratch: (2, cell)
    total: Floats  # scratch: one number
    favours: Favours  # for `moves`, if the user has no `favour`
    best: BestMoves  # scratch
    last_moved: Ints  # scratch: one place
    # Of the example at hand
    example: int
    shape: Any
    n_parts: int

    def at(self, example: int) -> "Adapter":
        """The example is about to be scored anew, so what was favoured is forgotten."""
        self.favours.clear()
        own, shape, n_parts = self.own.hook_at(_as_row(self.shapes[example])[0], self.data)
        batch: Any = self.shapes, self.data, self.n_features, self.has_outputs
        scratch: Any = self.counts, self.total, self.favours, self.best, self.last_moved
        return Adapter(own, *batch, *scratch, int(np.int64(example)), shape, n_parts)  # type: ignore[call-arg]

    def n_cells(self) -> int:
        return self.n_parts + self.n_features

    def tables(self, scores: Scores) -> tuple[Any]:
        """The scores as the user sees them. Compiled code can return a view only in a tuple."""
        return self.own.hook_tables(scores.unary[0], self.shape)  # type: ignore[no-any-return]

    def scoring(self, scores: Scores) -> Scoring:
        cells, scratch = scores.unary[0, : self.n_cells()], (self.total, self.counts[0])
        return Scoring(self.own, self.shape, self.n_parts, cells, self.favours, *scratch)

    def draw(self, y: Ints, random: Stream) -> None:
        self.own.hook_draw(y, self.shape, Random(random))

    def propose(self, y: Ints, scores: Scores, random: Stream) -> None:
        self.own.hook_propose(y, self.tables(scores)[0], Random(random))

    def begin(self, y: Ints, scores: Scores) -> None:
        self.last_moved[0] = len(y)
        self.own.hook_begin(y, self.tables(scores)[0])
        if self.own.hook_has_output_features() and not self.favours.any():
            # The user's `improve` sees only the parts, so it goes first and `moves` finishes.
            for _ in range(MAX_ROUNDS):
                if not self.own.hook_improve(y, self.tables(scores)[0]) > MIN_GAIN:
                    break

    def improve(self, y: Ints, scores: Scores) -> float:
        is_unseen = self.own.hook_has_output_features() or self.favours.any()
        if is_unseen or not self.own.hook_has_improve():
            return self.sweep(y, scores)
        gain: float = 1.0 * self.own.hook_improve(y, self.tables(scores)[0])
        return gain if gain > MIN_GAIN else 0.0

    def sweep(self, y: Ints, scores: Scores) -> float:
        """Make the best move at each place in turn."""
        gained, best, scoring = 0.0, self.best, self.scoring(scores)
        for place in range(len(y)):
            if gained == 0 and place > self.last_moved[0]:
                break  # these were tried on the same output
            best.lengths[0], best.gains[0] = 0, MIN_GAIN
            offer_moves(scoring, y, place, best)
            if best.lengths[0]:
                best.apply(0, y)
                gained, self.last_moved[0] = gained + best.gains[0], place
        return gained

    def argmax(self, y: Ints, scores: Scores) -> None:
        self.own.hook_argmax(y, self.tables(scores)[0])

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        if self.own.hook_has_favour():
            self.own.hook_favour(place, np.int64(value), amount, self.tables(scores)[0])
        else:
            self.favours.add(place, value, amount)

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        if self.own.hook_has_add_cost():
            self.own.hook_add_cost(truth, self.tables(scores)[0], scale)
        elif scale != 0:
            unit = scale * self._part_cost(truth)
            for part in range(self.n_parts):
                scores.unary[0, part] += -unit if self.counts[1, part] else unit

    def added_cost(self, truth: Ints, y: Ints, loss: float) -> float:
        if self.own.hook_has_add_cost() or len(truth) == 0:
            return loss
        unit, differing = self._part_cost(truth), 0.0
        self.tally(y, 0)
        for part in range(self.n_parts):
            excess = self.counts[0, part] - self.counts[1, part]
            differing += -excess if self.counts[1, part] else excess
        return unit * differing

    def _part_cost(self, truth: Ints) -> float:
        """Without the user's `add_cost`, the share of parts that differ guides the search."""
        self.tally(truth, 1)
        total = 0.0
        for part in range(self.n_parts):
            total += abs(self.counts[1, part])
        return 1 / max(2 * total, 1.0)

    def tally(self, y: Ints, row: int) -> None:
        count_parts(self.own, self.shape, y, self.counts[row, : self.n_parts])

    def score(self, y: Ints, scores: Scores) -> float:
        return self.scoring(scores).of(y)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self.tally(y, 0)
        self.tally(other, 1)
        count_features(self.own, y, self.counts[0, self.n_parts : self.n_cells()])
        count_features(self.own, other, self.counts[1, self.n_parts : self.n_cells()])
        for cell in range(self.n_cells()):
            if self.counts[0, cell] != 0 and self.counts[0, cell] != self.counts[1, cell]:
                visitor.add_unary(0, cell, amount * self.counts[0, cell])

    def loss(self, truth: Ints, y: Ints) -> float:
        distortion: float = 1.0 * self.own.hook_distortion(truth, y)  # it may be a bool
        if not -ROUNDING <= distortion <= 1 + ROUNDING:
            raise ValueError(
                "distortion must be from 0 to 1; check_structure shows where it is not"
            )
        return 0.0 if distortion <= ROUNDING else min(distortion, 1.0)

    def worst_loss(self, truth: Ints) -> float:
        return 1.0

    def extents(self, size: int) -> Extents:
        return 1, self.n_cells(), 0, 0

    # The rest run in Python.

    def abilities(self) -> Ability:
        own = self.own
        able = {
            Ability.DRAW | Ability.ROUGH_COST: True,
            Ability.TRUE_COST: own.hook_has_add_cost(),
            Ability.LIST: self.has_outputs,
            Ability.ARGMAX: own.hook_has_argmax(),
            Ability.PROPOSE: own.hook_has_propose(),
            Ability.FAVOUR: own.hook_has_favour()
            or (own.hook_has_moves() and not own.hook_has_argmax()),
        }
        return Ability(sum(ability.value for ability, has in able.items() if has))

    def new_scores(self) -> Scores:
        return Scores.create((1, self.counts.shape[1], 0, 0))

    def table_shapes(self) -> Ints:
        """(example, axis), with the axes of all tables in turn."""
        return self.shapes[:, : np.hstack(self.shape).size]

    def outputs_key(self) -> tuple[int, ...]:
        return tuple(self.shapes[self.example].tolist())

    def outputs(self, size: int) -> Iterator[Ints]:
        """The user's method runs in Python, so what it gives is checked."""
        for y in interpreted(self.own).outputs(self.shape):
            yield read_vector(y, size, "each of outputs(shape)")

    def n_outputs(self, size: int) -> float:
        require(self.has_outputs, "the structure does not list its outputs")
        return count_outputs(self.outputs(size))

    def alternatives(
        self, lead: Lead, scores: Scores, relaxed: Scores, is_exact: bool
    ) -> Iterator[Lead]:
        if self.own.hook_has_moves() and not is_exact:
            return by_moves(self, lead, scores, relaxed)
        return by_parts(self, lead, scores, relaxed, is_exact)

    def has_unique_vectors(self, sizes: Ints) -> bool:
        """Whether confidence is over the entries of `y`, as released for one table and no `moves`.

        It is not if renumbering, rotating or reversing a vector gives the same output.
        """
        if hasattr(self.shape, "_fields") or self.own.hook_has_moves() or not len(sizes):
            return False
        space, random = self.at(int(sizes.argmax())), Stream.create()
        y, are_same = np.zeros(sizes.max(), np.int32), list[list[bool]]()
        for _ in range(_N_PROBES):
            space.draw(y, random)
            least, most = y.min(), y.max()
            if least < most:
                renumbered = np.where(y == least, most, np.where(y == most, least, y))
                others = renumbered, np.roll(y, 1), y[::-1].copy()
                are_same.append([space.is_same(y, other) for other in others])
        return not (are_same and np.all(are_same, axis=0).any())

    def is_same(self, y: Ints, other: Ints) -> bool:
        try:
            return bool(self.own.hook_distortion(y, other) <= ROUNDING)
        except IndexError:  # the other vector is no output
            return False

    def parts_of(self, examples: Ints, outputs: Ints, sizes: Ints) -> tuple[Floats, Ints]:
        """From outputs end to end to their counts of parts end to end, and how many each has."""
        n_parts = np.zeros(len(examples), np.int64)
        given = self, examples, outputs.astype(np.int32), bounds_of(sizes), n_parts
        _count_all(*given, np.zeros(0))
        _count_all(*given, counts := np.zeros(n_parts.sum()))
        return counts, n_parts


def _as_row(values: Ints) -> tuple[Any]:
    """In Python, shapes are of Python's own integers."""
    return (values.tolist(),)


@overload(_as_row, jit_options=OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _compiled_as_row(values: Any) -> Any:
    return lambda values: (values,)


@kernel
def _count_all(
    space: Adapter, examples: Ints, outputs: Ints, bounds: Ints, n_parts: Ints, counts: Floats
) -> None:
    """With empty `counts`, find only `n_parts`."""
    start = 0
    for slot, example in enumerate(examples):
        own, y = space.at(example), outputs[bounds[slot] : bounds[slot + 1]]
        n_parts[slot] = own.n_parts
        if len(counts):
            count_parts(own.own, own.shape, y, counts[start : start + own.n_parts])
            start += own.n_parts
