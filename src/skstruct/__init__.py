"""Structured prediction with any structure and any features, at compiled speed."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skstruct.estimators.graph_labeler.estimator import GraphLabeler
    from skstruct.estimators.loading import load
    from skstruct.estimators.matcher.estimator import Matcher
    from skstruct.estimators.multilabel import MultiLabel
    from skstruct.estimators.parser.estimator import Parser
    from skstruct.estimators.structured.estimator import StructuredModel
    from skstruct.estimators.tagger.estimator import Tagger

__version__ = "0.1.0"
__all__ = ["GraphLabeler", "Matcher", "MultiLabel", "Parser", "StructuredModel", "Tagger", "load"]

# scikit-learn and Numba take seconds to import, which `skstruct --help` should not wait for.
_MODULES = {
    "GraphLabeler": "graph_labeler.estimator",
    "Matcher": "matcher.estimator",
    "MultiLabel": "multilabel",
    "Parser": "parser.estimator",
    "StructuredModel": "structured.estimator",
    "Tagger": "tagger.estimator",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"skstruct.estimators.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
