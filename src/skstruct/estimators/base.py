"""The base class of the estimators: their shared options and methods."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skstruct.compiled.arrays import Floats
from skstruct.estimators import guarantees
from skstruct.estimators.checkpoints import Checkpoint
from skstruct.estimators.costs import read_sample_weight, weighted_share
from skstruct.estimators.data import WeightedData, read_data, rereadable
from skstruct.estimators.fitted import FittedModel
from skstruct.estimators.fitting import Callback, Dev, TrainingSet, fit_weights
from skstruct.estimators.pac_bayes import fit_with_bound
from skstruct.estimators.persistence import files, pickles
from skstruct.estimators.predictor import Fitted, T
from skstruct.estimators.task import check_held_out
from skstruct.estimators.thresholds import HeldOut
from skstruct.formats.errors import StrPath
from skstruct.guarantees.analysis import Analysis
from skstruct.guarantees.certificates import HoldOutCertificate
from skstruct.guarantees.gibbs import USUAL_DRAWS
from skstruct.inference.objectives import OBJECTIVES
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem
from skstruct.linear.solvers import Defaults
from skstruct.progress import drawing
from skstruct.validation.checks import require


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(FittedModel[T], BaseEstimator):  # type: ignore[misc]
    """The options and methods of every estimator.

    objective
        What to minimise: "margin", "slack", "max-loss", "conditional", "generative", "perceptron".
    loss
        A function of `(y_true, y_predicted)` for one example, in place of counting mistakes.
    search, n_restarts
        How training searches for high-scoring outputs, and how many a randomized search draws.
        `{"beta": 0.8}` asks for the paper's number, as `guarantees.n_random_outputs` gives it for
        this many examples. Its `"squared_norm"` is 0 unless given, as in the paper's experiment.
    solver, max_iter, learning_rate, tol
        How the weights move, for how many passes over the data at most, and by what steps.
        Solvers that test for convergence stop once the objective changes by about `tol` of itself.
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
        How prediction searches. They may be changed after `fit`. On a large example, "adaptive"
        stops when restarts no longer gain.
    n_jobs
        Threads, or -1 for every core. Results do not depend on it.
    random_state, verbose
        The seed, and whether `fit` shows progress: bars in a terminal or a notebook, and elsewhere
        a line for each epoch on standard error.

    After `fit`, `settings_` shows what each "auto" became, and `history_` has a record for each
    epoch. `metadata_` is a dict of the user's own JSON values, which is saved with the model. In
    `score`, an example with a `sample_weight` of 2 counts as two copies of it would.

    Probabilities are those of p(y | x) ∝ exp score, which the objectives "conditional" and
    "generative" fit to the data. Under the others they rank parts well but are not calibrated.

    The Gibbs decoder predicts with Gaussian noise of deviation `scale` added to each weight. An
    output's distortion is from 0 to 1. With `measure="part-wise"` it is the share of the output
    that is wrong, whatever costs training used, and with `"binary"` it is 1 for any mistake.
    """

    objective: str = "margin"
    loss: Callable[[Any, Any], float] | None = None
    search: str = "auto"
    n_restarts: int | dict[str, float] = 5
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
    predict_restarts: int | str = "adaptive"
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    # How an estimator's own options bear on training. Only the first must be defined, and all else
    # that is particular to an estimator is in its `Task`.

    def _learn_task(self, X: Any, y: Any) -> tuple[T, Problem]:
        """Check the training data, learn the task from it, and encode it."""
        raise NotImplementedError

    def _for_training(self, task: T, problem: Problem) -> Problem:
        """Add what only training needs, such as costs."""
        return problem

    def _defaults(self, task: T, problem: Problem, method: Method) -> Defaults:
        """What the shared "auto" options stand for."""
        return task.defaults(problem).for_objective(method.objective, problem)

    def _own_settings(self, task: T) -> dict[str, Any]:
        """What this estimator's own "auto" options stand for."""
        return {}

    def _with_choices(self, fitted: Fitted, problem: Problem, held_out: HeldOut) -> Fitted:
        """Settle what only held-out data can, once a fresh model has been trained on `problem`."""
        return fitted

    def _changed_options(self, task: T) -> list[str]:
        """The options that shaped a task and have changed since, which rules out a warm start."""
        return []

    # Training

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        dev: tuple[Any, Any] | None = None,
        callback: Callback = None,
        checkpoint: StrPath | None = None,
        client: Any = None,
    ) -> Self:
        """Learn from inputs `X` and their true outputs `y`.

        `sample_weight` makes the mean loss a weighted one. With `dev=(X_dev, y_dev)`, keep the
        weights of the epoch that does best on that data. `callback` is given each epoch's record.
        `checkpoint` names a file that keeps the progress. If it exists, training goes on from it.
        With a Dask `client`, its workers share the examples. `X` may be `clusters.Files`.
        """
        with drawing(self.verbose):
            return self._fit(X, y, sample_weight, dev, callback, checkpoint, client)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        dev: tuple[Any, Any] | None,
        callback: Callback,
        checkpoint: StrPath | None,
        client: Any,
    ) -> Self:
        self._check_options(client)
        earlier = self._get_fitted() if self.warm_start and "_task" in vars(self) else None
        kept = Checkpoint.at(checkpoint)
        kept.open(self)
        if self.pac_bayes:
            require(earlier is None, "pac_bayes needs a fresh start; fit without warm_start")
            require(client is None, "pac_bayes needs all the data here, so it takes no client")
            fitted = fit_with_bound(self, *read_data(X, y), sample_weight, dev, callback, kept)
        else:
            model, start = self._unfitted(), earlier.weights if earlier else None
            if client is None:  # the data may be read again
                X, y = map(rereadable, read_data(X, y))
            task, examples = model._read_training(X, y, client, earlier.task if earlier else None)
            importances = read_sample_weight(sample_weight, len(examples.problem))
            checked = Dev.read(task, dev)
            kept.match_data(examples, importances, start, checked)
            fitted = fit_weights(model, task, examples, importances, start, checked, callback, kept)
            if client is None and earlier is None:
                held_out = HeldOut(WeightedData(X, y, importances), checked)
                fitted = model._with_choices(fitted, examples.problem, held_out)
        if earlier:
            state = fitted.guarantees.following(earlier.guarantees)
            fitted = fitted._replace(guarantees=state, metadata=earlier.metadata)
        self._set_fitted(fitted)
        return self

    def _check_options(self, client: Any) -> None:
        require(self.pac_bayes in (True, False), "pac_bayes must be True or False")
        require(self.warm_start in (True, False), "warm_start must be True or False")

    def _check_unchanged(self, task: T | None) -> None:
        for name in self._changed_options(task) if task else ():
            raise ValueError(f"{name} has changed since the last fit; fit without warm_start")

    def _read_training(self, X: Any, y: Any, client: Any, task: T | None) -> tuple[T, TrainingSet]:
        """Encode the training data under an earlier fit's task, or else under a new one."""
        self._check_unchanged(task)
        if client is not None:
            task, examples = _clusters().read_training(self, X, y, client, task)
            return task, examples
        if task is None:
            task, problem = self._learn_task(*read_data(X, y))
            return task, TrainingSet(problem)
        return task, TrainingSet(task.training_problem(*read_data(X, y)))

    def _uses_loss(self) -> bool:
        known = isinstance(self.objective, str) and OBJECTIVES.get(self.objective)
        return not known or known.uses_loss

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    # Prediction

    def predict(self, X: Any, *, client: Any = None) -> Any:
        """The output of the highest score that the search finds for each input.

        With a Dask `client`, its workers share the inputs. `X` may be `clusters.Files`.
        """
        predictor = self._predictor()
        if client is not None:
            return _clusters().RemoteModel(self, client).predict(X)
        return predictor.predict(read_data(X).X)

    def _score(self, X: Any, y: Any, sample_weight: Any) -> float:
        predictor = self._predictor()
        problem, truths = check_held_out(predictor.task, X, y)
        tallies = predictor.task.tallies(problem, truths, predictor.predict_encoded(problem))
        return weighted_share(tallies, sample_weight)

    # Confidence and bounds

    def calibrate(self, X: Any, y: Any, *, allow_repeats: bool = False) -> Self:
        """Fit the scale that `predict_confidence` needs, on examples that training did not use.

        `allow_repeats` is as in `certify`.
        """
        state = guarantees.calibrate(self._predictor(), X, y, allow_repeats)
        self._set_fitted(self._get_fitted()._replace(guarantees=state))
        return self

    def gibbs_distortion(
        self,
        X: Any,
        y: Any,
        *,
        scale: float | None = None,
        measure: str = "part-wise",
        n_draws: int = USUAL_DRAWS,
        random_state: Any = 0,
    ) -> float:
        """The mean distortion of the Gibbs decoder on these examples (the paper's eq. 3)."""
        predictor = self._predictor()
        problem, truths = guarantees.held_out(predictor.task, X, y, measure)
        draws = predictor.gibbs_draws(problem, n_draws, scale, random_state)
        return float(np.mean([truths.distortions(draw, truths.examples).mean() for draw in draws]))

    def certify(
        self,
        X: Any,
        y: Any,
        *,
        delta: float = 0.05,
        measure: str = "part-wise",
        allow_repeats: bool = False,
    ) -> HoldOutCertificate:
        """Bound the distortion of `predict` on new examples, at confidence 1 − `delta`.

        Examples that the model was largely trained, stopped early or calibrated on are refused,
        and so are examples with many duplicates. Pass `allow_repeats` if these are a fresh sample,
        of inputs so few that they recur by chance. The certificate records it.

        For entity tags and spans, `measure="entities"` makes an example's distortion 1 − its F1.
        """
        return guarantees.certify(self._predictor(), X, y, delta, measure, allow_repeats)

    def analyze(
        self, X: Any, y: Any, *, measure: str = "part-wise", random_state: Any = 0
    ) -> Analysis:
        """The paper's quantities, theorems and assumptions, for this model on these examples."""
        return guarantees.analyze(self._predictor(), X, y, measure, random_state)

    def __sklearn_tags__(self) -> Any:
        return structured_tags(super().__sklearn_tags__())

    def _unfitted(self) -> Self:
        """A copy with the options alone, which is cheap to send to another process."""
        blank = copy.copy(self)
        for name in vars(self):
            if name.endswith("_") or name in pickles.PRIVATE_STATE:
                del blank.__dict__[name]
        return blank

    # Saving, pickling and copying

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `skstruct.load` reads. The file holds no code."""
        files.save(path, self, self._get_fitted())

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if cls.__module__.startswith("skstruct."):
            pickles.use_public_name(cls, "skstruct")


def structured_tags(tags: Any) -> Any:
    """Tell scikit-learn that `X` is no matrix, and that `fit` needs `y`."""
    tags.input_tags.two_d_array, tags.target_tags.required = False, True
    return tags


def names_in(columns: list[str] | None) -> Any:
    """`feature_names_in_`, which scikit-learn expects to be missing if there were no names."""
    if columns is None:
        raise AttributeError("feature_names_in_ is available only after fit on named columns")
    return np.array(columns, object)


def read_only(weights: Floats) -> Floats:
    """A copy that refuses changes, since they would not reach the model."""
    weights = weights.copy()
    weights.flags.writeable = False
    return weights


def _clusters() -> Any:
    from skstruct.clusters import load_remote

    return load_remote()
