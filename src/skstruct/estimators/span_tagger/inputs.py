"""Texts as tokens, whether they came as strings or as lists. Saved models depend on the tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import regex

from skstruct.compiled.arrays import Bools, bounds_of
from skstruct.formats.limits import MAX_SENTENCE_LENGTH
from skstruct.metrics import Span
from skstruct.validation.checks import as_examples, describe
from skstruct.validation.labels import ExampleError

# Scripts that put no spaces between words. The last class has Thai, Lao, Khmer and Myanmar.
UNSPACED = (
    r"\p{Han}\p{Script_Extensions=Hiragana}\p{Script_Extensions=Katakana}\p{Bopomofo}\p{Yi}"
    r"\p{Tibetan}\p{Javanese}\p{Balinese}\p{Line_Break=Complex_Context}"
)
# \X is a character with its combining marks, or a whole emoji.
_CHARACTER = r"(?=[^\s\u200b])\X"
_WORD = rf"(?:(?![{UNSPACED}])(?=[\p{{L}}\p{{N}}])\X)+"
TOKEN_PATTERNS = {
    "words": regex.compile(f"{_WORD}|{_CHARACTER}"),
    "characters": regex.compile(_CHARACTER),
}


class Text(NamedTuple):
    """One input. A span of it counts code points if it was a string, and otherwise tokens."""

    tokens: list[str]
    starts: Sequence[int]  # of each token, as spans count
    stops: Sequence[int]
    source: str | list[str]

    @staticmethod
    def of_tokens(tokens: list[str]) -> "Text":
        return Text(tokens, range(len(tokens)), range(1, len(tokens) + 1), tokens)

    @staticmethod
    def of_string(string: str, unit: str) -> "Text":
        """`unit` is a key of `TOKEN_PATTERNS`."""
        found = list(TOKEN_PATTERNS[unit].finditer(string))
        starts, stops = [match.start() for match in found], [match.end() for match in found]
        return Text([match[0] for match in found], starts, stops, string)

    def joined(self) -> "Text":
        """As the string that has a space after each token but the last."""
        bounds = bounds_of([len(token) + 1 for token in self.tokens])
        stops = (bounds[1:] - 1).tolist()
        return Text(self.tokens, bounds[:-1].tolist(), stops, " ".join(self.tokens))

    def to_tokens(self, span: Span) -> Span:
        """The tokens that a span touches, which are none if it covers only white space."""
        start, stop = bisect_right(self.stops, span.start), bisect_left(self.starts, span.stop)
        return Span(span.label, start, stop)

    def from_tokens(self, span: Span) -> Span:
        return Span(span.label, self.starts[span.start], self.stops[span.stop - 1])

    def touches(self) -> Bools:
        """(token,): whether it follows the one before with no white space, in a string."""
        touches = np.zeros(len(self.tokens), bool)
        if isinstance(self.source, str):
            touches[1:] = np.equal(self.starts[1:], self.stops[:-1])
        return touches

    def is_cut_by(self, span: Span) -> bool:
        """Whether the span begins or ends inside a token."""
        _, start, stop = self.to_tokens(span)
        if start >= stop:
            return False
        return self.starts[start] < span.start or self.stops[stop - 1] > span.stop


def read_texts(X: Any, unit: str) -> list[Text]:
    """All examples must be strings, or all lists of tokens, since their spans count differently."""
    examples = as_examples(X, "X")
    has_strings = bool(examples) and isinstance(examples[0], str)
    return [
        _read_string(x, index, unit) if has_strings else _read_tokens(x, index)
        for index, x in enumerate(examples)
    ]


def _read_string(x: Any, index: int, unit: str) -> Text:
    if not isinstance(x, str):
        raise ExampleError(f"expected a string, like the first example, not {describe(x)}", index)
    if len(x) > MAX_SENTENCE_LENGTH:
        cause = f"it has {len(x):,} characters, past the limit of {MAX_SENTENCE_LENGTH:,}"
        raise ExampleError(cause, index)
    return Text.of_string(x, unit)


def _read_tokens(x: Any, index: int) -> Text:
    if isinstance(x, str | bytes | Mapping | Set) or not isinstance(x, Iterable):
        expected = "a list of tokens" + (", like the first example" if index else " or a string")
        raise ExampleError(f"expected {expected}, not {describe(x)}", index)
    tokens = list(x)
    for position, token in enumerate(tokens):
        if not isinstance(token, str):
            raise ExampleError(f"a token must be a string, not {describe(token)}", index, position)
    return Text.of_tokens(tokens)
