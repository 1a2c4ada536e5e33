"""Bounds on distortion, the Gibbs decoder, and the theory of Honorio and Jaakkola (2016).

Estimators apply these to data: see their `certify`, `predict_confidence` and `analyze`.
"""

from typing import TYPE_CHECKING

from skstruct.lazy import lazy_exports

if TYPE_CHECKING:
    from skstruct.guarantees.analysis import Analysis
    from skstruct.guarantees.assumptions import Check, change_of_measure
    from skstruct.guarantees.certificates import HoldOutCertificate, PacBayesCertificate
    from skstruct.guarantees.gibbs import calibration_error
    from skstruct.guarantees.kl import kl_upper_bound
    from skstruct.guarantees.theorems import (
        TheoremBound,
        n_random_outputs,
        perturbation_scale,
        theorem_1,
        theorem_2,
    )

__all__ = [
    "Analysis",
    "Check",
    "HoldOutCertificate",
    "PacBayesCertificate",
    "TheoremBound",
    "calibration_error",
    "change_of_measure",
    "kl_upper_bound",
    "n_random_outputs",
    "perturbation_scale",
    "theorem_1",
    "theorem_2",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "analysis": "Analysis",
        "assumptions": "Check change_of_measure",
        "certificates": "HoldOutCertificate PacBayesCertificate",
        "gibbs": "calibration_error",
        "kl": "kl_upper_bound",
        "theorems": "TheoremBound n_random_outputs perturbation_scale theorem_1 theorem_2",
    },
)
