"""Whether a cluster is fit to use, and plain errors when it is not."""

import asyncio
import pkgutil
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Client, KilledWorker, wait
from distributed.comm import CommClosedError

import skstruct
from skstruct.validation.checks import describe, require

SECONDS_BETWEEN_CHECKS = 1
_SECONDS_FOR_WORKERS = 60
# Only the standard library is sure to be there to ask.
_ASK_VERSION = pkgutil.resolve_name, "skstruct:__version__"
_DISCONNECTED = CancelledError, CommClosedError

_checked: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()  # each client's workers


def count_workers(client: Any) -> int:
    """Wait for a worker, and check that the scheduler and all workers have this skstruct."""
    require(isinstance(client, Client), f"client must be a Dask Client, not {describe(client)}")
    with plain_errors(client):
        if client not in _checked:
            _check_scheduler(client)
            _checked[client] = set()
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_WORKERS)
        except TimeoutError:
            cause = f"the cluster has had no workers for {_SECONDS_FOR_WORKERS} s"
            raise ConnectionError(cause) from None
        return max(len(check_workers(client)), 1)


def check_workers(client: Any) -> set[str]:
    """The addresses of the workers. Those that are new must have this version of skstruct."""
    addresses, checked = set(client.nthreads()), _checked.setdefault(client, set())
    if new := sorted(addresses - checked):
        for address, answer in client.run(*_ASK_VERSION, workers=new, on_error="return").items():
            if not isinstance(answer, OSError):  # a worker may die at any time
                _check_version(f"the worker at {address}", answer)
                checked.add(address)
    return addresses


def _check_scheduler(client: Any) -> None:
    try:
        answer = client.run_on_scheduler(*_ASK_VERSION)
    except (ImportError, AttributeError) as error:
        answer = error
    _check_version(f"the scheduler at {client.scheduler.address}", answer)


def _check_version(place: str, answer: str | Exception) -> None:
    fault = f"has skstruct {answer}"
    if isinstance(answer, Exception):
        fault = f"cannot import skstruct ({answer})"
    ours = skstruct.__version__
    require(answer == ours, f"{place} {fault}; install skstruct {ours} there, and restart it")


def finish(client: Any, futures: list[Any]) -> None:
    """Wait for tasks, and raise the first one's error."""
    while not all(future.done() for future in futures):
        try:
            wait(futures, timeout=SECONDS_BETWEEN_CHECKS)
        except TimeoutError:
            count_workers(client)
    for future in futures:
        if future.status != "finished":
            check_workers(client)  # one that joined late may be the cause
            future.result()  # raises


def begin_run(
    client: Any, function: Callable[..., Any], *arguments: Any, on: list[str]
) -> Future[Any]:
    """As `client.run`, without waiting: that takes long to give up on a dead worker."""

    async def call() -> Any:
        return await client.run(function, *arguments, workers=on)

    return asyncio.run_coroutine_threadsafe(call(), client.loop.asyncio_loop)


@contextmanager
def plain_errors(client: Any) -> Iterator[None]:
    """Turn Dask's errors about lost workers or a lost scheduler into `ConnectionError`."""
    with warnings.catch_warnings():
        # Dask suggests scattering, but scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            yield
        except KilledWorker as error:
            cause = "several workers in turn died on one shard; they may lack memory"
            raise ConnectionError(cause) from error
        except Exception as error:
            # A client that is reconnecting or closed fails in many ways.
            if client.status == "running" and not isinstance(error, _DISCONNECTED):
                raise
            raise ConnectionError("the connection to the cluster's scheduler was lost") from error
