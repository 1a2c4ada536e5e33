"""What `sklearn_crfsuite` offers, under the same names, and a stand-in for `pycrfsuite`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skstruct.compat import metrics, pycrfsuite, scorers, utils
    from skstruct.compat.crf import CRF

__all__ = ["CRF", "metrics", "pycrfsuite", "scorers", "utils"]


def __getattr__(name: str) -> Any:
    """Import on first use, since `pycrfsuite` and `torchcrf` need no scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "CRF":
        return importlib.import_module("skstruct.compat.crf").CRF
    return importlib.import_module(f"skstruct.compat.{name}")


def __dir__() -> list[str]:
    return __all__
