"""A fitted tagger, which predicts without scikit-learn."""

from dataclasses import replace
from typing import Any

from skstruct.compiled.arrays import Floats
from skstruct.estimators.fitted import FittedLabeller
from skstruct.estimators.tagger.task import Tagging, warn_of_inexact_search
from skstruct.inference.search import Samples
from skstruct.linear.prediction import propose_all
from skstruct.metrics import Span, entity_spans
from skstruct.validation import options


class FittedTagger(FittedLabeller[Tagging]):
    _OPTIONS = *FittedLabeller._OPTIONS, "constraints"
    constraints: Any

    def _fitted_task(self) -> Tagging:
        """What was learned, under the constraints as they are now."""
        task = super()._fitted_task()
        if task.constraints is not self.constraints:
            self._task = task = replace(task, constraints=self.constraints)
        return task

    def sample(self, X: Any, n_samples: int, *, random_state: Any = 0) -> list[list[list[Any]]]:
        """For each input, `n_samples` label sequences drawn from p(y | x) ∝ exp score."""
        proposer, seed = Samples(options.count("n_samples", n_samples)), options.seed(random_state)
        model = self._predictor()
        problem = model.task.problem(X)
        with model.options.threads() as threads:
            draws = propose_all(problem, model.weights, proposer, threads, seed)
        warn_of_inexact_search(problem, "only roughly follow the model's probabilities")
        by_draw = (model.task.outputs(draw, problem.sizes) for draw in draws)
        return list(map(list, zip(*by_draw, strict=True)))

    def predict_spans(self, X: Any) -> list[list[Span]]:
        """The entities that the predicted tags of each sequence mark."""
        return [entity_spans(tags) for tags in self.predict(X)]

    def predict_span_confidence(self, X: Any) -> list[Floats]:
        """The estimated chance that each entity of `predict_spans` is wholly right.

        First call `calibrate` on examples that training did not use.
        """
        return self._predictor().predict_span_confidence(X)

    @property
    def feature_names_(self) -> list[str]:
        return self._learned("feature_names_").items.names()
