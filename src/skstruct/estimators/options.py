"""The options of every estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from skstruct.inference.search import SEARCHES
from skstruct.linear.solvers import Settings
from skstruct.validation import options
from skstruct.validation.checks import require


@dataclass(kw_only=True, repr=False, eq=False)
class Options(BaseEstimator):  # type: ignore[misc]
    """The options of every estimator.

    objective
        What to minimise: "margin", "slack", "max-loss", "conditional", "generative", "perceptron".
    loss
        A function of `(y_true, y_predicted)` for one example, in place of counting mistakes.
    search, n_restarts
        How training finds candidate outputs, and how many a randomized search draws.
    solver, max_iter, learning_rate, tol
        How the weights move, for how many passes over the data at most, and by what steps.
        Solvers that can tell stop once the objective is within about `tol` of itself.
    l1, l2
        Training minimises the mean loss + l1‖w‖₁ + l2‖w‖².
    patience
        With development data, stop after this many epochs without a better score (`None`: never).
    warm_start
        Whether `fit` goes on from the present weights, keeping the features and labels.
    pac_bayes, pac_bayes_delta
        Whether `fit` bounds the Gibbs decoder's distortion from the training data alone, and the
        chance that the bound may fail. The bound is `certificate_`. It costs some accuracy.
    predict_search, predict_restarts
        How prediction searches. They may be changed after `fit`.
    n_jobs
        Threads, or -1 for every core. Results do not depend on it.
    random_state, verbose
        The seed, and whether to print a line for each epoch to standard error.
    """

    objective: str = "margin"
    loss: Callable[[Any, Any], float] | None = None
    search: str = "auto"
    n_restarts: int = 5
    solver: str = "auto"
    max_iter: int | str = "auto"
    learning_rate: float | str = "auto"
    tol: float | str = "auto"
    l1: float | str = "auto"
    l2: float | str = "auto"
    patience: int | str | None = "auto"
    warm_start: bool = False
    pac_bayes: bool = False
    pac_bayes_delta: float = 0.05
    predict_search: str = "auto"
    predict_restarts: int | str = 20
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    def _check_prediction_options(self) -> None:
        options.n_threads(self.n_jobs)
        self._predict_restarts()
        for name in (self.search, self.predict_search):
            require(options.is_auto(name) or name in SEARCHES, f"unknown search {name!r}")

    def _predict_restarts(self) -> int:
        return options.count("predict_restarts", self.predict_restarts)

    def _settings(self, auto: Settings) -> Settings:
        patience = None
        if self.patience is not None:
            patience = options.count("patience", self.patience, auto=auto.patience)
        rate = options.amount("learning_rate", self.learning_rate, auto=auto.learning_rate)
        return Settings(
            l1=options.amount("l1", self.l1, auto=auto.l1, zero=True),
            l2=options.amount("l2", self.l2, auto=auto.l2, zero=True),
            learning_rate=rate,
            max_iter=options.count("max_iter", self.max_iter, auto=auto.max_iter),
            tol=options.amount("tol", self.tol, auto=auto.tol, zero=True),
            patience=patience,
            seed=options.seed(self.random_state),
        )
