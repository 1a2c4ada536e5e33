"""CRFsuite's binary model file: a header, a table of features, and two tables of names.

The file also holds hash tables and lists of each source's features. They repeat what the rest
says, so they are not read.
"""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, StrPath

_MAGIC = b"lCRF"
_KIND = b"FOMC", 100  # a first-order Markov chain, in the only version that was released
_BYTE_ORDER_MARK = 0x62445371

# Magic, size, kind, version; counts of labels and attributes; where their three tables start.
_HEADER = struct.Struct("<4sI4sI4xII3I8x")
_CHUNK = struct.Struct("<4sII")  # tag, size, count
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = 0, 1
_NAMES = struct.Struct("<4sI4xIII")  # tag, size, byte-order mark, count, where the index starts
_NAME = struct.Struct("<II")  # number, and the length of the text and zero byte that follow
_HASH_DIRECTORY_SIZE = 256 * 8


class CrfsuiteModel(NamedTuple):
    """Each weight has a cell in a table with a column for each label.

    The table has a row for each attribute, and then one for each previous label.
    """

    attributes: list[str]
    labels: list[str]
    cells: NDArray[np.int64]  # flat indices, ascending
    weights: NDArray[np.float64]


def is_crfsuite_model(path: StrPath) -> bool:
    with Path(path).open("rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


def read_crfsuite_model(path: StrPath) -> CrfsuiteModel:
    if not is_crfsuite_model(path):
        raise FormatError(path, "not a CRFsuite model file")
    try:
        return _parse(Path(path).read_bytes())
    except ValueError as error:
        raise FormatError(path, f"the CRFsuite model is not valid: {error}") from None


def crfsuite_size(attributes: Sequence[str], labels: Sequence[str], n_features: int) -> int:
    """The number of bytes in which CRFsuite stores such a model."""
    names = [*attributes, *labels]
    text = len("".join(names).encode(errors="replace"))
    # Each name has a zero byte, two slots in a hash table and a place in the index.
    tables = 2 * (_NAMES.size + _HASH_DIRECTORY_SIZE) + len(names) * (_NAME.size + 1 + 16 + 4)
    size = _HEADER.size + _CHUNK.size + n_features * _FEATURE.itemsize + tables + text
    # The lists: an offset and a count for each name, two spare offsets, and each feature's number.
    return size + -size % 4 + 2 * _CHUNK.size + 4 * (2 * len(names) + 2 + n_features)


def _parse(data: bytes) -> CrfsuiteModel:
    header = _HEADER.unpack(_slice(data, 0, _HEADER.size, "the header"))
    _, size, kind, version, n_labels, n_attributes, features_at, labels_at, attributes_at = header
    if (kind, version) != _KIND:
        raise ValueError(f"its kind {kind!r} or version {version} is unknown")
    if size > len(data):
        raise ValueError(f"it is truncated to {len(data):,} of {size:,} bytes")
    if n_labels == 0:
        raise ValueError("it has no labels")
    labels = _names(data, labels_at, n_labels, "the table of labels")
    attributes = _names(data, attributes_at, n_attributes, "the table of attributes")
    features = _features(data, features_at)
    cells, first = np.unique(_cells(features, n_attributes, n_labels), return_index=True)
    if len(cells) < len(features):
        raise ValueError("a feature is listed twice")
    if not np.isfinite(features["weight"]).all():
        raise ValueError("a weight is not finite")
    return CrfsuiteModel(attributes, labels, cells, features["weight"][first])


def _features(data: bytes, start: int) -> NDArray[Any]:
    what = "the table of features"
    tag, size, count = _CHUNK.unpack(_slice(data, start, _CHUNK.size, what))
    if tag != b"FEAT" or size != _CHUNK.size + count * _FEATURE.itemsize:
        raise ValueError(f"{what} is damaged")
    return np.frombuffer(_slice(data, start, size, what), _FEATURE, offset=_CHUNK.size)


def _cells(features: NDArray[Any], n_attributes: int, n_labels: int) -> NDArray[np.int64]:
    kinds, sources, labels = (features[key].astype(np.int64) for key in ("kind", "source", "label"))
    n_sources = np.select([kinds == _STATE, kinds == _TRANSITION], [n_attributes, n_labels], 0)
    for index in np.flatnonzero((sources >= n_sources) | (labels >= n_labels)):
        raise ValueError(f"feature {index} has a kind, attribute or label that does not exist")
    rows = np.where(kinds == _STATE, sources, n_attributes + sources)
    return np.asarray(rows * n_labels + labels)


def _names(data: bytes, start: int, count: int, what: str) -> list[str]:
    tag, size, mark, stored, index_at = _NAMES.unpack(_slice(data, start, _NAMES.size, what))
    if (tag, mark, stored) != (b"CQDB", _BYTE_ORDER_MARK, count):
        raise ValueError(f"{what} is damaged")
    chunk = _slice(data, start, size, what)
    offsets = np.frombuffer(_slice(chunk, index_at, 4 * count, what), "<u4").tolist()
    names, end, entry = [], _NAMES.size, f"a name in {what}"
    for expected, offset in enumerate(offsets):
        number, length = _NAME.unpack(_slice(chunk, offset, _NAME.size, entry))
        text = _slice(chunk, offset + _NAME.size, length, entry)
        # Names that overlapped could make a small file take any amount of memory.
        if number != expected or offset < end or not text.endswith(b"\0"):
            raise ValueError(f"{entry} is damaged")
        names.append(text[:-1].decode(errors="surrogateescape"))
        end = offset + _NAME.size + length
    if len(set(names)) < count:
        raise ValueError(f"{entry} is listed twice")
    return names


def _slice(data: bytes, start: int, size: int, what: str) -> bytes:
    if start + size > len(data):
        raise ValueError(f"{what} is out of bounds")
    return data[start : start + size]
