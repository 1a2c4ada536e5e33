"""The Gibbs decoder: prediction with weights drawn from a Gaussian around the learned ones."""

import math
from collections.abc import Iterator

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import table
from skstruct.linear.prediction import Predictions

LARGEST_SCALE = 1e12  # far below where single precision overflows

_N_WINDOWS = 2**16


class Decoder(Predictions):
    """Predicts as the model does, and perturbs the weights to predict with."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.features.weights_shape()

    def independent_noise(self, random: np.random.Generator, count: int) -> Iterator[Floats]:
        """Tables of standard Gaussians."""
        for _ in range(count):
            yield random.standard_normal(self.shape, np.float32)

    def recycled_noise(self, random: np.random.Generator, count: int) -> Iterator[Floats]:
        """Tables of standard Gaussians, cut from one long run, which is several times faster.

        They share numbers, at different places, so they serve estimates but never a bound.
        """
        size = math.prod(self.shape)
        run = random.standard_normal(size + _N_WINDOWS, np.float32)
        for start in random.integers(_N_WINDOWS, size=count):
            yield run[start : start + size].reshape(self.shape)

    def perturb(self, weights: Floats, scale: float, noise: Iterator[Floats]) -> Iterator[Floats]:
        """The weights plus `scale` times each table of noise, each valid until the next."""
        perturbed = table(*self.shape, weights.dtype)
        learned = perturbed[:, : self.shape[1]]  # the padding must stay 0
        for draw in noise:
            np.multiply(draw, scale, out=learned)
            perturbed += weights
            yield perturbed


def typical_weight(weights: Floats) -> float:
    """The root mean square of the weights in use, around which scales are sought."""
    used = weights[weights != 0].astype(float)
    return min(math.sqrt(np.square(used).mean()), LARGEST_SCALE / 2**10) if len(used) else 1.0
