"""What `sklearn_crfsuite` offers, under the same names, and a stand-in for `pycrfsuite`."""

from typing import TYPE_CHECKING

from skstruct.lazy import lazy_exports

if TYPE_CHECKING:
    from skstruct.compat import metrics, pycrfsuite, scorers, utils
    from skstruct.compat.crf import CRF

__all__ = ["CRF", "metrics", "pycrfsuite", "scorers", "utils"]

# `pycrfsuite` and `torchcrf` need no scikit-learn, so they should not wait for it.
__getattr__, __dir__ = lazy_exports(__name__, {"crf": "CRF"}, "metrics pycrfsuite scorers utils")
