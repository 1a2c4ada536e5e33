"""The array types that kernels exchange, and offsets into ragged arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def bounds_of(sizes: Ints | Bools | list[int]) -> Ints:
    """The offsets of consecutive pieces of these sizes: (n,) to (n + 1,), starting at 0."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def select_pieces(bounds: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen pieces once concatenated, and the old index of each item."""
    sizes = np.diff(bounds)[chosen]
    new_bounds = bounds_of(sizes)
    shifts = np.repeat(bounds[chosen] - new_bounds[:-1], sizes)
    return new_bounds, np.arange(new_bounds[-1]) + shifts
