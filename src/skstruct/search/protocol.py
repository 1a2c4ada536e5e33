"""What the engine asks of a search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from skstruct.compiled.arrays import Ints
from skstruct.compiled.random import Stream
from skstruct.spaces.protocol import Ability, Space
from skstruct.spaces.scores import Scores


class Finder(Protocol):
    """The compiled half of a search: a `NamedTuple` that proposes outputs one at a time."""

    def n_proposals(self) -> int:
        """How many outputs it proposes. If that differs by example, it has `at`, as a space may."""

    def propose(self, index: int, y: Ints, space: Space, scores: Scores, random: Stream) -> None:
        """Overwrite `y` with the proposal of this index. They are asked for in order."""


@dataclass(frozen=True)
class Search:
    name: str
    # From a space, the size of each example and the number of restarts.
    finder: Callable[[Space, Ints, int], Finder]
    # What the proposals are sure to include.
    covers: Literal["nothing", "best", "all"] = "nothing"
    # Whether, in training, it climbs on the score plus the part-wise cost.
    augments: bool = False
    needs: Ability = Ability.NONE

    def suits(self, space: Space) -> bool:
        return self.needs in space.abilities()
