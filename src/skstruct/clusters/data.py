"""A user's examples, split among workers or joined from files."""

import itertools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable

from skstruct.formats.errors import StrPath
from skstruct.validation.checks import as_examples, check_same_count, describe, require


class Data(NamedTuple):
    X: Any
    y: Any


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


class Portion(NamedTuple):
    """What one worker is to hold."""

    source: Files | Data
    first_example: int = 0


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


def divide(X: Any, y: Any, n_workers: int) -> list[Portion]:
    """Consecutive examples or files stay together, so features are met in the same order."""
    if isinstance(X, Files):
        require(y is None, "y comes from the files; leave it out")
        # Workers may run in another folder.
        absolute = [path if "://" in path else str(Path(path).absolute()) for path in X.paths]
        groups = np.array_split(np.array(absolute, object), min(n_workers, len(X.paths)))
        return [Portion(Files(paths, X.read)) for paths in groups]
    X, y = as_indexable(X, "X"), None if y is None else as_indexable(y, "y")
    if y is not None:
        check_same_count(_count(X), _count(y))
    bounds = _even_bounds(X, n_workers)
    return [
        Portion(Data(_take(X, start, stop), _take(y, start, stop)), start)
        for start, stop in itertools.pairwise(bounds)
    ]


def _even_bounds(X: Any, n_workers: int) -> list[int]:
    """Where shards of about equal work start and stop. A list's work goes by its length."""
    work = np.ones(_count(X))
    if isinstance(X, list):
        work[:] = [len(x) + 0.01 if isinstance(x, list) else 1 for x in X]
    middles = np.cumsum(work) - work / 2
    cuts = np.searchsorted(middles, np.arange(1, n_workers) * work.sum() / n_workers).tolist()
    return [0, *sorted(set(cuts) - {0, len(work)}), len(work)]


def as_indexable(values: Any, name: str) -> Any:
    return indexable(values)[0] if hasattr(values, "shape") else as_examples(values, name)


def _count(values: Any) -> int:
    return len(values) if isinstance(values, list) else int(values.shape[0])


def _take(values: Any, start: int, stop: int) -> Any:
    return None if values is None else _safe_indexing(values, slice(start, stop))


def join(pieces: tuple[Any, ...]) -> Any:
    if len(pieces) == 1 or pieces[0] is None:
        return pieces[0]
    if any(map(sparse.issparse, pieces)):
        return sparse.vstack(list(map(sparse.csr_array, pieces)), format="csr")
    if hasattr(pieces[0], "iloc"):
        import pandas  # type: ignore[import-untyped]

        return pandas.concat(pieces, ignore_index=True)
    if all(isinstance(piece, np.ndarray) and piece.ndim == 2 for piece in pieces):
        return np.concatenate(pieces)
    return list(itertools.chain.from_iterable(pieces))
