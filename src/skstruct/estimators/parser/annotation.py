"""Keeping the parser's input to the annotation that it was trained on."""

import itertools
import operator
import warnings
from collections import Counter
from collections.abc import Collection

from skstruct.formats.treebank import Word

FIELDS = Word._fields[1:]
_UPOS = operator.attrgetter("upos")


def count(sentences: list[list[Word]]) -> Counter[str]:
    """Words, sentences, and those with each field: "upos" on all words, or another on any."""
    sentences = list(filter(None, sentences))
    counts = Counter(words=sum(map(len, sentences)), sentences=len(sentences))
    for field in FIELDS:
        value, has = operator.attrgetter(field), all if field == "upos" else any
        counts[field] = sum(has(map(value, sentence)) for sentence in sentences)
    return counts


def fields_in_use(counts: Counter[str]) -> list[str]:
    """The fields that there is enough of to learn from. Any tags will do to train a tagger."""
    least = {field: 1 if field == "upos" else counts["sentences"] / 2 for field in FIELDS}
    return [field for field in FIELDS if counts[field] >= least[field]]


def keep_fields(sentences: list[list[Word]], fields: Collection[str]) -> list[list[Word]]:
    """Blank the other fields, which would only bring in features that have no weights."""
    for field in set(FIELDS) - set(fields):
        value, blank = operator.attrgetter(field), {field: ""}
        sentences = [
            [word._replace(**blank) for word in words] if any(map(value, words)) else words
            for words in sentences
        ]
    return sentences


def keep_tags(sentences: list[list[Word]], known: Collection[str]) -> list[list[Word]]:
    """Blank the tags that training never saw, and warn if they are the majority."""
    tags = list(filter(None, map(_UPOS, itertools.chain.from_iterable(sentences))))
    unknown = set(tags).difference(known)
    if not unknown:
        return sentences
    if 2 * sum(tag in unknown for tag in tags) > len(tags):
        warnings.warn(
            f"most tags, such as {min(unknown)!r}, are unlike those of training; "
            "the parser's own tags are used in their place",
            stacklevel=2,
        )
    return [
        [word._replace(upos="") if word.upos in unknown else word for word in sentence]
        for sentence in sentences
    ]


def warn_of_missing(sentences: list[list[Word]], fields: Collection[str]) -> None:
    for field in fields if any(sentences) else ():
        if not any(getattr(word, field) for sentence in sentences for word in sentence):
            cause = f"the parser was trained with {field}, which the input lacks"
            warnings.warn(f"{cause} and which it cannot predict", stacklevel=2)
