"""Opening a saved model."""

from typing import Any

from skstruct.compat import CRF
from skstruct.estimators import saving
from skstruct.estimators.multilabel import MultiLabel
from skstruct.estimators.parser import Parser
from skstruct.estimators.structured import StructuredModel
from skstruct.estimators.tagger import Tagger
from skstruct.formats.errors import StrPath

_ESTIMATORS = {cls.__name__: cls for cls in (Tagger, MultiLabel, Parser, StructuredModel, CRF)}


def load(path: StrPath) -> Any:
    """The estimator that `save` wrote. A bad file raises `skstruct.formats.FormatError`."""
    return saving.load(path, _ESTIMATORS)
