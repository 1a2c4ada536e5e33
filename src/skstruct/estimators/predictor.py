"""A fitted model, which predicts without scikit-learn. `Estimator` documents its methods."""

from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators import entities
from skstruct.estimators.task import Task
from skstruct.guarantees import gibbs
from skstruct.guarantees.certificates import PacBayesCertificate
from skstruct.guarantees.gibbs import LARGEST_SCALE, Decoder
from skstruct.guarantees.seen import Seen
from skstruct.inference.given import Ranked
from skstruct.inference.restarts import adaptive
from skstruct.inference.search import SEARCHES, Proposer
from skstruct.linear.methods import choose_prediction_search
from skstruct.linear.prediction import best_outputs, decode_ready, marginals, scores_of
from skstruct.linear.problem import Problem
from skstruct.linear.risks import conditional_losses
from skstruct.validation import options
from skstruct.validation.checks import require
from skstruct.validation.options import number

T = TypeVar("T", bound=Task)

_MAX_RESTARTS = 10_000_000  # memory for their results is set aside beforehand


@dataclass(frozen=True)
class GuaranteeState:
    """What confidences and bounds need to remember: the data that was used, and what it gave."""

    trained_on: Seen = field(default_factory=Seen)
    tuned_on: Seen = field(default_factory=Seen)  # by early stopping or calibration
    gibbs_scale: float | None = None  # of the noise that gives calibrated confidences
    certificate: PacBayesCertificate | None = None
    curve: list[float] | None = None  # of Platt scaling, for entities or for labels
    signed: Seen | None = None  # the `signed_keys` of all that was used, unless some lacks them

    def __post_init__(self) -> None:
        if self.gibbs_scale is not None:
            number("the scale", self.gibbs_scale, high=LARGEST_SCALE)
        if self.curve is not None:
            *slopes, intercept = self.curve
            for slope in slopes:
                number("the slope of confidence", slope, high=LARGEST_SCALE)
            number("the intercept of confidence", intercept, -LARGEST_SCALE, LARGEST_SCALE)

    def following(self, earlier: "GuaranteeState") -> "GuaranteeState":
        """After a warm start, earlier data still counts as seen, but no scale or bound holds."""
        return GuaranteeState(
            self.trained_on.adding(earlier.trained_on.keys),
            self.tuned_on.adding(earlier.tuned_on.keys),
            signed=self.signed and earlier.signed and self.signed.adding(earlier.signed.keys),
        )


class Fitted(NamedTuple):
    """All that `fit` gives an estimator, and that a model file holds besides the options."""

    task: Any
    weights: Floats  # of the task's `weights_shape`, with padded rows
    settings: dict[str, Any]
    history: list[dict[str, float]]
    best_epoch: int
    guarantees: GuaranteeState
    metadata: dict[str, Any]


class PredictionOptions(NamedTuple):
    """The options of an estimator that prediction reads. They may be changed after `fit`."""

    search: str
    predict_search: str
    predict_restarts: int | str
    n_jobs: int | None
    auto_restarts: int  # as the task has it

    def check(self) -> None:
        options.n_threads(self.n_jobs)
        self.restarts()
        for name in (self.search, self.predict_search):
            require(options.is_auto(name) or name in SEARCHES, f"unknown search {name!r}")

    def is_adaptive(self) -> bool:
        return isinstance(self.predict_restarts, str) and self.predict_restarts == "adaptive"

    def restarts(self) -> int:
        """For an adaptive search, the most that it makes."""
        if self.is_adaptive():
            return self.auto_restarts
        count = options.count("predict_restarts", self.predict_restarts, auto=self.auto_restarts)
        fault = f"predict_restarts is {count:,}, past the limit of {_MAX_RESTARTS:,}"
        require(count <= _MAX_RESTARTS, fault)
        return count

    def proposer(self, problem: Problem) -> Proposer:
        search = choose_prediction_search(problem.space, self.predict_search, self.search)
        proposer = search.proposer(problem.space, problem.sizes, self.restarts())
        return adaptive(proposer, problem.space) if self.is_adaptive() else proposer

    def threads(self) -> Threads:
        return Threads(options.n_threads(self.n_jobs))


@dataclass
class Predictor(Generic[T]):
    task: T
    weights: Floats
    seed: int  # of randomized search
    guarantees: GuaranteeState
    options: PredictionOptions

    def predict(self, X: Any) -> Any:
        return self.predict_encoded(self.task.problem(X))

    def predict_encoded(self, problem: Problem) -> Any:
        decoded = decode_ready(self.task.spaces, problem, self.weights, self.options, self.seed)
        return self.task.predictions(problem, decoded)

    def predict_top_k(self, X: Any, k: int) -> list[list[Ranked]]:
        k, problem = options.count("k", k), self.task.problem(X)
        proposer = self.options.proposer(problem)
        found = best_outputs(problem, self.weights, proposer, self.seed, k)
        examples = np.repeat(np.arange(len(problem)), list(map(len, found)))
        decoded = np.concatenate([np.zeros(0, np.int32), *(y for own in found for y, _ in own)])
        outputs = iter(self.task.predictions(problem, decoded, examples))
        return [[Ranked(next(outputs), score) for _, score in own] for own in found]

    def predict_marginals(self, X: Any) -> Any:
        self.task.check_has_probabilities()
        return self.marginals_encoded(self.task.problem(X))

    def marginals_encoded(self, problem: Problem) -> Any:
        with self.options.threads() as threads:
            _, cells, bounds = marginals(problem, self.weights, threads)
        return self.task.marginals(problem, cells, bounds)

    def log_probability(self, X: Any, y: Any) -> Floats:
        self.task.check_has_probabilities()
        problem = self.task.problem(X)
        truths, is_possible = self.task.encode(checked := self.task.check_truths(y, problem))
        log_probabilities: Floats
        with self.options.threads() as threads:
            log_partitions = marginals(problem, self.weights, threads).log_partitions
            if (masks := self.task.masks(checked) or self.task.latent(problem, truths)) is None:
                log_probabilities = scores_of(problem, self.weights, truths) - log_partitions
            else:
                masks = masks.without(~is_possible.repeat(problem.sizes))
                partial = self.task.with_targets(problem, truths, masks)
                log_probabilities = -conditional_losses(partial, self.weights, threads)
        return np.where(is_possible, np.minimum(log_probabilities, 0.0), -np.inf)

    def predict_confidence(self, X: Any, *, n_draws: int = gibbs.USUAL_DRAWS) -> Any:
        problem, n_draws = self.task.problem(X), options.count("n_draws", n_draws)
        scale, everything = self.guarantees.gibbs_scale, np.arange(len(problem))
        if scale is None:
            raise ValueError("the model is not calibrated; call calibrate on development data")
        with self.options.threads() as threads:
            decoder = self.decoder(problem, threads)
            predicted = decoder.decode(self.weights, everything)
            shares = gibbs.agreement(decoder, self.weights, scale, everything, n_draws)
        return self.task.confidences(problem, predicted, shares)

    def predict_span_confidence(self, X: Any) -> list[Floats]:
        require(entities.finds_entities(self.task), "the labels of this model mark no entities")
        fault = "the model is not calibrated for spans; call calibrate on development data"
        require(self.guarantees.curve is not None, fault)
        return self.entity_confidences(X)[1]

    def entity_confidences(self, X: Any) -> tuple[Any, list[Floats]]:
        """Predictions, and the confidence in their entities: plain marginals, until calibrated."""
        assert isinstance(self.task, entities.EntityTask)
        problem, curve = self.task.problem(X), self.guarantees.curve or [1.0, 0.0]
        outputs = self.predict_encoded(problem)
        found = map(self.task.entity_marginals, outputs, self.marginals_encoded(problem))
        return outputs, [entities.on_curve(curve, own) for own in found]

    def sample_gibbs(
        self, X: Any, n_draws: int, *, scale: float | None = None, random_state: Any = 0
    ) -> list[list[Any]]:
        problem = self.task.problem(X)
        draws = self.gibbs_draws(problem, n_draws, scale, random_state)
        by_draw = (self.task.predictions(problem, decoded) for decoded in draws)
        return list(map(list, zip(*by_draw, strict=True)))

    def gibbs_draws(
        self, problem: Problem, n_draws: int, scale: float | None, random_state: Any
    ) -> list[Ints]:
        """For each draw of noisy weights, the outputs of all examples, end to end."""
        n_draws = options.count("n_draws", n_draws)
        scale = self.guarantees.gibbs_scale if scale is None else scale
        has_bound = self.guarantees.certificate is not None
        hint = " (the bound's is scale=model.certificate_.scale)" * has_bound
        fault = f"the model is not calibrated; give a scale{hint}, or call calibrate"
        require(scale is not None, fault)
        scale, everything = number("scale", scale, high=LARGEST_SCALE), np.arange(len(problem))
        random = np.random.default_rng(options.seed(random_state))
        with self.options.threads() as threads:
            decoder = self.decoder(problem, threads)
            draws = decoder.perturb(self.weights, scale, decoder.independent_noise(random, n_draws))
            return [decoder.decode(weights, everything) for weights in draws]

    def decoder(self, problem: Problem, threads: Threads) -> Decoder:
        return Decoder(problem, self.options.proposer(problem), threads, self.seed)
