"""What the estimators that read text share: the options and the training of a network.

PyTorch is imported only once an encoder is asked for.
"""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.base import Estimator
from skstruct.estimators.encoded_task import EncodedTask
from skstruct.estimators.fitting import Dev, Preparation, TrainingSet
from skstruct.estimators.predictor import T
from skstruct.guarantees.analysis import Analysis
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import look_up
from skstruct.linear.methods import Method
from skstruct.linear.problem import Problem, Text
from skstruct.linear.solvers import Defaults, Run, Settings
from skstruct.validation import options
from skstruct.validation.checks import describe, require

if TYPE_CHECKING:
    from skstruct.neural.network import Network

_LINEAR_ONLY = {"pac_bayes": False, "solver": "auto", "l1": "auto", "l2": "auto", "tol": "auto"}


@dataclass(kw_only=True, repr=False, eq=False)
class TextEstimator(Estimator[T]):
    """The options that bring a neural network into the estimators that read text.

    encoder
        The name or the folder of a Hugging Face model, over which a small network learns to score
        the parts. It needs the extra `neural`.
    fine_tune
        Whether the encoder learns too. `learning_rate` is then the encoder's.
    """

    encoder: str | os.PathLike[str] | None = None
    fine_tune: bool = False

    def _learn_encoded_task(self, X: Any, y: Any) -> T:
        """Check the training data, and learn an `EncodedTask` with a `_new_network` from it."""
        raise NotImplementedError

    def _new_network(self, kind: str, texts: list[Text], **sizes: int) -> "Network":
        from skstruct.neural.network import Network

        assert self.encoder is not None
        seed = options.seed(self.random_state)
        return Network.create(os.fspath(self.encoder), kind, sizes, texts, seed)

    def _check_options(self, client: Any) -> None:
        super()._check_options(client)
        require(self.fine_tune in (True, False), "fine_tune must be True or False")
        if self.encoder is None:
            require(not self.fine_tune, "fine_tune needs an encoder")
            return
        is_name = isinstance(self.encoder, str | os.PathLike) and os.fspath(self.encoder)
        require(is_name, f"encoder must be a name or a folder, not {describe(self.encoder)}")
        require(client is None, "an encoder takes no client")
        for name, usual in _LINEAR_ONLY.items():
            fault = f"{name} is for linear models, and does not work with an encoder"
            require(getattr(self, name) == usual, fault)
        is_joint = look_up("objective", self.objective, OBJECTIVES).joint
        require(not is_joint, f"objective {self.objective!r} does not work with an encoder")

    def _changed_options(self, task: T) -> list[str]:
        if task.network is None or self.encoder is None:
            return ["encoder"] * (task.network is not self.encoder)
        return ["encoder"] * (task.network.with_encoder(str(self.encoder)) is not task.network)

    def set_params(self, **params: Any) -> Self:
        """Set options. On a fitted model, `encoder` says where its encoder now is."""
        super().set_params(**params)
        task: Any = vars(self).get("_task")
        if task and task.network and params.get("encoder"):
            self._task = replace(task, network=task.network.with_encoder(str(self.encoder)))
        return self

    def _read_training(self, X: Any, y: Any, client: Any, task: T | None) -> tuple[T, TrainingSet]:
        if self.encoder is None:
            return super()._read_training(X, y, client, task)
        self._check_unchanged(task)
        own: Any = task or self._learn_encoded_task(X, y)
        own = replace(own, network=own.network.with_cache())
        problem = own.training_problem(X, y)
        texts = list(filter(None, problem.texts))
        return own, NetworkTrainingSet(problem, own, texts, own.side_targets(X, y), self.fine_tune)

    def _own_settings(self, task: T) -> dict[str, Any]:
        return {} if self.encoder is None else {"solver": "adamw"}

    def analyze(
        self, X: Any, y: Any, *, measure: str = "part-wise", random_state: Any = 0
    ) -> Analysis:
        """The paper's quantities, theorems and assumptions, for this model on these examples."""
        fault = "analyze is for linear models, and does not work with an encoder"
        require(self._fitted_task().network is None, fault)
        return super().analyze(X, y, measure=measure, random_state=random_state)


@dataclass
class NetworkTrainingSet(TrainingSet):
    problem: Problem
    task: EncodedTask
    texts: list[Text]  # without the empty ones, as the problem is once it is prepared
    targets: Ints | None
    fine_tune: bool
    _run: Any = None  # once it has started; it knows how to unpack its weights

    @property
    def encoder_fingerprint(self) -> str:  # type: ignore[override]
        return self.task.network.fingerprint

    def prepared(self, prepare: Preparation, importances: Floats | None) -> TrainingSet:
        return replace(self, problem=prepare(self.problem, importances))

    def usual_settings(self, method: Method, defaults: Defaults) -> Settings:
        """The rate falls until the last epoch, so it would be wrong to stop before."""
        from skstruct.neural.solver import ENCODER_RATE, HEAD_RATE

        rate, passes = HEAD_RATE, self.task.passes(self.problem)
        if self.fine_tune:
            rate, passes = ENCODER_RATE, max(passes // 3, 3)
        return Settings(learning_rate=rate, max_iter=passes, patience=None)

    def first_weights(self, earlier: Floats | None) -> Floats | None:
        return earlier

    def start(
        self, method: Method, settings: Settings, weights: Floats, restarts: int, threads: Threads
    ) -> Run:
        from skstruct.neural.solver import NetworkRun

        loss = self.task.output_loss(self.problem, method, restarts, threads, weights)
        network = self.task.network
        self._run = run = NetworkRun(
            network, loss, settings, self.texts, self.targets, self.fine_tune
        )
        return run

    def model_of(self, task: Any, weights: Floats) -> tuple[Any, Floats]:
        weights, network = self._run.unpack(weights)
        return replace(task, network=network.without_cache()), weights

    def dev_under(self, dev: Dev, weights: Floats) -> tuple[Problem, Floats]:
        weights, network = self._run.unpack(weights)
        return replace(self.task, network=network).problem(dev.inputs), weights  # type: ignore[type-var]
