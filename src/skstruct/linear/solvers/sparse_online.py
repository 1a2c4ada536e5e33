"""The online solver for many labels. It takes the same steps, but stores only what it moves."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, padded
from skstruct.linear.gradient import Gradient
from skstruct.linear.memory import check_memory
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.risks import Risk
from skstruct.linear.solvers.online import (
    DAMPING,
    LARGEST_BATCH,
    OnlineState,
    clock_after,
    make_pass,
)
from skstruct.linear.solvers.protocol import Epoch, Run, Settings, State, alike
from skstruct.linear.sparse_weights import COLUMN, Cells, SparseWeights, raised

_FIELDS = {"columns": COLUMN, "values": np.float32, "squares": np.float32, "lag": np.float32}
_CELL_BYTES = sum(np.dtype(kind).itemsize for kind in _FIELDS.values())
_ROW_GROWTH = 1.25
_POOL_GROWTH = 1.25
# From 0, every absent label is inside the margin, and pushing it out touches the features of many
# examples. So biases start outside, as if one whole batch had pushed them there.
_FIRST_BIAS, _FIRST_SQUARES = -1.5, float(LARGEST_BATCH**2)


@compiled_methods
class _BlockGradient(NamedTuple):
    """As a `Gradient`, but of each touched row it stores only the touched blocks of `LANES`."""

    rows: Gradient  # which only gives rows their slots
    blocks: Gradient  # with a row for each block of each slot
    n_blocks: int  # in a row

    @staticmethod
    def create(features: NodeFeatures) -> "_BlockGradient":
        (n_rows, width), n_slots = features.weights_shape(), features.most_rows(LARGEST_BATCH)
        n_blocks = padded(width) // LANES
        blocks = Gradient.create(n_slots * n_blocks, LANES)
        return _BlockGradient(Gradient.create(n_rows, 0, n_slots), blocks, n_blocks)

    def add(self, row: int, column: int, amount: float) -> None:
        block = self.rows.slot(row) * self.n_blocks + column // LANES
        self.blocks.add(block, column % LANES, amount)

    def read(self, slot: int, columns: Ints, slopes: Floats) -> int:
        """List the cells of a slot that are not 0, in order, and return their number."""
        count = 0
        places = self.blocks.slots[slot * self.n_blocks : (slot + 1) * self.n_blocks]
        for block in range(len(places)):
            if places[block]:
                for lane in range(LANES):
                    slope = self.blocks.values[places[block] - 1, lane]
                    columns[count], slopes[count] = block * LANES + lane, slope
                    count += slope != 0
        return count


@compiled_methods
class _Pool(NamedTuple):
    """`Cells` with room to grow. A row that outgrows its room moves to the end of the pool."""

    cells: Cells
    squares: Floats
    lag: Floats
    limits: Ints  # where each row's room ends
    end: Ints  # one number

    def insert(self, row: int, columns: Ints, places: Ints) -> None:
        """Add these cells, which the row lacks. `places` are counted from its start."""
        cells, count = self.cells, self.cells.stops[row] - self.cells.starts[row]
        source = target = cells.starts[row]
        if cells.stops[row] + len(columns) > self.limits[row]:
            target = self.end[0]
            self.end[0] += min(int(_ROW_GROWTH * (count + len(columns))) + 2, cells.width)
            self.limits[row] = self.end[0]
            for spare in range(target + count, self.end[0]):
                self.squares[spare] = DAMPING
        cells.starts[row], cells.stops[row] = target, target + count + len(columns)
        for new in range(len(columns) - 1, -1, -1):
            self._move(source + places[new], target + places[new] + new + 1, count - places[new])
            place, count = target + places[new] + new, places[new]
            cells.columns[place], cells.values[place] = columns[new], 0.0
            self.squares[place], self.lag[place] = DAMPING, 0.0
        self._move(source, target, count if target != source else 0)

    def _move(self, source: int, target: int, count: int) -> None:
        for offset in range(count - 1, -1, -1):
            old, new = np.uint64(source + offset), np.uint64(target + offset)
            self.cells.columns[new] = self.cells.columns[old]
            self.cells.values[new] = self.cells.values[old]
            self.squares[new], self.lag[new] = self.squares[old], self.lag[old]

    def make_room(self, row: int, columns: Ints, lacking: Ints) -> None:
        """Give a row these cells. Once it would be half full, give it all: those are quicker."""
        cells, count = self.cells, 0
        start, n_cells = cells.starts[row], cells.stops[row] - cells.starts[row]
        for column in columns:
            place = cells.place_of(row, column)
            lacking[0, count], lacking[1, count] = column, place - start
            count += not cells.holds(row, column, place)
        if count > 0 and 2 * (n_cells + count) > cells.width:
            count = 0
            for other in range(cells.width):
                lacking[0, count], lacking[1, count] = other, other - count
                count += not cells.holds(row, other, start + other - count)
        if count > 0:
            self.insert(row, lacking[0, :count], lacking[1, :count])


@kernel
def _descend(
    pool: _Pool,
    gradient: _BlockGradient,
    first: int,
    rate: float,
    clock: float,
    scratch: tuple[Ints, Floats, Ints],
) -> int:
    """Step from the slot `first` on. Return the slot at which the pool filled up, or else -1."""
    cells, (columns, slopes, lacking) = pool.cells, scratch
    for slot in range(first, gradient.rows.used[0]):
        if pool.end[0] + cells.width > len(cells.values):
            return slot
        row, count = gradient.rows.rows[slot], gradient.read(slot, columns, slopes)
        pool.make_room(row, columns[:count], lacking)
        for entry in range(count):
            place, slope = cells.place_of(row, columns[entry]), slopes[entry]
            pool.squares[place] += slope * slope
            move = -rate / math.sqrt(np.float64(pool.squares[place])) * slope
            cells.values[place] += move
            pool.lag[place] += clock * move
    gradient.rows.reset()
    gradient.blocks.reset()
    return -1


@kernel
def _copy_rows(starts: Ints, counts: Ints, source: Floats, places: Ints, target: Floats) -> None:
    for row in range(len(starts)):
        old, new = source[starts[row] :], target[places[row] :]
        for offset in range(counts[row]):
            new[offset] = old[offset]


class _SparseState:
    """As `OnlineState`, in a `_Pool`."""

    def __init__(self, bounds: Ints, arrays: dict[str, NDArray[Any]], width: int) -> None:
        """From packed rows, and an array for each of `_FIELDS`."""
        self.steps, self._width, self._arrays = np.zeros(1, np.int64), width, arrays
        self._starts, self._stops, self._limits = map(np.array, (bounds[:-1], *[bounds[1:]] * 2))
        room = padded(width) + 1
        self._scratch = np.zeros(room, np.int64), np.zeros(room), np.zeros((2, room), np.int64)
        self._repack()

    @property
    def weights(self) -> Any:
        columns, values = self._arrays["columns"], self._arrays["values"]
        return SparseWeights(Cells(self._starts, self._stops, columns, values, self._width))

    def descend(self, gradient: Any, rate: float) -> int:
        n_rows, clock, slot = int(gradient.rows.used[0]), clock_after(int(self.steps[0])), 0
        while (slot := _descend(self._pool(), gradient, slot, rate, clock, self._scratch)) >= 0:
            self._repack()
        return n_rows

    def shrink(self, rate: float, l1: float, l2: float) -> None:
        self._as_table().shrink(rate, l1, l2)

    def average(self, sparse: bool) -> SparseWeights:
        state = self._as_table()
        state.average(sparse, average := np.empty_like(state.weights))
        bounds = bounds_of(self._stops - self._starts)
        values = self._moved(average.ravel(), bounds, bounds[-1])
        del average
        columns = self._moved(self._arrays["columns"], bounds, bounds[-1])
        if sparse:
            is_kept = values != 0
            bounds, columns, values = bounds_of(is_kept)[bounds], columns[is_kept], values[is_kept]
        return SparseWeights.packed(bounds, columns, values, self._width)

    def packed(self) -> State:
        bounds = bounds_of(counts := self._stops - self._starts)
        arrays = {name: self._moved(own, bounds, bounds[-1]) for name, own in self._arrays.items()}
        return arrays | {"counts": counts.astype(COLUMN), "steps": self.steps}

    def _pool(self) -> _Pool:
        moments = self._arrays["squares"], self._arrays["lag"]
        return _Pool(self.weights.cells, *moments, self._limits, self._end)

    def _as_table(self) -> OnlineState:
        """The used part of the pool, gaps and all, for the steps that treat every cell alike."""
        used = padded(int(self._end[0]))
        self._arrays["squares"][self._end[0] : used] = DAMPING
        tables = (self._arrays[name][:used].reshape(-1, LANES) for name in list(_FIELDS)[1:])
        return OnlineState(*tables, self.steps)  # type: ignore[call-arg]

    def _repack(self) -> None:
        """Move to a pool without the rooms that rows have left, one array at a time."""
        bounds = bounds_of(self._limits - self._starts)
        size = padded(int(_POOL_GROWTH * bounds[-1]) + LARGEST_BATCH * self._width)
        held = sum(array.nbytes for array in self._arrays.values())
        check_memory(size * _CELL_BYTES, f"the {bounds[-1]:,} weights used so far", held=held)
        for name in _FIELDS:
            n_damped = bounds[-1] if name == "squares" else 0  # so that steps in gaps are finite
            self._arrays[name] = self._moved(self._arrays[name], bounds, size, n_damped)
        self._stops += bounds[:-1] - self._starts
        self._starts, self._limits, self._end = map(
            np.array, (bounds[:-1], bounds[1:], bounds[-1:])
        )

    def _moved(self, array: NDArray[Any], bounds: Ints, size: int, n_damped: int = 0) -> Any:
        moved = np.zeros(size, array.dtype)
        moved[:n_damped] = DAMPING
        _copy_rows(self._starts, self._stops - self._starts, array, bounds, moved)
        return moved


class SparseOnline(Run):
    def __init__(self, risk: Risk, settings: Settings, earlier: SparseWeights | None) -> None:
        problem, features, squares = risk.problem, risk.problem.features, DAMPING
        assert isinstance(features, NodeFeatures)
        start: Any = problem.no_weights() if earlier is None else earlier
        if earlier is None and problem.bias_row is not None and risk.objective.name == "margin":
            start = raised(start, [problem.bias_row], list(range(features.n_labels)), _FIRST_BIAS)
            squares = _FIRST_SQUARES
        super().__init__(risk, settings, start)
        risk.gradient = _BlockGradient.create(features)  # type: ignore[assignment]
        zeros = np.zeros_like(start.cells.values)
        self._begin(start, zeros + np.float32(squares), zeros)

    def _begin(self, weights: SparseWeights, squares: Floats, lag: Floats) -> None:
        starts, _, columns, values, width = weights.cells
        arrays: Any = dict(zip(_FIELDS, (columns, values, squares, lag), strict=True))
        self._state = _SparseState(np.append(starts, len(values)), arrays, width)

    def advance(self, number: int) -> Epoch:
        return Epoch(make_pass(self.risk, self.settings, self._state, number))

    def weights(self) -> Any:
        return self._state.average(self.settings.l1 > 0)

    def state(self) -> State:
        return self._state.packed()

    def restore(self, state: State) -> None:
        weights = SparseWeights.load(state, *self.risk.problem.features.weights_shape())
        self._begin(weights, *(alike(state[name], state["values"]) for name in ("squares", "lag")))
        self._state.steps[:] = alike(state["steps"], self._state.steps)
