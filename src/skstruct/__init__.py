"""Structured prediction with any structure and any features, at compiled speed."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from skstruct.estimators.persistence.legacy import install_finder

if TYPE_CHECKING:
    from skstruct.estimators.annotator.estimator import Annotator
    from skstruct.estimators.graph_labeler.estimator import GraphLabeler
    from skstruct.estimators.matcher.estimator import Matcher
    from skstruct.estimators.multilabel.estimator import MultiLabel
    from skstruct.estimators.parser.estimator import Parser
    from skstruct.estimators.persistence.files import load
    from skstruct.estimators.span_tagger.estimator import SpanTagger
    from skstruct.estimators.structured.estimator import StructuredModel
    from skstruct.estimators.tagger.estimator import Tagger
    from skstruct.estimators.transducer.estimator import Transducer

__version__ = "0.1.0"
__all__ = [
    "Annotator",
    "GraphLabeler",
    "Matcher",
    "MultiLabel",
    "Parser",
    "SpanTagger",
    "StructuredModel",
    "Tagger",
    "Transducer",
    "load",
]

# scikit-learn and Numba take seconds to import, which `skstruct --help` should not wait for.
_MODULES = {
    "Annotator": "annotator.estimator",
    "GraphLabeler": "graph_labeler.estimator",
    "Matcher": "matcher.estimator",
    "MultiLabel": "multilabel.estimator",
    "Parser": "parser.estimator",
    "SpanTagger": "span_tagger.estimator",
    "StructuredModel": "structured.estimator",
    "Tagger": "tagger.estimator",
    "Transducer": "transducer.estimator",
    "load": "persistence.files",
}

install_finder()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"skstruct.estimators.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _unpickle(name: str) -> Any:
    """An empty instance of a public class, such as "skstruct:Tagger". Pickles call this."""
    cls = pkgutil.resolve_name(name)
    return cls.__new__(cls)
