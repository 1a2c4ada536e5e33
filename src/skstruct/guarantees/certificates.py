"""Bounds on distortion, with their confidence and their assumptions."""

import math
from dataclasses import dataclass, field
from typing import Any

from skstruct.compiled.arrays import Floats
from skstruct.guarantees.gibbs import LARGEST_SCALE
from skstruct.guarantees.kl import kl_upper_bound
from skstruct.inference.search import SEARCHES
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import check_delta, number
from skstruct.wording import counted

VACUOUS = "This bound is vacuous: no distortion is above 100%."

# For each unit that is compared with the truth, each measure's mean in plain words.
_MEANINGS = {
    "outputs": {
        "part-wise": "the share of an output that is wrong",
        "binary": "the share of outputs with any mistake",
        "entities": "1 minus an example's entity F1, or 0 if it has none and none is found",
    },
    "heads": {
        "part-wise": "the share of a sentence's heads that are wrong; relations are not counted",
        "binary": "the share of sentences with any wrong head; relations are not counted",
    },
}
_MEANINGS |= {
    f"known {unit}": {
        measure: f"{meaning}; what is unknown is left out, and any candidate is right"
        for measure, meaning in meanings.items()
    }
    for unit, meanings in _MEANINGS.items()
}
_SAME_ANNOTATION = "It holds for input that is annotated like these examples."
_SAME_SOURCE = (
    "that these examples and future ones are drawn independently from the same distribution"
)


@dataclass(frozen=True, kw_only=True)
class _Certificate:
    bound: float
    distortion: float  # the mean that was measured
    measure: str
    unit: str  # what is compared: "outputs" or a parser's "heads", after "known" if partial
    delta: float
    n_examples: int

    def __post_init__(self) -> None:
        number("the bound", self.bound, number("the distortion", self.distortion, high=1), 1)
        require(self.unit in list(_MEANINGS), f"unknown unit {self.unit!r}")
        require(self.measure in list(_MEANINGS[self.unit]), f"unknown measure {self.measure!r}")
        check_delta(self.delta)
        options.count("the number of examples", self.n_examples)

    @property
    def is_vacuous(self) -> bool:
        return self._shown_bound() >= 100

    def _shown_bound(self) -> float:
        """A percentage, rounded up so that it is still a bound."""
        return math.ceil(self.bound * 10_000) / 100

    def _claim(self, decoder: str) -> str:
        meaning = _MEANINGS[self.unit][self.measure]
        claim = (
            f"With {100 * (1 - self.delta):.10g}% confidence, the mean distortion of {decoder} on "
            f"new examples ({meaning}) is at most {self._shown_bound():.2f}%."
        )
        return f"{claim} {VACUOUS}" if self.is_vacuous else claim

    def _assumptions(self, own: str) -> str:
        assumed = f"This assumes {_SAME_SOURCE}, and that {own}."
        return assumed if self.unit == "outputs" else f"{assumed} {_SAME_ANNOTATION}"


@dataclass(frozen=True, kw_only=True)
class HoldOutCertificate(_Certificate):
    """With probability 1 − `delta`, the expected distortion of `predict` is at most `bound`.

    `distortion` is the mean over `n_examples`, of which `n_repeats` have an input that the model
    had seen, and `n_duplicates` that of an earlier example. For tags and spans,
    `trivial_distortion` is the same mean for a `trivial_predictor` that ignores its input.
    `str` says it all in plain words.
    """

    n_repeats: int
    n_duplicates: int
    allow_repeats: bool
    trivial_predictor: str | None = field(default=None, repr=False)
    trivial_distortion: float | None = field(default=None, repr=False)

    @classmethod
    def _from_distortions(
        cls, distortions: Floats, delta: float, **others: Any
    ) -> "HoldOutCertificate":
        mean, n = float(distortions.mean()), len(distortions)
        bound = kl_upper_bound(mean, -math.log(delta) / n)
        return cls(bound=bound, distortion=mean, delta=delta, n_examples=n, **others)

    def __str__(self) -> str:
        return (
            f"{self._claim('predictions')}\n"
            f"It was {self.distortion:.2%} on {self.n_examples:,} held-out examples."
            f"{self._trivial()}{self._repeats()}\n"
            f"{self._assumptions('these played no part in training or choosing the model')}"
        )

    def _trivial(self) -> str:
        if self.trivial_distortion is None:
            return ""
        return f" {self.trivial_predictor} gets {self.trivial_distortion:.2%}."

    def _repeats(self) -> str:
        counts = (
            f" The model had seen the inputs of {self.n_repeats:,}, and {self.n_duplicates:,} "
            "duplicate an earlier one."
        )
        if self.allow_repeats:
            return f"{counts} Any number was allowed: the bound is void unless they are by chance."
        has_any = self.n_repeats or self.n_duplicates
        return f"{counts} These are taken to recur by chance." if has_any else ""


@dataclass(frozen=True, kw_only=True)
class PacBayesCertificate(_Certificate):
    """With probability 1 − `delta`, the Gibbs decoder's expected distortion is at most `bound`.

    That decoder adds Gaussian noise of deviation `scale` to each weight; `predict` adds none and
    is not bounded. `distortion` is its mean over the `n_examples` that the prior did not see, and
    `divergence` is KL(posterior‖prior). It searches with `predict_search`, and if that is
    randomized, with up to `predict_restarts`. `str` says it all in plain words.
    """

    scale: float
    divergence: float
    predict_search: str
    predict_restarts: int | None

    def __post_init__(self) -> None:
        super().__post_init__()
        number("the scale", self.scale, high=LARGEST_SCALE)
        number("the divergence", self.divergence)
        require(self.predict_search in list(SEARCHES), f"unknown search {self.predict_search!r}")
        if self.predict_restarts is not None:
            options.count("predict_restarts", self.predict_restarts)

    def __str__(self) -> str:
        most = self.predict_restarts  # an adaptive search may stop sooner
        restarts = f" with up to {counted(most, 'restart')}" if most else ""
        return (
            f"{self._claim('the Gibbs decoder')}\n"
            f"That decoder adds Gaussian noise of deviation {self.scale:.3g} to each weight before "
            f"it predicts, by {self.predict_search} search{restarts}. Ordinary prediction adds "
            "none, and is not what is bounded.\n"
            f"It was {self.distortion:.2%} on the "
            f"{counted(self.n_examples, 'training example')} that the "
            "prior did not see.\n"
            f"{self._assumptions('the options of the model were not tuned on these')}"
        )
