"""A fitted span tagger, which predicts without scikit-learn."""

from typing import Any

from skstruct.estimators.fitted import FittedLabeller
from skstruct.estimators.span_tagger.task import SpanTagging
from skstruct.guarantees.gibbs import USUAL_DRAWS


class FittedSpanTagger(FittedLabeller[SpanTagging]):
    def predict_confidence(self, X: Any, *, n_draws: int = USUAL_DRAWS) -> Any:
        """The estimated chance that each predicted span is right. First call `calibrate`.

        It comes from the span's marginal probability, so `n_draws` has no effect.
        """
        return self._predictor().predict_span_confidence(X)
