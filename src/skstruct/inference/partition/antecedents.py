"""Latent antecedents: each item links to one earlier item, or starts a cluster.

The links make a forest whose trees are the clusters. Each item chooses by itself, so the best
forest, sums and samples are all exact in quadratic time.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.exponentials import softmax
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.k_best import Lead
from skstruct.inference.partition.clusters import pairs_of, pieces
from skstruct.inference.partition.losses import ClusterLoss
from skstruct.inference.partition.pairs import best_cells, pair_score, pair_table
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability

_LARGEST_COUNTED = 170  # more items have more forests than a float can count


@compiled_methods
class Antecedents(NamedTuple):
    """`y[item]` is an earlier item, or the item itself if it starts a cluster.

    `Scores.unary` is (item, item). A link counts in both triangles, and a start on the diagonal.
    Losses depend on the truth's clusters alone, and not on which of their links it has.
    """

    counts_links: bool  # whether the loss counts wrong links; otherwise they only guide searches
    mistakes: ClusterLoss
    true_roots: Ints  # scratch: (item,), the first item of its cluster
    roots: Ints  # scratch
    odds: Floats  # scratch: (antecedent,)

    @staticmethod
    def create(counts_links: bool, mistakes: ClusterLoss, n_items: int) -> "Antecedents":
        roots = np.zeros((2, n_items), np.int32)
        return Antecedents(counts_links, mistakes, roots[0], roots[1], np.zeros(n_items))

    def draw(self, y: Ints, random: Stream) -> None:
        for item in range(len(y)):
            y[item] = random.below(item + 1)

    def improve(self, y: Ints, scores: Scores) -> float:
        """A new link takes the item's whole subtree with it, so it may merge or split clusters."""
        gained = 0.0
        for item in range(len(y)):
            best = _best_link(item, scores)
            gain = _link_score(item, best, scores) - _link_score(item, y[item], scores)
            if gain > MIN_GAIN:
                y[item] = best
                gained += gain
        return gained

    def refine(self, y: Ints, scores: Scores) -> bool:
        """A local optimum is the best forest."""
        return True

    def argmax(self, y: Ints, scores: Scores) -> None:
        for item in range(len(y)):
            y[item] = _best_link(item, scores)

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        log_partition = 0.0
        for item in range(size):
            log_partition += self._weigh_links(item, scores)
            for other in range(item + 1):
                counts.unary[item, other] = counts.unary[other, item] = self.odds[other]
        return log_partition

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        for item in range(len(y)):
            self._weigh_links(item, scores)
            y[item] = random.choose(self.odds[: item + 1])

    def _weigh_links(self, item: int, scores: Scores) -> float:
        """Put the probabilities of the item's links in `odds`, and return their log normaliser."""
        for other in range(item + 1):
            self.odds[other] = _link_score(item, other, scores)
        return softmax(self.odds[: item + 1])

    def score(self, y: Ints, scores: Scores) -> float:
        score = 0.0
        for item in range(len(y)):
            score += _link_score(item, y[item], scores)
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        for item in range(len(y)):
            if len(other) == 0 or y[item] != other[item]:
                visitor.add_unary(item, int(y[item]), amount)
                if y[item] != item:
                    visitor.add_unary(int(y[item]), item, amount)

    def loss(self, truth: Ints, y: Ints) -> float:
        if self.counts_links:
            return self.added_cost(truth, y, 0.0)
        find_roots(truth, self.true_roots)
        find_roots(y, self.roots)
        return self.mistakes.between(self.true_roots[: len(y)], self.roots[: len(y)])

    def worst_loss(self, truth: Ints) -> float:
        return max(len(truth) - 1.0, 0.0) if self.counts_links else self.mistakes.worst(len(truth))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        find_roots(truth, self.true_roots)
        for item in range(len(truth)):
            for other in range(item + 1):
                scores.unary[item, other] += scale * self._link_cost(item, other)

    def added_cost(self, truth: Ints, y: Ints, loss: float) -> float:
        find_roots(truth, self.true_roots)
        added = 0.0
        for item in range(len(truth)):
            added += self._link_cost(item, y[item])
        return added

    def _link_cost(self, item: int, other: int) -> float:
        """1 unless it links within its true cluster, or is the first of that and starts it."""
        root = self.true_roots[item]
        is_right = root == item if other == item else self.true_roots[other] == root
        return 0.0 if is_right else 1.0

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        if value <= place:
            scores.unary[place, value] += amount

    def extents(self, size: int) -> Extents:
        return size, size, 0, 0

    def abilities(self) -> Ability:
        return Ability.EXACT if self.counts_links else Ability.EXACT & ~Ability.TRUE_COST

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.odds)))

    def has_hidden_parts(self) -> None:
        """Several forests give one partition."""

    def parts_of(self, examples: Ints, outputs: Ints, sizes: Ints) -> tuple[Bools, Ints]:
        return pairs_of(list(map(roots_of, pieces(outputs, sizes))))

    def alternatives(
        self, lead: Lead, scores: Scores, relaxed: Scores, is_exact: bool
    ) -> Iterator[Lead]:
        """Each item's best link to each other cluster, or none, best first.

        Undoing the last change from the best forest gives the best forest of a better partition.
        So from the best forest these reach all partitions in order.
        """
        y, items, roots = lead.y, np.arange(len(lead.y)), roots_of(lead.y)
        links = np.where(items < items[:, None], pair_table(scores, len(y)), -np.inf)
        links[items, items] = scores.unary[items, items]
        gains = links - links[items, y][:, None]
        tried = set(enumerate(np.where(y == items, -1, roots).tolist()))
        for item, other, gain in best_cells(gains):
            if (choice := (item, -1 if other == item else int(roots[other]))) not in tried:
                tried.add(choice)
                yield Lead(lead.score + gain, np.where(items == item, other, y).astype(np.int32))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        return itertools.product(*(range(item + 1) for item in range(size)))

    def n_outputs(self, size: int) -> float:
        return math.factorial(min(size, _LARGEST_COUNTED))


@inline
def find_roots(antecedents: Ints, roots: Ints) -> None:
    """Write the first item of each item's cluster."""
    for item, other in enumerate(antecedents):
        roots[item] = item if other == item else roots[other]


def roots_of(antecedents: Ints) -> Ints:
    roots = np.empty_like(antecedents)
    find_roots(antecedents, roots)
    return roots


@inline
def _link_score(item: int, other: int, scores: Scores) -> float:
    return scores.unary[item, item] if other == item else pair_score(item, other, scores)


@inline
def _best_link(item: int, scores: Scores) -> int:
    """Ties go to a new cluster, and then to the nearest item."""
    best, most = item, scores.unary[item, item]
    for other in range(item - 1, -1, -1):
        score = pair_score(item, other, scores)
        if score > most:
            best, most = other, score
    return best
