"""Partitions as users see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.inference.given import Scored, scored
from skstruct.inference.partition.antecedents import Antecedents, roots_of
from skstruct.inference.partition.clusters import numbered, pieces, together
from skstruct.inference.partition.losses import ClusterLoss
from skstruct.inference.partition.pairs import AllPairs
from skstruct.inference.search import look_up
from skstruct.inference.shapes import Axes, Shapes
from skstruct.inference.space import Space
from skstruct.inference.structure import BuiltIn
from skstruct.inference.targets import Masks
from skstruct.validation.checks import describe
from skstruct.wording import counted

# For each linkage, the loss that adds up over its parts.
_PART_WISE = {"all": "pairs", "best": "links"}


@dataclass(kw_only=True, repr=False, eq=False)
class Partitions(BuiltIn):
    """Partitions of items into any number of clusters, as in coreference and deduplication.

    `x[item, item]` holds the features of a pair, and `y[item]` is a cluster number. True clusters
    may have any whole numbers. Predicted ones are numbered from 0, by first appearance.

    linkage
        "all": a partition scores every pair that shares a cluster (correlation clustering).
        "best": each item scores its best link to an earlier item of its cluster, and the first
        scores its entry on the diagonal (latent antecedents). Use it for coreference.
    loss
        "pairs" counts the pairs that are together in only one of two partitions. "b-cubed" is the
        number of items times 1 − the F1 of B³. "links", for "best" alone, counts the items that
        are linked wrongly. By default, "pairs" for "all" and "links" for "best".

    >>> scores = [[[0, 0, 0], [2, 0, 0], [-3, 1, 0]]]
    >>> Partitions().given(scores).argmax(), Partitions(linkage="best").given(scores).argmax()
    ([array([0, 0, 1])], [array([0, 0, 0])])
    """

    linkage: str = "all"
    loss: str = "auto"

    _axes = "items", "items"
    _part_name = "pair"
    _is_confident_by_part = True

    def given(  # type: ignore[override]
        self, scores: Any, *, lengths: Any = None, n_jobs: int | None = None
    ) -> Scored:
        """The partitions under a batch of scores, which is padded on the right.

        scores
            (batch, items, items). The pair of a and b scores `scores[a, b] + scores[b, a]`, so
            either triangle may be zeros. -inf in either entry forbids the pair, or the link.
        lengths
            (batch,): the number of items of each example. By default, all.
        """
        return scored(self, {"scores": scores}, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        part_wise, n_items = look_up("linkage", self.linkage, _PART_WISE), shapes.most("items")
        losses = {"auto": part_wise} | {name: name for name in (part_wise, "pairs", "b-cubed")}
        loss = look_up("loss", self.loss, losses)
        mistakes = ClusterLoss.create(loss == "b-cubed", n_items)
        if self.linkage == "all":
            return AllPairs.create(mistakes, n_items)
        return Antecedents.create(loss == "links", mistakes, n_items)

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        try:
            clusters = np.asarray(y)
        except ValueError:
            raise ValueError(f"{name} has rows of different lengths") from None
        is_whole = clusters.dtype.kind in "iuf" and (clusters == clusters.round()).all()
        if clusters.shape != shape[:1] or not is_whole:
            expected = f"a whole number, its cluster, for each of its {counted(shape[0], 'item')}"
            raise ValueError(f"{name} must have {expected}, but is {describe(y)}")
        return self._vector(clusters, shape)

    def _vector(self, y: Ints, shape: tuple[int, ...]) -> Ints:
        """Of the links that give the clusters, those to their first items stand for all."""
        clusters = numbered(y)
        if self.linkage == "all":
            return clusters
        return np.unique(clusters, return_index=True)[1][clusters].astype(np.int32)

    def _decode(self, y: Ints) -> Ints:
        return (y if self.linkage == "all" else numbered(roots_of(y))).astype(int)

    def _latent(self, truths: Ints, sizes: Ints) -> Masks | None:
        """An item may link to any earlier one of its cluster."""
        if self.linkage == "all" or not len(truths):
            return None
        allowed = []
        for firsts in pieces(truths, sizes):
            allowed.append(np.tril(together(firsts), -1))
            np.fill_diagonal(allowed[-1], ~allowed[-1].any(axis=1))
        counts = np.concatenate([own.sum(axis=1) for own in allowed])
        return Masks.latent(bounds_of(counts), np.concatenate([a.nonzero()[1] for a in allowed]))

    def _pair_forms(self) -> list[Axes]:
        return []
