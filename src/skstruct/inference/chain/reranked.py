"""Label chains reranked by a Python function of whole outputs. The space is plain Python.

Compiled code offers the chain's labellings best first, and the function sees only those that could
still win. Where that list runs too long, labellings under noisy scores are tried instead, and
improved one label at a time.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import kernel
from skstruct.compiled.lanes import private_copy
from skstruct.compiled.random import Stream
from skstruct.inference.chain.branches import ChainBranches
from skstruct.inference.chain.constrained import ConstrainedChain
from skstruct.inference.lawler import best_first
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability

_MAX_LISTED = 2000
_MAX_CELLS = 2**22  # of those, in all
_MAX_RERANKED = 200  # of the valid ones among those
_MAX_MOVES = 200  # tried in one round
_MAX_REJECTED = 1000  # for one draw
_NOISY_STARTS = 200


class RerankedScores:
    """One thread's scores, and its scratch memory."""

    def __init__(self, constrained: ConstrainedChain) -> None:
        self.constrained: ConstrainedChain = private_copy(constrained)
        self.parts, self.noisy = constrained.new_scores(), constrained.new_scores()
        self.unary, self.pair, self.clear = self.parts.unary, self.parts.pair, self.parts.clear
        self.whole: Floats = np.zeros(0)  # the score of one unit of each feature of whole outputs
        self.restart(0)

    def restart(self, size: int) -> None:
        """Begin an example, whose scores are in `parts`."""
        self.unit = float(np.abs(self.whole).sum())  # what a change of 1 in each can bring
        unary = np.nan_to_num(self.unary[:size], neginf=0.0)
        self.noise = self.unit + (float(unary.std()) if size else 0.0) or 1.0
        self.highest = -np.inf  # of the whole-output scores so far
        self.is_searched = False
        self.valid: Ints | None = None

    def spread(self, extents: Extents) -> float:
        """Features of whole outputs have no known range, so this allows for a wide one."""
        return self.parts.spread(extents) + 1000 * self.unit

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.unary[row, column] += amount

    def add_pair(self, first: int, second: int, amount: float) -> None:
        """Only single labels are ever counted here."""


@dataclass
class RerankedChain:
    """A feature of whole outputs is visited as a pair whose first member lies past the labels."""

    constrained: ConstrainedChain
    # From an example and an output to the output's features, or to `None` if it is not valid.
    evaluate: Callable[[int, Ints], Floats | None]
    n_features: int
    # An example's valid output, asked for when a search finds none. It may raise.
    last_resort: Callable[[int, bool], Ints]
    example: int = 0
    _seed: int = 0
    _listed: list[tuple[Ints, float]] = field(default_factory=list)  # to draw from

    def at(self, example: int) -> "RerankedChain":
        return replace(self, example=example, _listed=[])

    def score(self, y: Ints, scores: RerankedScores) -> float:
        whole = self._whole_score(y, scores)
        parts = scores.unary[np.arange(len(y)), y].sum() + scores.pair[y[:-1], y[1:]].sum()
        return float(parts + whole)

    def _whole_score(self, y: Ints, scores: RerankedScores) -> float:
        is_admitted = scores.constrained.at(self.example).admits(y)
        values = self.evaluate(self.example, y) if is_admitted else None
        if values is None:
            return -np.inf
        whole = float(values @ scores.whole)
        scores.highest = max(scores.highest, whole)
        if scores.valid is None:
            scores.valid = y.copy()
        return whole

    def argmax(self, y: Ints, scores: RerankedScores) -> None:
        """Exact if there are no features, and a valid output is among those listed."""
        found, is_complete = self._rerank(len(y), scores)
        if not found and not is_complete:
            self.constrained.is_inexact[0][self.example] = True
            starts = self._noisy_starts(len(y), scores, _NOISY_STARTS)
            found = [self._improved(start, scores) for start in itertools.islice(starts, 10)]
        if found:
            y[:] = max(found, key=lambda pair: pair[1])[0]
        elif scores.valid is not None:
            y[:] = scores.valid
        else:
            y[:] = self.last_resort(self.example, is_complete)

    def _ranked(self, size: int, scores: RerankedScores) -> Iterator[tuple[Ints, float]]:
        """The best labelling under the constraints, then all that the chain allows, best first."""
        best = np.zeros(size, np.int32)
        yield best, _argmax(scores.constrained, self.example, best, scores.parts)
        if size > 0:
            chain, pair = scores.constrained.chain, scores.constrained.masked.pair
            branches = ChainBranches(chain.forward[:size, : chain.n_labels()], pair, 0)
            ranked = itertools.islice(best_first(branches), _max_listed(size))
            yield from ((y, score) for y, score in ranked if (y != best).any())

    def _rerank(self, size: int, scores: RerankedScores) -> tuple[list[tuple[Ints, float]], bool]:
        """The valid outputs that could win, with their scores; and whether the list was enough."""
        found: list[tuple[Ints, float]] = []
        best, n_listed = -np.inf, 0
        for y, score in self._ranked(size, scores):
            n_listed += 1
            if (whole := self._whole_score(y, scores)) > -np.inf:
                found.append((y, score + whole))
                best = max(best, score + whole)
            if found and score + scores.highest + scores.unit <= best:
                break
            if len(found) == _MAX_RERANKED:
                break
        return found, self._is_all(size, n_listed)

    def _is_all(self, size: int, n_listed: int) -> bool:
        return n_listed < _max_listed(size)

    def _noisy_starts(self, size: int, scores: RerankedScores, tries: int) -> Iterator[Ints]:
        """Noise on a label as a whole changes how often it is used, as many constraints need."""
        random, width = np.random.default_rng(self._seed), scores.unary.shape[1]
        scores.noisy.pair[:] = scores.pair
        for _ in range(tries):
            by_label, by_cell = scores.noise * 2 ** random.uniform(-2, 4, 2)
            noise = random.normal(0, by_label, width) + random.normal(0, by_cell, (size, width))
            scores.noisy.unary[:size] = scores.unary[:size] + noise
            y = np.zeros(size, np.int32)
            _argmax(scores.constrained, self.example, y, scores.noisy)
            if self._whole_score(y, scores) > -np.inf:
                yield y

    def _improved(self, y: Ints, scores: RerankedScores) -> tuple[Ints, float]:
        for _ in range(10 * len(y)):
            if not self.improve(y, scores):
                break
        return y, self.score(y, scores)

    def draw(self, y: Ints, random: Stream) -> None:
        """Valid outputs may be rare, so `begin` chooses the start, with the help of the scores."""
        y[:], self._seed = 0, random.below(2**53)

    def begin(self, y: Ints, scores: RerankedScores) -> None:
        if scores.is_searched and scores.valid is not None and len(y) > 0:
            y[:] = next(self._noisy_starts(len(y), scores, 10), scores.valid)
        else:
            self.argmax(y, scores)
        scores.is_searched = True

    def improve(self, y: Ints, scores: RerankedScores) -> float:
        """Take the first relabelling that gains, trying those that the chain likes best first."""
        whole, gains = self._whole_score(y, scores), self._chain_gains(y, scores)
        for cell in np.argsort(-gains, axis=None, kind="stable")[:_MAX_MOVES].tolist():
            position, label = divmod(cell, gains.shape[1])
            if gains[position, label] + scores.highest + scores.unit - whole <= MIN_GAIN:
                break
            old, y[position] = y[position], label
            gain = gains[position, label] + self._whole_score(y, scores) - whole
            if gain > MIN_GAIN:
                return float(gain)
            y[position] = old
        return 0.0

    def _chain_gains(self, y: Ints, scores: RerankedScores) -> Floats:
        """(position, label): what the parts gain if that one label changes."""
        n_labels, own = self.constrained.chain.n_labels(), (np.arange(len(y)), y)
        pair, gains = scores.pair[:, :n_labels], scores.unary[: len(y), :n_labels].copy()
        gains[1:] += pair[y[:-1]]
        gains[:-1] += pair.T[y[1:]]
        gains -= gains[own][:, None]
        gains[own] = -np.inf
        return gains

    def sample(self, y: Ints, scores: RerankedScores, is_first: bool, random: Stream) -> None:
        """Reject the chain's invalid draws; if that fails, draw among the best labellings."""
        if not self._listed:
            for attempt in range(0 if self.n_features else _MAX_REJECTED):
                is_new = is_first and attempt == 0
                _sample(scores.constrained, self.example, y, scores.parts, is_new, random)
                if self._whole_score(y, scores) > -np.inf:
                    return
            self._list_for_draws(y, scores)
        y[:] = self._listed[random.choose(np.array([chance for _, chance in self._listed]))][0]

    def _list_for_draws(self, y: Ints, scores: RerankedScores) -> None:
        outputs = [output for output, _ in self._ranked(len(y), scores)]
        if not self._is_all(len(y), len(outputs)):
            self.constrained.is_inexact[0][self.example] = True
        self.argmax(y, scores)
        outputs = [y.copy(), *(output for output in outputs if (output != y).any())]
        chances = scipy.special.softmax([self.score(output, scores) for output in outputs])
        self._listed = list(zip(outputs, chances, strict=True))

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self.constrained.visit(y, other, amount, visitor)
        values = self.evaluate(self.example, y) if self.n_features else None
        for index, value in enumerate([] if values is None else values.tolist()):
            visitor.add_pair(self.constrained.chain.n_labels() + index, 0, amount * value)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.constrained.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.constrained.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: RerankedScores, scale: float) -> None:
        scores.unary[: len(truth)] += scale * self.constrained.chain.costs.by_position(truth)
        scores.is_searched = False

    def favour(
        self, size: int, place: int, value: int, amount: float, scores: RerankedScores
    ) -> None:
        scores.unary[place, value] += amount
        scores.is_searched = False

    def extents(self, size: int) -> Extents:
        return self.constrained.extents(size)

    def abilities(self) -> Ability:
        usual = Ability.COST | Ability.FAVOUR | Ability.LIST
        return usual if self.n_features else usual | Ability.ARGMAX

    def new_scores(self) -> Any:
        return RerankedScores(self.constrained)

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        outputs = self.constrained.at(self.example).outputs(size)
        valid = [
            y for y in outputs if self.evaluate(self.example, np.array(y, np.int32)) is not None
        ]
        return iter(valid or [tuple(self.last_resort(self.example, True).tolist())])

    def n_outputs(self, size: int) -> float:
        """An upper bound, for `evaluate` is not asked."""
        return self.constrained.at(self.example).n_outputs(size)


def _max_listed(size: int) -> int:
    return min(_MAX_LISTED, 1 + _MAX_CELLS // max(size, 1))


@kernel
def _argmax(spaces: ConstrainedChain, example: int, y: Ints, scores: Scores) -> float:
    spaces.at(example).argmax(y, scores)
    return spaces.chain.score(y, scores)


@kernel
def _sample(
    spaces: ConstrainedChain, example: int, y: Ints, scores: Scores, is_first: bool, random: Stream
) -> None:
    spaces.at(example).sample(y, scores, is_first, random)
