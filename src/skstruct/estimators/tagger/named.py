"""Rows for items that have only named attributes, made without SciPy.

Importing its sparse matrices, and making a few, would take most of the time of a small prediction.
The rows are the same as `ItemFeatures` gives in training.
"""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.linear.attributes import Attributes, Sequences
from skstruct.linear.rows import Rows
from skstruct.linear.scaling import WIDE, Scaler

_BIAS, _FIRST, _LAST, _N_MARKERS = range(4)
_LARGEST = float(np.finfo(np.float32).max)


class NamedItems(NamedTuple):
    attributes: Attributes
    shifts: Floats  # these two include the markers
    scales: Floats
    always: Ints  # the columns that have an entry in every row, unless it comes to 0

    @staticmethod
    def of(attributes: Attributes, scaler: Scaler) -> "NamedItems | None":
        if np.count_nonzero(scaler.shifts) >= WIDE:  # such rows may be better held dense
            return None
        shifts = np.append(np.zeros(_N_MARKERS), scaler.shifts)
        shifts[_BIAS] = -1.0
        scales = np.append(np.ones(_N_MARKERS), scaler.scales)
        return NamedItems(attributes, shifts, scales, np.flatnonzero(shifts))

    def rows(self, sequences: Sequences, lengths: Ints) -> Rows:
        """A cell is known by its row times the width, plus its column."""
        values, columns, bounds = self.attributes.entries(sequences)
        width, lengths = len(self.scales), lengths[lengths > 0]
        starts, ends = np.arange(len(bounds)) * width, lengths.cumsum()
        given = starts[:-1].repeat(bounds[1:] - bounds[:-1]) + columns + _N_MARKERS
        edges = starts[ends - lengths] + _FIRST, starts[ends - 1] + _LAST
        cells = np.concatenate([given, *edges, (starts[:-1, None] + self.always).ravel()])
        amounts = np.zeros(len(cells))
        amounts[: len(values)], amounts[len(values) : len(values) + 2 * len(ends)] = values, 1.0
        cells, places = np.unique(cells, return_inverse=True)
        columns = cells % width
        centred = np.bincount(places, amounts) - self.shifts[columns]
        scaled = (centred / self.scales[columns]).clip(-_LARGEST, _LARGEST).astype(np.float32)
        kept = centred.nonzero()
        bounds = cells[kept].searchsorted(starts).astype(np.int64)
        return Rows(bounds, columns[kept].astype(np.int32), scaled[kept], width)
