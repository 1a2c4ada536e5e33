"""Rewriting a word by analogy with known ones: into its lemma, or into the words that it joins.

Saved models hold only the known words, so they depend on how edits are found and chosen.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from skstruct.validation.checks import require

Key = tuple[str, str, str]  # a form, its tag, and its features

_LONGEST_SUFFIX = 7
_MOST_EDITS = 5  # that one suffix suggests
_LONGEST_FORM = 100  # past which a form is left as it is
_WEIGHT_PER_LETTER = 2.0  # an analogy counts this much more for each letter that it shares
_WEIGHT_OF_FEATURES = 4.0
_WEIGHT_OF_KNOWN_RESULT = 20.0


class Edit(NamedTuple):
    """Replaces both ends of a word, which are given in lower case."""

    old_start: str
    new_start: str
    old_end: str
    new_end: str

    @staticmethod
    def between(source: str, target: str) -> "Edit":
        if source.startswith(target):  # the usual case, which needs no search
            return Edit("", "", source[len(target) :], "")
        i, j, size = SequenceMatcher(None, source, target, False).find_longest_match()
        return Edit(source[:i], target[:j], source[i + size :], target[j + size :])

    def applied_to(self, form: str) -> str | None:
        lower, end = _lower(form), len(form) - len(self.old_end)
        fits = lower.startswith(self.old_start) and lower.endswith(self.old_end)
        if not fits or end <= len(self.old_start):
            return None
        return self.new_start + form[len(self.old_start) : end] + self.new_end


class _Ending:
    """The known words of one context that share a suffix, in lower case and with their edits.

    What follows from them is found on demand, since a few texts need little of it.
    """

    def __init__(self, length: int, weight: float) -> None:
        self.length, self.weight = length, weight
        self.cases: list[tuple[str, Edit]] = []

    def along(self, form: str) -> Iterator["_Ending"]:
        """This and the longer ones that the form has."""
        ending: _Ending | None = self
        while ending is not None:
            yield ending
            has_more = ending.length < min(len(form), _LONGEST_SUFFIX)
            ending = ending._longer.get(form[-ending.length - 1]) if has_more else None

    @cached_property
    def suggestions(self) -> list[tuple[Edit, float]]:
        """The edits that fit, with weights."""
        weight = _WEIGHT_PER_LETTER**self.length / (len(self.cases) + 1) * self.weight
        fitting = Counter(edit for _, edit in self.cases if len(edit.old_end) <= self.length)
        return [(edit, weight * count) for edit, count in fitting.most_common(_MOST_EDITS)]

    @cached_property
    def _longer(self) -> dict[str, "_Ending"]:
        longer: dict[str, _Ending] = defaultdict(lambda: _Ending(self.length + 1, self.weight))
        for case in self.cases:
            if len(case[0]) > self.length:
                longer[case[0][-self.length - 1]].cases.append(case)
        return dict(longer)


class Rewriter:
    """`known` has a row `[form, tag, features, result]` for each distinct case, commonest first."""

    def __init__(self, known: list[list[str]]) -> None:
        for row in known:
            require(list(map(type, row)) == [str] * 4, "a known word is not valid")
        self.known = known

    @classmethod
    def learn(cls, cases: Iterable[tuple[str, str, str, str]]) -> "Rewriter":
        return cls([list(case) for case, _ in Counter(cases).most_common()])

    def rewrite(self, keys: list[Key]) -> list[str]:
        results = {key: self._rewrite(*key) for key in set(keys)}
        return [results[key] for key in keys]

    def _rewrite(self, form: str, tag: str, features: str) -> str:
        lower, table = _lower(form), self._table
        for key in (form, tag, features), (form, tag):
            if key in table:
                return table[key]
        if len(form) > _LONGEST_FORM:
            return form
        if form != lower and tag not in self._tags_that_keep_case:
            return self._rewrite(lower, tag, features)
        votes: dict[Edit, float] = defaultdict(float)
        for shortest in filter(None, map(self._endings.get, ((tag, features), tag))):
            for ending in shortest.along(lower):
                for edit, weight in ending.suggestions:
                    votes[edit] += weight
        scores: dict[str, float] = defaultdict(float)
        for edit, weight in votes.items():
            if result := edit.applied_to(form):
                is_known = (result, tag) in self._results
                scores[result] += weight * (_WEIGHT_OF_KNOWN_RESULT if is_known else 1.0)
        return max(scores, key=scores.__getitem__, default=form)

    @cached_property
    def _table(self) -> dict[tuple[str, ...], str]:
        table: dict[tuple[str, ...], str] = {}
        for form, tag, features, result in reversed(self.known):
            table[form, tag, features] = table[form, tag] = result
        return table

    @cached_property
    def _results(self) -> set[tuple[str, str]]:
        return {(result, tag) for _, tag, _, result in self.known}

    @cached_property
    def _tags_that_keep_case(self) -> set[str]:
        votes: Counter[str] = Counter()
        for form, tag, _, result in self.known:
            if form != _lower(form):
                votes[tag] += 1 if result != _lower(result) else -1
        return set(+votes)

    @cached_property
    def _endings(self) -> dict[object, _Ending]:
        """The empty suffix of each tag, with and without features."""
        endings: dict[object, _Ending] = {}
        for form, tag, features, result in self.known:
            if len(lower := _lower(form)) <= _LONGEST_FORM:
                case = lower, Edit.between(lower, _lower(result))
                for context, weight in ((tag, features), _WEIGHT_OF_FEATURES), (tag, 1.0):
                    if context not in endings:
                        endings[context] = _Ending(0, weight)
                    endings[context].cases.append(case)
        return endings


def _lower(text: str) -> str:
    """In lower case, unless that would move its letters."""
    lower = text.lower()
    return lower if len(lower) == len(text) else text
