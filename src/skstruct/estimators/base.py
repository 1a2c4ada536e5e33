"""How every estimator is trained and saved."""

import copy
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from skstruct.clusters.access import remote
from skstruct.clusters.data import Data, read_data
from skstruct.clusters.problem import ShardedProblem, as_one
from skstruct.clusters.shards import Shards
from skstruct.compiled.arrays import Floats
from skstruct.compiled.threads import Threads
from skstruct.estimators import saving
from skstruct.estimators.checkpoints import Checkpoint
from skstruct.estimators.costs import TaskLoss, read_sample_weight
from skstruct.estimators.evidence import Evidence
from skstruct.estimators.fitted import Callback, Dev, Fitted
from skstruct.estimators.guarantor import Guarantor
from skstruct.estimators.pac_bayes import fit_with_bound
from skstruct.estimators.pooling import pool
from skstruct.estimators.predictor import T
from skstruct.estimators.task import Task, check_held_out
from skstruct.formats.errors import StrPath
from skstruct.guarantees.seen import Seen
from skstruct.inference.objectives import OBJECTIVES
from skstruct.linear.methods import Method, check_penalties, choose_method
from skstruct.linear.prediction import decode
from skstruct.linear.problem import Problem
from skstruct.linear.risks import make_risk
from skstruct.linear.solvers import Defaults
from skstruct.linear.training import Record, Trained
from skstruct.validation import options
from skstruct.validation.checks import require


class Estimator(Guarantor[T]):
    """After `fit`, `settings_` shows what each "auto" became, and `history_` has a record for each
    epoch. `metadata_` is a dict of the user's own JSON values, which is saved with the model.
    """

    @staticmethod
    def _restore_task(state: dict[str, Any]) -> Task:
        """Rebuild and check the task that a model file holds."""
        raise NotImplementedError

    def _learn_task(self, X: Any, y: Any) -> tuple[T, Problem]:
        """Check the training data, and encode it."""
        raise NotImplementedError

    def _learn_apart(self, data: Shards[Data]) -> tuple[T, Shards[Problem]]:
        """As `_learn_task`, for data in shards."""
        if not data.is_remote:
            task, problem = self._learn_task(*data.values[0])
            return task, Shards([problem])
        task = pool(list(data.gather(lambda shard: self._survey(*shard))))
        return task, data.map(lambda shard: self._encode(task, *shard))

    def _survey(self, X: Any, y: Any) -> Any:
        """What one shard gives towards the task, which `pool` makes."""
        return self._learn_task(X, y)[0]

    def _for_training(self, task: T, problem: Problem) -> Problem:
        """Add what only training needs, such as costs."""
        return problem

    def _advice(self, task: T, problem: Problem, method: Method) -> Defaults:
        return task.advice(problem).for_objective(method.objective, problem)

    def _changed_options(self, task: T) -> list[str]:
        """The options that shaped a task, and that now differ from it."""
        return []

    def _uses_loss(self) -> bool:
        known = isinstance(self.objective, str) and OBJECTIVES.get(self.objective)
        return not known or known.uses_loss

    def _own_settings(self, task: T) -> dict[str, Any]:
        """What this estimator's own "auto" options stand for."""
        return {}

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
        require(self.pac_bayes in (True, False), "pac_bayes must be True or False")
        require(self.warm_start in (True, False), "warm_start must be True or False")
        is_warm = bool(self.warm_start) and "_task" in vars(self)
        kept = Checkpoint.at(checkpoint)
        kept.open(self)
        if self.pac_bayes:
            require(not is_warm, "pac_bayes needs a fresh start; fit without warm_start")
            require(client is None, "pac_bayes needs all the data here, so it takes no client")
            fitted = fit_with_bound(self, *read_data(X, y), sample_weight, dev, callback, kept)
        else:
            task, problem = self._read(X, y, client, self._kept_task() if is_warm else None)
            start = self._weights if is_warm else None
            importances = read_sample_weight(sample_weight, len(problem))
            checked_dev = Dev.read(task, dev)
            kept.match_data(problem, importances, start, checked_dev)
            fitted = self._train(task, problem, importances, start, checked_dev, callback, kept)
        evidence = fitted.evidence.following(self._evidence) if is_warm else fitted.evidence
        metadata = self.metadata_ if is_warm else {}
        self._adopt(fitted.task, fitted.trained, fitted.settings, metadata, evidence)
        return self

    def _read(self, X: Any, y: Any, client: Any, task: T | None) -> tuple[T, Problem]:
        """The training set, under a new task if none is given."""
        if client is None:
            data = read_data(X, y)
            return self._learn_task(*data) if task is None else (task, self._encode(task, *data))
        shards, blank = remote().spread(client, X, y), self._unfitted()
        if task is None:
            task, problems = blank._learn_apart(shards)
        else:
            problems = shards.map(lambda shard: blank._encode(task, *shard))
        return task, as_one(problems)

    def _unfitted(self) -> Self:
        """The options alone, to send to workers."""
        blank = copy.copy(self)
        for name in vars(self):
            if name.endswith("_") or name in ("_task", "_weights", "_evidence"):
                del blank.__dict__[name]
        return blank

    def _train(
        self,
        task: T,
        problem: Problem,
        importances: Floats | None,
        earlier: Floats | None,
        dev: Dev | None,
        callback: Callback,
        checkpoint: Checkpoint,
    ) -> Fitted[T]:
        """Run a solver, from `earlier` weights if there are any. The estimator stays as it was."""
        restarts = options.count("n_restarts", self.n_restarts)
        evidence = Evidence(trained_on=Seen.of(problem))
        problem = problem.prepared(partial(self._unfitted()._training_set, task), importances)
        require(problem.importances is None or problem.importances.any(), "sample_weight is all 0")
        needs = [name for name in ("l1", "l2") if getattr(self, name) not in ("auto", 0)]
        needs += ["warm_start"] * (earlier is not None)
        needs += ["client"] * isinstance(problem, ShardedProblem)
        method = choose_method(problem, self.objective, self.search, self.solver, needs)
        advice = self._advice(task, problem, method)
        settings = self._settings(method.solver.defaults(advice, len(problem)))
        check_penalties(method.solver, settings)
        self._warn_of_unused_costs(method)
        problem.on_shards(self._unfitted()._check_prediction)
        start = problem.new_weights()
        if earlier is not None:
            start[:] = earlier
        with self._threads() as threads:
            risk = make_risk(problem, method.objective, method.search, restarts, threads)
            scorer = None
            if dev is not None:
                scorer = self._dev_scorer(task, dev.problem, dev.truths, threads, settings.seed)
                evidence = replace(evidence, tuned_on=Seen.of(dev.problem))
            run = method.solver.begin(risk, settings, start)
            trained = checkpoint.train(run, scorer, lambda record: self._report(record, callback))
        names = {role: piece.name for role, piece in method._asdict().items()}
        chosen = {**names, **vars(settings), **self._own_settings(task)}
        return Fitted(task, trained, chosen, evidence)

    def _training_set(self, task: T, problem: Problem, importances: Floats | None) -> Problem:
        problem = replace(
            problem,
            importances=importances,
            task_loss=None if self.loss is None else TaskLoss(self.loss, task),
        )
        return self._for_training(task, problem)

    def _check_prediction(self, problem: Problem) -> None:
        """A mistake in these options should not wait until after training."""
        self._prediction_proposer(problem)

    def _kept_task(self) -> T:
        for name in self._changed_options(self._task):
            raise ValueError(f"{name} has changed since the last fit; fit without warm_start")
        return self._task

    def _encode(self, task: T, X: Any, y: Any) -> Problem:
        """Training data, under a task that is already learned."""
        problem, outputs = check_held_out(task, X, y)
        truths, is_possible = task.encode(outputs)
        for index in np.flatnonzero(~is_possible):
            raise ValueError(
                f"example {index} has labels that this model cannot give; fit without warm_start"
            )
        return replace(problem, truths=truths)

    def _warn_of_unused_costs(self, method: Method) -> None:
        has_costs = getattr(self, "label_costs", None) is not None
        if not method.objective.uses_loss and (has_costs or self.loss is not None):
            unused = "label_costs" if has_costs else "loss"
            warnings.warn(f"objective {self.objective!r} makes no use of {unused}", stacklevel=4)

    def _report(self, record: Record, callback: Callback) -> None:
        if self.verbose:
            figures = (f"{key} {value:.4g}" for key, value in record.items() if key != "epoch")
            print(f"epoch {record['epoch']}:", ", ".join(figures), file=sys.stderr)
        if callback is not None:
            callback(record)

    def _dev_scorer(
        self, task: T, problem: Problem, truths: Any, threads: Threads, seed: int
    ) -> Callable[[Floats], float]:
        proposer = self._prediction_proposer(problem)

        def score(weights: Floats) -> float:
            predicted = task.outputs(
                decode(problem, weights, proposer, threads, seed), problem.sizes
            )
            if self.loss is None:
                return task.measure(truths, predicted)
            return -TaskLoss(self.loss, task).mean(truths, predicted)

        return score

    def _adopt(
        self,
        task: T,
        trained: Trained,
        settings: dict[str, Any],
        metadata: dict[str, Any],
        evidence: Evidence,
    ) -> None:
        """Become fitted, all at once, so that a failed `fit` leaves the earlier model whole."""
        self._task, self._weights = task, trained.weights
        self.history_, self.best_epoch_ = trained.history, trained.best_epoch
        self.settings_, self._evidence = settings, evidence
        self.metadata_: dict[str, Any] = metadata

    @property
    def n_iter_(self) -> int:
        return len(self.history_)

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `skstruct.load` reads. The file holds no code."""
        self._fitted_task()
        saving.save(self, path)
