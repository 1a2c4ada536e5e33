"""Cluster numbers, in Python."""

import numpy as np

from skstruct.compiled.arrays import Bools, Ints, bounds_of


def numbered(clusters: Ints) -> Ints:
    """The same partition, with its clusters numbered by first appearance."""
    _, firsts, places = np.unique(clusters, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places].astype(np.int32)


def together(clusters: Ints) -> Bools:
    """(item, item): whether they share a cluster."""
    return np.equal.outer(clusters, clusters)


def pieces(outputs: Ints, sizes: Ints) -> list[Ints]:
    return np.split(outputs, bounds_of(sizes)[1:])[:-1]


def pairs_of(partitions: list[Ints]) -> tuple[Bools, Ints]:
    """What confidence compares: each `together`, end to end, and its size."""
    tables = list(map(together, partitions))
    flat = np.concatenate([np.zeros(0, bool), *tables], axis=None)
    return flat, np.array([table.size for table in tables], np.int64)
