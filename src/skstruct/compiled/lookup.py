"""Texts and hash tables as compiled code reads them."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import prefetch
from skstruct.compiled.random import Hash, scramble

_FNV_PRIME = np.uint64(0x100000001B3)
_ONE = np.uint64(1)


@compiled_methods
class Texts(NamedTuple):
    """Strings end to end."""

    letters: Ints  # code points
    lengths: Ints

    @staticmethod
    def of(strings: list[str]) -> "Texts":
        letters = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
        return Texts(letters, np.fromiter(map(len, strings), np.int64, len(strings)))

    def hash(self, kind: int, start: int, stop: int) -> Hash:
        """Of these letters. Each `kind` of text has hashes of its own."""
        digest = scramble(np.uint64(kind) + _ONE)
        for place in range(start, stop):
            digest = (digest ^ np.uint64(self.letters[np.uint64(place)])) * _FNV_PRIME
        return scramble(digest)


@compiled_methods
class HashTable(NamedTuple):
    """From well-mixed 64-bit hashes to numbers above 0, by linear probing.

    It holds no keys: with a million entries, one lookup in 10¹³ would meet another's hash.
    """

    slots: Ints  # (slot, 2): a hash and its number, or zeros

    @staticmethod
    def create(n_entries: int) -> "HashTable":
        return HashTable(np.zeros((1 << (2 * n_entries).bit_length(), 2), np.uint64))

    def _slot(self, digest: Hash) -> Hash:
        """The one that holds this hash, or else the empty one that would."""
        mask = np.uint64(len(self.slots) - 1)
        slot = digest & mask
        while self.slots[slot, 0] != digest and self.slots[slot, 1] != 0:
            slot = (slot + _ONE) & mask
        return slot

    def expect(self, digest: Hash) -> None:
        """Hint that this hash will soon be looked up."""
        prefetch(self.slots, digest & np.uint64(len(self.slots) - 1))

    def put(self, digest: Hash, number: int) -> None:
        slot = self._slot(digest)
        self.slots[slot, 0], self.slots[slot, 1] = digest, number

    def get(self, digest: Hash) -> int:
        """The number, or 0."""
        return np.int64(self.slots[self._slot(digest), 1])  # type: ignore[return-value]


@kernel
def put_texts(table: HashTable, texts: Texts, kind: int, first: int) -> None:
    """Number the texts in order, from `first`."""
    start = 0
    for index, length in enumerate(texts.lengths):
        table.put(texts.hash(kind, start, start + length), first + index)
        start += length
