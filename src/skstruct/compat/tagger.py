"""The stand-in for `pycrfsuite.Tagger`, which answers questions about one sequence at a time."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from skstruct.compat.data import read_items, read_labels
from skstruct.compat.model import Model, Pairs
from skstruct.compiled.threads import Threads
from skstruct.linear.prediction import Marginals, marginals, scores_of
from skstruct.linear.problem import Problem
from skstruct.wording import counted


class Info(NamedTuple):
    """As in python-crfsuite, `labels` and `attributes` give each name's number as text."""

    labels: dict[Any, str]
    attributes: dict[str, str]
    transitions: Pairs
    state_features: Pairs


class SequenceTagger:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.set([])

    def __reduce__(self) -> tuple[Any, ...]:
        """The current sequence is the user's data, which has no place in a pickled model."""
        return SequenceTagger, (self.model,)

    def labels(self) -> list[Any]:
        return list(self.model.labels)

    def info(self) -> Info:
        model = self.model
        labels, attributes = _numbered(model.labels), _numbered(model.attributes)
        return Info(labels, attributes, model.transitions, model.state_features)

    def set(self, xseq: Any) -> None:
        """Make this the current sequence."""
        self._items = list(read_items([xseq])[0])
        self._sums: tuple[Problem, Marginals] | None = None

    def tag(self, xseq: Any = None) -> list[Any]:
        """The best labels for `xseq`, which becomes the current sequence, or else for that one."""
        items = self._items if xseq is None else read_items([xseq])[0]
        self.set(items)
        return self.model.tag([items], Threads(1))[0]

    def marginal(self, y: Any, pos: int) -> float:
        """The probability that the item at `pos` of the current sequence has the label `y`."""
        if not 0 <= pos < len(self._items):
            raise ValueError(
                f"the current sequence has {counted(len(self._items), 'item')}, so no item {pos}"
            )
        cells = self._summed()[1].cells
        return float(cells[pos * len(self.model.labels) + self._number(y)])

    def probability(self, yseq: Iterable[Any]) -> float:
        """The probability that the current sequence has these labels."""
        labels = read_labels([yseq], [self._items])[0]
        numbers = np.array(list(map(self._number, labels)), np.int32)
        problem, sums = self._summed()
        score = scores_of(problem, self.model.table, numbers)[0]
        return float(np.exp(min(score - sums.log_partitions[0], 0.0)))

    def _number(self, label: Any) -> int:
        if label not in self.model.labels:
            raise ValueError(f"the model has no label {label!r}")
        return self.model.labels.index(label)

    def _summed(self) -> tuple[Problem, Marginals]:
        if self._sums is None:
            problem = self.model.problem([self._items])
            self._sums = problem, marginals(problem, self.model.table, Threads(1))
        return self._sums


def _numbered(names: list[Any]) -> dict[Any, str]:
    return {name: str(number) for number, name in enumerate(names)}
