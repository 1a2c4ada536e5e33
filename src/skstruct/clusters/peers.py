"""Sums among the members of a team, who all make the same calls in the same order.

With k members a call takes ⌈log₂ k⌉ steps, in each of which a member sends one message and receives
one. Each member's block is summed up a tree that ends at that member, and is spread down the same
tree (Träff 2024, on circulant graphs). So a member sends k − 1 blocks in a call, whatever k is, and
the order of additions depends on k alone.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np

from skstruct.compiled.arrays import Floats

Block = TypeVar("Block")


class Post(Protocol):
    def send(self, rank: int, tag: Hashable, message: Any) -> None:
        """Does not wait."""

    def receive(self, tag: Hashable) -> Any: ...


class Peers:
    """One member's side. Blocks are not copied: those that a member sends must stay as they are
    until its next call returns, and those that it receives are only to be read.
    """

    def __init__(self, rank: int, count: int, post: Post) -> None:
        self.rank, self.count, self._post = rank, count, post
        self._tags = itertools.count()
        sizes = [count]
        while sizes[-1] > 1:
            sizes.append(-(-sizes[-1] // 2))
        self._halvings = list(itertools.pairwise(sizes))

    def reduce_scatter(self, blocks: list[Block], add: Callable[[Block, Block], Block]) -> Block:
        """Give a block for each member, and get the sum of those for this one.

        `add` may change its first argument.
        """
        held = blocks[self.rank :] + blocks[: self.rank]
        for size, half in self._halvings:
            for index, block in enumerate(self._exchange(half, held[half:size])):
                held[index] = add(held[index], block)
        return held[0]

    def all_gather(self, block: Block) -> list[Block]:
        """Every member's block, in order of rank."""
        held = [block]
        for size, half in reversed(self._halvings):
            held += self._exchange(-half, held[: size - half])
        return held[-self.rank :] + held[: -self.rank]

    def total(self, numbers: Floats) -> Floats:
        """The sum of small arrays. All add in one order, and so get the very same numbers."""
        summed: Floats = np.sum(self.all_gather(numbers), axis=0)
        return summed

    def children(self) -> list[int]:
        """Those to whom this member passes on a message from member 0."""
        levels = [(size, half) for size, half in self._halvings if self.rank < half]
        return [self.rank + half for size, half in reversed(levels) if self.rank + half < size]

    def _exchange(self, distance: int, blocks: list[Block]) -> list[Block]:
        tag = next(self._tags)
        self._post.send((self.rank + distance) % self.count, tag, blocks)
        received: list[Block] = self._post.receive(tag)
        return received


def cut(length: int, count: int) -> list[slice]:
    """Each member's share of so many rows."""
    return [slice(rank * length // count, (rank + 1) * length // count) for rank in range(count)]
