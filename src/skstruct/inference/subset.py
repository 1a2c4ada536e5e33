"""Subsets whose size lies in a range, with scores on pairs of elements."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.exponentials import as_probability, log_add, share, softmax
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Stream
from skstruct.inference.elements import (
    Gains,
    element_extents,
    list_members,
    score_members,
    visit_indicators,
)
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.shapes import Shapes
from skstruct.inference.space import MIN_GAIN, Ability, Space
from skstruct.inference.structure import BuiltIn
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.labels import as_indicators, check_set_size
from skstruct.wording import counted


@dataclass(kw_only=True, repr=False, eq=False)
class Sets(BuiltIn):
    """Subsets of n elements. `x` is (n, features), and `y` is n values of 0 or 1.

    `cardinality` is the size of every set, or `(least, most)`, where `most` may be `None`.

    >>> Sets(cardinality=2).given([[0.5, -1.0, 2.0]]).argmax()
    [array([1, 0, 1])]
    """

    cardinality: int | tuple[int, int | None] | None = None

    _axes = ("n",)
    _part_name = "element"

    def _space(self, shapes: Shapes) -> Space:
        least, most = options.size_range(self.cardinality)
        costs, pairs = np.ones((2, shapes.most("n"))), bool(shapes.pair_axes)
        return Subset.create(costs, least=least, most=most, pairs=pairs)

    def _output_shapes(self, shapes: Shapes) -> Ints:
        least, _ = options.size_range(self.cardinality)
        for example in np.flatnonzero(shapes["n"] < least):
            n = shapes["n"][example]
            raise ValueError(
                f"example {example} has {counted(n, 'element')}, too few to choose {least}"
            )
        return shapes.of(self._axes)

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(2)

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        chosen = as_indicators(y, name)
        require(
            chosen.shape == shape,
            f"{name} must have a 0 or 1 for each of {counted(shape[0], 'element')}",
        )
        check_set_size(int(chosen.sum()), options.size_range(self.cardinality), name)
        return chosen


@compiled_methods
class SubsetSums(NamedTuple):
    """Forward-backward over the number of elements taken so far."""

    # Without an upper limit, counting stops at the least size: the last count means "or more".
    open_ended: bool
    forward: Floats  # scratch: (elements seen, count), the log of the summed weight
    reaching: Floats  # scratch: the probability of each count at the element in hand

    @staticmethod
    def create(n_elements: int, least: int, most: int | None) -> "SubsetSums":
        open_ended = most is None or most >= n_elements
        n_counts = min(least if open_ended or most is None else most, n_elements) + 1
        return SubsetSums(open_ended, np.zeros((n_elements + 1, n_counts)), np.zeros(n_counts))

    def log_forward(self, size: int, least: int, scores: Scores) -> float:
        """Fill `forward`, and `reaching` for the end; return log Z."""
        for count in range(len(self.reaching)):
            self.forward[0, count] = -np.inf if count else 0.0
        for element in range(size):
            for count in range(len(self.reaching)):
                skipped, entered, stayed = self._ways(element, count, scores)
                self.forward[element + 1, count] = log_add(skipped, log_add(entered, stayed))
        for count in range(len(self.reaching)):
            self.reaching[count] = self.forward[size, count] if count >= least else -np.inf
        return softmax(self.reaching)

    def marginals(self, size: int, scores: Scores, counts: Scores) -> None:
        """`log_forward` must have just run."""
        for element in range(size - 1, -1, -1):
            counts.unary[0, element] = as_probability(self._step_back(element, scores))

    def sample(self, y: Ints, scores: Scores, random: Stream) -> None:
        """Draw the size, and then each element from the last. `log_forward` must have run."""
        count = random.choose(self.reaching)
        for element in range(len(y) - 1, -1, -1):
            _, entered, stayed = self._ways(element, count, scores)
            whole, draw = self.forward[element + 1, count], random.uniform()
            y[element] = draw < share(log_add(entered, stayed), whole)
            count -= draw < share(entered, whole)

    def _ways(self, element: int, count: int, scores: Scores) -> tuple[float, float, float]:
        """To reach a count: skip the element, take it from one below, or take it at the top."""
        skipped, score = self.forward[element, count], scores.unary[0, element]
        entered = self.forward[element, count - 1] + score if count else -np.inf
        is_top = self.open_ended and count == len(self.reaching) - 1
        return skipped, entered, skipped + score if is_top else -np.inf

    def _step_back(self, element: int, scores: Scores) -> float:
        """Move `reaching` to before an element, and return the probability of taking it."""
        taken = 0.0
        for count in range(len(self.reaching)):
            _, entered, stayed = self._ways(element, count, scores)
            whole, mass = self.forward[element + 1, count], self.reaching[count]
            moved = mass * share(entered, whole)
            taken += moved + mass * share(stayed, whole)
            if count:
                self.reaching[count] -= moved
                self.reaching[count - 1] += moved
        return taken


@compiled_methods
class Subset(NamedTuple):
    """`y[element]` is 1 if the element is chosen. A move adds, drops or swaps one element."""

    least: int
    most: int
    pairs: bool
    costs: Floats  # (2, element): of choosing it wrongly, and of missing it
    scratch: Floats  # (element + 1,)
    members: Ints  # scratch
    gains: Gains
    sums: SubsetSums

    @staticmethod
    def create(costs: Floats, *, least: int = 0, most: int | None = None, pairs: bool) -> "Subset":
        n_elements = costs.shape[1]
        return Subset(
            least=int(least),
            most=n_elements if most is None else int(most),
            pairs=bool(pairs),
            costs=np.array(costs, np.float64, order="C"),
            scratch=np.zeros(n_elements + 1),
            members=np.zeros(n_elements, np.int32),
            gains=Gains.create(n_elements),
            sums=SubsetSums.create(0 if pairs else n_elements, least, most),
        )

    def draw(self, y: Ints, random: Stream) -> None:
        count = self._draw_count(len(y), random)
        for element in range(len(y)):
            y[element] = 0
            self.members[element] = element
        random.shuffle(self.members[: len(y)], count)
        for place in range(count):
            y[self.members[place]] = 1

    def _draw_count(self, n_elements: int, random: Stream) -> int:
        """Binomial coefficients are taken relative to the largest, so that none overflows."""
        most = min(self.most, n_elements)
        commonest = min(max(n_elements // 2, self.least), most)
        odds = self.scratch
        odds[commonest] = 1.0
        for count in range(commonest, most):
            odds[count + 1] = odds[count] * (n_elements - count) / (count + 1)
        for count in range(commonest, self.least, -1):
            odds[count - 1] = odds[count] * count / (n_elements - count + 1)
        return self.least + random.choose(odds[self.least : most + 1])

    def begin(self, y: Ints, scores: Scores) -> None:
        self.gains.start(self.members[: list_members(y, self.members)], scores)

    def improve(self, y: Ints, scores: Scores) -> float:
        gained = self._add_and_drop(y, scores)
        return gained if gained > 0 else self._best_swap(y, scores)

    def _add_and_drop(self, y: Ints, scores: Scores) -> float:
        count = list_members(y, self.members)
        gained = 0.0
        for element in range(len(y)):
            sign = -1 if y[element] else 1
            gain = sign * self.gains.of(element)
            if gain > MIN_GAIN and self.least <= count + sign <= self.most:
                y[element] += sign
                count += sign
                gained += gain
                self.gains.toggle(element, float(sign), scores)
        return gained

    def _best_swap(self, y: Ints, scores: Scores) -> float:
        best, best_old, best_new = MIN_GAIN, -1, -1
        for old in range(len(y)):
            for new in range(len(y) if y[old] else 0):
                gain = self.gains.of_swap(old, new, scores)
                if gain > best and not y[new]:
                    best, best_old, best_new = gain, old, new
        if best_old < 0:
            return 0.0
        y[best_old], y[best_new] = 0, 1
        self.gains.swap(best_old, best_new, scores)
        return best

    def score(self, y: Ints, scores: Scores) -> float:
        return score_members(self.members[: list_members(y, self.members)], scores)

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        visit_indicators(y, other, self.members, self.pairs, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        loss = 0.0
        for element in range(len(y)):
            if y[element] != truth[element]:
                loss += self.costs[truth[element], element]
        return loss

    def worst_loss(self, truth: Ints) -> float:
        """Missing every true element and adding as many others as fit: 2b for sets of size b."""
        missed = added = highest = 0.0
        for element in range(len(truth)):
            if truth[element]:
                missed += self.costs[1, element]
            else:
                added += self.costs[0, element]
                highest = max(highest, self.costs[0, element])
        return missed + min(added, self.most * highest)

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        for element in range(len(truth)):
            cost = scale * self.costs[truth[element], element]
            scores.unary[0, element] += -cost if truth[element] else cost

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        scores.unary[0, place] += amount if value else -amount

    def extents(self, size: int) -> Extents:
        return element_extents(size, self.pairs)

    def argmax(self, y: Ints, scores: Scores) -> None:
        """Take the elements that gain, then add or drop the nearest to it until the size fits."""
        count = 0
        for element in range(len(y)):
            y[element] = scores.unary[0, element] > 0
            count += y[element]
        n_changes = max(self.least - count, count - self.most)
        if n_changes > 0:
            self._toggle_best(y, 1 if count < self.least else -1, n_changes, scores)

    def _toggle_best(self, y: Ints, sign: int, n_changes: int, scores: Scores) -> None:
        """Add (`sign` 1) or drop (-1) the elements that lose least. Ties go to the first."""
        losses, n_open = self.scratch, 0
        for element in range(len(y)):
            if y[element] == (sign < 0):
                losses[n_open] = -sign * scores.unary[0, element]
                n_open += 1
        threshold, n_ties = _quickselect(losses[:n_open], n_changes - 1), n_changes
        for loss in losses[:n_open]:
            n_ties -= loss < threshold
        for element in range(len(y)):
            loss = -sign * scores.unary[0, element]
            if y[element] == (sign < 0) and (loss < threshold or (loss == threshold and n_ties)):
                n_ties -= loss == threshold
                y[element] += sign

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        log_partition = self.sums.log_forward(size, self.least, scores)
        self.sums.marginals(size, scores, counts)
        return log_partition

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        if is_first:
            self.sums.log_forward(len(y), self.least, scores)
        self.sums.sample(y, scores, random)

    def abilities(self) -> Ability:
        return Ability.USUAL if self.pairs else Ability.EXACT

    def new_scores(self) -> Scores:
        return Scores.create(self.extents(len(self.members)))

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        for count in range(self.least, self.most + 1):
            for members in itertools.combinations(range(size), count):
                yield tuple(int(element in members) for element in range(size))

    def n_outputs(self, size: int) -> float:
        return sum(math.comb(size, count) for count in range(self.least, self.most + 1))


@inline
def _quickselect(values: Floats, rank: int) -> float:
    """What `sorted(values)[rank]` would be. It reorders them, since a kernel may not allocate."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = (left if rank > right else low), (right if rank < left else high)
    return float(values[rank])
