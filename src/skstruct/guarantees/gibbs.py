"""Confidence by the Gibbs decoder, which predicts with Gaussian noise added to the weights.

The confidence in one entry of a prediction is the share of noisy predictions that agree with it.
Where a space has `parts_of`, an entry may mean nothing alone, so parts are compared instead.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.lanes import table
from skstruct.guarantees.distortion import Truths
from skstruct.linear.memory import check_memory
from skstruct.linear.prediction import Predictions
from skstruct.linear.sparse_weights import SparseWeights, stored_values
from skstruct.validation import options

LARGEST_SCALE = 1e12  # far below where single precision overflows
USUAL_DRAWS = 100

_N_WINDOWS = 2**16  # the places at which recycled noise may start
_OCTAVES = -12.0, 6.0  # the scales tried, as powers of two times the typical weight
_FIRST_OCTAVE, _STRIDE = -2.0, 2.0
_ENOUGH_MISTAKES = 1000  # to know their rate within a few percent of itself
# A large table has so many weights that a few draws of it show their average effect.
_LEAST_DRAWS, _ENOUGH_NOISE = 10, 10**7


class Decoder(Predictions):
    """Predicts as the model does, and perturbs the weights to predict with."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.features.weights_shape()

    @functools.cached_property
    def _compares_parts(self) -> bool:
        return self.problem.compares_parts()

    def compared(self, outputs: Ints, examples: Ints) -> tuple[Any, Ints]:
        """What confidence compares of these outputs, end to end, and how much each one has."""
        space: Any = self.problem.space
        sizes = self.problem.sizes[examples]
        if not self._compares_parts:
            return outputs, sizes
        parts: tuple[Floats, Ints] = space.parts_of(examples, outputs, sizes)
        return parts

    def independent_noise(self, random: np.random.Generator, count: int) -> Iterator[Floats]:
        """`count` tables of standard Gaussians, in the shape of the weights."""
        for _ in range(count):
            yield random.standard_normal(self.shape, np.float32)

    def recycled_noise(self, random: np.random.Generator, count: int) -> Iterator[Floats]:
        """Tables of standard Gaussians, cut from one long run, which is several times faster.

        The tables overlap, so they are not independent and must not be used for a bound.
        """
        size = math.prod(self.shape)
        run = random.standard_normal(size + _N_WINDOWS, np.float32)
        for start in random.integers(_N_WINDOWS, size=count):
            yield run[start : start + size].reshape(self.shape)

    def perturb(self, weights: Floats, scale: float, noise: Iterator[Floats]) -> Iterator[Floats]:
        """The weights plus `scale` times each table of noise, each valid until the next."""
        what = "noisy copies of {:,} × {:,} weights".format(*self.shape)
        n_copies = 2 + isinstance(weights, SparseWeights)  # the noise, the sum, the dense weights
        check_memory(4 * n_copies * math.prod(self.shape), what)
        perturbed, weights = table(*self.shape, weights.dtype), np.asarray(weights)
        learned = perturbed[:, : self.shape[1]]  # the padding must stay 0
        for draw in noise:
            np.multiply(draw, scale, out=learned)
            perturbed += weights
            yield perturbed


def typical_weight(weights: Floats) -> float:
    """The root mean square of the weights in use, around which scales are sought."""
    stored = stored_values(weights)
    used = stored[stored != 0].astype(float)
    return min(math.sqrt(np.square(used).mean()), LARGEST_SCALE / 2**10) if len(used) else 1.0


def agreement(
    decoder: Decoder, weights: Floats, scale: float, examples: Ints, n_draws: int
) -> Floats:
    """The confidence in each entry of these examples' predictions, end to end.

    The noise depends on the seed alone, so an example's confidences do not depend on its batch.
    """
    predicted, _ = decoder.compared(decoder.decode(weights, examples), examples)
    noise = decoder.recycled_noise(np.random.default_rng(decoder.seed), n_draws)
    votes = np.zeros(len(predicted))
    for perturbed in decoder.perturb(weights, scale, noise):
        votes += decoder.compared(decoder.decode(perturbed, examples), examples)[0] == predicted
    return votes / n_draws


def fit_scale(decoder: Decoder, weights: Floats, truths: Truths) -> float:
    """The scale at which draws differ from the predictions as often as the truth does."""
    examples, error_rate = _sample_mistakes(decoder, weights, truths)
    n_draws = min(max(_ENOUGH_NOISE // math.prod(decoder.shape), _LEAST_DRAWS), USUAL_DRAWS)
    unit = typical_weight(weights)

    @functools.cache
    def log_ratio(octave: float) -> float:
        """log(disagreement / error rate), which is nearly linear in the octave."""
        disagreement = 1 - agreement(decoder, weights, unit * 2**octave, examples, n_draws).mean()
        return math.log(disagreement / error_rate + 1e-3)

    # Bracket the root from the middle outwards, because heavy noise makes local search slow.
    near = _FIRST_OCTAVE
    step = -_STRIDE if log_ratio(near) > 0 else _STRIDE
    while _OCTAVES[0] <= (far := near + step) <= _OCTAVES[1]:
        if log_ratio(near) * log_ratio(far) <= 0:
            return float(unit * 2 ** scipy.optimize.brentq(log_ratio, near, far, xtol=0.05))
        near = far
    return float(unit * 2**near)


def _sample_mistakes(decoder: Decoder, weights: Floats, truths: Truths) -> tuple[Ints, float]:
    """Random examples, no more than are needed, and the error rate of their entries."""
    usable = truths.examples[truths.is_possible[truths.examples]]
    if not len(usable):
        raise ValueError("no example has an output that this model can give")
    examples = np.random.default_rng(decoder.seed).permutation(usable)
    true = np.concatenate([truths.outputs[example] for example in examples])
    predicted, sizes = decoder.compared(decoder.decode(weights, examples), examples)
    ends = np.cumsum(sizes)
    mistakes = np.cumsum(predicted != decoder.compared(true, examples)[0])[ends - 1]
    last = min(int(np.searchsorted(mistakes, _ENOUGH_MISTAKES)), len(examples) - 1)
    # Add half a mistake, so that the rate is never 0.
    return examples[: last + 1], float((mistakes[last] + 0.5) / (ends[last] + 1))


def calibration_error(confidences: Any, is_right: Any, *, n_bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy.

    Both arguments are flat, with an entry for each prediction. Bins have equal widths.

    >>> calibration_error([0.75, 0.75, 1.0, 1.0], [True, False, True, True])
    0.125
    """
    confidences, is_right = np.asarray(confidences, float), np.asarray(is_right, bool)
    if confidences.ndim != 1 or confidences.shape != is_right.shape or not len(is_right):
        raise ValueError("confidences and is_right must be flat, of one length, and not empty")
    if not ((confidences >= 0) & (confidences <= 1)).all():
        raise ValueError("confidences must be from 0 to 1")
    bins = np.minimum((confidences * options.count("n_bins", n_bins)).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, confidences - is_right)).sum() / len(bins))
