"""Values on their way between processes."""

import pickle
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

_LARGE = 2**16  # bytes
_ALIGNMENT = 8


class Pickled:
    """Any value, pickled so that Dask sends its arrays without copying them at each hop."""

    def __init__(self, pickled: bytes, buffers: list[NDArray[np.uint8]]) -> None:
        # Dask receives the first array behind its header, unaligned, and the others apart.
        self._spacer = np.zeros(1, np.uint8)
        self.pickled, self.buffers = pickled, buffers

    @classmethod
    def of(cls, value: Any) -> "Pickled":
        """It shares the value's memory, which must not change until it has been opened."""
        buffers = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _LARGE:
                buffers.append(np.frombuffer(buffer.raw(), np.uint8))
            return buffer.raw().nbytes < _LARGE

        return cls(cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside), buffers)

    def open(self) -> Any:
        """The value, with arrays of its own."""
        return pickle.loads(self.pickled, buffers=[buffer.copy() for buffer in self.buffers])

    def view(self) -> Any:
        """The value, only to be read: within one process its arrays are still the sender's."""
        return pickle.loads(self.pickled, buffers=map(_usable, self.buffers))


def _usable(buffer: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Buffers may arrive unaligned or read-only, which compiled code cannot take."""
    is_usable = buffer.flags.writeable and buffer.ctypes.data % _ALIGNMENT == 0
    return buffer if is_usable else buffer.copy()
