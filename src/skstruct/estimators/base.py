"""What every estimator shares: its options, training and prediction."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skstruct.compiled.arrays import Floats
from skstruct.compiled.threads import Threads
from skstruct.estimators import saving
from skstruct.estimators.task import Task
from skstruct.formats.errors import StrPath
from skstruct.inputs import options
from skstruct.inputs.checks import check_some_examples
from skstruct.learning.decoding import decode
from skstruct.learning.methods import Method, choose_method, choose_prediction_search
from skstruct.learning.problem import Problem
from skstruct.learning.risk import Risk
from skstruct.learning.solvers import Settings
from skstruct.learning.training import Record, Trained, train
from skstruct.search import Finder

T = TypeVar("T", bound=Task)


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator, Generic[T]):  # type: ignore[misc]
    """The options of every estimator.

    objective
        The loss to minimise.
    search, n_restarts
        How training finds rival outputs, and how many a randomized search draws.
    solver, max_iter, learning_rate
        How the weights move, for how many passes over the data at most, and by what steps.
    l1, l2
        Training minimises the mean loss + l1‖w‖₁ + l2‖w‖².
    predict_search, predict_restarts
        How prediction searches. They may be changed after `fit`.
    patience
        With development data, stop after this many epochs without a better score (`None`: never).
    n_jobs
        Threads, or -1 for every core. Results do not depend on it.
    random_state, verbose
        The seed, and whether to print a line for each epoch to standard error.

    After `fit`, `settings_` shows what each "auto" became, and `history_` has a record for each
    epoch. `metadata_` is a dict of the user's own JSON values, which is saved with the model.
    """

    objective: str = "margin"
    search: str = "auto"
    solver: str = "auto"
    max_iter: int | str = "auto"
    learning_rate: float | str = "auto"
    l1: float | str = "auto"
    l2: float | str = "auto"
    n_restarts: int = 5
    predict_search: str = "auto"
    predict_restarts: int = 20
    patience: int | None = 5
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    @staticmethod
    def _restore_task(state: dict[str, Any]) -> Task:
        """Rebuild and check the task that a model file holds."""
        raise NotImplementedError

    def _learn_task(self, X: Any, y: Any) -> tuple[T, Problem]:
        """Check the training data, and encode it."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        dev: tuple[Any, Any] | None = None,
        callback: Callable[[Record], object] | None = None,
    ) -> Self:
        """Learn from inputs `X` and their true outputs `y`.

        With `dev=(X_dev, y_dev)`, keep the weights of the epoch that does best on that data.
        `callback` is given each epoch's record as it is added to the history.
        """
        patience = None if self.patience is None else options.count("patience", self.patience)
        restarts = options.count("n_restarts", self.n_restarts)
        task, problem = self._learn_task(X, y)
        method = choose_method(problem.space, self.objective, self.search, self.solver)
        settings = self._settings(task, problem, method)
        self._prediction_finder(problem)  # a mistake here should not wait until after training

        def report(record: Record) -> None:
            if self.verbose:
                figures = (f"{key} {value:.4g}" for key, value in record.items() if key != "epoch")
                print(f"epoch {record['epoch']}:", ", ".join(figures), file=sys.stderr)
            if callback is not None:
                callback(record)

        with Threads(options.n_threads(self.n_jobs)) as threads:
            scorer = None if dev is None else self._dev_scorer(task, dev, threads, settings.seed)
            risk = Risk(problem, method.objective, method.search, restarts, threads)
            epochs = method.solver.epochs(risk, settings)
            trained = train(epochs, dev_score=scorer, patience=patience, report=report)
        names = {role: piece.name for role, piece in method._asdict().items()}
        self._adopt(task, trained, {**names, **vars(settings)}, {})
        return self

    def _settings(self, task: T, problem: Problem, method: Method) -> Settings:
        advice = task.advice(problem)
        advice = replace(advice, max_iter=advice.max_iter * method.objective.slowness)
        auto = method.solver.defaults(advice, len(problem))
        return Settings(
            l1=options.amount("l1", self.l1, auto=0.0, zero=True),
            l2=options.amount("l2", self.l2, auto=auto.l2, zero=True),
            learning_rate=options.amount(
                "learning_rate", self.learning_rate, auto=auto.learning_rate
            ),
            max_iter=options.count("max_iter", self.max_iter, auto=auto.max_iter),
            seed=options.seed(self.random_state),
        )

    def _dev_scorer(
        self, task: T, dev: tuple[Any, Any], threads: Threads, seed: int
    ) -> Callable[[Floats], float]:
        if not isinstance(dev, tuple | list) or len(dev) != 2:
            raise ValueError("dev must be a pair (X_dev, y_dev)")
        try:
            problem, truths = _check_held_out(task, *dev)
        except ValueError as error:
            raise ValueError(f"in the development data: {error}") from None
        finder = self._prediction_finder(problem)

        def score(weights: Floats) -> float:
            decoded = decode(problem, weights, finder, threads, seed)
            return task.measure(truths, task.outputs(decoded, problem.sizes))

        return score

    def _adopt(
        self, task: T, trained: Trained, settings: dict[str, Any], metadata: dict[str, Any]
    ) -> None:
        """Become fitted, all at once, so that a failed `fit` leaves the earlier model whole."""
        self._task, self._weights = task, trained.weights
        self.history_, self.best_epoch_ = trained.history, trained.best_epoch
        self.settings_, self.metadata_ = settings, metadata

    def _fitted_task(self) -> T:
        check_is_fitted(self, "settings_")
        return self._task

    def _learned(self, name: str) -> T:
        """The task, for a property that `hasattr` must deny before `fit`."""
        if "_task" not in vars(self):
            raise AttributeError(f"{name} is available only after fit")
        return self._task

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    def predict(self, X: Any) -> Any:
        """The output of the highest score that the search finds for each input."""
        return self._predict(self._fitted_task().problem(X))

    def _predict(self, problem: Problem) -> Any:
        finder = self._prediction_finder(problem)
        with Threads(options.n_threads(self.n_jobs)) as threads:
            decoded = decode(problem, self._weights, finder, threads, self.settings_["seed"])
        return self._task.outputs(decoded, problem.sizes)

    def _prediction_finder(self, problem: Problem) -> Finder:
        search = choose_prediction_search(problem.space, self.predict_search, self.search)
        restarts = options.count("predict_restarts", self.predict_restarts)
        return search.finder(problem.space, problem.sizes, restarts)

    def _truths_and_predictions(self, X: Any, y: Any) -> tuple[Any, Any]:
        problem, truths = _check_held_out(self._fitted_task(), X, y)
        return truths, self._predict(problem)

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `skstruct.load` reads. The file holds no code."""
        self._fitted_task()
        saving.save(self, path)


def _check_held_out(task: Task, X: Any, y: Any) -> tuple[Problem, Any]:
    problem = task.problem(X)
    check_some_examples(int(problem.sizes.sum()))
    return problem, task.check_truths(y, problem)
