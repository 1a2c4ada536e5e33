"""The model file: a JSON header and named arrays in one safetensors container.

A checkpoint is the same container under another name, so that the two cannot be confused.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.output import atomic_bytes

Kind: TypeAlias = Literal["model", "checkpoint"]

FORMAT_VERSION = 2  # version 2 only adds estimators and options to version 1

# The header is stored as an array of bytes, because safetensors caps the size of its metadata.
_HEADER = "__header__"
_DAMAGED = "the {} file is truncated or damaged"


def write_model(
    path: StrPath, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]], kind: Kind = "model"
) -> None:
    """Write a model atomically. Equal content gives equal bytes, so JSON keys are sorted."""
    if _HEADER in arrays:
        raise ValueError(f"the array name {_HEADER!r} is reserved")
    text = json.dumps(header, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    tensors = {
        name: np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")
        for name, array in arrays.items()
    }
    tensors[_HEADER] = np.frombuffer(text.encode("utf-8", "surrogatepass"), dtype=np.uint8)
    # One metadata entry, since safetensors writes several in no fixed order.
    manifest = json.dumps({"version": FORMAT_VERSION, "sha256": _checksum(tensors)})
    with atomic_bytes(path) as stream:
        stream.write(safetensors.numpy.save(tensors, metadata={f"skstruct-{kind}": manifest}))


def read_model(
    path: StrPath, kind: Kind = "model"
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the header and arrays that were written. The caller validates their content."""
    _check_kind(path, kind)
    try:
        return _load(path, kind)
    except FormatError:
        raise
    except (
        safetensors.SafetensorError,
        AttributeError,  # an element type that NumPy lacks
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise FormatError(path, _DAMAGED.format(kind)) from error


def _check_kind(path: StrPath, kind: Kind) -> None:
    with Path(path).open("rb") as stream:
        start = stream.read(256)
    if f'"skstruct-{kind}"'.encode() in start:
        return
    fault = f"not a skstruct {kind} file"
    if kind == "model" and start.startswith(b"lCRF"):
        fault += "; skstruct.compat.CRF(model_filename=...) opens it"
    if b'"skstruct-checkpoint"' in start:
        fault += " but a checkpoint; resume the training to get a model"
    raise FormatError(path, fault)


def _load(path: StrPath, kind: Kind) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with safetensors.safe_open(path, framework="numpy") as file:
        manifest = json.loads(file.metadata()[f"skstruct-{kind}"])
        _check_version(path, kind, manifest["version"])
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    if _checksum(tensors) != manifest["sha256"]:
        raise FormatError(path, f"{_DAMAGED.format(kind)}: its checksum does not match")
    header = json.loads(tensors.pop(_HEADER).tobytes().decode("utf-8", "surrogatepass"))
    if not isinstance(header, dict):
        raise FormatError(path, _DAMAGED.format(kind))
    return header, tensors


def _check_version(path: StrPath, kind: Kind, version: int) -> None:
    if version > FORMAT_VERSION:
        raise FormatError(
            path,
            f"the {kind} has the newer format {version}, and this release reads format "
            f"{FORMAT_VERSION}; upgrade skstruct",
        )
    if version not in range(1, FORMAT_VERSION + 1):
        raise FormatError(path, _DAMAGED.format(kind))


def _checksum(tensors: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
