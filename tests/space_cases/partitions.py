import itertools

import numpy as np

from skstruct.structures import Partitions
from space_cases.case import Case


class Forests(Partitions):
    """With the links in the open. `spaces/test_partitions.py` has them hidden, as users do."""

    def _vector(self, y, shape):
        return y

    def _decode(self, y):
        return y.astype(int)

    def _latent(self, truths, sizes):
        return None


def is_numbered_in_order(y):
    return all(cluster <= max(y[:item], default=-1) + 1 for item, cluster in enumerate(y))


def pairs_of(y):
    return [(a, b) for a, b in itertools.permutations(range(len(y)), 2) if y[a] == y[b]]


def links_of(y):
    return list({pair for a, b in enumerate(y) for pair in [(a, b), (b, a)]})


def clusters_of(forest):
    fresh, y = itertools.count(), []
    for item, other in enumerate(forest):
        y.append(next(fresh) if other == item else y[other])
    return tuple(y)


def wrong_pairs(truth, y):
    return len(set(pairs_of(truth)) ^ set(pairs_of(y))) / 2


def b_cubed_loss(truth, y):
    true, found = np.equal.outer(truth, truth), np.equal.outer(y, y)
    recall, precision = (np.mean((true & found).sum(1) / own.sum(1)) for own in (true, found))
    return len(y) * (1 - 2 * recall * precision / (recall + precision))


def wrong_links(truth, forest):
    """`truth` has cluster numbers."""
    mates = [[b for b in range(a) if truth[a] == truth[b]] or [a] for a in range(len(truth))]
    return sum(other not in own for other, own in zip(forest, mates, strict=True))


LOSSES = {"pairs": wrong_pairs, "b-cubed": b_cubed_loss}


def forest_loss(name, truth, forest):
    return (
        wrong_links(truth, forest) if name == "links" else LOSSES[name](truth, clusters_of(forest))
    )


def partition_case(n, loss):
    return Case(
        f"partitions-{n}-{loss}",
        Partitions(loss=loss),
        n,
        lambda length: [(length, length)],
        range(n),
        is_numbered_in_order,
        lambda y: [pairs_of(y)],
        LOSSES[loss],
    )


def forest_case(n, loss):
    return Case(
        f"antecedents-{n}-{loss}",
        Forests(linkage="best", loss=loss),
        n,
        lambda length: [(length, length)],
        range(n),
        lambda y: all(other <= item for item, other in enumerate(y)),
        lambda y: [links_of(y)],
        lambda truth, y: forest_loss(loss, clusters_of(truth), y),
        ranks_all=False,
    )


CASES = [
    partition_case(2, "pairs"),
    partition_case(5, "pairs"),
    partition_case(5, "b-cubed"),
    forest_case(5, "links"),
    forest_case(4, "b-cubed"),
]
