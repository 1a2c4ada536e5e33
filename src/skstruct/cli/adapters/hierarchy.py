"""Labels that imply others: a predicted set gains the parents of its labels."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.validation.checks import require


class Hierarchy:
    def __init__(self, labels: Sequence[str], parents: Mapping[str, str]) -> None:
        """`parents` may come from a model file, so it is checked."""
        places = {label: index for index, label in enumerate(labels)}
        is_known = isinstance(parents, Mapping) and {*parents, *parents.values()} <= places.keys()
        require(is_known, "the hierarchy does not match the labels")
        sorter = TopologicalSorter({child: [parent] for child, parent in parents.items()})
        try:
            upwards = reversed(list(sorter.static_order()))
        except CycleError:
            raise ValueError("the hierarchy has a cycle") from None
        self._links = [(places[name], places[parents[name]]) for name in upwards if name in parents]

    def closed(self, values: Any) -> Any:
        """Raise each label's choice, score or probability to the highest of those under it."""
        values = np.array(values)
        for child, parent in self._links:
            values[..., parent] = np.maximum(values[..., parent], values[..., child])
        return values

    def confidence(self, chosen: Ints, confidence: Floats) -> Floats:
        """The confidence in each entry of `closed(chosen)`, from that in `chosen`."""
        if not self._links:
            return confidence
        chances = self.closed(np.where(chosen, confidence, 1 - confidence))
        closed: Floats = np.where(self.closed(chosen), chances, 1 - chances)
        return closed

    def ranked(self, ranked: Iterable[tuple[Ints, float]]) -> Iterable[tuple[Any, float]]:
        """Closed sets, best first. Those that become the same keep the best score."""
        best: dict[tuple[int, ...], float] = {}
        for chosen, score in ranked:
            best.setdefault(tuple(self.closed(chosen).tolist()), score)
        return best.items()
