"""The soft assignments of graduated assignment (Gold and Rangarajan 1996)."""

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.exponentials import exp_lanes
from skstruct.compiled.jit import inline, outline
from skstruct.compiled.lanes import LANES, largest, load, maximum, splat, store, total

_BALANCINGS = 3
_LEAST_SHARE = 0.2  # of a row's largest. Without smaller ones, a step costs little
_LEAST_EXPONENT = -30.0  # which keeps every sum above 0
_SCALES, _SUMS = range(2)  # the rows of `columns`


@outline
def soft_assign(
    gains: Floats, n_left: int, n_right: int, heat: float, columns: Floats, shares: Floats
) -> int:
    """Share each left node among the right nodes, by a softmax of its gains and Sinkhorn's scaling.

    The temperature is `heat` times the lead that a node's best partner has on its average one.
    Shares far below a node's largest are dropped, and the others are counted.
    All tables are padded, and `columns` is scratch.
    """
    _exponentiate(gains, n_left, n_right, heat, shares)
    for right in range(columns.shape[1]):
        columns[_SCALES, right] = right < n_right
    for _ in range(_BALANCINGS):
        _balance(shares, n_left, n_right, columns)
    count = 0
    for left in range(n_left):
        for block in range(0, n_right, LANES):
            store(shares, left, block, load(shares, left, block) * load(columns, _SCALES, block))
        least, kept = _LEAST_SHARE * _largest(shares, left, n_right), 0.0
        for right in range(n_right):
            if shares[left, right] < least:
                shares[left, right] = 0.0
            else:
                kept, count = kept + shares[left, right], count + 1
        for block in range(0, n_right, LANES):
            store(shares, left, block, load(shares, left, block) * splat(1 / kept))
    return count


@inline
def _exponentiate(gains: Floats, n_left: int, n_right: int, heat: float, shares: Floats) -> None:
    lead, width = 0.0, -(-n_right // LANES) * LANES
    for left in range(n_left):
        gains[left, n_right:width], sums = 0.0, splat(0.0)
        for block in range(0, n_right, LANES):
            sums += load(gains, left, block)
        gains[left, n_right:width] = -np.inf
        lead += _largest(gains, left, n_right) - total(sums) / n_right
    sharpness = splat(n_left / (heat * lead) if lead > 1e-100 else 1.0)
    for left in range(n_left):
        best = splat(_largest(gains, left, n_right))
        for block in range(0, n_right, LANES):
            exponents = sharpness * (load(gains, left, block) - best)
            store(shares, left, block, exp_lanes(maximum(exponents, splat(_LEAST_EXPONENT))))


@inline
def _balance(shares: Floats, n_left: int, n_right: int, columns: Floats) -> None:
    """Scale rows and then columns to 1. Where columns are to spare, none is scaled up."""
    for block in range(0, n_right, LANES):
        store(columns, _SUMS, block, splat(0.0))
    for left in range(n_left):
        sums = splat(0.0)
        for block in range(0, n_right, LANES):
            sums += load(shares, left, block) * load(columns, _SCALES, block)
        scale = splat(1 / total(sums))
        for block in range(0, n_right, LANES):
            added = scale * load(shares, left, block)
            store(columns, _SUMS, block, load(columns, _SUMS, block) + added)
    for right in range(n_right):
        held = columns[_SCALES, right] * columns[_SUMS, right]
        columns[_SCALES, right] /= max(held, 1.0) if n_right > n_left else held


@inline
def _largest(table: Floats, row: int, width: int) -> float:
    most = splat(-np.inf)
    for block in range(0, width, LANES):
        most = maximum(most, load(table, row, block))
    return largest(most)
