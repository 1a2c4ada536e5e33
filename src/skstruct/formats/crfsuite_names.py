"""A table of names in CRFsuite's model file, which it calls a constant quark database (CQDB).

After its header come a directory of 256 hash tables, the names, the hash tables, and an index from
numbers to names. Offsets count from the start of the header.
"""

import itertools
import struct
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_BYTE_ORDER_MARK = 0x62445371
_HEADER = struct.Struct("<4sI4xIII")  # tag, size, byte-order mark, count, where the index starts
_NAME = struct.Struct("<II")  # number, and the length of the text and zero byte that follow
_N_TABLES = 256
_PAIR_SIZE = 8  # of an entry in the directory or in a hash table
_NAMES_START = _HEADER.size + _N_TABLES * _PAIR_SIZE
_BLOCK = 12  # the bytes that the hash function takes at a time

_Words = NDArray[np.uint32]


def read_table(data: bytes, start: int, count: int, what: str) -> list[str]:
    tag, size, mark, stored, index_at = _HEADER.unpack(within(data, start, _HEADER.size, what))
    if (tag, mark, stored) != (b"CQDB", _BYTE_ORDER_MARK, count):
        raise ValueError(f"{what} is damaged")
    chunk = within(data, start, size, what)
    offsets = np.frombuffer(within(chunk, index_at, 4 * count, what), "<u4").tolist()
    names, end, entry = [], _HEADER.size, f"a name in {what}"
    for expected, offset in enumerate(offsets):
        number, length = _NAME.unpack(within(chunk, offset, _NAME.size, entry))
        text = within(chunk, offset + _NAME.size, length, entry)
        # Names that overlapped could make a small file take any amount of memory.
        if number != expected or offset < end or not text.endswith(b"\0"):
            raise ValueError(f"{entry} is damaged")
        names.append(text[:-1].decode(errors="surrogateescape"))
        end = offset + _NAME.size + length
    if len(set(names)) < count:
        raise ValueError(f"{entry} is listed twice")
    return names


def within(data: bytes, start: int, size: int, what: str) -> bytes:
    if start + size > len(data):
        raise ValueError(f"{what} is out of bounds")
    return data[start : start + size]


def table_size(names: Sequence[str]) -> int:
    """Each name has a zero byte, two slots in a hash table and a place in the index."""
    text = len("".join(names).encode(errors="replace"))
    return _NAMES_START + text + len(names) * (_NAME.size + 1 + 2 * _PAIR_SIZE + 4)


def write_table(names: Sequence[str]) -> bytes:
    keys = [name.encode(errors="surrogateescape") + b"\0" for name in names]
    records = [_NAME.pack(number, len(key)) + key for number, key in enumerate(keys)]
    *offsets, end = itertools.accumulate(map(len, records), initial=_NAMES_START)
    entries: list[list[tuple[int, int]]] = [[] for _ in range(_N_TABLES)]
    for entry in zip(_hashes(keys).tolist(), offsets, strict=True):
        entries[entry[0] % _N_TABLES].append(entry)
    tables, directory = list(map(_hash_table, entries)), []
    for table in tables:
        directory.append((end if table else 0, len(table)))
        end += _PAIR_SIZE * len(table)
    size, index_at = end + 4 * len(names), end if names else 0
    header = _HEADER.pack(b"CQDB", size, _BYTE_ORDER_MARK, len(names), index_at)
    first, *rest = (np.array(words, "<u4").tobytes() for words in (directory, *tables, offsets))
    return b"".join([header, first, *records, *rest])


def _hash_table(entries: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Linear probing, with half of the slots left empty. An entry is a hash and an offset."""
    slots = [(0, 0)] * (2 * len(entries))
    for entry in entries:
        slot = entry[0] // _N_TABLES % len(slots)
        while slots[slot][1]:
            slot = (slot + 1) % len(slots)
        slots[slot] = entry
    return slots


def _hashes(keys: list[bytes]) -> _Words:
    """The keys of each length are hashed together."""
    by_length, hashes = defaultdict(list), np.empty(len(keys), np.uint32)
    for number, key in enumerate(keys):
        by_length[len(key)].append(number)
    for length, numbers in by_length.items():
        padding = bytes(-length % _BLOCK)
        words = np.frombuffer(b"".join(keys[number] + padding for number in numbers), "<u4")
        hashes[numbers] = _lookup3(words.reshape(len(numbers), -1, 3).transpose(1, 2, 0), length)
    return hashes


def _lookup3(blocks: _Words, length: int) -> _Words:
    """Bob Jenkins's `hashlittle` with the seed 0, of words by (block, 3, key)."""
    a, b, c = blocks[0] + np.uint32((0xDEADBEEF + length) % 2**32)
    for block in blocks[1:]:
        for bits in (4, 6, 8, 16, 19, 4):
            a, b, c = b, c + b, (a - c) ^ _rotated(c, bits)
        a, b, c = a + block[0], b + block[1], c + block[2]
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, (c ^ b) - _rotated(b, bits), a
    return np.asarray(b)


def _rotated(words: _Words, bits: int) -> _Words:
    return np.asarray(words << bits | words >> (32 - bits), np.uint32)
