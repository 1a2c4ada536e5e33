"""What a run of training takes and gives."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeAlias

from skstruct.estimators.evidence import Evidence
from skstruct.estimators.predictor import T
from skstruct.learning.training import Record, Trained

Callback: TypeAlias = Callable[[Record], object] | None


class Fitted(NamedTuple, Generic[T]):
    task: T
    trained: Trained
    settings: dict[str, Any]
    evidence: Evidence
