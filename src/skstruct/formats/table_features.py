"""The matrix of a table's features: one-hot encoding, and imputing missing values."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.table_file import MISSING, Column, TableFile, Values, first_repeated

MAX_CATEGORIES = 100  # of a column of text; values that ARFF declares have no limit

_Source = tuple[Column, str | None]  # a feature's column, and the category that it stands for


def feature_names_of(file: TableFile, label_names: Sequence[str]) -> list[str]:
    """The names of the features that all columns but the labels give."""
    labels = set(label_names)
    columns = [column for name, column in file.columns.items() if name not in labels]
    if not columns:
        raise FormatError(file.path, "every column is a label, so there are no features")
    names = [name for column in columns for name in _column_features(file, column)]
    if repeated := first_repeated(names):
        raise FormatError(file.path, f"two features are named {quoted(repeated)}")
    return names


def feature_matrix(file: TableFile, names: Sequence[str]) -> Any:
    """The named features, in that order: CSR from a sparse file, and otherwise an array."""
    shape = (len(file.row_lines), len(names))
    sources = [_source(file, name) for name in names]
    _warn_of_new_categories(file, sources)
    features = (_values(file, *source) for source in sources)
    if file.is_sparse and names:
        return _sparse_matrix(features, shape)
    X = np.empty(shape)
    for index, (_, values) in enumerate(features):
        X[:, index] = values
    return X


def column_means(X: Any) -> NDArray[np.float64]:
    """The mean of each column's known values, and 0 where none is known."""
    n_rows, n_columns = X.shape
    if isinstance(X, np.ndarray):
        n_missing = np.isnan(X).sum(axis=0)
    else:
        n_missing = np.bincount(X.indices[np.isnan(X.data)], minlength=n_columns)
    totals = fill_missing(X, np.zeros(n_columns)).sum(axis=0)
    return np.asarray(totals / np.maximum(n_rows - n_missing, 1), dtype=np.float64)


def fill_missing(X: Any, means: NDArray[np.float64]) -> Any:
    """A copy of `X` with each NaN replaced by the mean given for its column."""
    if isinstance(X, np.ndarray):
        return np.where(np.isnan(X), means, X)
    filled = X.copy()
    filled.data = np.where(np.isnan(X.data), means[X.indices], X.data)
    return filled


def _column_features(file: TableFile, column: Column) -> list[str]:
    """One feature for numbers or truth values; otherwise ``name=value`` for each category."""
    if column.is_numeric:
        return [column.name]
    if column.categories:
        is_binary = all(file.number(category) in (0, 1) for category in column.categories)
        categories = () if is_binary else column.categories
    else:
        categories = _text_categories(file, column)
    return [f"{column.name}={category}" for category in categories] or [column.name]


def _text_categories(file: TableFile, column: Column) -> tuple[str, ...]:
    """The values of a column of text. A column with any number in it has none."""
    cells = [cell for cell in dict.fromkeys(column.cells()) if cell not in MISSING]
    if not all(map(_is_text, cells)) or all(file.number(cell) is not None for cell in cells):
        return ()
    if len(cells) > MAX_CATEGORIES:
        fault = (
            f"is past the limit of {MAX_CATEGORIES} different texts; remove or encode the column"
        )
        raise file.cell_error(column, cells[MAX_CATEGORIES], fault)
    return tuple(sorted(set(map(_canonical, cells))))


def _canonical(category: str) -> str:
    """One spelling for texts that differ only in how accents and spaces are encoded."""
    return unicodedata.normalize("NFC", category).replace("\N{NO-BREAK SPACE}", " ")


def _is_text(cell: str) -> bool:
    """Numbers in a form that is not read, such as 1,234, 5% or 1e999, must not be categories."""
    has_letter = any(character.isalpha() and character not in "eE" for character in cell)
    return has_letter or not any(map(str.isdigit, cell))


def _source(file: TableFile, name: str) -> _Source:
    if column := file.columns.get(name):
        return column, None
    for split in reversed(range(len(name))):  # either part may itself hold "="
        if name[split] == "=" and (column := file.columns.get(name[:split])):
            return column, _canonical(name[split + 1 :])
    raise FormatError(file.path, f"there is no column for the feature {quoted(name)}")


def _warn_of_new_categories(file: TableFile, sources: Sequence[_Source]) -> None:
    """A misspelt category would otherwise change predictions silently."""
    known: dict[str, set[str]] = defaultdict(lambda: set(MISSING))
    for column, category in sources:
        if category is not None:
            known[column.name].add(category)
    for name, categories in known.items():
        column = file.columns[name]
        new = [cell for cell in dict.fromkeys(column.cells()) if _canonical(cell) not in categories]
        if new and name not in file.warned_of:
            file.warned_of.add(name)
            fault = "was not in the training data; it and other new values are ignored"
            warnings.warn(str(file.cell_error(column, new[0], fault)), stacklevel=2)


def _values(file: TableFile, column: Column, category: str | None) -> Values:
    if category is None:
        return file.numbers(column)
    missing = MISSING.difference(column.categories, [category])
    return file.values(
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
