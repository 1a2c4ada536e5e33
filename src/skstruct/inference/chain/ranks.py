"""The labellings of a chain, best first, from the table that one pass of Viterbi leaves.

Each labelling after the first keeps the end of an earlier one, departs from it at one position, and
takes the best prefix from there.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import inline, kernel

_MOST_CELLS = 2**22


class _List(NamedTuple):
    """A row for each listed labelling."""

    outputs: Ints
    scores: Floats
    limits: Ints  # it departs only before this position
    departures: Ints  # the best departure not yet taken, as position × labels + label
    regrets: Floats  # what that departure loses


def most_listed(size: int, wanted: int) -> int:
    return min(wanted, 1 + _MOST_CELLS // max(size, 1))


def best_first(prefixes: Floats, pair: Floats, most: int) -> Iterator[tuple[Ints, float]]:
    """Up to `most` labellings with their scores. `prefixes` is (position, label), unpadded."""
    size, prefixes = len(prefixes), np.ascontiguousarray(prefixes)
    most = most_listed(size, most)
    integers, floats = np.zeros((2, most), np.int64), np.zeros((2, most))
    outputs = np.empty((most, size), np.int32)
    listed = _List(outputs, floats[0], integers[0], integers[1], floats[1])
    start = 0
    while start < most:
        wanted = min(4 * start + 8, most)
        stop = _extend(listed, start, wanted, prefixes, pair)
        yield from zip(outputs[start:stop], listed.scores[start:stop].tolist(), strict=True)
        start = stop if stop == wanted else most


@kernel
def _extend(listed: _List, start: int, stop: int, prefixes: Floats, pair: Floats) -> int:
    """Fill these rows, and return how many there then are."""
    size, n_labels = prefixes.shape
    for row in range(start, stop):
        y = listed.outputs[row]
        if row == 0:
            _complete(y, size, prefixes, pair)
            listed.scores[0], listed.limits[0] = prefixes[size - 1, y[size - 1]], size
        else:
            parent = _best_parent(listed, row)
            if listed.regrets[parent] == np.inf:
                return row
            position, label = divmod(listed.departures[parent], n_labels)
            for later in range(position + 1, size):
                y[later] = listed.outputs[parent, later]
            y[position], listed.limits[row] = label, position
            _complete(y, position, prefixes, pair)
            listed.scores[row] = listed.scores[parent] - listed.regrets[parent]
            _advance(listed, parent, prefixes, pair)
        listed.regrets[row] = -np.inf
        _advance(listed, row, prefixes, pair)
    return stop


@inline
def _best_parent(listed: _List, n_rows: int) -> int:
    best = 0
    for row in range(n_rows):
        if listed.scores[row] - listed.regrets[row] > listed.scores[best] - listed.regrets[best]:
            best = row
    return best


@inline
def _reaching(y: Ints, position: int, label: int, prefixes: Floats, pair: Floats) -> float:
    """The best score of a prefix that has this label and then joins the rest of `y`."""
    joint = pair[label, y[position + 1]] if position + 1 < len(y) else 0.0
    return float(prefixes[position, label] + joint)


@inline
def _complete(y: Ints, stop: int, prefixes: Floats, pair: Floats) -> None:
    for position in range(stop - 1, -1, -1):
        best, y[position] = -np.inf, 0
        for label in range(prefixes.shape[1]):
            score = _reaching(y, position, label, prefixes, pair)
            if score > best:
                best, y[position] = score, label


@inline
def _advance(listed: _List, row: int, prefixes: Floats, pair: Floats) -> None:
    """Move a row on to its next departure, in order of regret."""
    y, n_labels = listed.outputs[row], prefixes.shape[1]
    taken, best = (listed.regrets[row], listed.departures[row]), (np.inf, 0)
    for position in range(listed.limits[row]):
        own = _reaching(y, position, y[position], prefixes, pair)
        for label in range(n_labels):
            regret = own - _reaching(y, position, label, prefixes, pair)
            departure = regret, position * n_labels + label
            if label != y[position] and taken < departure < best:
                best = departure
    listed.regrets[row], listed.departures[row] = best
