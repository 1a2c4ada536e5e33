"""The confidence of a place of a prediction: the share of Gibbs draws that agree with it there."""

import functools
import math
from typing import Any

import numpy as np
from scipy import optimize

from skstruct.compiled.arrays import Floats, Ints
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.gibbs import Decoder, typical_weight
from skstruct.validation import options

USUAL_DRAWS = 100

_OCTAVES = -12.0, 6.0  # the scales tried, as powers of two times the typical weight
_FIRST_OCTAVE, _STRIDE = -2.0, 2.0
_ENOUGH_MISTAKES = 1000  # to know their rate within a few percent of itself
# A large table has so many weights that a few draws of it show their average effect.
_LEAST_DRAWS, _ENOUGH_NOISE = 10, 10**7


def agreement(
    decoder: Decoder, weights: Floats, scale: float, examples: Ints, n_draws: int
) -> Floats:
    """For each place, end to end. The draws depend on the seed alone, and so not on the batch."""
    predicted = decoder.decode(weights, examples)
    noise = decoder.recycled_noise(np.random.default_rng(decoder.seed), n_draws)
    votes = np.zeros(len(predicted))
    for perturbed in decoder.perturb(weights, scale, noise):
        votes += decoder.decode(perturbed, examples) == predicted
    return votes / n_draws


def fit_scale(decoder: Decoder, weights: Floats, truths: Truths) -> float:
    """The scale at which draws differ from the predictions as often as the truth does."""
    examples, error_rate = _sample_mistakes(decoder, weights, truths)
    n_draws = min(max(_ENOUGH_NOISE // math.prod(decoder.shape), _LEAST_DRAWS), USUAL_DRAWS)
    unit = typical_weight(weights)

    @functools.cache
    def excess_doubt(octave: float) -> float:
        """As a logarithm it is nearly linear, so that few steps find its root."""
        doubt = 1 - agreement(decoder, weights, unit * 2**octave, examples, n_draws).mean()
        return math.log(doubt / error_rate + 1e-3)

    # Walk out from the middle, for under heavy noise a randomized search is slow to settle.
    near = _FIRST_OCTAVE
    step = -_STRIDE if excess_doubt(near) > 0 else _STRIDE
    while _OCTAVES[0] <= (far := near + step) <= _OCTAVES[1]:
        if excess_doubt(near) * excess_doubt(far) <= 0:
            return float(unit * 2 ** optimize.brentq(excess_doubt, near, far, xtol=0.05))
        near = far
    return float(unit * 2**near)


def _sample_mistakes(decoder: Decoder, weights: Floats, truths: Truths) -> tuple[Ints, float]:
    """Random examples, no more than are needed, and the share of their places that is wrong."""
    usable = truths.examples[truths.is_possible[truths.examples]]
    if not len(usable):
        raise ValueError("no example has an output that this model can give")
    examples = np.random.default_rng(decoder.seed).permutation(usable)
    true = np.concatenate([truths.outputs[example] for example in examples])
    ends = np.cumsum(decoder.problem.sizes[examples])
    mistakes = np.cumsum(decoder.decode(weights, examples) != true)[ends - 1]
    last = min(int(np.searchsorted(mistakes, _ENOUGH_MISTAKES)), len(examples) - 1)
    # Half a mistake more, because seeing none is no proof that there are none.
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
