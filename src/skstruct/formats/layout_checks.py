"""Signs that a column file is not laid out as it is about to be read.

They never choose a layout. They only keep a model from learning numbers as words, or words as tags.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from skstruct.metrics.entities import are_entity_tags, standard_tag

_FLAGS = "name the columns with --token-column, --column and --sentence-column"
_ONE_A_LINE = "put each token on a line of its own"
_JOINED = re.compile(r"\S[|/][A-Z][\w$-]*+$")
_DIGIT = re.compile(r"\d")
_UNSPACED_SENTENCE = re.compile(r"\w\w[。！？，]")
_WORDS_PER_TAG = 3  # a column with this many times the values of another holds the words
_LEAST_RUN = 3  # the mean number of rows that a sentence's or a document's name lasts


class Misreading(NamedTuple):
    cause: str
    is_certain: bool  # otherwise a user who has named the layout may be right


def find_misreading(rows: Sequence[list[str]], token: int) -> Misreading | None:
    """`rows` are the first of a file, all of one width, and `token` indexes their tokens."""
    columns = list(zip(*rows, strict=True))
    tokens, others = columns[token], columns[:token] + columns[token + 1 :]
    if all(_share(_JOINED.search, column) > 0.5 for column in columns):
        cause = "tokens are joined to their tags, as in word|TAG or word/TAG"
        return Misreading(f"{cause}; {_ONE_A_LINE}, with a tab before its tag", False)
    if any(_share(_hold_as_many, list(zip(tokens, other, strict=True))) > 0.5 for other in others):
        return Misreading(f"each row holds a whole sentence; {_ONE_A_LINE}", False)
    if others and _are_tags(tokens) and not all(map(_are_tags, others)):
        return Misreading(f"column {token + 1} holds tags, and not tokens; {_FLAGS}", True)
    words = [column for column in others if _share(_DIGIT.search, column) < 0.5]
    if content := _not_tokens(tokens, words, may_be_numbered=len(columns) > 2):
        return Misreading(f"column {token + 1} {content}, but is read as tokens; {_FLAGS}", False)
    return None


def look_like_sentences(tokens: Sequence[str]) -> bool:
    """Whether the lines of a file of tokens are sentences in a script without spaces."""
    return _share(_UNSPACED_SENTENCE.search, tokens) > 0.5


def _not_tokens(
    tokens: Sequence[str], words: Sequence[Sequence[str]], may_be_numbered: bool
) -> str:
    """What the column of tokens seems to hold instead, given the columns that could be words."""
    n_values = max((len(set(column)) for column in words), default=0)
    are_numbers = _share(_DIGIT.search, tokens) > 0.95
    if are_numbers and may_be_numbered and len(tokens) > 2 and n_values > 1:
        return "numbers the tokens or the sentences"
    if are_numbers and may_be_numbered and not words:
        return "holds numbers, as every column does"
    is_varied = n_values >= _WORDS_PER_TAG * len(set(tokens))
    n_runs = _n_runs(list(filter(None, tokens)))
    others_change = may_be_numbered and any(_n_runs(own) > 2 * n_runs for own in words)
    is_steady = len(tokens) >= _LEAST_RUN * n_runs and (is_varied or others_change)
    if is_steady or (is_varied and are_numbers):
        return "names the sentences or the documents"
    # A few characters can have many tags, such as their sounds.
    return "seems to hold tags" if is_varied and max(map(len, tokens)) > 1 else ""


def _n_runs(cells: Sequence[str]) -> int:
    return sum(1 for _ in itertools.groupby(cells))


def _are_tags(cells: Sequence[str]) -> bool:
    tags = [cell for cell in cells if standard_tag(cell)]
    return len(tags) > 0.95 * len(cells) and are_entity_tags(tags) and "O" in tags


def _hold_as_many(pair: tuple[str, str]) -> bool:
    return len(pair[0].split()) == len(pair[1].split()) > 2


def _share(test: Callable[..., object], values: Sequence[object]) -> float:
    return sum(map(bool, map(test, values))) / len(values)
