"""One run of a solver, as the options of an estimator describe it."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.compiled.threads import Threads
from skstruct.estimators.checkpoints import Checkpoint
from skstruct.estimators.costs import TaskLoss
from skstruct.estimators.data import rereadable
from skstruct.estimators.predictor import Fitted, GuaranteeState, T
from skstruct.estimators.task import Task, check_held_out
from skstruct.guarantees.seen import Seen, signed_keys
from skstruct.guarantees.theorems import n_random_outputs
from skstruct.inference.search import MAX_OUTPUTS
from skstruct.linear.methods import Method, check_penalties, choose_method
from skstruct.linear.prediction import decode
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Defaults, Run, Settings, check_fits
from skstruct.linear.solvers.online import ONLINE
from skstruct.linear.solvers.sparse_online import SparseOnline
from skstruct.linear.training import Record, describe_epoch, train
from skstruct.progress import is_drawing
from skstruct.validation import options
from skstruct.validation.checks import require

if TYPE_CHECKING:
    from skstruct.estimators.base import Estimator

Result = TypeVar("Result")
Callback: TypeAlias = Callable[[Record], object] | None
Preparation: TypeAlias = Callable[[Problem, Floats | None], Problem]


class TrainingSet:
    """Encoded examples with their true outputs. A subclass may keep them in other processes."""

    needs: tuple[str, ...] = ()  # what a solver must support to train on them
    encoder_fingerprint: str | None = None

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def gather(self, function: Callable[[Problem], Result]) -> list[Result]:
        """Call a function on the examples, once in each process that holds some."""
        return [function(self.problem)]

    def prepared(self, prepare: Preparation, importances: Floats | None) -> "TrainingSet":
        """The examples as `prepare` makes them, given the importance of each."""
        return TrainingSet(prepare(self.problem, importances))

    def usual_settings(self, method: Method, defaults: Defaults) -> Settings:
        return method.solver.defaults(defaults, len(self.problem))

    def first_weights(self, earlier: Floats | None) -> Any:
        weights = self.problem.new_weights()
        if earlier is not None:
            weights[:] = earlier
        return weights

    def start(
        self, method: Method, settings: Settings, weights: Floats, restarts: int, threads: Threads
    ) -> Run:
        """A run of the method's solver from these weights."""
        risk = make_risk(self.problem, method.objective, method.search, restarts, threads)
        return method.solver.begin(risk, settings, weights)

    # A subclass whose run also changes the task overrides the next two.

    def model_of(self, task: T, weights: Floats) -> tuple[T, Floats]:
        """The task and the table of weights that the run's `weights()` stand for."""
        return task, weights

    def dev_under(self, dev: "Dev", weights: Floats) -> tuple[Problem, Floats]:
        """The development problem and the table of weights that they stand for."""
        return dev.problem, weights


class Dev(NamedTuple):
    """Development data, checked and encoded."""

    problem: Problem
    truths: Any
    inputs: Any  # as they were given

    @staticmethod
    def read(task: Task, dev: tuple[Any, Any] | None) -> "Dev | None":
        if dev is None:
            return None
        if not isinstance(dev, tuple | list) or len(dev) != 2:
            raise ValueError("dev must be a pair (X_dev, y_dev)")
        try:
            X = rereadable(dev[0])
            return Dev(*check_held_out(task, X, dev[1]), X)
        except ValueError as error:
            raise ValueError(f"in the development data: {error}") from None


def fit_weights(
    model: "Estimator[T]",
    task: T,
    examples: TrainingSet,
    importances: Floats | None,
    earlier: Floats | None,
    dev: Dev | None,
    callback: Callback,
    checkpoint: Checkpoint,
) -> Fitted:
    """Run a solver, from `earlier` weights if there are any. The estimator stays as it was."""
    restarts = _n_restarts(model.n_restarts, len(examples.problem))
    trained_on = Seen(np.sort(np.concatenate(examples.gather(lambda own: Seen.of(own).keys))))
    signed = np.concatenate(
        [*examples.gather(signed_keys), *([signed_keys(dev.problem)] if dev else [])]
    )
    examples = examples.prepared(partial(_with_costs, model, task), importances)
    problem = examples.problem
    require(problem.importances is None or problem.importances.any(), "sample_weight is all 0")
    needs = [name for name in ("l1", "l2") if getattr(model, name) not in ("auto", 0)]
    needs += [*["warm_start"] * (earlier is not None), *examples.needs]
    method = choose_method(problem, model.objective, model.search, model.solver, needs)
    defaults = model._defaults(task, problem, method)
    settings = _settings(model, examples.usual_settings(method, defaults))
    check_penalties(method.solver, settings)
    _warn_of_unused_costs(model, method)
    # A mistake in the options of prediction should not wait until after training.
    prediction = model._prediction_options(task)
    examples.gather(lambda own: prediction.proposer(own) is not None)

    def after_epoch(record: Record) -> None:
        checkpoint.keep(run)
        if model.verbose and not is_drawing():
            print(describe_epoch(record), file=sys.stderr)
        if callback is not None:
            callback(record)

    with prediction.threads() as threads:
        run = _begin(examples, method, settings, earlier, restarts, threads)
        dev_score = dev and _dev_scorer(model, task, examples, dev, threads, settings.seed)
        trained = train(run, checkpoint.begin(run), dev_score=dev_score, report=after_epoch)
    if model.verbose and is_drawing():  # the bar has gone
        print("kept", describe_epoch(trained.history[trained.best_epoch - 1]), file=sys.stderr)
    guarantees = GuaranteeState(
        trained_on, Seen.of(dev.problem) if dev else Seen(), signed=Seen(np.unique(signed))
    )
    chosen = _as_shown(method, settings) | model._own_settings(task)
    chosen |= {"n_restarts": restarts} if isinstance(model.n_restarts, dict) else {}
    task, weights = examples.model_of(task, trained.weights)
    return Fitted(task, weights, chosen, trained.history, trained.best_epoch, guarantees, {})


def _begin(
    examples: TrainingSet,
    method: Method,
    settings: Settings,
    earlier: Any,
    restarts: int,
    threads: Threads,
) -> Run:
    """Weights stay sparse where they can. A soft maximum would touch those of every label."""
    problem, (objective, search, solver) = examples.problem, method
    suits_sparse = problem.suits_sparse() and not isinstance(earlier, np.ndarray)
    if suits_sparse and solver is ONLINE and not objective.soft:
        risk = make_risk(problem, objective, search, restarts, threads)
        return SparseOnline(risk, settings, earlier)
    if "client" not in examples.needs:
        check_fits(problem, solver, settings, suits_sparse)
    return examples.start(method, settings, examples.first_weights(earlier), restarts, threads)


def _n_restarts(option: Any, n_examples: int) -> int:
    if not isinstance(option, dict):
        return options.count("n_restarts", option)
    fault = f"n_restarts as a dict needs 'beta', and may have 'squared_norm', not {list(option)}"
    require(option.keys() - {"squared_norm"} == {"beta"}, fault)
    count = max(n_random_outputs(n=n_examples, **{"squared_norm": 0, **option}), 1)
    fault = f"n_restarts={option} asks for {count:,} outputs, past the limit of {MAX_OUTPUTS:,}"
    require(count <= MAX_OUTPUTS, fault)
    return count


def _with_costs(
    model: "Estimator[T]", task: T, problem: Problem, importances: Floats | None
) -> Problem:
    fault = "loss compares whole outputs, so it cannot be given with partial ones"
    require(model.loss is None or problem.masks is None or problem.masks.is_latent, fault)
    loss = None if model.loss is None else TaskLoss(model.loss, task)
    return model._for_training(task, replace(problem, importances=importances, task_loss=loss))


def _settings(model: "Estimator[T]", auto: Settings) -> Settings:
    """The solver's settings: the estimator's options, with `auto` in place of each "auto"."""
    patience = auto.patience if options.is_auto(model.patience) else model.patience
    return Settings(
        learning_rate=options.amount("learning_rate", model.learning_rate, auto=auto.learning_rate),
        l1=options.amount("l1", model.l1, auto=auto.l1, zero=True),
        l2=options.amount("l2", model.l2, auto=auto.l2, zero=True),
        max_iter=options.count("max_iter", model.max_iter, auto=auto.max_iter),
        tol=options.amount("tol", model.tol, auto=auto.tol, zero=True),
        patience=None if patience is None else options.count("patience", patience),
        seed=options.seed(model.random_state),
    )


def _as_shown(method: Method, settings: Settings) -> dict[str, Any]:
    """The entries of `settings_`. Their keys are public, and model files hold them."""
    return {
        "objective": method.objective.name,
        "search": method.search.name,
        "solver": method.solver.name,
        "l1": settings.l1,
        "l2": settings.l2,
        "learning_rate": settings.learning_rate,
        "max_iter": settings.max_iter,
        "tol": settings.tol,
        "patience": settings.patience,
        "seed": settings.seed,
    }


def _warn_of_unused_costs(model: "Estimator[T]", method: Method) -> None:
    has_costs = getattr(model, "label_costs", None) is not None
    if not method.objective.uses_loss and (has_costs or model.loss is not None):
        unused = "label_costs" if has_costs else "loss"
        warnings.warn(f"objective {model.objective!r} makes no use of {unused}", stacklevel=5)


def _dev_scorer(
    model: "Estimator[T]", task: T, examples: TrainingSet, dev: Dev, threads: Threads, seed: int
) -> Callable[[Floats], float]:
    proposer = model._prediction_options(task).proposer(dev.problem)

    def score(weights: Floats) -> float:
        decoded = decode(*examples.dev_under(dev, weights), proposer, threads, seed)
        predicted = task.outputs(decoded, dev.problem.sizes)
        if model.loss is None:
            return task.measure(dev.problem, dev.truths, predicted)
        return -TaskLoss(model.loss, task).mean(dev.truths, predicted)

    return score
