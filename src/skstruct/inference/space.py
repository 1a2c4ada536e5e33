"""What the engine asks of a space.

An output is a vector of 32-bit integers, whose length is called its size. Its score is a sum over
parts: single choices (`unary`) and pairs of choices (`pair`). A space is a `NamedTuple` of its
settings and its scratch memory, and each thread works on a copy.

Where the outputs or their parts depend on more than the size, the space also holds that data for
all examples, and has a compiled method `at(example)`, which returns the space of one example. The
engine calls every method but `abilities` and `new_scores` on that. Such a space may add a Python
method `variety()`, equal for examples whose outputs are the same, so that they are listed once.

A space that is no tuple is plain Python, as are its features, and the kernels are then interpreted.
"""

from collections.abc import Iterator
from enum import Flag, auto
from typing import Protocol

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores

# A move must gain more than rounding can, or outputs of equal score could trade places for ever.
MIN_GAIN = 1e-10


class Ability(Flag):
    """The methods of a space that may be lacking, or may do nothing."""

    NONE = 0
    DRAW = auto()
    ROUGH_COST = auto()  # add_cost leads to a high loss, adding `charge(truth, y, loss)`
    TRUE_COST = auto()  # and that is the loss itself
    FAVOUR = auto()
    LIST = auto()  # outputs and n_outputs
    ARGMAX = auto()
    MARGINALS = auto()

    COST = ROUGH_COST | TRUE_COST
    USUAL = DRAW | COST | FAVOUR | LIST
    EXACT = USUAL | ARGMAX | MARGINALS


class Visitor(Protocol):
    """Receives the parts of an output."""

    def add_unary(self, row: int, column: int, amount: float) -> None: ...

    def add_pair(self, first: int, second: int, amount: float) -> None: ...


class Space(Protocol):
    """The methods down to `extent` are compiled; the rest run in Python."""

    def draw(self, y: Ints, random: Stream) -> None:
        """Overwrite `y` with an output drawn uniformly."""

    def begin(self, y: Ints, scores: Scores) -> None:
        """Set up whatever lets `improve` update gains instead of recomputing them."""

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

    def add_cost(self, truth: Ints, scores: Scores, scale: float) -> None:
        """Raise every output's score, relative to the truth's, by `scale` times its loss."""

    def favour(self, size: int, place: int, value: int, amount: float, scores: Scores) -> None:
        """Raise the scores of outputs with this value at this place, relative to the others."""

    def extent(self, size: int) -> tuple[int, int]:
        """The rows and columns of `Scores.unary` that outputs of this size use."""

    def abilities(self) -> Ability:
        """What the space can do, with its settings."""

    def new_scores(self) -> Scores:
        """Tables large enough for any example."""

    def outputs(self, size: int) -> Iterator[tuple[int, ...]]:
        """Every output of this size, once."""

    def n_outputs(self, size: int) -> float:
        """How many outputs of this size there are, without listing them."""


class ExactSpace(Space, Protocol):
    """A space with algorithms of its own for the best output and for sums over outputs."""

    def argmax(self, y: Ints, scores: Scores) -> None:
        """Overwrite `y` with an output of the highest score."""

    def marginals(self, size: int, scores: Scores, into: Scores) -> float:
        """Write each part's expected count under p(y) ∝ exp score(y), and return log Z."""


def output_type(space: Space) -> type:
    """A space in plain Python may hold any objects in its outputs."""
    return getattr(space, "output_type", np.int32)
