"""Columns of free text, whose features are their words."""

from collections import defaultdict

import regex

from skstruct.formats.categories import MAX_CATEGORIES, canonical
from skstruct.formats.table_file import MISSING, Column

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"  # each of these characters is a word
# Saved models name their words, so this pattern must not change.
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# For the length of a text. Dates, codes and addresses on the web are not several words.
_COUNTED = regex.compile(rf"[{_UNSPACED}]{{2}}|(?<!\S)[^\w\s]?[^\W\d{_UNSPACED}]")
_FEW_VALUES = 20


def is_free_text(column: Column) -> bool:
    """Categories have short names, or else are few and recur."""
    texts = column.distinct()
    length = sum(len(_COUNTED.findall(text)) for text in texts) / max(len(texts), 1)
    if len(texts) > MAX_CATEGORIES or column.name.lower() == "text":
        return length >= 1.5
    return length >= 3 and len(texts) > min(_FEW_VALUES, len(column.rows) / 2)


def rows_by_word(column: Column) -> dict[str, list[int]]:
    """The rows that each word is in, whatever its letter case."""
    rows = defaultdict(list)
    for row, text in zip(column.rows, column.cells(), strict=True):
        if text not in MISSING:
            for word in set(_WORD.findall(canonical(text.lower()))):
                rows[word].append(row)
    return rows
