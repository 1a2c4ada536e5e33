"""CRFsuite's binary model file: a header, a table of features, and two tables of names.

The file also holds hash tables and lists of each source's features. They repeat what the rest
says, so they are written but not read.
"""

import itertools
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.formats.crfsuite_names import read_table, table_size, within, write_table
from skstruct.formats.errors import FormatError, StrPath

_MAGIC = b"lCRF"
_KIND = b"FOMC", 100  # a first-order Markov chain, in the only version that was released

# The fields, as CRFsuite's dump names them. It always leaves `num_features` at 0.
_FIELDS = ("magic", "size", "type", "version", "num_features", "num_labels", "num_attrs")
_OFFSETS = ("off_features", "off_labels", "off_attrs", "off_labelrefs", "off_attrrefs")
_HEADER = struct.Struct("<4sI4s9I")
_LARGEST_SIZE = 2**32 - 1
_CHUNK = struct.Struct("<4sII")  # tag, size, count
_FEATURE = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = 0, 1
_SPARE_LABELS = 2  # CRFsuite leaves room for the lists of a start and an end, which it never has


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


def parse_crfsuite_model(data: bytes, path: StrPath) -> CrfsuiteModel:
    """`path` names the data in messages."""
    if not data.startswith(_MAGIC):
        raise FormatError(path, "not a CRFsuite model file")
    try:
        return _parse(data)
    except ValueError as error:
        raise FormatError(path, f"the CRFsuite model is not valid: {error}") from None


def crfsuite_header(data: bytes) -> dict[str, str]:
    """The header of a valid model, as CRFsuite's dump shows it."""
    values = _HEADER.unpack_from(data)
    texts = (value.decode() if isinstance(value, bytes) else str(value) for value in values)
    offsets = (f"0x{offset:X}" for offset in values[len(_FIELDS) :])
    return dict(zip(_FIELDS, texts, strict=False)) | dict(zip(_OFFSETS, offsets, strict=True))


def crfsuite_size(attributes: Sequence[str], labels: Sequence[str], n_features: int) -> int:
    """The number of bytes in which CRFsuite stores such a model."""
    tables = table_size(attributes) + table_size(labels)
    size = _HEADER.size + _CHUNK.size + n_features * _FEATURE.itemsize + tables
    # The lists: an offset and a count for each name, and each feature's number.
    n_words = 2 * (len(attributes) + len(labels)) + _SPARE_LABELS + n_features
    return size + -size % 4 + 2 * _CHUNK.size + 4 * n_words


def crfsuite_bytes(model: CrfsuiteModel) -> bytes:
    """The file that CRFsuite itself would write for these weights."""
    attributes, labels, cells, weights = model
    size = crfsuite_size(attributes, labels, len(cells))
    if size > _LARGEST_SIZE:
        raise ValueError(f"the model takes {size:,} bytes, and CRFsuite's format holds 4 GiB")
    features = np.empty(len(cells), _FEATURE)
    rows, features["label"] = np.divmod(cells, len(labels))
    features["kind"] = np.where(rows < len(attributes), _STATE, _TRANSITION)
    features["source"] = np.where(rows < len(attributes), rows, rows - len(attributes))
    features["weight"] = weights
    chunks = [_chunk(b"FEAT", len(features), features.tobytes())]
    chunks += map(write_table, (labels, attributes))
    chunks[-1] += bytes(-sum(map(len, chunks)) % 4)
    firsts = np.searchsorted(rows, np.arange(len(attributes) + len(labels) + 1))
    for tag, own, spare in (
        (b"LFRF", firsts[len(attributes) :], _SPARE_LABELS),
        (b"AFRF", firsts[: len(attributes) + 1], 0),
    ):
        chunks.append(_lists(tag, own, spare, _HEADER.size + sum(map(len, chunks))))
    starts = itertools.accumulate(map(len, chunks[:-1]), initial=_HEADER.size)
    header = _HEADER.pack(_MAGIC, size, *_KIND, 0, len(labels), len(attributes), *starts)
    return b"".join([header, *chunks])


def _chunk(tag: bytes, count: int, body: bytes) -> bytes:
    return _CHUNK.pack(tag, _CHUNK.size + len(body), count) + body


def _lists(tag: bytes, firsts: Ints, spare: int, start: int) -> bytes:
    """Where in the file each source's list is; then the lists, each a count and features' numbers.

    `firsts` has the number of each source's first feature, and the end of the last one's.
    """
    counts = np.diff(firsts)
    n_offsets = len(counts) + spare
    offsets = start + _CHUNK.size + 4 * (n_offsets + bounds_of(counts + 1)[:-1])
    lists = np.insert(np.arange(firsts[0], firsts[-1]), firsts[:-1] - firsts[0], counts)
    words = np.concatenate([offsets, np.zeros(spare, np.int64), lists])
    return _chunk(tag, n_offsets, words.astype("<u4").tobytes())


def _parse(data: bytes) -> CrfsuiteModel:
    header = _HEADER.unpack(within(data, 0, _HEADER.size, "the header"))
    _, size, kind, version, _, n_labels, n_attributes, *starts = header
    features_at, labels_at, attributes_at, _, _ = starts
    if (kind, version) != _KIND:
        raise ValueError(f"its kind {kind!r} or version {version} is unknown")
    if size > len(data):
        raise ValueError(f"it is truncated to {len(data):,} of {size:,} bytes")
    if n_labels == 0:
        raise ValueError("it has no labels")
    labels = read_table(data, labels_at, n_labels, "the table of labels")
    attributes = read_table(data, attributes_at, n_attributes, "the table of attributes")
    features = _features(data, features_at)
    cells, first = np.unique(_cells(features, n_attributes, n_labels), return_index=True)
    if len(cells) < len(features):
        raise ValueError("a feature is listed twice")
    if not np.isfinite(features["weight"]).all():
        raise ValueError("a weight is not finite")
    return CrfsuiteModel(attributes, labels, cells, features["weight"][first])


def _features(data: bytes, start: int) -> NDArray[Any]:
    what = "the table of features"
    tag, size, count = _CHUNK.unpack(within(data, start, _CHUNK.size, what))
    if tag != b"FEAT" or size != _CHUNK.size + count * _FEATURE.itemsize:
        raise ValueError(f"{what} is damaged")
    return np.frombuffer(within(data, start, size, what), _FEATURE, offset=_CHUNK.size)


def _cells(features: NDArray[Any], n_attributes: int, n_labels: int) -> NDArray[np.int64]:
    kinds, sources, labels = (features[key].astype(np.int64) for key in ("kind", "source", "label"))
    n_sources = np.select([kinds == _STATE, kinds == _TRANSITION], [n_attributes, n_labels], 0)
    for index in np.flatnonzero((sources >= n_sources) | (labels >= n_labels)):
        raise ValueError(f"feature {index} has a kind, attribute or label that does not exist")
    rows = np.where(kinds == _STATE, sources, n_attributes + sources)
    return np.asarray(rows * n_labels + labels)
