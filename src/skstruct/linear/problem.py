"""A data set in the form that the engine works on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from skstruct.compiled.arrays import Bools, Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, for_example, kernel
from skstruct.compiled.lanes import padded, private_copy, table
from skstruct.compiled.random import Stream
from skstruct.inference.scores import Scores
from skstruct.inference.space import Space, output_type
from skstruct.linear.gradient import Gradient
from skstruct.linear.scorer import Features

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@compiled_methods
class Examples(NamedTuple):
    """What threads share, and only read."""

    features: Features
    bounds: Ints  # where each example's output starts, when all are laid end to end
    truths: Ints  # empty in prediction
    keys: Ints  # a hash of each input, which keys its random stream

    def output_size(self, example: int) -> int:
        return int(self.bounds[example + 1] - self.bounds[example])

    def span(self, example: int) -> slice:
        return slice(self.bounds[example], self.bounds[example + 1])


@compiled_methods
class Workspace(NamedTuple):
    """What each thread has for itself."""

    space: Any  # a `Space`, with whatever more the kernel at hand needs of it
    scores: Scores
    spare: Scores  # for counts of parts, or for altered scores
    random: Stream
    gradient: Gradient

    def reading(self, example: int, scores: Scores, spare: Scores) -> "Workspace":
        """For one example, with the scorers that its features returned in place of the memory."""
        space = for_example(self.space, example)
        return Workspace(space, scores, spare, self.random, self.gradient)


@dataclass(frozen=True)
class Problem:
    """Validated inputs, the space of their outputs and, for training, the true outputs."""

    space: Space
    features: Features
    sizes: Ints  # of each example's output
    truths: Ints | None = None  # end to end
    importances: Floats | None = None  # of each example
    # A loss in place of the space's own: of each row of outputs, given the true one.
    task_loss: Callable[[Ints, Ints], Floats] | None = None
    # If not 0, restarts end early, after this many in a row that find nothing better.
    patience: int = 0
    free: Bools | None = None  # which weights may leave 0, if not all
    # The weights that make scores the log-probabilities of a generative model.
    estimate: Callable[["Problem"], Floats] | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def examples(self) -> Examples:
        keys = np.empty(len(self), np.uint64)
        self.run(_fingerprint_all, self.features, keys)
        truths: Ints = np.array([] if self.truths is None else self.truths, output_type(self.space))
        return Examples(self.features, bounds_of(self.sizes), truths, keys)

    def space_of(self, example: int) -> Space:
        space: Space = for_example(self.space, example)
        return space

    def run(
        self, kernel: Callable[Arguments, Result], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        """Call a kernel that uses the space or the features, interpreted if they are Python."""
        if isinstance(self.space, tuple):
            return kernel(*given, **named)
        with np.errstate(over="ignore"):  # hashes wrap around
            result: Result = getattr(kernel, "py_func", kernel)(*given, **named)
        return result

    # A subclass whose examples are in other processes overrides the next two.

    def satisfies(self, test: Callable[["Problem"], bool]) -> bool:
        return test(self)

    def typical(self, measure: Callable[["Problem"], float]) -> float:
        return measure(self)

    def relative_importances(self) -> Floats:
        """Each example's importance, scaled to a mean of 1."""
        if self.importances is None:
            return np.ones(len(self))
        relative: Floats = self.importances / (self.importances.mean() or 1.0)
        return relative

    def typical_worst_loss(self) -> float:
        examples, some = self.examples, range(0, len(self), max(len(self) // 30, 1))
        losses = [self.space_of(i).worst_loss(examples.truths[examples.span(i)]) for i in some]
        return max(float(np.mean(losses)), 1.0)

    def free_weights(self) -> Bools:
        """Which cells of the padded table of weights are learned."""
        n_rows, width = self.features.weights_shape()
        free = np.zeros((n_rows, padded(width)), bool)
        free[:, :width] = True if self.free is None else self.free
        return free

    def new_weights(self, dtype: DTypeLike = np.float64) -> Floats:
        return table(*self.features.weights_shape(), dtype)

    def new_gradient(self) -> Gradient:
        return Gradient.create(*self.features.weights_shape())

    def new_workspace(self) -> Workspace:
        gradient = Gradient.create(0, 0) if self.truths is None else self.new_gradient()
        space = private_copy(self.space)
        return Workspace(space, space.new_scores(), space.new_scores(), Stream.create(), gradient)


@kernel
def _fingerprint_all(features: Features, keys: Ints) -> None:
    for example in range(len(keys)):
        keys[example] = features.fingerprint(example)
