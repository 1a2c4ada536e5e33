"""A space: the outputs of one structure, and the algorithms over them.

An output `y` is a vector of 32-bit integers, whose length is called its size. A space is a
`NamedTuple` of settings and scratch memory, and each thread works on its own copy.

Where outputs or parts depend on more than the size, as with a graph's edges, the space holds that
data for all examples, and has a compiled method `at(example)` that gives the space of one. It may
add a Python method `outputs_key()`, equal for examples with the same outputs, so that those are
listed once.

To list its k best faster than a search of each branch would, a space may add a Python method
`ranking`, `brancher` or `branch_scores` (see `searched_branches.py`), or `alternatives`
(`k_best.py`).

A space that is no tuple is plain Python, and the same kernels then run in the interpreter.
"""

from collections.abc import Iterator
from enum import Flag, auto
from typing import Protocol

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import optional_method
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Extents, Scores, Visitor

# A move must gain more than rounding can, or outputs of equal score could alternate for ever.
MIN_GAIN = 1e-10


class Ability(Flag):
    """What a space offers beyond local search, each with the methods that it needs."""

    NONE = 0
    DRAW = auto()  # `draw` is uniform
    ROUGH_COST = auto()  # `add_cost` adds `added_cost`, which leads a search to high losses
    TRUE_COST = auto()  # and that is the loss itself
    FAVOUR = auto()  # `favour`
    LIST = auto()  # `outputs` and `n_outputs`
    ARGMAX = auto()  # `argmax`
    MARGINALS = auto()  # `marginals` and `sample`
    BEAM = auto()  # `search_beam` and `read_beam`
    PROPOSE = auto()  # `propose`
    COST = ROUGH_COST | TRUE_COST
    USUAL = DRAW | COST | FAVOUR | LIST
    EXACT = USUAL | ARGMAX | MARGINALS


class Space(Protocol):
    """What every space has. The last two methods run in Python, and the others are compiled."""

    def draw(self, y: Ints, random: Stream) -> None:
        """Overwrite `y` with a random output."""

    def improve(self, y: Ints, scores: Scores) -> float:
        """Make one round of local moves and return the gain, which is 0 at a local optimum."""

    def score(self, y: Ints, scores: Scores) -> float:
        """The sum of the scores of the parts of `y`."""

    def visit(self, y: Ints, other: Ints, amount: float, visitor: Visitor) -> None:
        """Give `visitor` the parts of `y` that `other` lacks. An empty `other` has no parts."""

    def loss(self, truth: Ints, y: Ints) -> float:
        """The task loss: the summed costs of the mistakes in `y`."""

    def worst_loss(self, truth: Ints) -> float:
        """A bound on the loss. The distortion is the loss divided by it."""

    def extents(self, size: int) -> Extents:
        """How much of `Scores` the outputs of this size use."""

    def abilities(self) -> Ability:
        """What the space can do, with its settings."""

    def new_scores(self) -> Scores:
        """Tables large enough for any example, or `None` if its parts do not fit tables."""


class FullSpace(Space, Protocol):
    """What a space may also have. Of these, `outputs` and `n_outputs` run in Python."""

    def begin(self, y: Ints, scores: Scores) -> None:
        """Before a local search, set up whatever `improve` keeps up to date."""

    def resume(self, y: Ints, scores: Scores) -> None:
        """The same without changing `y`, if `begin` changes it."""

    def guess(self, y: Ints, scores: Scores) -> bool:
        """In place of `draw` and `begin`, make a good start. Return whether it is surely best."""

    def refine(self, y: Ints, scores: Scores) -> bool:
        """Make moves too slow for every restart. Return whether `y` is then surely the best."""

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        """Raise every output's score, relative to the truth's, by `scale` times its loss."""

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        """Raise the scores of the outputs with `y[place] == value`, relative to the others."""

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        """Every output of this size, once."""

    def n_outputs(self, size: int) -> float:
        """How many outputs of this size there are, without listing them."""

    def argmax(self, y: Ints, scores: Scores) -> None:
        """Overwrite `y` with an output of the highest score."""

    def search_beam(self, size: int, width: int, scores: Scores) -> None:
        """Find up to `width` distinct outputs of high score."""

    def read_beam(self, rank: int, y: Ints) -> None:
        """Overwrite `y` with the one of this rank, or with the last if there are fewer."""

    def propose(self, y: Ints, scores: Scores, random: Stream) -> None:
        """Overwrite `y` with a draw from a proposal distribution of the space's own."""

    def marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        """Write each part's expected count under p(y) ∝ exp score(y), and return log Z.

        Scores may be −∞. If that leaves no output, return −∞.
        """

    def log_marginals(self, size: int, scores: Scores, counts: Scores) -> float:
        """The same without SIMD, if `marginals` uses it: `curvature` needs complex numbers."""

    def sample(self, y: Ints, scores: Scores, is_first: bool, random: Stream) -> None:
        """Overwrite `y` with a draw from p(y). Draws after the first may reuse its work."""


@optional_method("begin")
def begin(space: Space, y: Ints, scores: Scores) -> None:
    pass


@optional_method("refine")
def refine(space: Space, y: Ints, scores: Scores) -> bool:
    return False


@optional_method("add_cost")
def add_cost(space: Space, truth: Ints, scores: Scores, scale: float) -> None:
    pass


@optional_method("added_cost")
def added_cost(space: Space, truth: Ints, y: Ints, loss: float) -> float:
    """What `add_cost` adds to the score of `y`, for each unit of its scale."""
    return loss


@optional_method("log_marginals")
def log_marginals(space: FullSpace, size: int, scores: Scores, counts: Scores) -> float:
    return space.marginals(size, scores, counts)


def output_type(space: Space) -> type:
    """A space in plain Python may hold any objects in its outputs."""
    return getattr(space, "output_type", np.int32)
