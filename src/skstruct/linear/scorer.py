"""Linear weights as a scorer: a part's score is the weights times its features."""

from typing import Any, NamedTuple, Protocol

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import compiled_methods, inline
from skstruct.compiled.random import Hash
from skstruct.inference.scores import Extents, Scores
from skstruct.linear.gradient import Gradient


class Features(Protocol):
    """A `NamedTuple` that holds the features of every part of a data set.

    Weights are a table with padded rows. Where the space's tables would be too large to fill,
    features may add a Python method `new_memory(space)`, and score parts on demand. Features that
    a network makes may add `backward()`, to take the gradient in place of the weights.
    """

    def weights_shape(self) -> tuple[int, int]:
        """The rows of the table of weights, and their width before padding. Runs in Python."""

    def typical_norm(self) -> float:
        """The usual length of one part's feature vector, which sets step sizes. Runs in Python."""

    def score_shared(self, weights: Floats, scores: Any) -> None:
        """As `Scorer.score_shared`."""

    def score_example(self, example: int, weights: Floats, scores: Any) -> Any:
        """As `Scorer.score_example`."""

    def add_unary(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        """Add `amount` times the features of a cell of `Scores.unary`."""

    def add_pair(
        self, example: int, row: int, column: int, amount: float, gradient: Gradient
    ) -> None:
        """Add `amount` times the features of a cell of `Scores.pair`."""

    def add_counts(
        self, example: int, counts: Scores, extents: Extents, amount: float, gradient: Gradient
    ) -> None:
        """Add `amount` times the features of every part, each as often as `counts` says."""

    def fingerprint(self, example: int) -> Hash:
        """A hash of the example's input alone."""


@compiled_methods
class Linear(NamedTuple):
    """The `Scorer` of features under weights. It never forbids a part."""

    features: Features
    weights: Floats

    def score_shared(self, memory: Any) -> None:
        self.features.score_shared(self.weights, memory)

    def score_example(self, example: int, memory: Any) -> Any:
        return self.features.score_example(example, self.weights, memory)

    def new_memory(self, space: Any) -> Any:
        own = getattr(self.features, "new_memory", None)
        return space.new_scores() if own is None else own(space)

    def new_backward(self, space: Any) -> Any:
        return self.backward(gradient_of_one(self.features))

    def backward(self, gradient: Gradient) -> Any:
        own = getattr(self.features, "backward", None)
        return LinearBackward(self.features, gradient) if own is None else own()

    def relaxed(self) -> "Linear":
        return self


def gradient_of_one(features: Any) -> Gradient:
    """With room for one example. Features may say how many rows that is, by `most_rows`."""
    n_slots = features.most_rows(1) if hasattr(features, "most_rows") else None
    n_rows, width = features.weights_shape()
    return Gradient.create(n_rows, width, n_slots)


@compiled_methods
class LinearBackward(NamedTuple):
    """The `Backward` half: it adds the features of the parts that are counted to a gradient."""

    features: Features
    gradient: Gradient

    def add_counts(self, example: int, counts: Scores, extents: Extents, amount: float) -> None:
        self.features.add_counts(example, counts, extents, amount, self.gradient)

    def add_difference(self, example: int, space: Any, y: Ints, truth: Ints, amount: float) -> None:
        """Add `amount` times φ(x, y) − φ(x, truth)."""
        visitor = FeatureVisitor(self.features, example, self.gradient)
        space.visit(y, truth, amount, visitor)
        space.visit(truth, y, -amount, visitor)

    def distance(self, example: int, space: Any, y: Ints, truth: Ints) -> float:
        """‖φ(x, y) − φ(x, truth)‖₁. The gradient must be empty, and is left so."""
        self.add_difference(example, space, y, truth, 1.0)
        distance = self.gradient.l1_norm()
        self.gradient.reset()
        return distance


@compiled_methods
class FeatureVisitor(NamedTuple):
    """Visits the parts of an output and adds their features to a gradient."""

    features: Features
    example: int
    gradient: Gradient

    def add_unary(self, row: int, column: int, amount: float) -> None:
        self.features.add_unary(self.example, row, column, amount, self.gradient)

    def add_pair(self, row: int, column: int, amount: float) -> None:
        self.features.add_pair(self.example, row, column, amount, self.gradient)

    def part(self, kind: int, nodes: tuple[int, int, int, int], amount: float) -> float:
        """For spaces with more kinds of parts, whose features have `add_part`."""
        self.features.add_part(self.example, kind, nodes, amount, self.gradient)  # type: ignore[attr-defined]
        return 0.0


@inline
def add_each_count(
    counts: Scores, extents: Extents, amount: float, visitor: FeatureVisitor
) -> None:
    """`Features.add_counts`, one part at a time."""
    for row in range(extents[0]):
        for column in range(extents[1]):
            if counts.unary[row, column] != 0:
                visitor.add_unary(row, column, amount * counts.unary[row, column])
    for row in range(extents[2]):
        for column in range(extents[3]):
            if counts.pair[row, column] != 0:
                visitor.add_pair(row, column, amount * counts.pair[row, column])
