"""Any value, pickled so that Dask sends its arrays without copying them at each hop."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

_LARGE = 2**16  # bytes


class Parcel:
    def __init__(self, pickled: bytes, buffers: list[NDArray[np.uint8]]) -> None:
        self.pickled, self.buffers = pickled, buffers

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        """It shares the value's memory, which must not change until the parcel has been sent."""
        buffers = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _LARGE:
                buffers.append(np.frombuffer(buffer.raw(), np.uint8))
            return buffer.raw().nbytes < _LARGE

        return cls(cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside), buffers)

    def open(self) -> Any:
        """Buffers may arrive unaligned or read-only, which compiled code cannot take."""
        return pickle.loads(self.pickled, buffers=[buffer.copy() for buffer in self.buffers])
