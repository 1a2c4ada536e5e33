"""What `sklearn_crfsuite` offers, under the same names."""

from skstruct.compat import metrics, scorers
from skstruct.compat.crf import CRF

__all__ = ["CRF", "metrics", "scorers"]
