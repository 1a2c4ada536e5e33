"""`--scheduler`: running a command on a Dask cluster."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from skstruct.clusters.access import remote
from skstruct.clusters.data import Files, join
from skstruct.formats.errors import STANDARD_STREAM
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.cli.kinds.base import FileKind

K = TypeVar("K", bound="FileKind")

_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client, or `None` without an address."""
    if address is None:
        yield None
        return
    connect = remote().Client
    for handler in logging.getLogger("distributed").handlers:
        handler.setLevel(logging.CRITICAL)  # faults are told in one line
    try:
        client = connect(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise ValueError(f"--scheduler {address}: no scheduler answers there") from error
    with client:
        yield client


@contextmanager
def predicting_on(address: str | None, kind: "FileKind") -> Iterator[None]:
    """Have the kind's model predict on the cluster, if there is one."""
    with connected(address) as client:
        if client is not None:
            kind.model = remote().RemoteModel(kind.model, client)
        yield


def read_training(kind: K, paths: Sequence[str], client: Any) -> tuple[K, Any, Any]:
    """The kind, once it knows the layout of the first file, and then `X` and `y` for `fit`.

    One file is read here. Of several, each is read by the worker that is to hold it.
    """
    if len(paths) == 1:
        return kind, *kind.read_training(paths[0])
    require(STANDARD_STREAM not in paths, "standard input cannot be one of several files")
    if client is None:
        inputs, outputs = zip(
            kind.read_training(paths[0]), *map(kind.read_more, paths[1:]), strict=True
        )
        return kind, join(inputs), join(outputs)
    paths = [str(Path(path).absolute()) for path in paths]
    kind = client.submit(_with_layout, kind, paths[0], pure=False).result()
    return kind, Files(paths, kind.read_gold), None


def _with_layout(kind: K, path: str) -> K:
    kind.read_training(path)
    return kind
