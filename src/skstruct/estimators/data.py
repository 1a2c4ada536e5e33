"""A user's examples, in memory or in files."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.formats.errors import StrPath
from skstruct.validation.checks import as_examples, as_plain, describe, require
from skstruct.validation.matrices import well_formed


class Data(NamedTuple):
    X: Any
    y: Any


class WeightedData(NamedTuple):
    X: Any
    y: Any
    importances: Floats | None

    def take(self, examples: Ints) -> "WeightedData":
        """`X` and `y` must be as `as_indexable` gives them."""
        from sklearn.utils import _safe_indexing  # only training needs it

        importances = None if self.importances is None else self.importances[examples]
        return WeightedData(
            _safe_indexing(self.X, examples), _safe_indexing(self.y, examples), importances
        )


class Files:
    """Examples in files, to give to `fit` or `predict` in place of `X` and `y`.

    `read(path)` must return `(X, y)`, as `skstruct.formats.read_conllu` does; for `predict`, `y`
    may be `None`. With a client, each worker reads its own files, at the same absolute paths.
    """

    def __init__(self, paths: Iterable[StrPath], read: Callable[[Any], tuple[Any, Any]]) -> None:
        is_list = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
        require(is_list, f"paths must be a list, not {describe(paths)}")
        require(callable(read), f"read must be a function, not {describe(read)}")
        self.paths, self.read = [os.fspath(path) for path in paths], read
        require(self.paths, "there are no files")

    def __repr__(self) -> str:
        more = f" and {len(self.paths) - 1} more" * (len(self.paths) > 1)
        return f"Files({self.paths[0]!r}{more})"


def read_data(X: Any, y: Any = None) -> Data:
    """The examples themselves, if they were given as files."""
    if not isinstance(X, Files):
        return Data(X, y)
    require(y is None, "y comes from the files; leave it out")
    pairs = list(map(X.read, X.paths))
    for path, pair in zip(X.paths, pairs, strict=True):
        is_pair = isinstance(pair, tuple) and len(pair) == 2
        require(is_pair, f"{path}: read must return (X, y), not {describe(pair)}")
    return Data(*map(join, zip(*pairs, strict=True)))


def rereadable(values: Any) -> Any:
    """An iterator as a list, and anything else as it is."""
    return list(values) if isinstance(values, Iterator) else values


def as_indexable(values: Any, name: str) -> Any:
    from sklearn.utils import indexable  # only training needs it

    values = well_formed(as_plain(values), name)
    return indexable(values)[0] if hasattr(values, "shape") else as_examples(values, name)


def join(pieces: tuple[Any, ...]) -> Any:
    """Concatenate lists, matrices or data frames of examples."""
    if len(pieces) == 1 or pieces[0] is None:
        return pieces[0]
    if any(map(scipy.sparse.issparse, pieces)):
        checked = (well_formed(piece, "what a file gave") for piece in pieces)
        return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, checked)), format="csr")
    if hasattr(pieces[0], "iloc"):
        import pandas  # type: ignore[import-untyped]

        return pandas.concat(pieces, ignore_index=True)
    if all(isinstance(piece, np.ndarray) and piece.ndim == 2 for piece in pieces):
        return np.concatenate(pieces)
    return list(itertools.chain.from_iterable(pieces))
