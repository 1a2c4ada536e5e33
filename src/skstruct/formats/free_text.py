"""Columns of free text, whose features are their words."""

from collections import defaultdict

import numpy as np
import regex
from numpy.typing import NDArray

from skstruct.formats.categories import MAX_CATEGORIES, canonical
from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.table_file import MISSING, Column, TableFile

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


def only_text_column(file: TableFile, labels: list[str]) -> str | None:
    """The name of the table's one input, if that is a text."""
    columns = file.feature_columns(labels)
    is_text = len(columns) == 1 and is_free_text(columns[0])
    return file.text_column or (columns[0].name if is_text else None)


def text_column(file: TableFile, labels: list[str]) -> str:
    """The column named "text", or else the only one that is no label."""
    others = file.feature_columns(labels)
    found = [column for column in others if column.name.lower() == "text"] or others
    if len(found) != 1:
        cause = f"the model reads one column, but {len(found)} are not labels; name it 'text'"
        raise FormatError(file.path, cause)
    if (cells := found[0].cells()) and all(file.number(cell) is not None for cell in cells):
        raise FormatError(file.path, f"the column {quoted(found[0].name)} holds no text")
    return found[0].name


def texts_of(file: TableFile, name: str) -> NDArray[np.object_]:
    if (column := file.columns.get(name)) is None:
        raise FormatError(file.path, f"there is no column for the text {quoted(name)}")
    texts = np.full(len(file.row_lines), "", object)
    texts[np.array(column.rows, int)] = column.cells()
    return texts


def words_of(text: str) -> list[str]:
    return list(_WORD.findall(canonical(text.lower())))


def rows_by_word(column: Column) -> dict[str, list[int]]:
    """The rows that each word is in, whatever its letter case."""
    rows = defaultdict(list)
    for row, text in zip(column.rows, column.cells(), strict=True):
        if text not in MISSING:
            for word in set(words_of(text)):
                rows[word].append(row)
    return rows
