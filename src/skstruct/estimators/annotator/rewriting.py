"""Rewriting a word by analogy with known ones: into its lemma, or into the words that it joins.

Saved models hold only the known words, so they depend on how edits are found and chosen.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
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
        for context in (tag, features), tag:
            for suffix in _suffixes(lower):
                if (suggested := self._suggestions.get((context, suffix))) is None:
                    break
                for edit, weight in suggested:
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
    def _suggestions(self) -> dict[tuple[object, str], list[tuple[Edit, float]]]:
        """By a tag, with or without features, and a suffix: the edits that fit, with weights."""
        seen: dict[tuple[object, str], list[Edit]] = defaultdict(list)
        for form, tag, features, result in self.known:
            if len(lower := _lower(form)) <= _LONGEST_FORM:
                edit = Edit.between(lower, _lower(result))
                for key in itertools.product(((tag, features), tag), _suffixes(lower)):
                    seen[key].append(edit)
        suggestions = {}
        for (context, suffix), edits in seen.items():
            weight = _WEIGHT_PER_LETTER ** len(suffix) / (len(edits) + 1)
            weight *= 1.0 if isinstance(context, str) else _WEIGHT_OF_FEATURES
            fitting = [edit for edit in edits if len(edit.old_end) <= len(suffix)]
            counts = Counter(fitting).most_common(_MOST_EDITS)
            suggestions[context, suffix] = [(edit, weight * count) for edit, count in counts]
        return suggestions


def _suffixes(form: str) -> list[str]:
    """From the empty one up."""
    return [form[len(form) - length :] for length in range(min(len(form), _LONGEST_SUFFIX) + 1)]


def _lower(text: str) -> str:
    """In lower case, unless that would move its letters."""
    lower = text.lower()
    return lower if len(lower) == len(text) else text
