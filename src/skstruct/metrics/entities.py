"""Entities, as the IOB1, IOB2, BIOES, BILOU and BMES schemes spell them in tags."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

OUTSIDE = "O"
_CONTINUES = frozenset("IEL")
_CLOSES = frozenset("ESLU")
_SYNONYMS = {"M": "I", "W": "S"}
_TAG = re.compile(r"([BIESLUMW])(?:[-_](.*))?|(.+)[-_]([BIESLUMW])", re.DOTALL)


class Span(NamedTuple):
    """An entity of type `label` that covers ``x[start:stop]``, of tokens or of a string."""

    label: str
    start: int
    stop: int


def entity_spans(tags: Iterable[str]) -> list[Span]:
    """Return the entities that one sequence of tags marks, in order.

    As in the CoNLL scorer and seqeval's default mode, a tag such as ``I-PER`` that has nothing
    to continue begins an entity. A bare prefix, such as ``B``, has the empty label. ``B_PER``
    and ``PER-B`` mean ``B-PER``, and the ``M`` of BMES means ``I``.

    >>> entity_spans(["B-PER", "I-PER", "O", "I-LOC"])
    [Span(label='PER', start=0, stop=2), Span(label='LOC', start=3, stop=4)]
    """
    spans: list[Span] = []
    open_label = None
    for position, given in enumerate(tags):
        if (tag := standard_tag(given)) is None:
            expected = "an entity tag such as 'B-PER' or 'O'"
            raise ValueError(f"tag {position} is {given!r}, not {expected}")
        if tag == OUTSIDE:
            open_label = None
            continue
        prefix, label = tag[0], tag[2:]
        start = spans.pop().start if prefix in _CONTINUES and label == open_label else position
        spans.append(Span(label, start, position + 1))
        open_label = None if prefix in _CLOSES else label
    return spans


def entity_tags(spans: Iterable[Span], length: int) -> list[str]:
    """The IOB2 tags of spans that do not overlap."""
    tags = [OUTSIDE] * length
    for label, start, stop in spans:
        suffix = "" if label == "" else f"-{label}"
        tags[start:stop] = [f"B{suffix}"] + [f"I{suffix}"] * (stop - start - 1)
    return tags


def standard_tag(label: object) -> str | None:
    """An entity tag in the usual spelling, as in "I-PER", "B" or "O". Other labels give `None`."""
    return _standard_tag(label) if isinstance(label, str) else None


@functools.lru_cache(maxsize=2**14)
def _standard_tag(label: str) -> str | None:
    if not (match := _TAG.fullmatch(label)):
        return OUTSIDE if label == OUTSIDE else None
    prefix, name = (match[1], match[2]) if match[1] else (match[4], match[3])
    return _SYNONYMS.get(prefix, prefix) + ("" if name is None else f"-{name}")


def are_entity_tags(labels: Iterable[object]) -> bool:
    """Whether the labels are those of a scheme of entity tags.

    Labels such as "S", "M" and "L", or "NOUN_S", also belong to other tasks. So unless some tag is
    spelled like "B-PER", a set needs tags that begin and continue an entity, or types and an "O".
    """
    tags = {label: standard_tag(label) or "" for label in set(labels)}
    if "" in tags.values():
        return False
    typed = {label: tag for label, tag in tags.items() if len(tag) > 1}
    prefixes = {tag[0] for tag in tags.values()}
    return (
        any(label == tag for label, tag in typed.items())
        or ("B" in prefixes and not prefixes.isdisjoint(_CONTINUES))
        or (bool(typed) and OUTSIDE in prefixes)
    )


def may_follow(previous: str, tag: str, scheme: str) -> bool:
    """Whether two standard tags can be neighbours. "O" also stands for the start and for the end.

    The scheme is "IOB1", "IOB2", "IOE" or "BIOES", which includes BILOU.
    """
    is_joined = previous[0] in "BI" and previous[2:] == tag[2:] and tag != OUTSIDE
    if scheme == "IOB1":
        return is_joined or tag[0] != "B"
    if scheme == "IOE":
        return is_joined or previous[0] != "I"
    if scheme == "BIOES" and previous[0] in "BI":
        return is_joined and tag[0] in _CONTINUES
    return is_joined or tag[0] not in _CONTINUES


def scheme_of(tags: Iterable[str]) -> str:
    """The scheme of a set of standard tags. IOB1 has the same tags as IOB2, and gives that."""
    prefixes = {tag[0] for tag in tags}
    if prefixes.isdisjoint(_CLOSES):
        return "IOB2"
    return "IOE" if prefixes <= set("IOE") else "BIOES"
