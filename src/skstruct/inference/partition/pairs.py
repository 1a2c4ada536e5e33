"""Correlation clustering: a partition scores the sum over all pairs that share a cluster."""

import functools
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
from skstruct.inference.partition.clusters import numbered, pairs_of, pieces
from skstruct.inference.partition.losses import ClusterLoss
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability

_SPARE_URNS = 20  # the chance that `draw` would want more is below rounding
_SPLIT_ROUNDS = 3
_LARGEST_COUNTED = 220  # more items have more partitions than a float can count


@compiled_methods
class AllPairs(NamedTuple):
    """`y[item]` is a cluster, numbered by first appearance. The best one is NP-hard to find.

    A move takes an item to another cluster or a new one, merges two clusters, or splits one.
    `Scores.unary` is (item, item). A pair counts in both triangles, and the diagonal is unused.
    """

    mistakes: ClusterLoss
    totals: Floats  # scratch: (cluster,)
    numbers: Ints  # scratch: (cluster,)
    members: Ints  # scratch: of the cluster that is being split
    sides: Ints  # scratch: (member,), −1 or 1, or 0 until it is placed

    @staticmethod
    def create(mistakes: ClusterLoss, n_items: int) -> "AllPairs":
        room = n_items + _SPARE_URNS
        return AllPairs(mistakes, np.zeros(room), *np.zeros((3, room), np.int64))

    def draw(self, y: Ints, random: Stream) -> None:
        """Stam's method: throw the n items into u urns, where u has odds of uⁿ / u!."""
        odds = self.totals[: len(y) + _SPARE_URNS]
        for index in range(len(odds)):
            odds[index] = len(y) * math.log(index + 1) - math.lgamma(index + 2)
        softmax(odds)
        n_urns = 1 + random.choose(odds)
        for item in range(len(y)):
            y[item] = random.below(n_urns)
        self._renumber(y)

    def improve(self, y: Ints, scores: Scores) -> float:
        gained = self._move_items(y, scores)
        if gained == 0:
            gained = self._merge(y, scores)
            gained += self._split(y, scores)
        self._renumber(y)
        return gained

    def _move_items(self, y: Ints, scores: Scores) -> float:
        gained = 0.0
        for item in range(len(y)):
            self._clear_totals(len(y))
            self._add_to_totals(item, y, scores)
            best = self._best_total(len(y))  # which may be that of an empty cluster
            gain = self.totals[best] - self.totals[y[item]]
            if gain > MIN_GAIN:
                y[item] = best
                gained += gain
        return gained

    def _merge(self, y: Ints, scores: Scores) -> float:
        gained = 0.0
        for cluster in range(len(y)):
            members = self.members[: self._list_members(cluster, y)]
            self._clear_totals(len(y))
            for item in members:
                self._add_to_totals(item, y, scores)
            self.totals[cluster] = 0.0
            best = self._best_total(len(y))
            if self.totals[best] > MIN_GAIN:
                gained += self.totals[best]
                for item in members:
                    y[item] = best
        return gained

    def _split(self, y: Ints, scores: Scores) -> float:
        gained, n_clusters = 0.0, self._renumber(y)
        for cluster in range(n_clusters):
            members = self.members[: self._list_members(cluster, y)]
            gain = self._bisect(members, scores)
            if gain > MIN_GAIN:
                for place, item in enumerate(members):
                    y[item] = n_clusters if self.sides[place] > 0 else cluster
                gained += gain
                n_clusters += 1
        return gained

    def _bisect(self, members: Ints, scores: Scores) -> float:
        """Grow two `sides` from the pair that scores least, and return the gain of parting them."""
        least, left, right = 0.0, 0, 0
        for place, item in enumerate(members):
            self.sides[place] = 0
            for earlier in range(place):
                score = pair_score(item, members[earlier], scores)
                if score < least:
                    least, left, right = score, earlier, place
        if least == 0:
            return 0.0
        self.sides[left], self.sides[right] = -1, 1
        for _ in range(_SPLIT_ROUNDS):
            for place, item in enumerate(members):
                if place not in (left, right):
                    self.sides[place], pull = 0, 0.0
                    for other in range(len(members)):
                        pull += self.sides[other] * pair_score(item, members[other], scores)
                    self.sides[place] = 1 if pull > 0 else -1
        gain = 0.0
        for place, item in enumerate(members):
            for earlier in range(place):
                if self.sides[place] != self.sides[earlier]:
                    gain -= pair_score(item, members[earlier], scores)
        return gain

    def _clear_totals(self, size: int) -> None:
        for cluster in range(size):
            self.totals[cluster] = 0.0

    def _add_to_totals(self, item: int, y: Ints, scores: Scores) -> None:
        """Add the item's score with the other items of each cluster."""
        for other in range(len(y)):
            if other != item:
                self.totals[y[other]] += pair_score(item, other, scores)

    def _best_total(self, size: int) -> int:
        best, most = 0, -math.inf
        for cluster in range(size):
            if self.totals[cluster] > most:
                best, most = cluster, self.totals[cluster]
        return best

    def _list_members(self, cluster: int, y: Ints) -> int:
        count = 0
        for item in range(len(y)):
            if y[item] == cluster:
                self.members[count] = item
                count += 1
        return count

    def _renumber(self, y: Ints) -> int:
        """Number the clusters by first appearance, and return their count."""
        for cluster in y:
            self.numbers[cluster] = -1
        count = 0
        for item in range(len(y)):
            if self.numbers[y[item]] < 0:
                self.numbers[y[item]] = count
                count += 1
            y[item] = self.numbers[y[item]]
        return count

    def score(self, y: Ints, scores: Scores) -> float:
        score = 0.0
        for item in range(len(y)):
            for earlier in range(item):
                if y[item] == y[earlier]:
                    score += pair_score(item, earlier, scores)
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        for item in range(len(y)):
            for mate in range(len(y)):
                is_pair = mate != item and y[item] == y[mate]
                if is_pair and (len(other) == 0 or other[item] != other[mate]):
                    visitor.add_unary(item, mate, amount)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.mistakes.between(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.mistakes.worst(len(truth))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        self.mistakes.aim_at(truth)
        for item in range(len(truth)):
            for earlier in range(item):
                cost = self.mistakes.pair_cost(truth[item], truth[earlier])
                scores.unary[item, earlier] += scale * cost

    def added_cost(self, truth: Ints, y: Ints, loss: float) -> float:
        self.mistakes.aim_at(truth)
        added = 0.0
        for item in range(len(truth)):
            for earlier in range(item):
                if (y[item] == y[earlier]) != (truth[item] == truth[earlier]):
                    added += abs(self.mistakes.pair_cost(truth[item], truth[earlier]))
        return added

    def extents(self, size: int) -> Extents:
        return size, size, 0, 0

    def abilities(self) -> Ability:
        """No sum of scores of pairs can favour one cluster number."""
        cost = Ability.ROUGH_COST if self.mistakes.is_b_cubed else Ability.COST
        return Ability.DRAW | Ability.LIST | cost

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.totals) - _SPARE_URNS))

    def parts_of(self, examples: Ints, outputs: Ints, sizes: Ints) -> tuple[Bools, Ints]:
        return pairs_of(pieces(outputs, sizes))

    def alternatives(
        self, lead: Lead, scores: Scores, relaxed: Scores, is_exact: bool
    ) -> Iterator[Lead]:
        """Moves of an item and merges, best first. They lead from any partition to any other."""
        y, n_items = lead.y, len(lead.y)
        pairs = pair_table(scores, n_items)
        np.fill_diagonal(pairs, 0.0)
        n_clusters = int(y.max(initial=-1)) + 2  # the last is empty
        joining, merging = np.zeros((n_clusters, n_items)), np.zeros((n_clusters, n_clusters))
        np.add.at(joining, y, pairs)
        np.add.at(merging, y, joining.T)
        moving = joining - joining[y, np.arange(n_items)]
        moving[y, np.arange(n_items)] = moving[-1, np.bincount(y)[y] == 1] = -np.inf
        merging[np.tril_indices(n_clusters)] = merging[:, -1] = -np.inf
        for cluster, moved, gain in best_cells(np.hstack([moving, merging])):
            is_moved = np.arange(n_items) == moved if moved < n_items else y == moved - n_items
            yield Lead(lead.score + gain, numbered(np.where(is_moved, cluster, y)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        if size == 0:
            return iter([()])
        shorter = self.outputs(size - 1)
        return ((*y, cluster) for y in shorter for cluster in range(max(y, default=-1) + 2))

    def n_outputs(self, size: int) -> float:
        return _bell_number(min(size, _LARGEST_COUNTED))


@inline
def pair_score(item: int, other: int, scores: Scores) -> float:
    score: float = scores.unary[item, other] + scores.unary[other, item]
    return score


def pair_table(scores: Scores, n_items: int) -> Floats:
    """Every `pair_score`."""
    table = scores.unary[:n_items, :n_items]
    return np.add(table, table.T)


def best_cells(gains: Floats) -> Iterator[tuple[int, int, float]]:
    """The row, column and value of each finite cell, from the highest down."""
    for index in np.argsort(-gains, axis=None, kind="stable")[: np.isfinite(gains).sum()]:
        row, column = divmod(int(index), gains.shape[1])
        yield row, column, float(gains[row, column])


@functools.cache
def _bell_number(n: int) -> float:
    row = [1.0]
    for _ in range(n):
        row = list(itertools.accumulate(row, initial=row[-1]))
    return row[0]
