"""Data in pieces, wherever they are kept."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


class Shards(Generic[Piece]):
    """A value for each shard. These are in this process; a subclass keeps them on a cluster.

    A function is given a shard's value and then the arguments, of which any `Shards` stands for
    its value in that shard. It must change neither, for it may be run again after a failure.
    """

    is_remote = False

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values

    def map(self, function: Callable[..., Result], *arguments: Any) -> "Shards[Result]":
        """The results, left where they were made."""
        return Shards(list(self.gather(function, *arguments)))

    def only(self, wanted: Iterable[Any]) -> Self:
        """The shards for which `wanted` has a true value."""
        chosen = copy.copy(self)
        chosen.values = list(itertools.compress(self.values, wanted))
        return chosen

    def gather(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """The results, brought here, in order."""
        for shard, value in enumerate(self.values):
            own = (each.values[shard] if isinstance(each, Shards) else each for each in arguments)
            yield function(value, *own)
