"""State that is kept between predictions, since making it takes longer than using it."""

import bisect
import functools
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Generic, TypeVar

Item = TypeVar("Item")

_SIZES = 128, 512, 2048

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    def cached_property(function):
        """For objects that each call makes. Python 3.11 locks the property for all instances,
        and a child that is forked meanwhile would wait for that lock for ever.
        """
        unlocked = functools.cached_property(function)
        unlocked.lock = nullcontext()
        return unlocked


class Spares(Generic[Item]):
    """Scratch objects, each of which one call takes for itself and gives back when it is done.

    There is no lock, since a list's `pop` and `append` are atomic. So a forked child cannot wait
    for ever, and it never sees an object that was in use. Copies and pickles are empty.
    """

    def __init__(self) -> None:
        self._items: list[Item] = []

    def take(self) -> Item | None:
        try:
            return self._items.pop()
        except IndexError:
            return None

    def give_back(self, item: Item) -> None:
        self._items.append(item)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Spares, ()


class KeptSpaces:
    """Spaces that serve call after call, each with the spare searches that were made for it.

    Threads share such a space, so only its copies in workspaces may be written to. Neither those
    nor the shared scores may depend on the examples. Copies and pickles are empty.
    """

    MOST = 100

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Any] = {}
        self._spares: dict[int, tuple[Any, Spares[Any]]] = {}  # by the identity of the space

    def get(self, key: Hashable, create: Callable[[], Item]) -> Item:
        """The space of this key. Once there are too many, a new one is not kept."""
        space: Item | None = self._by_key.get(key)
        if space is None:
            space = create()
            if len(self._by_key) < self.MOST:
                space = self._by_key.setdefault(key, space)
                self._spares.setdefault(id(space), (space, Spares()))
        return space

    def holding(self, size: int, create: Callable[[int], Item]) -> Item:
        """A space for examples of up to this size. A large one is not kept."""
        if size > _SIZES[-1]:
            return create(size)
        rounded = _SIZES[bisect.bisect_left(_SIZES, size)]
        return self.get(rounded, lambda: create(rounded))

    def spares_of(self, space: Any) -> Spares[Any] | None:
        kept = self._spares.get(id(space))
        return kept[1] if kept else None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return KeptSpaces, ()
