"""A fitted parser, which predicts without scikit-learn."""

from typing import Any

from skstruct.estimators.fitted import FittedModel
from skstruct.estimators.parser.task import TreeTask
from skstruct.formats.treebank import Word


class FittedParser(FittedModel[TreeTask]):
    def tag(self, X: Any) -> list[list[Word]]:
        """The words, with what was missing filled in by the parser's tagger."""
        return self._fitted_task().tag(X)

    @property
    def relations_(self) -> list[str]:
        return self._learned("relations_").known_relations()
