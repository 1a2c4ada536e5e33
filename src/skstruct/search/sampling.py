"""Draws from p(y) ∝ exp score(y), by the space's own algorithm."""

from typing import Any, NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.spaces.scores import Scores


@compiled_methods
class Samples(NamedTuple):
    draws: int

    def n_proposals(self) -> int:
        return self.draws

    def propose(self, index: int, y: Ints, space: Any, scores: Scores, random: Stream) -> None:
        space.sample(y, scores, index == 0, random)
