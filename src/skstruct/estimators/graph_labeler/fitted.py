"""A fitted labeller of graphs, which predicts without scikit-learn."""

from typing import Any

from skstruct.estimators.fitted import FittedModel
from skstruct.estimators.graph_labeler.task import GraphLabelling, typed_array


class FittedGraphLabeler(FittedModel[GraphLabelling]):
    @property
    def classes_(self) -> Any:
        return typed_array(self._learned("classes_").labels)
