"""The best output, by the space's own algorithm."""

from typing import Any, NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.search.protocol import Search
from skstruct.spaces.protocol import Ability
from skstruct.spaces.scores import Scores


@compiled_methods
class Argmax(NamedTuple):
    proposals: int = 1  # Numba has no named tuple without fields

    def n_proposals(self) -> int:
        return self.proposals

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.argmax(y, scores)


EXACT = Search(
    "exact",
    lambda space, sizes, restarts: Argmax(),
    covers="best",
    needs=Ability.ARGMAX,
)
