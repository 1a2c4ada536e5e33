"""Randomized greedy search (the paper's Algorithm 2) and uniform draws."""

from typing import NamedTuple

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods
from skstruct.compiled.random import Stream
from skstruct.search.protocol import Search
from skstruct.spaces.protocol import Ability, Space
from skstruct.spaces.scores import Scores

# Climbs end by themselves long before this, unless scores are so large that rounding passes for
# a gain. Compiled code cannot be interrupted, so it must not be able to loop for ever.
_MOST_ROUNDS = 10_000


@compiled_methods
class Climbs(NamedTuple):
    """Draws uniform starts, and improves each until no move helps."""

    restarts: int
    most_rounds: int = _MOST_ROUNDS

    def n_proposals(self) -> int:
        return self.restarts

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        space.draw(y, random)
        if self.most_rounds > 0:
            space.begin(y, scores)
        for _ in range(self.most_rounds):
            if not space.improve(y, scores) > 0:
                break


GREEDY = Search("greedy", lambda space, sizes, restarts: Climbs(restarts))
AUGMENTED = Search("augmented", GREEDY.finder, augments=True, needs=Ability.ROUGH_COST)
UNIFORM = Search(
    "uniform", lambda space, sizes, restarts: Climbs(restarts, most_rounds=0), needs=Ability.DRAW
)
