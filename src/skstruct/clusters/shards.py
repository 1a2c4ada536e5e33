"""Shards on the workers of a Dask cluster.

Every value is the result of a task whose inputs the scheduler keeps, so Dask itself makes again
whatever a dead worker held. A task depends on its own shard's values alone, so it runs beside them.
"""

import itertools
import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from skstruct.clusters.connection import check_workers, finish, plain_errors
from skstruct.clusters.pickled import Pickled
from skstruct.formats.errors import FormatError
from skstruct.validation.labels import ExampleError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_SECONDS_TO_NOTICE_LOSS = 0.1


class _Shard(NamedTuple):
    future: Any
    name: str | int = 0  # its files, or the number of its first example


class PerShard(list[Any]):
    """A value for each shard, in this process."""


class Shards(Generic[Piece]):
    """A value for each shard, on the workers.

    A function is given a shard's value and then the arguments, of which any `Shards` or `PerShard`
    stands for its value in that shard. It must change neither, since a failure may run it again.
    """

    def __init__(self, shards: list[_Shard], client: Any, warned: set[str]) -> None:
        self.pieces, self.client, self._warned = shards, client, warned

    @staticmethod
    def place(client: Any, values: list[Any]) -> "Shards[Any]":
        """Send the values. Tasks that arrive together go to different workers."""
        with plain_errors(client):
            futures = client.map(_open, list(map(Pickled.of, values)), pure=False)
        return Shards(list(map(_Shard, futures)), client, set())

    def __len__(self) -> int:
        return len(self.pieces)

    def named(self, names: Iterable[str | int]) -> "Shards[Piece]":
        """The first shards, one for each name. An error in a shard is placed by its name."""
        pairs = zip(self.pieces, names, strict=False)
        return self._like([_Shard(shard.future, name) for shard, name in pairs])

    def only(self, wanted: Iterable[Any]) -> "Shards[Piece]":
        """The shards for which `wanted` has a true value."""
        return self._like(list(itertools.compress(self.pieces, wanted)))

    def map(self, function: Callable[..., Result], *arguments: Any) -> "Shards[Result]":
        """The results, left on the workers.

        It waits for them, since Dask would move tasks that queue, and their shards with them.
        """
        varying = {
            i: each for i, each in enumerate(arguments) if isinstance(each, Shards | PerShard)
        }
        shared = [None if i in varying else each for i, each in enumerate(arguments)]
        call, results = Pickled.of((function, shared)), []
        with plain_errors(self.client):
            for index, (future, name) in enumerate(self.pieces):
                own = {
                    i: each.pieces[index].future
                    if isinstance(each, Shards)
                    else Pickled.of(each[index])
                    for i, each in varying.items()
                }
                result = self.client.submit(_apply, call, future, own, name, pure=False)
                results.append(_Shard(result, name))
            finish(self.client, [shard.future for shard in results])
        return self._like(results)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """The results, brought here one at a time, in order."""
        shards = self.map(function, *arguments).pieces
        while shards:
            with plain_errors(self.client):
                held = shards.pop(0).future.result()
            yield self.unwrap(held)

    def unwrap(self, held: "Held") -> Any:
        """A value that came from a shard. Each warning is passed on once."""
        for message in held.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warnings.warn(message, stacklevel=1)
        return held.value

    def locate(self) -> list[str]:
        """The address of each shard's worker, once Dask has made again any shard that was lost."""
        futures = [shard.future for shard in self.pieces]
        while True:
            finish(self.client, futures)
            holders = self.client.who_has(futures)
            if all(holders.get(future.key) for future in futures):
                break
            time.sleep(_SECONDS_TO_NOTICE_LOSS)
        check_workers(self.client)  # a shard may now be on one that joined late
        addresses: list[str] = []
        for future in futures:
            addresses.append(min(holders[future.key], key=addresses.count))
        return addresses

    def _like(self, shards: list[_Shard]) -> "Shards[Any]":
        return Shards(shards, self.client, self._warned)


@dataclass
class Held:
    """A value on a worker, and the warnings that were given on the way to it."""

    value: Any
    warnings: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask may move a value while a task fills one of its caches, which upsets pickle."""
        for _ in range(10):
            with suppress(RuntimeError):
                return _open, (Pickled.of(self.value), self.warnings)
        return _open, (Pickled.of(self.value), self.warnings)


# The rest runs on workers.


def _open(pickled: Pickled, given: tuple[str, ...] = ()) -> Held:
    return Held(pickled.open(), given)


def _apply(call: Pickled, shard: Held, own: dict[int, Held | Pickled], name: str | int) -> Held:
    function, arguments = call.open()
    for place, value in own.items():
        arguments[place] = value.open() if isinstance(value, Pickled) else value.value
    given = dict.fromkeys(shard.warnings)
    with running_on_shard(name, given):
        result = function(shard.value, *arguments)
    return Held(result, tuple(given))


@contextmanager
def running_on_shard(name: str | int, given: dict[str, None]) -> Iterator[None]:
    """Add the warnings to `given`, and make an error name its place."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
        except ValueError as error:
            raise (error if isinstance(error, FormatError) else _placed(error, name)) from None
    given |= dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning)


def _placed(error: ValueError, name: str | int) -> ValueError:
    """The error, with the example numbered among all the data, or with the names of the files."""
    if isinstance(name, str):
        return ValueError(f"in {name}: {error}")
    if isinstance(error, ExampleError):
        return ExampleError(error.cause, name + error.example, error.item)
    renumbered = re.sub(r"(?<=example )\d+", lambda n: str(name + int(n[0])), str(error), count=1)
    return ValueError(renumbered)
