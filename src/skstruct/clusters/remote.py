"""Shards on the workers of a Dask cluster.

Every value is the result of a task whose inputs the scheduler keeps, so Dask itself makes again
whatever a dead worker held.
"""

import pickle
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
from distributed import Client, KilledWorker

from skstruct.clusters.data import Data, Files, Portion, divide, join, read_data
from skstruct.formats.errors import FormatError
from skstruct.inputs.checks import describe, require
from skstruct.inputs.labels import ExampleError
from skstruct.shards import Piece, Result, Shards

_SECONDS_FOR_WORKERS = 60


def spread(client: Any, X: Any, y: Any) -> "RemoteShards[Data]":
    """One shard for each worker that the cluster has now."""
    _check(client)
    portions = divide(X, y, len(client.nthreads()))
    places = _Places(client, portions)
    held = [
        (shard, places.submit(shard, _read, cloudpickle.dumps(portion.source)))
        for shard, portion in enumerate(portions)
    ]
    return RemoteShards(held, places)


def send(client: Any, value: Any) -> "Sent":
    """Put a value on the cluster once, to be an argument of many calls."""
    return Sent(_submit(client, _unpickle, cloudpickle.dumps(value)))


class Sent(NamedTuple):
    future: Any


class RemoteModel:
    """A fitted model that predicts on a cluster, and does all else here."""

    def __init__(self, model: Any, client: Any) -> None:
        _check(client)
        self._model, self._client, self._sent = model, client, send(client, model)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, X: Any) -> Any:
        shards = spread(self._client, X, None)
        return join(tuple(shards.gather(lambda data, model: model.predict(data.X), self._sent)))


class RemoteShards(Shards[Piece]):
    """Each value is a shard's number and its future."""

    is_remote = True

    def __init__(self, values: Sequence[tuple[int, Any]], places: "_Places") -> None:
        super().__init__(values)
        self._places = places

    def map(self, function: Callable[..., Result], *arguments: Any) -> "RemoteShards[Result]":
        places = self._places
        places.refresh()
        shared = [None if isinstance(each, Shards | Sent) else each for each in arguments]
        call, results = send(places.client, (function, shared)).future, []
        for index, (shard, future) in enumerate(self.values):
            held = {
                place: _future_of(each, index, places.client)
                for place, each in enumerate(arguments)
                if isinstance(each, Shards | Sent)
            }
            result = places.submit(shard, _apply, call, future, held, places.names[shard])
            results.append((shard, result))
        return RemoteShards(results, places)

    def gather(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        futures = [future for _, future in self.map(function, *arguments).values]
        while futures:
            try:
                yield futures.pop(0).result().value
            except KilledWorker as error:
                cause = "several workers in turn died on one shard; they may lack memory"
                raise ConnectionError(cause) from error


class _Places:
    """Keeps each shard's work on one worker, and finds another if that one goes."""

    def __init__(self, client: Any, portions: list[Portion]) -> None:
        self.client, self._workers = client, [""] * len(portions)
        self.names = [
            ", ".join(source.paths) if isinstance(source, Files) else first_example
            for source, first_example in portions
        ]
        self.refresh()

    def refresh(self) -> None:
        loads = Counter(dict.fromkeys(sorted(self.client.nthreads()), 0))
        loads.update(worker for worker in self._workers if worker in loads)
        for shard, worker in enumerate(self._workers):
            if loads and worker not in loads:
                self._workers[shard] = min(loads, key=loads.__getitem__)
                loads[self._workers[shard]] += 1

    def submit(self, shard: int, function: Callable[..., Any], *arguments: Any) -> Any:
        where = {"workers": [self._workers[shard]], "allow_other_workers": True}
        return _submit(self.client, function, *arguments, **where)


@dataclass
class _Held:
    """Hides a value from Dask, which would walk through it to guess its size."""

    value: Any


def _future_of(argument: Shards[Any] | Sent, index: int, client: Any) -> Any:
    if isinstance(argument, Sent):
        return argument.future
    value = argument.values[index]
    return value[1] if argument.is_remote else send(client, value).future


def _check(client: Any) -> None:
    require(isinstance(client, Client), f"client must be a Dask Client, not {describe(client)}")
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_WORKERS)
    except TimeoutError:
        raise ConnectionError("the cluster has no workers") from None


def _submit(client: Any, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    with warnings.catch_warnings():
        # The advice is to scatter, but scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *arguments, pure=False, **options)


def _unpickle(pickled: bytes) -> _Held:
    return _Held(pickle.loads(pickled))


def _read(pickled: bytes) -> _Held:
    source = pickle.loads(pickled)
    return _Held(read_data(source) if isinstance(source, Files) else source)


def _apply(call: _Held, shard: _Held, held: dict[int, _Held], name: str | int) -> _Held:
    function, shared = call.value
    arguments = [held[place].value if place in held else each for place, each in enumerate(shared)]
    try:
        return _Held(function(shard.value, *arguments))
    except ValueError as error:
        raise (error if isinstance(error, FormatError) else _placed(error, name)) from None


def _placed(error: ValueError, name: str | int) -> ValueError:
    """A shard counts its examples from 0. `name` is its files, or its first example's number."""
    if isinstance(name, str):
        return ValueError(f"in {name}: {error}")
    if isinstance(error, ExampleError):
        return ExampleError(error.cause, name + error.example, error.item)
    renumbered = re.sub(r"(?<=example )\d+", lambda n: str(name + int(n[0])), str(error), count=1)
    return ValueError(renumbered)
