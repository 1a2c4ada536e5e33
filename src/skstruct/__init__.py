"""Structured prediction with any structure and any features, at compiled speed."""

import pkgutil
from typing import TYPE_CHECKING, Any

from skstruct.estimators.persistence.legacy import install_finder
from skstruct.lazy import lazy_exports

if TYPE_CHECKING:
    from skstruct.estimators.annotator.estimator import Annotator
    from skstruct.estimators.graph_labeler.estimator import GraphLabeler
    from skstruct.estimators.matcher.estimator import Matcher
    from skstruct.estimators.multilabel.estimator import MultiLabel
    from skstruct.estimators.parser.estimator import Parser
    from skstruct.estimators.persistence.files import load, load_predictor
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
    "load_predictor",
]

# scikit-learn and Numba take seconds to import, which `skstruct --help` should not wait for.
__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "estimators.annotator.estimator": "Annotator",
        "estimators.graph_labeler.estimator": "GraphLabeler",
        "estimators.matcher.estimator": "Matcher",
        "estimators.multilabel.estimator": "MultiLabel",
        "estimators.parser.estimator": "Parser",
        "estimators.span_tagger.estimator": "SpanTagger",
        "estimators.structured.estimator": "StructuredModel",
        "estimators.tagger.estimator": "Tagger",
        "estimators.transducer.estimator": "Transducer",
        "estimators.persistence.files": "load load_predictor",
    },
)

install_finder()


def _unpickle(name: str) -> Any:
    """An empty instance of a public class, such as "skstruct:Tagger". Pickles call this."""
    cls = pkgutil.resolve_name(name)
    return cls.__new__(cls)


def _unpickle_predictor(name: str) -> Any:
    """An empty predictor for the estimator of this name. Pickles call this."""
    predictors = pkgutil.resolve_name("skstruct.estimators.persistence.predictors")
    return predictors.predictor_class(name)()
