"""Monotone alignments of two sequences: paths through the grid of edit distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.inference.chart.recurrence import NO_LABEL, NOTHING, Edges, part, unravel
from skstruct.inference.chart.space import ChartSpace
from skstruct.inference.chart.triples import InTriples, read_triples
from skstruct.inference.given import Scored, scored
from skstruct.inference.scores import Extents
from skstruct.inference.shapes import MOVES, Shapes
from skstruct.inference.space import Space
from skstruct.validation.checks import describe, require
from skstruct.wording import counted

EDITS = (1, 1), (1, 0), (0, 1)  # match, delete, insert


@dataclass(kw_only=True, repr=False, eq=False)
class Alignments(InTriples):
    """Monotone paths that consume a left and a right sequence.

    Each of `moves` is a number of left symbols and of right symbols to consume: by default a match,
    a deletion and an insertion. `y` has a row `(i, j, move)` for each step, where i left and j
    right symbols were consumed before it. The loss counts the steps that only one of two paths has.
    For `StructuredModel`, `x` is the table of `given` with a last axis of features.
    """

    moves: Sequence[tuple[int, int]] = EDITS

    _axes = "left + 1", "right + 1", MOVES
    _part_name = "step"

    def given(  # type: ignore[override]
        self, scores: Any, *, lengths: Any = None, n_jobs: int | None = None
    ) -> Scored:
        """The alignments under a batch of scores, padded on the right. -inf forbids a part.

        scores
            (batch, left + 1, right + 1, moves): `[i, j, move]` scores a step from (i, j). So a
            match there pairs `left[i]` with `right[j]`. Steps that would pass an end are not used.
        lengths
            (batch, 2): the numbers of left and of right symbols. By default, all.

        >>> scores = np.zeros((1, 3, 2, 3))
        >>> scores[0, 1, 0, 0] = 1
        >>> Alignments().given(scores).argmax()[0].tolist()
        [[0, 0, 1], [1, 0, 0]]
        """
        return scored(self, {"scores": scores}, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        grid, sides = EditGrid.create(self.moves), shapes.of(self._axes[:2]) - 1
        for example in np.flatnonzero(shapes[MOVES] != len(grid.moves)):
            fault = f"example {example} has scores for {counted(shapes[MOVES][example], 'move')}"
            raise ValueError(f"{fault}, but {self!r} has {len(grid.moves)}")
        for example in np.flatnonzero(~_have_paths(grid.moves, sides)):
            fault = "example {} has {} left and {} right symbols".format(example, *sides[example])
            raise ValueError(f"{fault}, which the moves of {self!r} cannot align")
        return ChartSpace.create(grid, sides)

    def _output_shapes(self, shapes: Shapes) -> Ints:
        sizes: Ints = (shapes.of(self._axes[:2]) - 1).sum(axis=1, keepdims=True)
        return sizes

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        path, moves = read_triples(y, name, "(i, j, move)"), np.array(self.moves)
        for step in path[(path[:, 2] < 0) | (path[:, 2] >= len(moves))]:
            raise ValueError(
                f"{name} has the step {_show(step)}, but moves are 0 to {len(moves) - 1}"
            )
        reached, end = _corners(path[:, 2], moves), np.subtract(shape[:2], 1)
        for index in np.flatnonzero((path[:, :2] != reached[:-1]).any(axis=1)):
            fault = f"{name} has the step {_show(path[index])}"
            raise ValueError(f"{fault}, but the steps before it lead to {_show(reached[index])}")
        fault = f"{name} ends at {_show(reached[-1])}, but must end at {_show(end)}"
        require((reached[-1] == end).all(), fault)
        return encode_path(path, end.sum())

    def _decode(self, y: Ints) -> Ints:
        return decode_path(y, np.array(self.moves))


@compiled_methods
class EditGrid(NamedTuple):
    """The corner (i, j) is the piece `i * (n_right + 1) + j`, and the item of that number.

    A piece's label is the move that leaves it. Its place is i + j, which a path meets at most once.
    """

    moves: Ints  # (move, 2)
    n_left: int = 0
    n_right: int = 0

    @staticmethod
    def create(moves: Any) -> "EditGrid":
        expected = "moves must be pairs of whole numbers of at least 0, other than (0, 0)"
        fault = f"{expected}, not {describe(moves)}"
        try:
            table = np.array(moves)
        except ValueError:
            raise ValueError(fault) from None
        require(table.shape[1:] == (2,) and table.dtype.kind in "iu" and len(table), fault)
        require(table.min() >= 0 and table.any(axis=1).all(), fault)
        return EditGrid(np.ascontiguousarray(table, np.int64))

    def resized(self, n_left: int, n_right: int) -> "EditGrid":
        return EditGrid(self.moves, n_left, n_right)

    def extents(self) -> Extents:
        return self.n_items(), len(self.moves), 0, 0

    def n_items(self) -> int:
        return (self.n_left + 1) * (self.n_right + 1)

    def most_edges(self) -> int:
        return len(self.moves)

    def edges(self, item: int, into: Edges) -> int:
        if item == 0:
            return into.put(0, NOTHING, NOTHING)
        (i, j), count = unravel(item, self.n_right + 1), 0
        for move in range(len(self.moves)):
            if self.moves[move, 0] <= i and self.moves[move, 1] <= j:
                corner = item - self._stride(move)
                count = into.put(count, corner, part(corner * len(self.moves) + move))
        return count

    def _stride(self, move: int) -> int:
        return int(self.moves[move, 0] * (self.n_right + 1) + self.moves[move, 1])

    def write(self, y: Ints, row: int, column: int) -> None:
        i, j = unravel(row, self.n_right + 1)
        y[i + j] = column

    def size(self) -> int:
        return self.n_left + self.n_right

    def most_pieces(self) -> int:
        return self.size()

    def pieces_at(self, place: int) -> range:
        lowest, highest = max(place - self.n_right, 0), min(place, self.n_left)
        stop = highest * self.n_right + place + 1
        return range(lowest * self.n_right + place, stop, max(self.n_right, 1))

    def find_pieces(self, y: Ints, into: Ints) -> bool:
        corner = 0
        for place in range(len(y)):
            if y[place] != NO_LABEL:
                into[place] = corner
                corner += self._stride(y[place])
        return corner == self.n_items() - 1


def encode_path(path: Ints, size: int) -> Ints:
    """From rows of (i, j, move) to the output vector."""
    y = np.full(size, NO_LABEL, np.int32)
    y[path[:, 0] + path[:, 1]] = path[:, 2]
    return y


def decode_path(y: Ints, moves: Any) -> Ints:
    taken = y[y != NO_LABEL]
    return np.column_stack([_corners(taken, np.asarray(moves))[:-1], taken])


def _show(row: Ints) -> str:
    return str(tuple(row.tolist()))


def _corners(taken: Ints, moves: Ints) -> Ints:
    """(step + 1, 2): where a path with these moves is before each, and at its end."""
    return np.vstack([[0, 0], moves[taken].cumsum(axis=0, dtype=np.int64)])


def _have_paths(moves: Ints, sides: Ints) -> Bools:
    """(example,): whether some moves add up to its numbers of symbols."""
    is_reached = np.zeros(sides.max(axis=0, initial=0) + 1, bool)
    is_reached[0, 0] = True
    height, width = is_reached.shape
    for down, across in moves.tolist():
        while down < height and across < width:  # any number of repeats is a sum of powers of 2
            is_reached[down:, across:] |= is_reached[: height - down, : width - across]
            down, across = 2 * down, 2 * across
    found: Bools = is_reached[sides[:, 0], sides[:, 1]]
    return found
