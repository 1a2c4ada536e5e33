"""The soft assignments of graduated assignment (Gold and Rangarajan 1996)."""

import math

from skstruct.compiled.arrays import Floats
from skstruct.compiled.jit import outline

_BALANCINGS = 3
_LEAST_SHARE = 0.1  # of a row's largest. Without smaller ones, a step costs little
_LEAST_EXPONENT = -30.0


@outline
def soft_assign(
    gains: Floats, n_left: int, n_right: int, heat: float, sums: Floats, shares: Floats
) -> None:
    """Share each left node among the right nodes, by a softmax of its gains and Sinkhorn's scaling.

    The temperature is `heat` times the lead that a node's best partner has on its average one.
    `sums` is scratch, for each right node.
    """
    lead = 0.0
    for left in range(n_left):
        lead += _largest(gains, left, n_right) - _total(gains, left, n_right) / n_right
    sharpness = n_left / (heat * lead) if lead > 0 else 0.0
    for left in range(n_left):
        best = _largest(gains, left, n_right)
        for right in range(n_right):
            exponent = sharpness * (gains[left, right] - best)
            shares[left, right] = math.exp(exponent) if exponent > _LEAST_EXPONENT else 0.0
    for _ in range(_BALANCINGS):
        _balance(shares, n_left, n_right, sums)
    for left in range(n_left):
        least = _LEAST_SHARE * _largest(shares, left, n_right)
        for right in range(n_right):
            shares[left, right] *= shares[left, right] >= least
        scale = 1 / _total(shares, left, n_right)
        for right in range(n_right):
            shares[left, right] *= scale


@outline
def _balance(shares: Floats, n_left: int, n_right: int, sums: Floats) -> None:
    """Scale rows and then columns to 1. Where columns are to spare, none is scaled up."""
    for right in range(n_right):
        sums[right] = 0.0
    for left in range(n_left):
        scale = 1 / _total(shares, left, n_right)
        for right in range(n_right):
            shares[left, right] *= scale
            sums[right] += shares[left, right]
    for right in range(n_right):
        sums[right] = 1 / max(sums[right], 1.0 if n_right > n_left else 1e-100)
    for left in range(n_left):
        for right in range(n_right):
            shares[left, right] *= sums[right]


@outline
def _largest(table: Floats, row: int, width: int) -> float:
    largest = -math.inf
    for column in range(width):
        largest = max(largest, table[row, column])
    return largest


@outline
def _total(table: Floats, row: int, width: int) -> float:
    total = 0.0
    for column in range(width):
        total += table[row, column]
    return total
