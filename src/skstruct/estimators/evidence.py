"""What a model remembers for the sake of its guarantees."""

from dataclasses import dataclass, field
from typing import Any

from skstruct.guarantees.certificates import PacBayesCertificate
from skstruct.guarantees.gibbs import LARGEST_SCALE
from skstruct.guarantees.seen import Seen
from skstruct.validation.options import number


@dataclass(frozen=True)
class Evidence:
    trained_on: Seen = field(default_factory=Seen)
    tuned_on: Seen = field(default_factory=Seen)  # by early stopping or calibration
    scale: float | None = None  # of the noise that gives calibrated confidences
    certificate: PacBayesCertificate | None = None

    def __post_init__(self) -> None:
        if self.scale is not None:
            number("the scale", self.scale, high=LARGEST_SCALE)

    def following(self, earlier: "Evidence") -> "Evidence":
        """After a warm start: what was seen stays seen, but old scales and bounds are void."""
        return Evidence(
            self.trained_on.adding(earlier.trained_on.keys),
            self.tuned_on.adding(earlier.tuned_on.keys),
        )

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Evidence":
        certificate = state["certificate"]
        return cls(
            Seen(state["trained_on"]["keys"]),
            Seen(state["tuned_on"]["keys"]),
            state["scale"],
            None if certificate is None else PacBayesCertificate(**certificate),
        )
