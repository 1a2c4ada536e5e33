"""The terms of one item's sum, of which each edge gives one, and the arithmetic on them."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.exponentials import exp_lanes, share
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store, table, total
from skstruct.inference.chart.recurrence import NOTHING

_FEW = 4  # up to here, to fill a vector costs more than it saves


def new_terms(most_edges: int) -> Floats:
    """(1, edge), with room for a vector past the last edge. Its width is a power of two."""
    return table(1, 1 << (most_edges + LANES).bit_length())


@inline
def _slot(terms: Floats, edge: int) -> int:
    """The edge itself. The mask stops LLVM from making gathers, which take three times as long."""
    return np.uint64(edge & (terms.shape[1] - 1))  # type: ignore[return-value]


@compiled_methods
class ByTail(NamedTuple):
    """A number for each tail. Indices are unsigned, so that a run of edges is a strided loop."""

    cells: Floats
    origin: int  # the cell of item 0

    def at(self, tail: int) -> float:
        value: float = self.cells[np.uint64(self.origin + tail)]
        return value

    def set(self, tail: int, value: float) -> None:
        self.cells[np.uint64(self.origin + tail)] = value


@compiled_methods
class Weigh(NamedTuple):
    """`Edges` that make each edge's term the sum of the values of its tails."""

    values: ByTail
    terms: Floats

    def put(self, edge: int, first: int, second: int) -> int:
        self.terms[0, _slot(self.terms, edge)] = self.values.at(first) + self.values.at(second)
        return edge + 1


@compiled_methods
class Spread(NamedTuple):
    """`Edges` that add `scale` times each edge's term to the flows of its tails."""

    flows: ByTail
    terms: Floats
    scale: float

    def put(self, edge: int, first: int, second: int) -> int:
        flow = self.scale * self.terms[0, _slot(self.terms, edge)]
        if first != NOTHING:
            self.flows.set(first, self.flows.at(first) + flow)
        if second != NOTHING:
            self.flows.set(second, self.flows.at(second) + flow)
        return edge + 1


@compiled_methods
class OneByOne(NamedTuple):
    """It compares real parts alone, so that `inference.curvature` can give it complex numbers."""

    terms: Floats

    def highest(self, count: int) -> float:
        most = -math.inf
        for edge in range(np.uint64(count)):
            most = self.terms[0, edge] if self.terms[0, edge].real > most.real else most
        return most

    def exponentiate(self, count: int, shift: float) -> float:
        """Make each term exp(term - shift), and return their sum. No term is above `shift`."""
        norm = 0.0
        for edge in range(np.uint64(count)):
            self.terms[0, edge] = share(self.terms[0, edge], shift)
            norm += self.terms[0, edge]
        return norm


@compiled_methods
class InLanes(NamedTuple):
    """The same with SIMD."""

    terms: Floats

    def highest(self, count: int) -> float:
        if count < LANES:
            return OneByOne(self.terms).highest(count)
        most = load(self.terms, 0, count - LANES)
        for edge in range(0, count - LANES, LANES):
            most = maximum(most, load(self.terms, 0, edge))
        return largest(most)

    def exponentiate(self, count: int, shift: float) -> float:
        if count < _FEW:
            return OneByOne(self.terms).exponentiate(count, shift)
        store(self.terms, 0, count, splat(-math.inf))
        norm = splat(0.0)
        for edge in range(0, count, LANES):
            weights = exp_lanes(load(self.terms, 0, edge) - splat(shift))
            store(self.terms, 0, edge, weights)
            norm += weights
        return total(norm)


Arithmetic: TypeAlias = OneByOne | InLanes
