"""The objects that `load_predictor` gives: for each estimator, its half that only predicts."""

import copyreg
import functools
import pkgutil
from typing import Any

import skstruct

_PLAIN = "fitted:FittedModel"
_FITTED = {
    "Annotator": "annotator.fitted:FittedAnnotator",
    "GraphLabeler": "graph_labeler.fitted:FittedGraphLabeler",
    "MultiLabel": "multilabel.fitted:FittedMultiLabel",
    "Parser": "parser.fitted:FittedParser",
    "SpanTagger": "span_tagger.fitted:FittedSpanTagger",
    "Tagger": "tagger.fitted:FittedTagger",
}


@functools.cache
def predictor_class(name: str) -> Any:
    """It has the estimator's name, which messages show, and by which pickles find it again."""
    fitted = pkgutil.resolve_name(f"skstruct.estimators.{_FITTED.get(name, _PLAIN)}")
    cls = type(name, (fitted,), {"__repr__": lambda self: f"<{name} predictor>"})
    copyreg.pickle(cls, lambda own: (skstruct._unpickle_predictor, (name,), own.__getstate__()))
    return cls


def with_options(name: str, params: dict[str, Any]) -> Any:
    """A predictor that is not yet fitted, with those of an estimator's options that it reads."""
    model = predictor_class(name)()
    vars(model).update({option: params.get(option) for option in model._OPTIONS})
    return model
