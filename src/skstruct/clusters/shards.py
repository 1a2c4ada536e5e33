"""Shards on the workers of a Dask cluster.

Every value is the result of a task whose inputs the scheduler keeps, so Dask itself makes again
whatever a dead worker held. A task depends on its own shard's values alone, so it runs beside them.
"""

import itertools
import pickle
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker, wait
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError
from skstruct.validation.checks import describe, require
from skstruct.validation.labels import ExampleError

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_LARGE = 2**16  # bytes
_SECONDS_FOR_WORKERS = 60
_SECONDS_BETWEEN_CHECKS = 5


class _Pickled:
    """Any value, pickled so that Dask sends its arrays without copying them at each hop."""

    def __init__(self, pickled: bytes, buffers: list[NDArray[np.uint8]]) -> None:
        self.pickled, self.buffers = pickled, buffers

    @classmethod
    def of(cls, value: Any) -> "_Pickled":
        """It shares the value's memory, which must not change until it has been sent."""
        buffers = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _LARGE:
                buffers.append(np.frombuffer(buffer.raw(), np.uint8))
            return buffer.raw().nbytes < _LARGE

        return cls(cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside), buffers)

    def open(self) -> Any:
        """Buffers may arrive unaligned or read-only, which compiled code cannot take."""
        return pickle.loads(self.pickled, buffers=[buffer.copy() for buffer in self.buffers])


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
        self._shards, self._client, self._warned = shards, client, warned

    @staticmethod
    def place(client: Any, values: list[Any]) -> "Shards[Any]":
        """Send the values. Tasks that arrive together go to different workers."""
        with _plain_errors():
            futures = client.map(_open, list(map(_Pickled.of, values)), pure=False)
        return Shards(list(map(_Shard, futures)), client, set())

    def __len__(self) -> int:
        return len(self._shards)

    def named(self, names: Iterable[str | int]) -> "Shards[Piece]":
        """The first shards, one for each name. An error in a shard is placed by its name."""
        pairs = zip(self._shards, names, strict=False)
        return self._like([_Shard(shard.future, name) for shard, name in pairs])

    def only(self, wanted: Iterable[Any]) -> "Shards[Piece]":
        """The shards for which `wanted` has a true value."""
        return self._like(list(itertools.compress(self._shards, wanted)))

    def map(self, function: Callable[..., Result], *arguments: Any) -> "Shards[Result]":
        """The results, left on the workers.

        It waits for them, since Dask would move tasks that queue, and their shards with them.
        """
        varying = {
            i: each for i, each in enumerate(arguments) if isinstance(each, Shards | PerShard)
        }
        shared = [None if i in varying else each for i, each in enumerate(arguments)]
        call, results = _Pickled.of((function, shared)), []
        with _plain_errors():
            for index, (future, name) in enumerate(self._shards):
                own = {
                    i: each._shards[index].future
                    if isinstance(each, Shards)
                    else _Pickled.of(each[index])
                    for i, each in varying.items()
                }
                result = self._client.submit(_apply, call, future, own, name, pure=False)
                results.append(_Shard(result, name))
            _await(self._client, [shard.future for shard in results])
        return self._like(results)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """The results, brought here one at a time, in order. Each warning is passed on once."""
        shards = self.map(function, *arguments)._shards
        while shards:
            with _plain_errors():
                held = shards.pop(0).future.result()
            for message in held.warnings:
                if message not in self._warned:
                    self._warned.add(message)
                    warnings.warn(message, stacklevel=1)
            yield held.value

    def _like(self, shards: list[_Shard]) -> "Shards[Any]":
        return Shards(shards, self._client, self._warned)


@dataclass
class _Held:
    """A value on a worker, and the warnings that were given on the way to it."""

    value: Any
    warnings: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask may move a value while a task fills one of its caches, which upsets pickle."""
        for _ in range(10):
            with suppress(RuntimeError):
                return _open, (_Pickled.of(self.value), self.warnings)
        return _open, (_Pickled.of(self.value), self.warnings)


def count_workers(client: Any) -> int:
    require(isinstance(client, Client), f"client must be a Dask Client, not {describe(client)}")
    try:
        with _plain_errors():
            client.wait_for_workers(1, timeout=_SECONDS_FOR_WORKERS)
            return max(len(client.nthreads()), 1)
    except TimeoutError:
        raise ConnectionError(
            f"the cluster has had no workers for {_SECONDS_FOR_WORKERS} s"
        ) from None


def _await(client: Any, futures: list[Any]) -> None:
    while not all(future.done() for future in futures):
        try:
            wait(futures, timeout=_SECONDS_BETWEEN_CHECKS)
        except TimeoutError:
            count_workers(client)
    for future in futures:
        if future.status != "finished":
            future.result()  # raises


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Turn Dask's errors about lost workers or a lost scheduler into `ConnectionError`."""
    with warnings.catch_warnings():
        # Dask suggests scattering, but scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield
        except KilledWorker as error:
            cause = "several workers in turn died on one shard; they may lack memory"
            raise ConnectionError(cause) from error
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise ConnectionError("the connection to the cluster's scheduler was lost") from error


# The rest runs on workers.


def _open(pickled: _Pickled, given: tuple[str, ...] = ()) -> _Held:
    return _Held(pickled.open(), given)


def _apply(
    call: _Pickled, shard: _Held, own: dict[int, _Held | _Pickled], name: str | int
) -> _Held:
    function, arguments = call.open()
    for place, value in own.items():
        arguments[place] = value.open() if isinstance(value, _Pickled) else value.value
    with warnings.catch_warnings(record=True) as caught:
        try:
            result = function(shard.value, *arguments)
        except ValueError as error:
            raise (error if isinstance(error, FormatError) else _placed(error, name)) from None
    messages = (str(each.message) for each in caught if each.category is UserWarning)
    return _Held(result, tuple(dict.fromkeys([*shard.warnings, *messages])))


def _placed(error: ValueError, name: str | int) -> ValueError:
    """The error, with the example numbered among all the data, or with the names of the files."""
    if isinstance(name, str):
        return ValueError(f"in {name}: {error}")
    if isinstance(error, ExampleError):
        return ExampleError(error.cause, name + error.example, error.item)
    renumbered = re.sub(r"(?<=example )\d+", lambda n: str(name + int(n[0])), str(error), count=1)
    return ValueError(renumbered)
