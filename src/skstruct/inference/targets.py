"""Targets: what training asks of an output. It is the true output, or a mask.

A mask gives a cost to each value at each place of the output, and allows the outputs that cost
nothing. It reaches a space through `favour` alone, so a space writes nothing for partial labels.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.inference.scores import Scores
from skstruct.inference.space import add_cost, added_cost
from skstruct.validation.partial import annotate, has_open

# The reward exceeds the spread of the scores by enough that the other outputs, whose number grows
# with the size, add nothing to a sum.
_REWARD_FOR_EACH_PLACE, _LEAST_REWARD = 10.0, 50.0
_LARGEST_REWARD = 1e6  # one that outweighed a score such as -1e30 would round all others away


@compiled_methods
class WholeTargets(NamedTuple):
    """Every true output is known, so costs are the space's own."""

    is_partial: bool = False

    def between(self, start: int, stop: int) -> "WholeTargets":
        return self

    def restrict(self, space: Any, size: int, scores: Scores) -> None:
        pass

    def add_cost(self, space: Any, truth: Ints, scores: Scores, scale: float) -> None:
        add_cost(space, truth, scores, scale)

    def added_cost(self, space: Any, truth: Ints, y: Ints, loss: float) -> float:
        return added_cost(space, truth, y, loss)

    def loss(self, space: Any, truth: Ints, y: Ints) -> float:
        return float(space.loss(truth, y)) if len(truth) else 0.0

    def worst_loss(self, space: Any, truth: Ints) -> float:
        return float(space.worst_loss(truth)) if len(truth) else 0.0


@compiled_methods
class Masks(NamedTuple):
    """Targets of which some are partial. Places are laid end to end, as outputs are.

    Places with the same annotation share a *rule*. It lists some values with their costs, and any
    other value has the rule's highest cost. A whole target keeps the space's own costs.
    """

    is_open: Bools  # (place,): whether it is unknown, or has several candidates
    rules: Ints  # (place,): 0 if it is unknown
    weights: Floats  # (place,): a factor on its costs
    highest_costs: Floats  # (rule,)
    bounds: Ints  # (rule + 1,): where its list starts
    values: Ints
    costs: Floats
    # These two are set by `between`, for one example.
    start: int = 0
    is_partial: bool = False
    # Whether the allowed outputs differ only in hidden parts, which the space's own costs ignore.
    is_latent: bool = False

    @staticmethod
    def latent(bounds: Ints, values: Ints) -> "Masks":
        """Each place allows the values between its bounds."""
        n = len(bounds) - 1
        is_open, own = np.diff(bounds) > 1, np.arange(1, n + 1, dtype=np.int32)
        rules = np.sign(np.arange(n + 1.0)), np.r_[0, bounds], values, np.zeros(len(values))
        return Masks(is_open, own, np.ones(n), *rules, is_latent=True)

    @staticmethod
    def create(
        known: Ints, is_unknown: Bools, candidates: Mapping[int, Collection[int]]
    ) -> "Masks | None":
        """Masks under which each mistake costs 1, or `None` if every place is known.

        `known` has a value for each place. It is not read where the place `is_unknown`, or is a key
        of `candidates`.
        """
        is_open = is_unknown.copy()
        is_open[list(candidates)] = True
        if not is_open.any():
            return None
        singles, numbers = np.unique(known[~is_open], return_inverse=True)
        rules = np.zeros(len(known), np.int32)
        rules[~is_open] = 1 + numbers
        lists = [(), *((value,) for value in singles.tolist())]
        rule_of: dict[tuple[int, ...], int] = {}
        for place, values in candidates.items():
            rules[place] = rule_of.setdefault(tuple(sorted(values)), len(lists) + len(rule_of))
        lists += rule_of
        listed = np.array([value for own in lists for value in own], np.int64)
        highest, bounds = np.sign(np.arange(len(lists), dtype=float)), bounds_of([*map(len, lists)])
        return Masks(is_open, rules, np.ones(len(known)), highest, bounds, listed, 0.0 * listed)

    def with_costs(self, costs: Floats) -> "Masks":
        """With a cost by true value and predicted one. The least over the candidates counts."""
        lists = np.split(self.values, self.bounds[1:-1])
        rows = np.array([costs[own].min(axis=0) if len(own) else 0 * costs[0] for own in lists])
        highest = rows.max(axis=1)
        is_listed = rows < highest[:, None]
        return self._replace(
            highest_costs=highest,
            bounds=bounds_of(is_listed.sum(axis=1)),
            values=np.nonzero(is_listed)[1].copy(),
            costs=rows[is_listed],
        )

    def select(self, places: Ints) -> "Masks":
        by_place = self.is_open[places], self.rules[places], self.weights[places]
        return Masks(*by_place, *self[3:])  # type: ignore[arg-type]

    def without(self, places: Bools) -> "Masks":
        """With these places unknown."""
        return self._replace(is_open=self.is_open | places, rules=self.rules * ~places)

    def are_partial(self, bounds: Ints) -> Bools:
        """(example,), given where each one's places start."""
        n_open = bounds_of(self.is_open)[bounds]
        return n_open[1:] > n_open[:-1]

    def worst_losses(self, bounds: Ints) -> Floats:
        """(example,): the cost of a mistake at every place."""
        totals = np.cumsum(self.weights * self.highest_costs[self.rules])
        return np.diff(np.concatenate([[0.0], totals])[bounds])

    def cost_of(self, start: int, y: Ints) -> float:
        """Of an output whose places begin at `start`. For calls from Python."""
        return _cost(self._replace(start=int(start)), y)

    # The rest are compiled, and have the meaning that they have in `WholeTargets`.

    def between(self, start: int, stop: int) -> "Masks":
        is_partial = False
        for place in range(start, stop):
            is_partial |= self.is_open[place]
        rules = self.highest_costs, self.bounds, self.values, self.costs
        own = start, is_partial, self.is_latent
        return Masks(self.is_open, self.rules, self.weights, *rules, *own)

    def sets_costs(self, truth: Ints) -> bool:
        """Whether costs are the mask's. Against a truth with hidden parts, they are the space's."""
        return self.is_partial and not (self.is_latent and len(truth) > 0)

    def restrict(self, space: Any, size: int, scores: Scores) -> None:
        """Raise all allowed outputs alike, so far that no other counts in a maximum or a sum."""
        reward = scores.spread(space.extents(size)) + _REWARD_FOR_EACH_PLACE * size + _LEAST_REWARD
        for place in range(size):
            rule, weight = self.rules[self.start + place], self.weights[self.start + place]
            for entry in range(self.bounds[rule], self.bounds[rule + 1]):
                if self.costs[entry] == 0 and weight > 0:
                    amount = min(reward, _LARGEST_REWARD)
                    space.favour(size, place, self.values[entry], amount, scores)

    def add_cost(self, space: Any, truth: Ints, scores: Scores, scale: float) -> None:
        if not self.sets_costs(truth):
            add_cost(space, truth, scores, scale)
            return
        for place in range(len(truth)):
            rule, weight = self.rules[self.start + place], self.weights[self.start + place]
            for entry in range(self.bounds[rule], self.bounds[rule + 1]):
                amount = scale * weight * (self.costs[entry] - self.highest_costs[rule])
                space.favour(len(truth), place, self.values[entry], amount, scores)

    def added_cost(self, space: Any, truth: Ints, y: Ints, loss: float) -> float:
        return loss if self.sets_costs(truth) else added_cost(space, truth, y, loss)

    def loss(self, space: Any, truth: Ints, y: Ints) -> float:
        return self.cost(y) if self.sets_costs(truth) else float(space.loss(truth, y))

    def worst_loss(self, space: Any, truth: Ints) -> float:
        if not self.sets_costs(truth):
            return float(space.worst_loss(truth))
        loss = 0.0
        for place in range(self.start, self.start + len(truth)):
            loss += self.weights[place] * self.highest_costs[self.rules[place]]
        return loss

    def cost(self, y: Ints) -> float:
        total = 0.0
        for place in range(len(y)):
            rule = self.rules[self.start + place]
            cost = self.highest_costs[rule]
            for entry in range(self.bounds[rule], self.bounds[rule + 1]):
                if self.values[entry] == y[place]:
                    cost = self.costs[entry]
            total += self.weights[self.start + place] * cost
        return total


Targets = WholeTargets | Masks


def join_targets(outputs: Sequence[Any]) -> tuple[Ints, Masks | None]:
    """From a vector for each example, in which entries may be open, to truths and masks."""
    if not has_open(outputs):
        return np.concatenate([np.zeros(0, np.int32), *outputs]).astype(np.int32), None
    annotation = annotate(outputs)
    return annotation.known, Masks.create(*annotation)


@kernel
def _cost(masks: Masks, y: Ints) -> float:
    return masks.cost(y)
