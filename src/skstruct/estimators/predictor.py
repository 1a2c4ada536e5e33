"""What every fitted estimator can say of new inputs."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skstruct.clusters.access import remote
from skstruct.clusters.data import read_data
from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.options import Options
from skstruct.estimators.task import Task, check_held_out
from skstruct.inference.search import Proposer
from skstruct.linear.methods import choose_prediction_search
from skstruct.linear.prediction import best_outputs, decode, marginals, scores_of
from skstruct.linear.problem import Problem
from skstruct.validation import options

T = TypeVar("T", bound=Task)


class Ranked(NamedTuple):
    output: Any
    score: float


class Predictor(Options, Generic[T]):
    """Probabilities are those of p(y | x) ∝ exp score, which the objectives "conditional" and
    "generative" fit to the data. Under the others they rank parts well but are not calibrated.
    """

    _task: T
    _weights: Floats
    settings_: dict[str, Any]

    def predict(self, X: Any, *, client: Any = None) -> Any:
        """The output of the highest score that the search finds for each input.

        With a Dask `client`, its workers share the inputs. `X` may be `clusters.Files`.
        """
        task = self._fitted_task()
        if client is not None:
            return remote().RemoteModel(self, client).predict(X)
        return self._predict(task.problem(read_data(X).X))

    def predict_top_k(self, X: Any, k: int) -> list[list[Ranked]]:
        """For each input, up to `k` distinct `(output, score)` pairs, best first.

        They are exactly the best if the prediction search is exact or exhaustive.
        """
        k, problem = options.count("k", k), self._fitted_task().problem(X)
        proposer = self._prediction_proposer(problem)
        found = best_outputs(problem, self._weights, proposer, self.settings_["seed"], k)
        examples = np.repeat(np.arange(len(problem)), list(map(len, found)))
        decoded = np.concatenate([np.zeros(0, np.int32), *(y for own in found for y, _ in own)])
        outputs = self._task.outputs(decoded, problem.sizes[examples])
        completed = iter(self._complete(problem, outputs, examples))
        return [[Ranked(next(completed), score) for _, score in own] for own in found]

    def predict_marginals(self, X: Any) -> Any:
        """For each input, the exact probability of each label, element or edge."""
        self._check_summable()
        problem = self._fitted_task().problem(X)
        with self._threads() as threads:
            _, cells, bounds = marginals(problem, self._weights, threads)
        return self._task.marginals(cells, bounds)

    def log_probability(self, X: Any, y: Any) -> Floats:
        """log p(y | x) for each example: −∞ for an output that the model cannot give."""
        self._check_summable()
        problem = self._fitted_task().problem(X)
        truths, is_possible = self._task.encode(self._task.check_truths(y, problem))
        with self._threads() as threads:
            log_partitions = marginals(problem, self._weights, threads).log_partitions
        log_probabilities = scores_of(problem, self._weights, truths) - log_partitions
        return np.where(is_possible, np.minimum(log_probabilities, 0.0), -np.inf)

    def _predict(self, problem: Problem) -> Any:
        proposer = self._prediction_proposer(problem)
        with self._threads() as threads:
            decoded = decode(problem, self._weights, proposer, threads, self.settings_["seed"])
        return self._complete(problem, self._task.outputs(decoded, problem.sizes))

    def _complete(self, problem: Problem, outputs: Any, examples: Ints | None = None) -> Any:
        """Add what is decided after the search, to the outputs of all examples or of these."""
        return outputs

    def _check_summable(self) -> None:
        """Refuse, where the sum over all outputs can never be taken."""

    def _prediction_proposer(self, problem: Problem) -> Proposer:
        search = choose_prediction_search(problem.space, self.predict_search, self.search)
        return search.proposer(problem.space, problem.sizes, self._predict_restarts())

    def _truths_and_predictions(self, X: Any, y: Any) -> tuple[Any, Any]:
        problem, truths = check_held_out(self._fitted_task(), X, y)
        return truths, self._predict(problem)

    def _threads(self) -> Threads:
        return Threads(options.n_threads(self.n_jobs))

    def _fitted_task(self) -> T:
        check_is_fitted(self, "settings_")
        return self._task

    def _learned(self, name: str) -> T:
        """The task, for a property that `hasattr` must deny before `fit`."""
        if "_task" not in vars(self):
            raise AttributeError(f"{name} is available only after fit")
        return self._task
