"""What estimators call when they are given a client: dividing the data, and using its shards."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client
from sklearn.utils import _safe_indexing

from skstruct.clusters.connection import count_workers
from skstruct.clusters.parser import learn_parser
from skstruct.clusters.pooling import learn_task
from skstruct.clusters.shards import PerShard, Shards
from skstruct.clusters.training import ShardedTrainingSet
from skstruct.estimators.data import Data, Files, as_indexable, join, read_data
from skstruct.estimators.parser.estimator import Parser
from skstruct.validation.checks import check_same_count, require

__all__ = ["Client", "RemoteModel", "count_workers", "read_training"]


def read_training(
    model: Any, X: Any, y: Any, client: Any, task: Any
) -> tuple[Any, ShardedTrainingSet]:
    """Encode a shard on each worker that the cluster has now. Learn a task if none is given."""
    sources, names = _divide(X, y, count_workers(client))
    data = Shards.place(client, sources).named(names).map(_read)
    if task is None:
        task, problems = (learn_parser if isinstance(model, Parser) else learn_task)(model, data)
    else:
        problems = data.map(lambda own: task.training_problem(*own))
    return task, ShardedTrainingSet(problems)


class RemoteModel:
    """A fitted model that predicts on a cluster, and does all else here."""

    def __init__(self, model: Any, client: Any) -> None:
        self._model, self._copies = model, Shards.place(client, [model] * count_workers(client))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, X: Any) -> Any:
        return self._share_out("predict", X)

    def annotate_words(self, sentences: Any) -> Any:
        return self._share_out("annotate_words", sentences)

    def _share_out(self, method: str, X: Any) -> Any:
        sources, names = _divide(X, None, len(self._copies))
        return join(tuple(self._copies.named(names).gather(_call, method, PerShard(sources))))


def _read(source: Files | Data) -> Data:
    return read_data(source) if isinstance(source, Files) else source


def _call(model: Any, method: str, source: Files | Data) -> Any:
    return getattr(model, method)(_read(source).X)


def _divide(X: Any, y: Any, n_workers: int) -> tuple[list[Files] | list[Data], list[Any]]:
    """What each worker is to hold, and the name of each shard: its files, or its first example.

    Consecutive examples or files stay together, so features are met in the same order as here.
    """
    if isinstance(X, Files):
        require(y is None, "y comes from the files; leave it out")
        # Workers may run in another folder.
        absolute = [path if "://" in path else str(Path(path).absolute()) for path in X.paths]
        groups = np.array_split(np.array(absolute, object), min(n_workers, len(X.paths)))
        return [Files(paths, X.read) for paths in groups], list(map(", ".join, groups))
    X, y = as_indexable(X, "X"), None if y is None else as_indexable(y, "y")
    if y is not None:
        check_same_count(_count(X), _count(y))
    bounds = _even_bounds(X, n_workers)
    spans = itertools.pairwise(bounds)
    return [Data(_take(X, *span), _take(y, *span)) for span in spans], bounds[:-1]


def _even_bounds(X: Any, n_workers: int) -> list[int]:
    """Where shards of about equal work start and stop. Lists and texts count by length."""
    work = np.ones(_count(X))
    if isinstance(X, list):
        work[:] = [len(x) + 0.01 if isinstance(x, list | str) else 1 for x in X]
    middles = np.cumsum(work) - work / 2
    cuts = np.searchsorted(middles, np.arange(1, n_workers) * work.sum() / n_workers).tolist()
    return [0, *sorted(set(cuts) - {0, len(work)}), len(work)]


def _count(values: Any) -> int:
    return len(values) if isinstance(values, list) else int(values.shape[0])


def _take(values: Any, start: int, stop: int) -> Any:
    return None if values is None else _safe_indexing(values, slice(start, stop))
