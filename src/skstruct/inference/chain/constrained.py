"""Label chains under constraints on positions and on neighbours, or with contiguous labels."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Bools, Floats, Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import LANES, load, store, table
from skstruct.compiled.random import Stream
from skstruct.inference.chain.branches import ChainBranches
from skstruct.inference.chain.contiguous import ContiguousViterbi, solve
from skstruct.inference.chain.space import Chain
from skstruct.inference.scores import Extents, Scores, Visitor
from skstruct.inference.space import MIN_GAIN, Ability

_MOST_COUNTED = 100_000


class Rules(NamedTuple):
    """What all examples must obey. Positions are laid end to end, and the arrays are read-only."""

    masks: Floats  # (row, label): 0, or −∞ for a forbidden label; the first rows are by previous
    rows: Ints  # by position: its row of `masks`
    is_contiguous: bool

    @staticmethod
    def create(transitions: Bools, choices: Bools, rows: Ints, is_contiguous: bool) -> "Rules":
        """From what is allowed: by (previous, label), and by (a position's row, label)."""
        n_labels = len(transitions)
        masks = table(n_labels + len(choices), n_labels)
        masks[:, :n_labels] = np.where(np.vstack([transitions, choices]), 0.0, -np.inf)
        return Rules(_read_only(masks), _read_only(rows + n_labels), is_contiguous)


@compiled_methods
class ConstrainedChain(NamedTuple):
    """A chain's algorithms, run on a copy of the scores in which forbidden parts score −∞.

    Under contiguity a move shifts all boundaries between segments at once, and may add or drop
    segments. Draws are then not uniform.
    """

    chain: Chain
    rules: Rules
    masked: Scores  # scratch
    contiguous: ContiguousViterbi
    bounds: Ints
    fallbacks: Ints  # a valid output for each example, for when a search finds none
    # By example: whether a search had to guess. Threads share what a plain tuple holds.
    is_inexact: tuple[Bools]
    example: int = 0

    @staticmethod
    def create(chain: Chain, rules: Rules, bounds: Ints, fallbacks: Ints) -> "ConstrainedChain":
        contiguous = ContiguousViterbi.create(
            len(chain.forward) * rules.is_contiguous, chain.n_labels()
        )
        shared = _read_only(bounds), _read_only(fallbacks), (np.zeros(len(bounds) - 1, bool),)
        return ConstrainedChain(chain, rules, chain.new_scores(), contiguous, *shared)

    def at(self, example: int) -> "ConstrainedChain":
        own = self.chain, self.rules, self.masked, self.contiguous
        return ConstrainedChain(*own, self.bounds, self.fallbacks, self.is_inexact, example)

    def admits(self, y: Ints) -> bool:
        masks, start = self.rules.masks, self.bounds[self.example]
        for position in range(len(y)):
            if masks[self.rules.rows[start + position], y[position]] < 0:
                return False
            if position > 0 and masks[y[position - 1], y[position]] < 0:
                return False
        return not self.rules.is_contiguous or self.contiguous.first_return(y) < 0

    def mask(self, size: int, scores: Scores) -> None:
        """Fill `masked`."""
        masks, start = self.rules.masks, self.bounds[self.example]
        for block in range(0, masks.shape[1], LANES):
            for position in range(size):
                mask = load(masks, self.rules.rows[start + position], block)
                store(
                    self.masked.unary, position, block, load(scores.unary, position, block) + mask
                )
            for previous in range(self.chain.n_labels()):
                mask = load(masks, previous, block)
                store(self.masked.pair, previous, block, load(scores.pair, previous, block) + mask)

    def _solve(self, y: Ints, is_draw: bool, is_filled: bool) -> None:
        if len(y) > 0 and not solve(self.contiguous, y, self.masked, is_draw, is_filled):
            for position in range(len(y)):
                y[position] = self.fallbacks[self.bounds[self.example] + position]
        if self.contiguous.is_inexact[0]:
            self.is_inexact[0][self.example] = True

    def draw(self, y: Ints, random: Stream) -> None:
        self.masked.clear(self.extents(len(y)))
        self.mask(len(y), self.masked)
        if self.rules.is_contiguous:
            self.contiguous.restart(len(y), self.masked)
            self.contiguous.scatter(len(y), self.masked, random)
            self._solve(y, False, False)
        else:
            self.chain.sample(y, self.masked, True, random)

    def begin(self, y: Ints, scores: Scores) -> None:
        self.mask(len(y), scores)
        self.chain.begin(y, self.masked)

    def improve(self, y: Ints, scores: Scores) -> float:
        if not self.rules.is_contiguous:
            return self.chain.improve(y, self.masked)
        self.contiguous.restart(0, self.masked)
        for label in range(self.chain.n_labels()):
            self.contiguous.anchor(label, y, self.masked)
        moved = self.chain.unsettled[: len(y)]
        self._solve(moved, False, False)
        gain = self.chain.score(moved, scores) - self.chain.score(y, scores)
        if not gain > MIN_GAIN:
            return 0.0
        for position in range(len(y)):
            y[position] = moved[position]
        return gain

    def argmax(self, y: Ints, scores: Scores) -> None:
        self.mask(len(y), scores)
        self.chain.argmax(y, self.masked)
        if self.rules.is_contiguous and self.contiguous.first_return(y) >= 0:
            self.contiguous.restart(len(y), self.masked)
            self._solve(y, False, False)

    def brancher(self, size: int, scores: Scores) -> ChainBranches | None:
        if self.rules.is_contiguous:
            return None
        _mask(self, size, scores)
        return self.chain.brancher(size, self.masked)

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        if is_first:
            self.mask(len(y), scores)
            self.contiguous.restart(len(y), self.masked)
        if self.rules.is_contiguous:
            self.contiguous.random.restart(random.below(2**53), 0)
            self._solve(y, True, not is_first)
        else:
            self.chain.sample(y, self.masked, is_first, random)

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        self.mask(size, scores)
        return self.chain.marginals(size, self.masked, counts)

    def score(self, y: Ints, scores: Scores) -> float:
        return self.chain.score(y, scores) if self.admits(y) else -np.inf

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        self.chain.visit(y, other, amount, visitor)

    def loss(self, truth: Ints, y: Ints) -> float:
        return self.chain.loss(truth, y)

    def worst_loss(self, truth: Ints) -> float:
        return self.chain.worst_loss(truth)

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        self.chain.add_cost(truth, scores, scale)

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        self.chain.favour(size, place, value, amount, scores)

    def extents(self, size: int) -> Extents:
        return self.chain.extents(size)

    def abilities(self) -> Ability:
        lacking = Ability.DRAW | Ability.MARGINALS if self.rules.is_contiguous else Ability.NONE
        return Ability.EXACT & ~lacking

    def new_scores(self) -> Scores:
        return self.chain.new_scores()

    def outputs_key(self) -> bytes:
        return self._rows().tobytes()

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        transitions, onward = self._allowed(slice(self.chain.n_labels())), self._completions() > 0
        waiting: list[tuple[int, ...]] = [()]
        while waiting:
            y = waiting.pop()
            if len(y) == size:
                yield y
                continue
            fits = onward[len(y)] & (transitions[y[-1]] if y else True)
            if self.rules.is_contiguous:
                fits[[label for label in y if label != y[-1]]] = False
            waiting += [(*y, label) for label in np.flatnonzero(fits)[::-1].tolist()]

    def n_outputs(self, size: int) -> float:
        """Where contiguity meets other rules, a large count is only an upper bound."""
        count = int(self._completions()[0].sum()) if size else 1
        if not self.rules.is_contiguous or size == 0:
            return count
        n_labels = self.chain.n_labels()
        orders = (math.comb(size - 1, k - 1) * math.perm(n_labels, k) for k in range(1, size + 1))
        bound = min(count, sum(itertools.islice(orders, n_labels)))
        is_bound = bound > _MOST_COUNTED or count == n_labels**size
        return bound if is_bound else sum(1 for _ in self.outputs(size))

    def _rows(self) -> Ints:
        return self.rules.rows[self.bounds[self.example] : self.bounds[self.example + 1]]

    def _allowed(self, rows: Ints | slice) -> Bools:
        return np.asarray(self.rules.masks[rows, : self.chain.n_labels()] == 0)

    def _completions(self) -> Ints:
        """(position, label): in how many ways the chain can go on from there, contiguous or not."""
        transitions = self._allowed(slice(self.chain.n_labels())).astype(int).astype(object)
        counts = self._allowed(self._rows()).astype(int).astype(object)
        for position in range(len(counts) - 2, -1, -1):
            counts[position] *= transitions @ counts[position + 1]
        return counts


@kernel
def _mask(space: ConstrainedChain, size: int, scores: Scores) -> None:
    space.mask(size, scores)


@kernel
def find_fallbacks(spaces: ConstrainedChain, zeros: Scores, into: Ints) -> int:
    """Write a valid output for each example, and return the first that has none, or -1."""
    for example in range(len(spaces.bounds) - 1):
        y = into[spaces.bounds[example] : spaces.bounds[example + 1]]
        spaces.at(example).argmax(y, zeros)
        if not spaces.at(example).admits(y):
            return example
    return -1


@kernel
def find_broken(spaces: ConstrainedChain) -> int:
    """The first example whose fallback is not valid, or -1."""
    for example in range(len(spaces.bounds) - 1):
        y = spaces.fallbacks[spaces.bounds[example] : spaces.bounds[example + 1]]
        if not spaces.at(example).admits(y):
            return example
    return -1


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
