"""Structured prediction with any structure and any features, at compiled speed."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skstruct.estimators.graph_labeler import GraphLabeler
    from skstruct.estimators.loading import load
    from skstruct.estimators.matcher import Matcher
    from skstruct.estimators.multilabel import MultiLabel
    from skstruct.estimators.parser import Parser
    from skstruct.estimators.structured import StructuredModel
    from skstruct.estimators.tagger import Tagger

__version__ = "0.1.0"
__all__ = ["GraphLabeler", "Matcher", "MultiLabel", "Parser", "StructuredModel", "Tagger", "load"]

# scikit-learn and Numba take seconds to import, which `skstruct --help` should not wait for.
_MODULES = {
    "GraphLabeler": "graph_labeler",
    "Matcher": "matcher",
    "MultiLabel": "multilabel",
    "Parser": "parser",
    "StructuredModel": "structured",
    "Tagger": "tagger",
    "load": "loading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"skstruct.estimators.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
