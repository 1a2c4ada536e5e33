"""One-to-one assignments between two graphs, with scores on node pairs and on the links kept."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline, widened
from skstruct.compiled.lanes import table
from skstruct.compiled.random import Stream, combine
from skstruct.inference.lawler import Branch
from skstruct.inference.matching.annealing import soft_assign
from skstruct.inference.matching.branches import best_exchanges
from skstruct.inference.matching.hungarian import UNMATCHED, Hungarian
from skstruct.inference.matching.links import NO_LINK, GraphPairs
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability

_N_STARTS = 8
_MAX_HALVINGS = 4
_PATIENCE = 3  # steps of a walk that find nothing better
_N_COOLINGS, _FIRST_HEAT, _COOLING = 20, 0.18, 0.93
_HARD = 1.1  # partners that a node shares on average, at which cooling ends


class _Scratch(NamedTuple):
    gains: Floats  # (left, right): what a pair adds to the chosen pairs of the other nodes
    shares: Floats  # (left, right): a soft assignment
    columns: Floats  # (2, right): for its scaling
    owners: Ints  # of each right node
    overlaps: Floats  # by left node: what `gains` misses in a trade with the node at hand
    trial: Ints
    order: Ints
    odds: Floats  # of each number of pairs
    hungarian: Hungarian


@compiled_methods
class Assignment(NamedTuple):
    """`y[left]` is a right node or `UNMATCHED`, and no right node is used twice.

    Every node of the smaller side is matched, unless `partial`. A move gives a node another
    partner, whose owner gets the old one. Where no such move gains, the search tries a *walk*:
    Hungarian steps on the gains, as in the integer projected fixed point method.

    `Scores.unary` is (left, right). `Scores.pair[left link, right link]` scores laying one link on
    another, and is the same if both are reversed. It is counted where the left link leads upward.
    """

    partial: bool
    pairs: bool  # whether links are scored
    links: GraphPairs
    scratch: _Scratch
    left_start: int = 0
    right_start: int = 0
    n_right: int = 0
    first_links: tuple[int, int, int] = 0, 0, 0  # of the left graph, the right, and the next

    @staticmethod
    def create(links: GraphPairs, *, partial: bool, pairs: bool) -> "Assignment":
        shapes = np.diff(links.starts).reshape(-1, 2)
        n_left, n_right = shapes.max(axis=0, initial=0)
        smaller, larger = shapes.min(axis=1).max(initial=0), max(n_left, n_right)
        owners, trial, order = np.zeros((3, larger), np.int32)
        overlaps, odds = np.zeros((2, larger + 1))
        gains, shares, columns = (table(n_rows, n_right) for n_rows in (n_left, n_left, 2))
        hungarian = Hungarian.create(smaller, larger)
        scratch = _Scratch(gains, shares, columns, owners, overlaps, trial, order, odds, hungarian)
        return Assignment(partial, pairs, links, scratch)

    def at(self, example: int) -> "Assignment":
        left, right = self.links.starts[2 * example], self.links.starts[2 * example + 1]
        n_right = self.links.n_nodes(2 * example + 1)
        links, graph = self.links, 2 * example
        firsts = links.first_link(graph), links.first_link(graph + 1), links.first_link(graph + 2)
        return Assignment(
            self.partial, self.pairs, links, self.scratch, left, right, n_right, firsts
        )

    def draw(self, y: Ints, random: Stream) -> None:
        count = self._draw_count(len(y), random) if self.partial else min(len(y), self.n_right)
        order = self.scratch.order[: self.n_right]
        for right in range(self.n_right):
            order[right] = right
        random.shuffle(order, count)
        for left in range(len(y)):
            y[left] = order[left] if left < count else UNMATCHED
        random.shuffle(y, len(y))

    def _draw_count(self, n_left: int, random: Stream) -> int:
        """A number of pairs, in proportion to the assignments that have so many."""
        odds = self.scratch.odds[: min(n_left, self.n_right) + 1]
        odds[0] = highest = 0.0
        for count in range(len(odds) - 1):
            growth = (n_left - count) * (self.n_right - count) / (count + 1)
            odds[count + 1] = odds[count] + math.log(growth)
            highest = max(highest, odds[count + 1])
        for count in range(len(odds)):
            odds[count] = math.exp(odds[count] - highest)
        return random.choose(odds)

    def begin(self, y: Ints, scores: Scores) -> None:
        """Walk away from the draw, since single moves would cling to the links it keeps by chance.

        Links count for little at first. So that restarts differ, a hash of the draw says how
        little, and spares some draws the walk, which tends to end in the same few places.
        """
        digest = np.uint64(0)
        for right in y:
            digest = combine(digest, right + 1)
        halvings = widened(digest % np.uint64(_N_STARTS))
        if halvings <= _MAX_HALVINGS:
            self._walk(y, 0.5**halvings, scores)

    def resume(self, y: Ints, scores: Scores) -> None:
        """`improve` keeps nothing between rounds."""

    def guess(self, y: Ints, scores: Scores) -> bool:
        """Graduated assignment: neighbours' partners count by their shares, which slowly harden."""
        gains, shares, heat = self.scratch.gains, self.scratch.shares, _FIRST_HEAT
        self._forget(len(y), scores)
        for _ in range(_N_COOLINGS if self.pairs and self.n_right else 0):
            count = soft_assign(gains, len(y), self.n_right, heat, self.scratch.columns, shares)
            self._forget(len(y), scores)
            for left in range(len(y)):
                for right in range(self.n_right):
                    if shares[left, right] > 0:
                        self._toggle(left, right, shares[left, right], scores)
            heat *= _COOLING
            if count <= _HARD * len(y):
                break
        self.scratch.hungarian.solve(y, self.n_right, gains, self.partial)
        return not self.pairs

    def improve(self, y: Ints, scores: Scores) -> float:
        self._follow(y, 1.0, scores)
        gained = 0.0
        for left in range(len(y)):
            gained += self._move(y, left, scores)
        return gained if gained > 0 else self._walk(y, 1.0, scores)

    def _walk(self, y: Ints, strength: float, scores: Scores) -> float:
        """Let all nodes choose at once, given the last choices, and keep the best output seen."""
        trial = self.scratch.trial[: len(y)]
        _copy(y, trial)
        first = best = last = self.score(y, scores)
        failures = 0
        while failures < _PATIENCE:
            self._follow(trial, strength, scores)
            self.scratch.hungarian.solve(trial, self.n_right, self.scratch.gains, self.partial)
            score = self.score(trial, scores)
            if score > best + MIN_GAIN:
                best, failures = score, 0
                _copy(trial, y)
            elif strength == 1:
                failures += _PATIENCE if score == last else 1
            last, strength = score, min(2 * strength, 1.0)
        return best - first

    def _follow(self, y: Ints, strength: float, scores: Scores) -> None:
        """Set `gains` and `owners` for `y`, with the scores of links multiplied by `strength`."""
        self._forget(len(y), scores)
        for left in range(len(y)):
            self._toggle(left, widened(y[left]), strength, scores)

    def _forget(self, size: int, scores: Scores) -> None:
        """Set `gains` and `owners` for a matching without pairs."""
        for right in range(self.n_right):
            self.scratch.owners[right] = UNMATCHED
        for left in range(size):
            for right in range(self.n_right):
                self.scratch.gains[left, right] = scores.unary[left, right]

    def _move(self, y: Ints, left: int, scores: Scores) -> float:
        """Give `left` the best other partner, or none if that is allowed."""
        old = widened(y[left])
        self._find_overlaps(y, left, scores)
        kept = self._gain(left, old)
        best, new = kept + MIN_GAIN, old
        if self.partial and best < 0:
            best, new = 0.0, UNMATCHED
        for right in range(self.n_right):
            gain, owner = self.scratch.gains[left, right], widened(self.scratch.owners[right])
            if owner != UNMATCHED:
                gain += self._gain(owner, old) - self.scratch.gains[owner, right]
                gain += self.scratch.overlaps[owner]
            if gain > best and right != old:
                best, new = gain, right
        if new == old:
            return 0.0
        self._trade(y, left, new, scores)
        return best - kept

    def _find_overlaps(self, y: Ints, left: int, scores: Scores) -> None:
        """In a trade between neighbours, `gains` drops their link twice and never adds it again."""
        for other in range(len(y)):
            self.scratch.overlaps[other] = 0.0
        for link in self.links.of_node(self.left_start + left):
            other = self.links.targets[link]
            before = self._link_score(link, y[left], y[other], scores)
            self.scratch.overlaps[other] = before + self._link_score(
                link, y[other], y[left], scores
            )

    def _trade(self, y: Ints, left: int, new: int, scores: Scores) -> None:
        old = widened(y[left])
        owner = UNMATCHED if new == UNMATCHED else widened(self.scratch.owners[new])
        self._toggle(left, old, -1.0, scores)
        if owner != UNMATCHED:
            self._toggle(owner, new, -1.0, scores)
            self._toggle(owner, old, 1.0, scores)
            y[owner] = old
        self._toggle(left, new, 1.0, scores)
        y[left] = new

    def _gain(self, left: int, right: int) -> float:
        return 0.0 if right == UNMATCHED else float(self.scratch.gains[left, right])

    def _toggle(self, left: int, right: int, amount: float, scores: Scores) -> None:
        """Note that a pair was chosen (a positive amount) or dropped."""
        if right == UNMATCHED:
            return
        self.scratch.owners[right] = left if amount > 0 else UNMATCHED
        for link in self.links.of_node(self.left_start + left):
            for image in self.links.of_node(self.right_start + right):
                pair = self.links.targets[link], self.links.targets[image]
                self.scratch.gains[pair] += amount * self._joint(link, image, scores)

    def _link_score(self, link: int, source: int, target: int, scores: Scores) -> float:
        """What a left link scores if its ends are matched to these right nodes."""
        image = self._right_link(source, target)
        return 0.0 if image == NO_LINK else self._joint(link, image, scores)

    def _joint(self, link: int, image: int, scores: Scores) -> float:
        return scores.pair_score(link - self.first_links[0], image - self.first_links[1])

    def _right_link(self, source: int, target: int) -> int:
        if source == UNMATCHED or target == UNMATCHED:
            return NO_LINK
        return self.links.find(self.right_start + source, target)

    def score(self, y: Ints, scores: Scores) -> float:
        score = 0.0
        for left in range(len(y)):
            if y[left] != UNMATCHED:
                score += scores.unary[left, y[left]]
            for link in self.links.of_node(self.left_start + left):
                end = self.links.targets[link]
                if left < end:
                    score += self._link_score(link, y[left], y[end], scores)
        return score

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        for left in range(len(y)):
            is_new = len(other) == 0 or y[left] != other[left]
            if is_new and y[left] != UNMATCHED:
                visitor.add_unary(left, widened(y[left]), amount)
            for link in self.links.of_node(self.left_start + left):
                end = self.links.targets[link]
                image = self._right_link(y[left], y[end]) if left < end else NO_LINK
                if image != NO_LINK and (is_new or y[end] != other[end]):
                    visitor.add_pair(
                        link - self.first_links[0], image - self.first_links[1], amount
                    )

    def loss(self, truth: Ints, y: Ints) -> float:
        """The number of left nodes with a wrong partner, or wrongly with none."""
        loss = 0.0
        for left in range(len(y)):
            loss += y[left] != truth[left]
        return loss

    def worst_loss(self, truth: Ints) -> float:
        """Where the left is much larger, most of it is unmatched in any two assignments."""
        return float(len(truth) if self.partial else min(len(truth), 2 * self.n_right))

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for left in range(len(truth)):
            self.favour(len(truth), left, widened(truth[left]), -scale, scores)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        if value != UNMATCHED:
            scores.unary[place, value] += amount
        for right in range(self.n_right if value == UNMATCHED else 0):
            scores.unary[place, right] -= amount

    def extents(self, size: int) -> Extents:
        left, right, stop = self.first_links
        return size, self.n_right, right - left, stop - right

    def argmax(self, y: Ints, scores: Scores) -> None:
        self.scratch.hungarian.solve(y, self.n_right, scores.unary, self.partial)

    def branch_scores(self, scores: Scores, branch: Branch) -> Floats:
        unary = scores.unary[: len(branch.parent), : self.n_right]
        return best_exchanges(unary, self.partial, branch)

    def abilities(self) -> Ability:
        return Ability.USUAL if self.pairs else Ability.USUAL | Ability.ARGMAX

    def new_scores(self) -> Scores:
        n_links = np.diff(self.links.bounds[self.links.starts]).reshape(-1, 2)
        return Scores.create((*self.scratch.gains.shape, *n_links.max(axis=0, initial=0)))

    def outputs_key(self) -> int:
        return self.n_right

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        for count in self._counts(size):
            for lefts in itertools.combinations(range(size), count):
                for rights in itertools.permutations(range(self.n_right), count):
                    partners = dict(zip(lefts, rights, strict=True))
                    yield tuple(partners.get(left, UNMATCHED) for left in range(size))

    def n_outputs(self, size: int) -> float:
        counts = self._counts(size)
        return sum(math.comb(size, count) * math.perm(self.n_right, count) for count in counts)

    def _counts(self, size: int) -> range:
        most = min(size, self.n_right)
        return range(0 if self.partial else most, most + 1)


@inline
def _copy(source: Ints, target: Ints) -> None:
    for place in range(len(source)):
        target[place] = source[place]
