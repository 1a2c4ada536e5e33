"""A data set in the form that the engine works on."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.lanes import table
from skstruct.compiled.random import Stream
from skstruct.features.gradient import Gradient
from skstruct.features.protocol import Features
from skstruct.spaces.protocol import Space
from skstruct.spaces.scores import Scores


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


class Workspace(NamedTuple):
    """What each thread has for itself."""

    space: Space
    scores: Scores
    random: Stream
    gradient: Gradient


@dataclass(frozen=True)
class Problem:
    """Validated inputs, the space of their outputs and, for training, the true outputs."""

    space: Space
    features: Features
    sizes: Ints  # of each example's output
    truths: Ints | None = None  # end to end

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def examples(self) -> Examples:
        keys = np.empty(len(self), np.uint64)
        _fingerprint_all(self.features, keys)
        truths = np.array([] if self.truths is None else self.truths, np.int32)
        return Examples(self.features, bounds_of(self.sizes), truths, keys)

    def new_weights(self, dtype: DTypeLike = np.float64) -> Floats:
        return table(*self.features.weights_shape(), dtype)

    def new_gradient(self) -> Gradient:
        return Gradient.create(*self.features.weights_shape())

    def new_workspace(self) -> Workspace:
        gradient = Gradient.create(0, 0) if self.truths is None else self.new_gradient()
        space = copy.deepcopy(self.space)
        return Workspace(space, space.new_scores(), Stream.create(), gradient)


@kernel
def _fingerprint_all(features: Features, keys: Ints) -> None:
    for example in range(len(keys)):
        keys[example] = features.fingerprint(example)
