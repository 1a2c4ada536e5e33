"""The tags of one column: unknown ones, types with no prefix, and slips among entity tags."""

import itertools
from collections import Counter
from typing import Any

from skstruct.formats.errors import StrPath, quoted, warn
from skstruct.metrics.entities import OUTSIDE, are_entity_tags, standard_tag

_MISTYPED_OUTSIDE = "0", "o"
_SLIP_SHARE = 0.002  # of the tokens. A label that is more common than this may be meant


class TagChecker:
    """Collects the tags of a file's sentences.

    The tag `unknown` becomes `None`. Under the `scheme` "io", a run of one type is an entity.
    `absent` is what a token with no tag has, and among entity tags it means "O".
    """

    def __init__(
        self, path: StrPath, unknown: str | None, scheme: str | None, absent: str | None
    ) -> None:
        self._path, self._unknown, self._scheme, self._absent = path, unknown, scheme, absent
        self.sentences: list[list[str]] = []
        self._first_lines: dict[str, int] = {}

    def add(self, tags: list[str], line_numbers: list[int]) -> None:
        self.sentences.append(tags)
        if not self._first_lines.keys() >= set(tags):
            for tag, line in zip(tags, line_numbers, strict=True):
                self._first_lines.setdefault(tag, line)

    def checked(self) -> list[list[Any]]:
        meanings: dict[Any, str | None] = {self._unknown: None}
        known = [tag for tag in self._first_lines if tag != self._unknown]
        if self._scheme == "io" and not (are_entity_tags(known) and "-" in "".join(known)):
            meanings = dict.fromkeys([self._absent, *_MISTYPED_OUTSIDE], OUTSIDE) | meanings
            return list(map(_with_prefixes, self._replaced(meanings)))
        return self._replaced(meanings | self._slips(known))

    def _replaced(self, meanings: dict[Any, str | None]) -> list[list[Any]]:
        if meanings.keys().isdisjoint(self._first_lines):
            return self.sentences
        return [[meanings.get(tag, tag) for tag in tags] for tags in self.sentences]

    def _slips(self, known: list[str]) -> dict[str, str]:
        """What the labels that are not entity tags mean, in a column of entity tags."""
        others = [tag for tag in known if standard_tag(tag) is None]
        tags = set(known).difference(others)
        has_outside = not {OUTSIDE, self._absent, *_MISTYPED_OUTSIDE}.isdisjoint(known)
        if not (others and has_outside and are_entity_tags(tags)):
            return {}
        counts = Counter(itertools.chain.from_iterable(self.sentences))
        likely = {tag: _likely_meaning(tag, tags) for tag in others if tag != self._absent}
        rest = [tag for tag, meaning in likely.items() if meaning is None]
        if sum(map(counts.__getitem__, rest)) > max(1, _SLIP_SHARE * counts.total()):
            if len(rest) < len(tags):  # otherwise the others are the ones that belong
                cause = f"{quoted(rest[0])} is no entity tag, so all tags are ordinary labels"
                advice = "if it marks tokens to ignore, name it with --unknown"
                warn(self._path, f"{cause}; {advice}", self._first_lines[rest[0]])
            return {}
        meanings = {tag: likely.get(tag) or OUTSIDE for tag in others}
        for tag in likely:
            cause = f"{quoted(tag)} is no entity tag, and is read as {quoted(meanings[tag])}"
            warn(self._path, f"{cause} ({counts[tag]:,} in all)", self._first_lines[tag])
        return meanings


def _likely_meaning(slip: str, tags: set[str]) -> str | None:
    if slip in _MISTYPED_OUTSIDE:
        return OUTSIDE
    return next((tag for tag in sorted(tags) if tag.lower() == slip.lower()), None)


def _with_prefixes(types: list[Any]) -> list[Any]:
    return [
        name if name in (None, OUTSIDE) else f"{'I' if name == previous else 'B'}-{name}"
        for previous, name in itertools.pairwise([OUTSIDE, *types])
    ]


def without_prefix(tag: str) -> str:
    """An entity tag as the scheme "io" writes it."""
    return (standard_tag(tag) or "")[2:] or tag
