"""Memory for scores that are computed on demand."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.spaces.scores import Scores

MAX_NODES = 2**11 - 1  # a part's four nodes share 44 bits of its key
_SLOTS_PER_NODE = 512
_STAMP = 2**48


@compiled_methods
class PartCache(NamedTuple):
    """Each part has one slot, which it takes from any other, so memory is linear in the nodes."""

    extra: Scores
    keys: Ints
    values: Floats
    state: Ints  # the stamp of the example in hand, and the mask of the slots that it uses

    @staticmethod
    def create(max_nodes: int) -> "PartCache":
        n_slots = 2 * _SLOTS_PER_NODE * max_nodes
        extra = Scores.for_elements(max_nodes**2, pairs=False)
        return PartCache(
            extra, np.zeros(n_slots, np.int64), np.zeros(n_slots), np.zeros(2, np.int64)
        )

    def start(self, n_nodes: int) -> None:
        """Forget every score, by changing the stamp that keys carry."""
        self.extra.clear(1, n_nodes * n_nodes)
        if self.state[0] >= 2**62:
            self.state[0] = 0
            for slot in range(len(self.keys)):
                self.keys[slot] = 0
        self.state[0] += _STAMP
        self.state[1] = 1
        while self.state[1] < _SLOTS_PER_NODE * n_nodes:
            self.state[1] = 2 * self.state[1] + 1

    def locate(self, kind: int, nodes: tuple[int, int, int, int]) -> tuple[int, int]:
        """A part's key and its slot."""
        first, second, third, fourth = nodes
        key = kind << 44 | (first + 1) << 33 | (second + 1) << 22 | (third + 1) << 11 | (fourth + 1)
        mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
        return key + int(self.state[0]), int(np.int64(mixed) & self.state[1])
