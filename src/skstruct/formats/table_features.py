"""The matrix of a table's features: numbers, categories, words, times and missing values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct.formats import dates
from skstruct.formats.categories import canonical, categories_of
from skstruct.formats.errors import FormatError, quoted
from skstruct.formats.free_text import is_free_text, rows_by_word
from skstruct.formats.table_file import MISSING, Column, TableFile, Values, first_repeated

# A feature's name says how its column is read, so a saved model always reads it the same way.
_HAS = " has "
_IN_SECONDS = " in seconds"


class _Source(NamedTuple):
    column: Column
    kind: Literal["number", "category", "word", "time"]
    value: str = ""  # the category or the word


def feature_names_of(file: TableFile, label_names: Sequence[str]) -> list[str]:
    """The names of the features that all columns but the labels give."""
    if not (columns := file.feature_columns(label_names)):
        raise FormatError(file.path, "every column is a label, so there are no features")
    names = [name for column in columns for name in _column_features(file, column)]
    if repeated := first_repeated(names):
        raise FormatError(file.path, f"two features are named {quoted(repeated)}")
    return names


def feature_matrix(file: TableFile, names: Sequence[str]) -> Any:
    """The named features, in that order: CSR from a sparse file or words, or else an array."""
    shape = (len(file.row_lines), len(names))
    sources = [_source(file, name) for name in names]
    _warn_of_new_categories(file, sources)
    texts = {column.name: column for column, kind, _ in sources if kind == "word"}
    words = {name: rows_by_word(column) for name, column in texts.items()}
    features = (_values(file, source, words) for source in sources)
    if (file.is_sparse or words) and names:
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
    """One feature for numbers, truth values or times; otherwise one for each category or word."""
    if column.is_numeric:
        return [column.name]
    if column.date_format is not None:
        return [column.name + _IN_SECONDS]
    if column.categories:
        is_binary = all(file.number(category) in (0, 1) for category in column.categories)
        categories = () if is_binary else column.categories
    elif is_free_text(column):
        return [column.name + _HAS + word for word in sorted(rows_by_word(column))]
    else:
        categories = categories_of(file, column)
    return [f"{column.name}={category}" for category in categories] or [column.name]


def _source(file: TableFile, name: str) -> _Source:
    if column := file.find(name):
        return _Source(column, "number")
    for split in reversed(range(len(name))):  # either part may itself hold "="
        if name[split] == "=" and (column := file.find(name[:split])):
            return _Source(column, "category", canonical(name[split + 1 :]))
    if column := file.find(name.removesuffix(_IN_SECONDS)):
        return _Source(column, "time")
    text, _, word = name.rpartition(_HAS)
    if text and (column := file.find(text)):
        return _Source(column, "word", word)
    raise FormatError(file.path, f"there is no column for the feature {quoted(name)}")


def _warn_of_new_categories(file: TableFile, sources: Sequence[_Source]) -> None:
    """A misspelt category would otherwise change predictions silently."""
    known: dict[str, set[str]] = defaultdict(set)
    for column, kind, category in sources:
        if kind == "category":
            known[column.name].add(category)
    for name, categories in known.items():
        column = file.find(name) or Column(name)
        new = [cell for cell in column.distinct() if canonical(cell) not in categories]
        if new and name not in file.warned_of:
            file.warned_of.add(name)
            fault = "was not in the training data; it and other new values are ignored"
            file.warn_of_cell(column, new[0], fault)


def _values(file: TableFile, source: _Source, words: dict[str, dict[str, list[int]]]) -> Values:
    column, kind, value = source
    if kind == "number":
        return file.numbers(column)
    if kind == "time":
        return _times(file, column)
    if kind == "word":
        rows = np.array(words[column.name].get(value, ()), np.intc)
        return rows, np.ones(len(rows))
    missing = MISSING.difference(column.categories, [value])
    return file.values(column, lambda cell: np.nan if cell in missing else canonical(cell) == value)


def _times(file: TableFile, column: Column) -> Values:
    try:
        format = dates.strptime_format(column.date_format or "")
    except ValueError as error:
        raise FormatError(file.path, f"in column {quoted(column.name)}, {error}") from None

    def parse(cell: str) -> float | None:
        time = np.nan if cell in MISSING else dates.seconds(cell, format)
        # To Weka, the date that a sparse row leaves out is the start of 1970.
        return 0.0 if time is None and file.is_sparse and cell == column.omitted else time

    expected = quoted(column.date_format) if column.date_format else "of ISO 8601"
    return file.values(column, parse, f"is not a date in the format {expected}")


def _sparse_matrix(features: Iterator[Values], shape: tuple[int, int]) -> Any:
    from scipy import sparse  # slow to import, and only sparse files need it

    data, indices = [], []
    for rows, values in features:
        stored = values != 0
        data.append(values[stored])
        indices.append(rows[stored])
    starts = np.cumsum([0, *map(len, data)], dtype=np.int32)
    return sparse.csc_array((np.concatenate(data), np.concatenate(indices), starts), shape).tocsr()
