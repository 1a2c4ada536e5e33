"""What both kinds of picture are laid out from."""

from collections.abc import Iterable
from typing import NamedTuple


class Node(NamedTuple):
    """A word and its arc, in text that is safe to show."""

    form: str
    tag: str
    head: int
    relation: str


def stack(spans: Iterable[range], size: int) -> list[int]:
    """Give each span in turn the lowest level, from 1, that is above all the earlier it meets."""
    skyline, levels = [0] * size, []
    for span in spans:
        level = 1 + max(skyline[span.start : span.stop])
        skyline[span.start : span.stop] = [level] * len(span)
        levels.append(level)
    return levels
