"""Shards on the workers of a Dask cluster.

Every value is the result of a task whose inputs the scheduler keeps, so Dask itself makes again
whatever a dead worker held. A task depends on its own shard's values alone, so it runs beside them.
"""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from distributed import Client, KilledWorker, wait
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from skstruct.clusters.data import Data, Files, Portion, divide, join, read_data
from skstruct.clusters.parcels import Parcel
from skstruct.clusters.shards import Piece, Result, Shards
from skstruct.formats.errors import FormatError
from skstruct.validation.checks import describe, require
from skstruct.validation.labels import ExampleError

_SECONDS_FOR_WORKERS = 60
_SECONDS_BETWEEN_CHECKS = 5


def spread(client: Any, X: Any, y: Any) -> Shards[Data]:
    """One shard for each worker that the cluster has now."""
    portions = divide(X, y, _count_workers(client))
    sources = _place(client, [portion.source for portion in portions])
    return sources.named_after(portions).map(_read)


class RemoteModel:
    """A fitted model that predicts on a cluster, and does all else here."""

    def __init__(self, model: Any, client: Any) -> None:
        self._model, self._copies = model, _place(client, [model] * _count_workers(client))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, X: Any) -> Any:
        portions = divide(X, None, len(self._copies.values))
        copies = self._copies.named_after(portions)
        return join(tuple(copies.gather(_predict, Shards([own.source for own in portions]))))


class _Shard(NamedTuple):
    future: Any
    name: str | int = 0  # its files, or the number of its first example


class RemoteShards(Shards[Piece]):
    is_remote = True

    def __init__(self, values: Sequence[_Shard], client: Any, told: set[str] | None = None) -> None:
        super().__init__(values)
        self._client, self._told = client, set[str]() if told is None else told

    def named_after(self, portions: Sequence[Portion]) -> "RemoteShards[Piece]":
        names = (", ".join(of.paths) if isinstance(of, Files) else first for of, first in portions)
        pairs = zip(self.values, names, strict=False)
        return RemoteShards(
            [_Shard(shard.future, name) for shard, name in pairs], self._client, self._told
        )

    def map(self, function: Callable[..., Result], *arguments: Any) -> "RemoteShards[Result]":
        """It waits, since Dask would move tasks that queue, and their shards with them."""
        shared = [None if isinstance(each, Shards) else each for each in arguments]
        call, results = Parcel.of((function, shared)), []
        with _talking():
            for index, (future, name) in enumerate(self.values):
                own = {
                    place: _value_of(each, index)
                    for place, each in enumerate(arguments)
                    if isinstance(each, Shards)
                }
                result = self._client.submit(_apply, call, future, own, name, pure=False)
                results.append(_Shard(result, name))
            _await(self._client, [shard.future for shard in results])
        return RemoteShards(results, self._client, self._told)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        shards = list(self.map(function, *arguments).values)
        while shards:
            with _talking():
                held = shards.pop(0).future.result()
            for message in held.warnings:
                if message not in self._told:
                    self._told.add(message)
                    warnings.warn(message, stacklevel=1)
            yield held.value


@dataclass
class _Held:
    """A value on a worker, and the warnings that were given on the way to it."""

    value: Any
    warnings: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask may move a value while a task fills one of its caches, which upsets pickle."""
        for _ in range(10):
            with suppress(RuntimeError):
                return _open, (Parcel.of(self.value), self.warnings)
        return _open, (Parcel.of(self.value), self.warnings)


def _place(client: Any, values: list[Any]) -> RemoteShards[Any]:
    """Tasks that arrive together go to different workers."""
    with _talking():
        futures = client.map(_open, list(map(Parcel.of, values)), pure=False)
    return RemoteShards(list(map(_Shard, futures)), client)


def _value_of(shards: Shards[Any], index: int) -> Any:
    value = shards.values[index]
    return value.future if shards.is_remote else Parcel.of(value)


def _count_workers(client: Any) -> int:
    require(isinstance(client, Client), f"client must be a Dask Client, not {describe(client)}")
    try:
        with _talking():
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
            _count_workers(client)
    for future in futures:
        if future.status != "finished":
            future.result()  # raises


@contextmanager
def _talking() -> Iterator[None]:
    """Say in plain words what became of the cluster."""
    with warnings.catch_warnings():
        # The advice is to scatter, but scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield
        except KilledWorker as error:
            cause = "several workers in turn died on one shard; they may lack memory"
            raise ConnectionError(cause) from error
        except (CancelledError, CommClosedError, ClosedClientError) as error:
            raise ConnectionError("the connection to the cluster's scheduler was lost") from error


# The rest runs on workers.


def _open(parcel: Parcel, given: tuple[str, ...] = ()) -> _Held:
    return _Held(parcel.open(), given)


def _read(source: Files | Data) -> Data:
    return read_data(source) if isinstance(source, Files) else source


def _predict(model: Any, source: Files | Data) -> Any:
    return model.predict(_read(source).X)


def _apply(call: Parcel, shard: _Held, own: dict[int, _Held | Parcel], name: str | int) -> _Held:
    function, arguments = call.open()
    for place, value in own.items():
        arguments[place] = value.open() if isinstance(value, Parcel) else value.value
    with warnings.catch_warnings(record=True) as caught:
        try:
            result = function(shard.value, *arguments)
        except ValueError as error:
            raise (error if isinstance(error, FormatError) else _placed(error, name)) from None
    messages = (str(each.message) for each in caught if each.category is UserWarning)
    return _Held(result, tuple(dict.fromkeys([*shard.warnings, *messages])))


def _placed(error: ValueError, name: str | int) -> ValueError:
    """A shard counts its examples from 0."""
    if isinstance(name, str):
        return ValueError(f"in {name}: {error}")
    if isinstance(error, ExampleError):
        return ExampleError(error.cause, name + error.example, error.item)
    renumbered = re.sub(r"(?<=example )\d+", lambda n: str(name + int(n[0])), str(error), count=1)
    return ValueError(renumbered)
