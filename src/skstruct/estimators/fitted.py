"""What a fitted model can do without scikit-learn. Each estimator extends one of these classes."""

import importlib
from typing import Any, ClassVar, Generic, NoReturn, Self

from skstruct.compiled.arrays import Floats
from skstruct.estimators.data import read_data
from skstruct.estimators.predictor import Fitted, PredictionOptions, Predictor, T
from skstruct.guarantees.certificates import PacBayesCertificate
from skstruct.guarantees.gibbs import USUAL_DRAWS
from skstruct.inference.given import Ranked
from skstruct.validation.labels import label_array


class FittedModel(Generic[T]):
    """The methods of prediction, which `load_predictor` gives alone."""

    # The options that prediction reads. They may be changed after `fit`.
    _OPTIONS: ClassVar[tuple[str, ...]] = "search", "predict_search", "predict_restarts", "n_jobs"
    search: str
    predict_search: str
    predict_restarts: int | str
    n_jobs: int | None

    def predict(self, X: Any) -> Any:
        """The output of the highest score that the search finds for each input."""
        return self._predictor().predict(read_data(X).X)

    def predict_top_k(self, X: Any, k: int) -> list[list[Ranked]]:
        """For each input, up to `k` distinct `(output, score)` pairs, best first.

        They are exactly the best if the prediction search is exact or exhaustive.
        """
        return self._predictor().predict_top_k(X, k)

    def predict_marginals(self, X: Any) -> Any:
        """For each input, the exact probability of each label, element, edge or pair."""
        return self._predictor().predict_marginals(X)

    def log_probability(self, X: Any, y: Any) -> Floats:
        """log p(y | x) for each example: −∞ for an output that the model cannot give.

        The probability of a partial output is that of all the outputs that it allows.
        """
        return self._predictor().log_probability(X, y)

    def predict_confidence(self, X: Any, *, n_draws: int = USUAL_DRAWS) -> Any:
        """The estimated chance, from 0 to 1, that each entry of what `predict` gives is right.

        First call `calibrate` on examples that training did not use. The estimate is the share of
        `n_draws` predictions with noisy weights (the Gibbs decoder) that agree with the entry.
        A `CompiledStructure` gets a number for each part instead, in the shape of its tables.
        """
        return self._predictor().predict_confidence(X, n_draws=n_draws)

    def sample_gibbs(
        self, X: Any, n_draws: int, *, scale: float | None = None, random_state: Any = 0
    ) -> list[list[Any]]:
        """For each input, its outputs under `n_draws` draws of noisy weights.

        The same draws serve all inputs. `scale` is by default the calibrated one.
        """
        return self._predictor().sample_gibbs(X, n_draws, scale=scale, random_state=random_state)

    @property
    def gibbs_scale_(self) -> float | None:
        """The scale that `calibrate` found, or `None`."""
        self._learned("gibbs_scale_")
        return self._evidence.gibbs_scale

    @property
    def certificate_(self) -> PacBayesCertificate | None:
        """The bound that training with `pac_bayes` found, or `None`."""
        self._learned("certificate_")
        return self._evidence.certificate

    def _set_fitted(self, fitted: Fitted) -> None:
        """Become fitted, all at once, so that a failed `fit` leaves the earlier model whole."""
        # Older pickles hold these three names.
        self._task: T = fitted.task
        self._weights, self._evidence = fitted.weights, fitted.guarantees
        self.history_, self.best_epoch_ = fitted.history, fitted.best_epoch
        self.settings_, self.metadata_ = fitted.settings, fitted.metadata

    def _get_fitted(self) -> Fitted:
        task = self._fitted_task()
        record = self.settings_, self.history_, self.best_epoch_
        return Fitted(task, self._weights, *record, self._evidence, self.metadata_)

    def _fitted_task(self) -> T:
        if "_task" not in vars(self):
            raise_unfitted(self)
        return self._task

    def _learned(self, name: str) -> T:
        """The task, for a property that `hasattr` must deny before `fit`."""
        if "_task" not in vars(self):
            raise AttributeError(f"{name} is available only after fit")
        return self._task

    def _prediction_options(self, task: T) -> PredictionOptions:
        return PredictionOptions(
            self.search, self.predict_search, self.predict_restarts, self.n_jobs, task.auto_restarts
        )

    def _predictor(self) -> Predictor[T]:
        """The fitted model, under the options as they are now."""
        task = self._fitted_task()
        options = self._prediction_options(task)
        return Predictor(task, self._weights, self.settings_["seed"], self._evidence, options)

    def __getstate__(self) -> dict[str, Any]:
        return _pickles().estimator_state(self)  # type: ignore[no-any-return]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(_pickles().estimator_attributes(state))

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin


class FittedLabeller(FittedModel[T]):
    """A model whose task has a list of `labels`."""

    @property
    def classes_(self) -> Any:
        task: Any = self._learned("classes_")
        return label_array(task.labels)


def raise_unfitted(model: Any) -> NoReturn:
    """Only an estimator can be unfitted, so scikit-learn is already imported."""
    from sklearn.exceptions import NotFittedError

    raise NotFittedError(
        f"This {type(model).__name__} instance is not fitted yet. Call 'fit' with appropriate "
        "arguments before using this estimator."
    )


def _pickles() -> Any:
    """It imports every structure, which a first prediction should not wait for."""
    return importlib.import_module("skstruct.estimators.persistence.pickles")
