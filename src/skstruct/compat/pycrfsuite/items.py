"""Sequences of items, with names as CRFsuite's files can hold them."""

import itertools
from typing import Any

from skstruct.compat.data import as_items
from skstruct.linear.attributes import Items, flatten


class ItemSequence(Items):
    """A sequence whose items are read once, to be given to many trainers or taggers.

    >>> ItemSequence([["bias"], {"word": "dog", "next": {"length": 4}}]).items()
    [{'bias': 1.0}, {'word:dog': 1.0, 'next:length': 4.0}]
    """

    def __init__(self, pyseq: Any) -> None:
        items = flatten(as_items(pyseq))
        self.names, self.values, self.sizes = c_strings(items.names), items.values, items.sizes

    def items(self) -> list[dict[str, float]]:
        """Each item's attributes and values. Of an attribute that repeats, the last is shown."""
        pairs = zip(self.names, self.values or itertools.repeat(1.0), strict=False)
        return [dict(itertools.islice(pairs, size)) for size in self.sizes]

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def c_strings(names: list[str]) -> list[str]:
    """In CRFsuite a zero byte ends a name."""
    return [name.partition("\0")[0] for name in names] if "\0" in "".join(names) else names
