"""Names for the array types that kernels exchange."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def bounds_of(sizes: Ints | list[int]) -> Ints:
    """Where consecutive pieces of these sizes start, followed by where the last one stops."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def select_pieces(bounds: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The bounds of some pieces when laid end to end, and the old place of each of their items."""
    sizes = np.diff(bounds)[chosen]
    new_bounds = bounds_of(sizes)
    shifts = np.repeat(bounds[chosen] - new_bounds[:-1], sizes)
    return new_bounds, np.arange(new_bounds[-1]) + shifts
