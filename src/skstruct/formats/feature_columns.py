"""From the columns of a sheet to a matrix of named features."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.sheet import MISSING, Column, Sheet, Values

MAX_CATEGORIES = 100  # of a column of text; values that ARFF declares have no limit

_Source = tuple[Column, str | None]  # a feature's column, and the category that it stands for


def name_features(sheet: Sheet, column: Column) -> list[str]:
    """One feature for numbers or truth values; otherwise ``name=value`` for each category."""
    if column.is_numeric:
        return [column.name]
    if column.categories:
        is_binary = all(sheet.number(category) in (0, 1) for category in column.categories)
        categories = () if is_binary else column.categories
    else:
        categories = _text_categories(sheet, column)
    return [f"{column.name}={category}" for category in categories] or [column.name]


def feature_matrix(sheet: Sheet, names: Sequence[str]) -> Any:
    """The named features, in that order: CSR from a sparse file, and otherwise an array."""
    shape = (len(sheet.row_lines), len(names))
    sources = [_source(sheet, name) for name in names]
    _warn_of_new_categories(sheet, sources)
    features = (_values(sheet, *source) for source in sources)
    if sheet.is_sparse:
        return _sparse_matrix(features, shape)
    X = np.empty(shape)
    for index, (_, values) in enumerate(features):
        X[:, index] = values
    return X


def _text_categories(sheet: Sheet, column: Column) -> tuple[str, ...]:
    """The values of a column of text. If any cell is a number, the others are faults instead."""
    cells = [cell for cell in dict.fromkeys(column.cells()) if cell not in MISSING]
    if not all(map(_is_text, cells)) or all(sheet.number(cell) is not None for cell in cells):
        return ()
    if len(cells) > MAX_CATEGORIES:
        fault = (
            f"is past the limit of {MAX_CATEGORIES} different texts; remove or encode the column"
        )
        raise sheet.cell_error(column, cells[MAX_CATEGORIES], fault)
    return tuple(sorted(set(map(_canonical, cells))))


def _canonical(category: str) -> str:
    """One spelling for texts that differ only in how accents and spaces are encoded."""
    return unicodedata.normalize("NFC", category).replace("\N{NO-BREAK SPACE}", " ")


def _is_text(cell: str) -> bool:
    """Numbers in a form that is not read, such as 1,234, 5% or 1e999, must not be categories."""
    return any(character.isalpha() and character not in "eE" for character in cell) or not any(
        map(str.isdigit, cell)
    )


def _source(sheet: Sheet, name: str) -> _Source:
    if column := sheet.columns.get(name):
        return column, None
    for split in reversed(range(len(name))):  # either part may itself hold "="
        if name[split] == "=" and (column := sheet.columns.get(name[:split])):
            return column, _canonical(name[split + 1 :])
    raise FormatError(sheet.path, f"there is no column for the feature {quoted(name)}")


def _warn_of_new_categories(sheet: Sheet, sources: Sequence[_Source]) -> None:
    """A misspelt category would otherwise change predictions without a sign."""
    known: dict[str, set[str]] = defaultdict(lambda: set(MISSING))
    for column, category in sources:
        if category is not None:
            known[column.name].add(category)
    for name, categories in known.items():
        column = sheet.columns[name]
        new = [cell for cell in dict.fromkeys(column.cells()) if _canonical(cell) not in categories]
        if new and name not in sheet.warned_of:
            sheet.warned_of.add(name)
            fault = "was not in the training data; it and other new values are ignored"
            warnings.warn(str(sheet.cell_error(column, new[0], fault)), stacklevel=2)


def _values(sheet: Sheet, column: Column, category: str | None) -> Values:
    if category is None:
        return sheet.numbers(column)
    missing = MISSING.difference(column.categories, [category])
    return sheet.values(
        column, lambda cell: np.nan if cell in missing else _canonical(cell) == category
    )


def _sparse_matrix(features: Iterator[Values], shape: tuple[int, int]) -> Any:
    from scipy import sparse  # slow to import, and only sparse files need it

    data, indices = [], []
    for rows, values in features:
        stored = values != 0
        data.append(values[stored])
        indices.append(rows[stored])
    starts = np.cumsum([0, *map(len, data)], dtype=np.int32)
    return sparse.csc_array((np.concatenate(data), np.concatenate(indices), starts), shape).tocsr()
