"""The PAC-Bayes-kl bound with a learned prior (Maurer 2004; Pérez-Ortiz et al. 2021).

The prior is N(w₀, σ²I) and the posterior N(w, σ²I). Nothing of the prior may depend on the examples
that the bound is measured on, so σ comes from a grid that w₀ alone sets, at a cost of the log of
its size. The posterior may depend on anything: w is the point between w₀ and the weights trained
on all the data with the least estimated bound.
"""

import math
from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.guarantees.certificates import PacBayesCertificate
from skstruct.guarantees.distortion import Truths
from skstruct.guarantees.gibbs import Decoder, typical_weight
from skstruct.guarantees.kl import kl_upper_bound, monte_carlo_bound

_PRIOR_SHARE = 0.7
_SCALES = 2.0 ** np.arange(-5, 2)  # times the typical weight of the prior
_STEPS = 0.0, *2.0 ** np.arange(-8, 1)  # from the prior, as shares of the way
_TRIAL_DRAWS, _TRIAL_EXAMPLES = 4, 1000
_DRAWS, _EXAMPLES_A_DRAW = 500, 100
_MONTE_CARLO_SHARE = 0.2  # of δ


class Posterior(NamedTuple):
    weights: Floats
    scale: float
    divergence: float


class Scope(NamedTuple):
    """What the decoder is, for the certificate to record."""

    unit: str
    predict_search: str
    predict_restarts: int | None


def split(examples: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """The examples that the prior is trained on, and those that the bound is measured on."""
    order, cut = random.permutation(examples), int(_PRIOR_SHARE * len(examples))
    return np.sort(order[:cut]), np.sort(order[cut:])


class PacBayes:
    """Chooses a posterior and bounds it, on the examples that the prior did not see."""

    def __init__(
        self, decoder: Decoder, truths: Truths, delta: float, random: np.random.Generator
    ) -> None:
        self._decoder, self._truths, self._delta, self._random = decoder, truths, delta, random

    def choose_posterior(self, prior: Floats, trained: Floats) -> Posterior:
        """The step from `prior` towards `trained`, and the scale, with the least estimated bound.

        All candidates are tried on the same examples and noise, so that few draws can rank them.
        """
        examples = self._random.permutation(self._truths.examples)[:_TRIAL_EXAMPLES]
        noise = list(self._decoder.recycled_noise(self._random, _TRIAL_DRAWS))
        scales = (typical_weight(prior) * _SCALES).tolist()
        best, least = Posterior(prior, scales[0], 0.0), math.inf
        for step in _STEPS:
            weights = (prior + step * (trained - prior)).astype(prior.dtype)
            distance = float(np.square(weights.astype(float) - prior).sum())
            for scale in scales:
                divergence = distance / (2 * scale**2)
                if self._bound(0.0, divergence) >= least:
                    continue
                draws = self._decoder.perturb(weights, scale, iter(noise))
                distortion = float(np.mean([self._distortion(draw, examples) for draw in draws]))
                if (bound := self._bound(distortion, divergence)) < least:
                    best, least = Posterior(weights, scale, divergence), bound
        return best

    def certify(self, posterior: Posterior, scope: Scope) -> PacBayesCertificate:
        """Each draw has fresh weights and fresh examples, and counts as one observation."""
        noise = self._decoder.independent_noise(self._random, _DRAWS)
        draws = np.array(
            [
                self._distortion(weights, self._some_examples())
                for weights in self._decoder.perturb(posterior.weights, posterior.scale, noise)
            ]
        )
        empirical = monte_carlo_bound(draws, _MONTE_CARLO_SHARE * self._delta)
        return PacBayesCertificate(
            bound=self._bound(empirical, posterior.divergence),
            distortion=float(draws.mean()),
            measure=self._truths.measure,
            delta=self._delta,
            n_examples=len(self._truths.examples),
            scale=posterior.scale,
            divergence=posterior.divergence,
            **scope._asdict(),
        )

    def _some_examples(self) -> Ints:
        examples = self._truths.examples
        return self._random.choice(examples, min(len(examples), _EXAMPLES_A_DRAW), replace=False)

    def _distortion(self, weights: Floats, examples: Ints) -> float:
        decoded = self._decoder.decode(weights, examples)
        return float(self._truths.distortions(decoded, examples).mean())

    def _bound(self, distortion: float, divergence: float) -> float:
        n, delta = len(self._truths.examples), (1 - _MONTE_CARLO_SHARE) * self._delta
        confidence_term = math.log(2 * math.sqrt(n) * len(_SCALES)) - math.log(delta)
        return kl_upper_bound(distortion, (divergence + confidence_term) / n)
