"""Entities, as the IOB1, IOB2, BIOES and BILOU schemes spell them in tags."""

from collections.abc import Iterable
from typing import NamedTuple

_OUTSIDE = "O"
_PREFIXES = frozenset("BIESLU")
_CONTINUES = frozenset("IEL")
_CLOSES = frozenset("ESLU")


class Span(NamedTuple):
    """An entity of type `label` that covers ``x[start:stop]``, of tokens or of a string."""

    label: str
    start: int
    stop: int


def entity_spans(tags: Iterable[str]) -> list[Span]:
    """Return the entities that one sequence of tags marks, in order.

    As in the CoNLL scorer and seqeval's default mode, a tag such as ``I-PER`` that has nothing
    to continue begins an entity. A bare prefix, such as ``B``, has the empty label.

    >>> entity_spans(["B-PER", "I-PER", "O", "I-LOC"])
    [Span(label='PER', start=0, stop=2), Span(label='LOC', start=3, stop=4)]
    """
    spans: list[Span] = []
    open_label = None
    for position, tag in enumerate(tags):
        if tag == _OUTSIDE:
            open_label = None
            continue
        if not _marks_entity(tag):
            raise ValueError(f"tag {position} is {tag!r}, not an entity tag such as 'B-PER' or 'O'")
        prefix, label = tag[0], tag[2:]
        start = spans.pop().start if prefix in _CONTINUES and label == open_label else position
        spans.append(Span(label, start, position + 1))
        open_label = None if prefix in _CLOSES else label
    return spans


def are_entity_tags(labels: Iterable[object]) -> bool:
    """Whether all labels are entity tags, and at least one names a type.

    Bare letters alone do not count: they are as likely to be the labels of another task.
    """
    marks = set(labels) - {_OUTSIDE}
    return all(map(_marks_entity, marks)) and not marks <= _PREFIXES


def may_follow(previous: str, tag: str, scheme: str) -> bool:
    """Whether two tags can be neighbours. "O" also stands for the start and for the end.

    The scheme is "IOB1", "IOB2", "IOE" or "BIOES", which includes BILOU.
    """
    is_joined = previous[0] in "BI" and previous[2:] == tag[2:] and tag != _OUTSIDE
    if scheme == "IOB1":
        return is_joined or tag[0] != "B"
    if scheme == "IOE":
        return is_joined or previous[0] != "I"
    if scheme == "BIOES" and previous[0] in "BI":
        return is_joined and tag[0] in _CONTINUES
    return is_joined or tag[0] not in _CONTINUES


def scheme_of(tags: Iterable[str]) -> str:
    """The scheme that a set of tags belongs to. IOB1 has the same tags as IOB2, and gives that."""
    prefixes = {tag[0] for tag in tags}
    if prefixes.isdisjoint(_CLOSES):
        return "IOB2"
    return "IOE" if prefixes <= set("IOE") else "BIOES"


def is_tag(label: object) -> bool:
    return label == _OUTSIDE or _marks_entity(label)


def _marks_entity(tag: object) -> bool:
    return isinstance(tag, str) and tag[:1] in _PREFIXES and tag[1:2] in ("", "-")
