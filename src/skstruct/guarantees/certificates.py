"""What is bounded, how surely, and on what assumptions."""

import math
from dataclasses import dataclass

from skstruct.compiled.arrays import Floats
from skstruct.guarantees.distortion import MEASURES, check_measure
from skstruct.guarantees.gibbs import LARGEST_SCALE
from skstruct.guarantees.kl import kl_upper_bound
from skstruct.guarantees.ranges import check_delta, number, whole

VACUOUS = "This bound is vacuous: no distortion is above 100%."

_SAME_SOURCE = (
    "that these examples and future ones are drawn independently from the same distribution"
)


@dataclass(frozen=True, kw_only=True)
class _Certificate:
    bound: float
    distortion: float  # the mean that was measured
    measure: str
    delta: float
    n_examples: int

    def __post_init__(self) -> None:
        number("the bound", self.bound, number("the distortion", self.distortion, high=1), 1)
        check_measure(self.measure)
        check_delta(self.delta)
        whole("the number of examples", self.n_examples)

    @property
    def is_vacuous(self) -> bool:
        return self._shown_bound() >= 100

    def _shown_bound(self) -> float:
        """A percentage, rounded up so that it is still a bound."""
        return math.ceil(self.bound * 10_000) / 100

    def _claim(self, decoder: str) -> str:
        claim = (
            f"With {100 * (1 - self.delta):.10g}% confidence, the mean distortion of {decoder} on "
            f"new examples ({MEASURES[self.measure]}) is at most {self._shown_bound():.2f}%."
        )
        return f"{claim} {VACUOUS}" if self.is_vacuous else claim


@dataclass(frozen=True, kw_only=True)
class HoldOutCertificate(_Certificate):
    """With probability 1 − `delta`, the expected distortion of `predict` is at most `bound`.

    `distortion` is the mean over `n_examples`, of which `n_repeats` have an input that the model
    had seen. `str` says it all in plain words.
    """

    n_repeats: int

    @classmethod
    def _from_distortions(
        cls, distortions: Floats, measure: str, delta: float, n_repeats: int
    ) -> "HoldOutCertificate":
        mean, n = float(distortions.mean()), len(distortions)
        return cls(
            bound=kl_upper_bound(mean, -math.log(delta) / n),
            distortion=mean,
            measure=measure,
            delta=delta,
            n_examples=n,
            n_repeats=n_repeats,
        )

    def __str__(self) -> str:
        repeats = f" The model had seen the inputs of {self.n_repeats:,}, taken to recur by chance."
        return (
            f"{self._claim('predictions')}\n"
            f"It was {self.distortion:.2%} on {self.n_examples:,} held-out examples."
            f"{repeats if self.n_repeats else ''}\n"
            f"This assumes {_SAME_SOURCE}, and that these played no part in training or choosing "
            "the model."
        )


@dataclass(frozen=True, kw_only=True)
class PacBayesCertificate(_Certificate):
    """With probability 1 − `delta`, the Gibbs decoder's expected distortion is at most `bound`.

    That decoder adds Gaussian noise of deviation `scale` to each weight; `predict` adds none and
    is not bounded. `distortion` is its mean over the `n_examples` that the prior did not see, and
    `divergence` is KL(posterior‖prior). `str` says it all in plain words.
    """

    scale: float
    divergence: float

    def __post_init__(self) -> None:
        super().__post_init__()
        number("the scale", self.scale, high=LARGEST_SCALE)
        number("the divergence", self.divergence)

    def __str__(self) -> str:
        return (
            f"{self._claim('the Gibbs decoder')}\n"
            f"That decoder adds Gaussian noise of deviation {self.scale:.3g} to each weight before "
            "it predicts. Ordinary prediction adds none, and is not what is bounded.\n"
            f"It was {self.distortion:.2%} on the {self.n_examples:,} training examples that the "
            "prior did not see.\n"
            f"This assumes {_SAME_SOURCE}, and that the model's options were not tuned on these."
        )
