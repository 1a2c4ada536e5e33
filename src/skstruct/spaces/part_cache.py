"""Memory for scores that are computed on demand."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, widened
from skstruct.compiled.random import scramble
from skstruct.spaces.scores import Scores

_SLOTS_PER_NODE = 128
_STAMP = 2**48  # below it a key has 4 bits for the kind and 11 for each node, so at most 2,047


@compiled_methods
class PartCache(NamedTuple):
    """Each part has one slot, which it takes from any other, so memory is linear in the nodes."""

    extra: Scores
    keys: Ints
    values: Floats
    state: Ints  # the stamp of the example in hand, and the number of slots that it uses

    @staticmethod
    def create(max_nodes: int) -> "PartCache":
        n_slots, state = _SLOTS_PER_NODE * max_nodes, np.zeros(2, np.int64)
        extra = Scores.for_elements(max_nodes**2, pairs=False)
        return PartCache(extra, np.zeros(n_slots, np.int64), np.zeros(n_slots), state)

    def start(self, n_nodes: int) -> None:
        """Forget every score, by changing the stamp that keys carry."""
        self.extra.clear(1, n_nodes * n_nodes)
        if self.state[0] >= 2**62:
            self.state[0] = 0
            for slot in range(len(self.keys)):
                self.keys[slot] = 0
        self.state[0] += _STAMP
        self.state[1] = _SLOTS_PER_NODE * n_nodes

    def locate(self, kind: int, nodes: tuple[int, int, int, int]) -> tuple[int, int]:
        """A part's key and its slot."""
        key = kind
        for node in nodes:
            key = key << 11 | (node + 1)
        mixed = widened(scramble(np.uint64(key)) >> np.uint64(32))
        return key + int(self.state[0]), mixed * int(self.state[1]) >> 32
