"""`--scheduler`: running a command on a Dask cluster."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from skstruct.clusters import load_remote
from skstruct.estimators.data import Files, join
from skstruct.formats.errors import STANDARD_STREAM
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.cli.adapters.files import FileAdapter

A = TypeVar("A", bound="FileAdapter")

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client, or `None` without an address."""
    if address is None:
        yield None
        return
    connect = load_remote().Client
    for handler in logging.getLogger("distributed").handlers:
        handler.setLevel(logging.CRITICAL)  # errors are reported in one line instead
    try:
        client = connect(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler {address}: no scheduler answers there") from error
    with client:
        load_remote().count_workers(client)  # which checks what is installed there
        yield client


@contextmanager
def predicting_on(address: str | None, adapter: "FileAdapter") -> Iterator[None]:
    """Make the adapter's model predict on the cluster, if there is one."""
    with connected(address) as client:
        if client is not None:
            adapter.model = load_remote().RemoteModel(adapter.model, client)
        yield


def read_training(adapter: A, paths: Sequence[str], client: Any) -> tuple[A, Any, Any]:
    """Return the adapter, which now knows the first file's layout, and `X` and `y` for `fit`.

    One file is read here. With several files and a cluster, each is read by a worker.
    """
    if len(paths) == 1:
        return adapter, *adapter.read_training(paths[0])
    require(STANDARD_STREAM not in paths, "standard input cannot be one of several files")
    if client is None:
        inputs, outputs = zip(
            adapter.read_training(paths[0]), *map(adapter.read_more, paths[1:]), strict=True
        )
        return adapter, join(inputs), join(outputs)
    paths = [str(Path(path).absolute()) for path in paths]
    adapter = client.submit(_with_layout, adapter, paths[0], pure=False).result()
    return adapter, Files(paths, adapter.read_gold), None


def _with_layout(adapter: A, path: str) -> A:
    adapter.read_training(path)
    return adapter
