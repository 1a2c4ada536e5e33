"""What the engine asks of a feature map."""

from typing import NamedTuple, Protocol

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Hash
from skstruct.inference.scores import Scores
from skstruct.inference.space import Space
from skstruct.linear.gradient import Gradient


class Features(Protocol):
    """A `NamedTuple` that holds the inputs of a data set. Weights are a padded table."""

    def weights_shape(self) -> tuple[int, int]:
        """The rows of the table of weights, and their width before padding. Runs in Python."""

    def typical_norm(self) -> float:
        """The usual length of one part's feature vector, which sets step sizes. Runs in Python."""

    def score_shared(self, weights: Floats, scores: Scores) -> None:
        """Fill in the scores that are the same for every example."""

    def score_example(self, example: int, weights: Floats, scores: Scores) -> Scores:
        """Fill in the rest, and return what the space is to read the scores from."""

    def credit_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        """Add `amount` times the features of a part to `gradient`."""

    def credit_pair(
        self, example: int, first: int, second: int, amount: float, gradient: Gradient
    ) -> None: ...

    def credit_counts(
        self, example: int, counts: Scores, amount: float, gradient: Gradient
    ) -> None:
        """Add `amount` times the features of every part, each as often as `counts` says."""

    def fingerprint(self, example: int) -> Hash:
        """A hash of the example's input alone."""


@compiled_methods
class FeatureCounter(NamedTuple):
    """Visits the parts of an output and adds their features to a gradient."""

    features: Features
    example: int
    gradient: Gradient

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.features.credit_unary(self.example, row, column, amount, self.gradient)

    def add_pair(self, first: int, second: int, amount: float) -> None:
        self.features.credit_pair(self.example, first, second, amount, self.gradient)

    def part(self, kind: int, nodes: tuple[int, int, int, int], amount: float) -> float:
        """For spaces with more kinds of parts, whose feature maps have `credit_part`."""
        self.features.credit_part(self.example, kind, nodes, amount, self.gradient)  # type: ignore[attr-defined]
        return 0.0


@inline
def add_difference(
    space: Space, y: Ints, truth: Ints, amount: float, creditor: FeatureCounter
) -> None:
    """Add `amount` times φ(x, y) − φ(x, truth)."""
    space.visit(y, truth, amount, creditor)
    space.visit(truth, y, -amount, creditor)


@inline
def hamming_distance(space: Space, y: Ints, truth: Ints, creditor: FeatureCounter) -> float:
    """The paper's H, ‖φ(x, y) − φ(x, truth)‖₁, using the creditor's empty gradient as scratch."""
    add_difference(space, y, truth, 1.0, creditor)
    distance = creditor.gradient.l1_norm()
    creditor.gradient.reset()
    return distance
