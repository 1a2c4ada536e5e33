"""The model file: a JSON header and named arrays in one safetensors container."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.output import atomic_bytes

FORMAT_NAME = "skstruct-model"
FORMAT_VERSION = 1

# The header is stored as an array of bytes, because safetensors caps the size of its metadata.
_HEADER = "__header__"
_DAMAGED = "the model file is truncated or damaged"
_FOREIGN = "not a skstruct model file"


def write_model(path: StrPath, header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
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
        stream.write(safetensors.numpy.save(tensors, metadata={FORMAT_NAME: manifest}))


def read_model(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the header and arrays that were written. What they mean is the caller's to check."""
    with Path(path).open("rb") as stream:
        start = stream.read(256)
    if start.startswith(b"lCRF"):
        raise FormatError(path, f"{_FOREIGN}; skstruct.compat.CRF(model_filename=...) opens it")
    if f'"{FORMAT_NAME}"'.encode() not in start:
        raise FormatError(path, _FOREIGN)
    try:
        return _load(path)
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
        raise FormatError(path, _DAMAGED) from error


def _load(path: StrPath) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with safetensors.safe_open(path, framework="numpy") as file:
        manifest = json.loads(file.metadata()[FORMAT_NAME])
        _check_version(path, manifest["version"])
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    if _checksum(tensors) != manifest["sha256"]:
        raise FormatError(path, f"{_DAMAGED}: its checksum does not match")
    header = json.loads(tensors.pop(_HEADER).tobytes().decode("utf-8", "surrogatepass"))
    if not isinstance(header, dict):
        raise FormatError(path, _DAMAGED)
    return header, tensors


def _check_version(path: StrPath, version: int) -> None:
    if version > FORMAT_VERSION:
        raise FormatError(
            path,
            f"the model has the newer format {version}, and this release reads format "
            f"{FORMAT_VERSION}; upgrade skstruct",
        )
    if version != FORMAT_VERSION:
        raise FormatError(path, _DAMAGED)


def _checksum(tensors: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
