"""Questions about one sequence at a time, each answered by one call of a kernel."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np

from skstruct.compat.data import as_items
from skstruct.compat.model import Model, Pairs
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import table
from skstruct.compiled.lookup import HashTable, Texts, put_texts
from skstruct.inference.chain.costs import Costs
from skstruct.inference.chain.space import Chain
from skstruct.inference.kept import Spares
from skstruct.inference.scores import Scores
from skstruct.linear.attributes import as_text, flatten
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.rows import Rows
from skstruct.validation.checks import describe
from skstruct.wording import counted

Result = TypeVar("Result")

_LEAST_ROOM, _MOST_KEPT = 64, 4096  # items
_AHEAD = 16  # attributes


class TaggerError(ValueError, RuntimeError):
    """The tagger lacks a model or a label. python-crfsuite raises either class, by the method."""


class Info(NamedTuple):
    """As in python-crfsuite, `labels` and `attributes` give each name's number as text."""

    labels: dict[Any, str]
    attributes: dict[str, str]
    transitions: Pairs
    state_features: Pairs


# A sequence as kernels take it: the fields of its attributes' `Texts`; the bounds of its items; and
# for each attribute, room for its column and its value.
_Arrays = tuple[Ints, Ints, Ints, Ints, Floats]


@dataclass(slots=True)
class _Sequence:
    length: int
    arrays: _Arrays
    sums: tuple[Floats, float] | None = None  # marginals by (position, label), and log Z


@compiled_methods
class _Room(NamedTuple):
    """The model, and the memory that one call works in."""

    rows: HashTable  # from an attribute to its row of weights, plus one
    weights: Floats
    chain: Chain
    scores: Scores  # whose transitions are rows of `weights`
    pair_counts: Floats
    ends: Ints  # 0 and the length
    hashes: Ints  # a queue of those whose slots are being fetched

    def score(self, arrays: _Arrays) -> Scores:
        letters, lengths, bounds, columns, values = arrays
        texts, start, zeros = Texts(letters, lengths), 0, len(self.weights) - 1
        for index in range(len(lengths) + _AHEAD):
            if index >= _AHEAD:
                found = self.rows.get(self.hashes[index % _AHEAD])
                columns[index - _AHEAD] = found - 1 if found else zeros
            if index < len(lengths):
                self.hashes[index % _AHEAD] = texts.hash(0, start, start + lengths[index])
                self.rows.expect(self.hashes[index % _AHEAD])
                start += lengths[index]
        self.ends[1], n_labels = len(bounds) - 1, self.chain.n_labels()
        nodes = Rows(bounds, columns, values, zeros - n_labels)
        features = NodeFeatures(nodes, self.ends, n_labels, False, True)
        return features.score_example(0, self.weights, self.scores)


class SequenceTagger:
    """Threads share the current sequence, as in python-crfsuite, but `tag(xseq)` is safe."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._numbers = {label: number for number, label in enumerate(model.labels)}
        self._rooms: Spares[_Room] = Spares()
        self._compiled: dict[Any, Callable[..., Any]] = {}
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
        self._set(xseq)

    def tag(self, xseq: Any = None) -> list[Any]:
        """The best labels for `xseq`, which becomes the current sequence, or else for that one."""
        sequence = self._current if xseq is None else self._set(xseq)
        numbers, labels = np.empty(sequence.length, np.int32), self.model.labels
        self._run(_best, sequence, numbers)
        return [labels[number] for number in numbers.tolist()]

    def marginals(self, xseq: Any) -> list[dict[Any, float]]:
        """For each item of `xseq`, which becomes the current sequence, each label's probability."""
        labels = self.model.labels
        rows = self._sums(self._set(xseq))[0][:, : len(labels)].tolist()
        return [dict(zip(labels, row, strict=True)) for row in rows]

    def marginal(self, y: Any, pos: int) -> float:
        """The probability that the item at `pos` of the current sequence has the label `y`."""
        sequence = self._current
        if not 0 <= pos < sequence.length:
            count = counted(sequence.length, "item")
            raise ValueError(f"the current sequence has {count}, so no item {pos}")
        return (sequence.sums or self._sums(sequence))[0].item(pos, self._number(y))

    def probability(self, yseq: Iterable[Any]) -> float:
        """The probability that the current sequence has these labels."""
        if isinstance(yseq, str | bytes):
            raise ValueError(f"expected a list of labels, not {describe(yseq)}")
        sequence, labels = self._current, list(yseq)
        if len(labels) != sequence.length:
            counts = f"{counted(sequence.length, 'item')} but {counted(len(labels), 'label')}"
            raise ValueError(f"the current sequence has {counts}")
        score = self._run(_score, sequence, np.fromiter(map(self._number, labels), np.int32))
        return math.exp(min(score - self._sums(sequence)[1], 0.0))

    def _number(self, label: Any) -> int:
        try:
            return self._numbers[as_text(label) if type(label) is bytes else label]
        except (KeyError, TypeError):
            raise TaggerError(f"the model has no label {label!r}") from None

    def _set(self, xseq: Any) -> _Sequence:
        items = flatten(as_items(xseq))
        length, values = len(items.sizes), np.fromiter(items.values, np.float32, len(items.values))
        bounds = np.fromiter(accumulate(items.sizes, initial=0), np.int64, length + 1)
        arrays = *Texts.of(items.names), bounds, np.empty(len(items.names), np.int32), values
        self._current = sequence = _Sequence(length, arrays)
        return sequence

    def _sums(self, sequence: _Sequence) -> tuple[Floats, float]:
        if sequence.sums is None:
            marginals = np.empty((sequence.length, self.model.table.shape[1]))
            log_partition = self._run(_sum, sequence, marginals)
            sequence.sums = np.minimum(marginals, 1.0), log_partition
        return sequence.sums

    def _run(self, work: Callable[..., Result], sequence: _Sequence, array: Any) -> Result:
        room = self._rooms.take()
        if room is None or len(room.scores.unary) < sequence.length:
            room = self._new_room(max(sequence.length * 3 // 2, _LEAST_ROOM))
        if work not in self._compiled:
            self._compiled[work] = _specialised(work, room, sequence.arrays, array)
        result: Result = self._compiled[work](room, sequence.arrays, array)
        if len(room.scores.unary) <= _MOST_KEPT:
            self._rooms.give_back(room)
        return result

    def _new_room(self, length: int) -> _Room:
        weights, n_labels = self.model.table, len(self._numbers)
        chain = Chain.create(Costs.uniform(n_labels), length)
        scores = Scores(table(length, n_labels), weights[-1 - n_labels : -1])
        scratch = table(n_labels, n_labels), np.zeros(2, np.int64), np.zeros(_AHEAD, np.uint64)
        return _Room(self._rows, weights, chain, scores, *scratch)

    @cached_property
    def _rows(self) -> HashTable:
        rows = HashTable.create(len(self.model.attributes))
        put_texts(rows, Texts.of(self.model.attributes), 0, 1)
        return rows


@kernel
def _best(room: _Room, arrays: _Arrays, y: Ints) -> None:
    room.chain.argmax(y, room.score(arrays))


@kernel
def _score(room: _Room, arrays: _Arrays, y: Ints) -> float:
    return room.chain.score(y, room.score(arrays))


@kernel
def _sum(room: _Room, arrays: _Arrays, marginals: Floats) -> float:
    counts = Scores(marginals, room.pair_counts)
    return room.chain.marginals(len(marginals), room.score(arrays), counts)


def _specialised(work: Any, *arguments: Any) -> Any:
    """The kernel for arguments of just these types. Checking them takes longer than tagging."""
    return work if numba.config.DISABLE_JIT else work.compile(tuple(map(numba.typeof, arguments)))


def _numbered(names: list[Any]) -> dict[Any, str]:
    return {name: str(number) for number, name in enumerate(names)}
