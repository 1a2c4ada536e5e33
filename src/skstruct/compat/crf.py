"""The estimator that replaces `sklearn_crfsuite.CRF`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from skstruct.compat.data import Sequences, as_items, read_items, read_labels
from skstruct.compat.log import TrainingLog, print_progress
from skstruct.compat.model import Model, Pairs
from skstruct.compat.parameters import read_parameters
from skstruct.compat.tagger import SequenceTagger
from skstruct.compat.training import fit_model
from skstruct.compiled.threads import Threads
from skstruct.estimators.costs import weighted_share
from skstruct.estimators.persistence import files, pickles, schemas
from skstruct.estimators.predictor import Fitted, GuaranteeState
from skstruct.estimators.task import items_right
from skstruct.formats.crfsuite_model import is_crfsuite_model
from skstruct.formats.errors import StrPath
from skstruct.formats.output import check_output
from skstruct.validation import options
from skstruct.validation.checks import check_some_examples, require

Fact = TypeVar("Fact")


@dataclass(repr=False, eq=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain model with the arguments, methods and attributes of `sklearn_crfsuite.CRF`.

    An argument left at `None` has CRFsuite's default for the algorithm.

    algorithm
        "lbfgs" (the default) and "l2sgd" minimise CRFsuite's objective, Σ −log p + c1‖w‖₁ + c2‖w‖².
        "ap" is an averaged perceptron. "pa" and "arow" are one online large-margin method.
    min_freq, all_possible_states, all_possible_transitions
        Which pairs of an attribute and a label, or of two labels, have a weight.
    max_iterations, epsilon, period, delta
        When training stops.
    num_memories
        How many steps L-BFGS remembers.
    model_filename
        A model to use without fitting: CRFsuite's, or one from `save`. `fit` replaces the file, in
        the format of `save`, which CRFsuite cannot read.
    n_jobs
        Threads, or -1 for every core. Results do not depend on it.

    These are checked but have no effect: linesearch, max_linesearch, calibration_*, pa_type, c,
    error_sensitive, averaging, variance, gamma, keep_tempfiles and trainer_cls.

    >>> crf = CRF().fit([[{"word": "dogs"}, {"word": "bark"}]], [["N", "V"]])
    >>> crf.predict_single([{"word": "cats"}, {"word": "bark"}])
    ['N', 'V']
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: StrPath | None = None
    keep_tempfiles: bool = False
    trainer_cls: Any = None
    _: KW_ONLY
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        self._tagger: SequenceTagger | None = None
        self.training_log_: TrainingLog | None = None

    def fit(self, X: Any, y: Any, X_dev: Any = None, y_dev: Any = None) -> Self:
        """Learn from sequences of items and their labels. Development data is only reported on."""
        parameters = read_parameters(vars(self))
        require((X_dev is None) == (y_dev is None), "pass both X_dev and y_dev, or neither")
        dev = None if X_dev is None else (X_dev, y_dev)
        if self.model_filename is not None:
            check_output(self.model_filename)
        report = print_progress if self.verbose else lambda log: None
        with self._threads() as threads:
            model, self.training_log_ = fit_model((X, y), dev, parameters, threads, report)
        self._tagger = SequenceTagger(model)
        if self.model_filename is not None:
            self.save(self.model_filename)
        return self

    def predict(self, X: Any) -> Any:
        """An array of objects, with the best labels for each sequence."""
        return np.array(self._apply(Model.tag, read_items(X)), dtype=object)

    def predict_single(self, xseq: Any) -> list[Any]:
        return self._fitted_tagger().tag(as_items(xseq))

    def predict_marginals(self, X: Any) -> Any:
        """An array of objects: for each item of each sequence, `{label: probability}`."""
        return np.array(self._apply(Model.marginals, read_items(X)), dtype=object)

    def predict_marginals_single(self, xseq: Any) -> list[dict[Any, float]]:
        return self._fitted_tagger().marginals(xseq)

    def score(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The share of items whose label is right. Each item has the weight of its sequence."""
        sequences = read_items(X)
        true = read_labels(y, sequences)
        check_some_examples(sum(map(len, true)))
        return weighted_share(items_right(true, self._apply(Model.tag, sequences)), sample_weight)

    def save(self, path: StrPath) -> None:
        """Write the model to a file that `skstruct.load` reads. The file holds no code."""
        model = self._fitted_tagger().model
        # Every model file has a seed, a history and so on, for which this model has no use.
        unused: Any = {"seed": 0}, [], 0, GuaranteeState(), {}
        files.save(path, self, Fitted(model.features, model.weights[:, None], *unused))

    def _set_fitted(self, fitted: Fitted) -> None:
        self._tagger = SequenceTagger(Model(fitted.task, fitted.weights[:, 0].astype(np.float64)))

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_tagger": None, "training_log_": None}
        if self._tagger is not None:
            model = self._tagger.model
            state["_fitted"] = schemas.FEATURE_LIST.dump(model.features), model.weights
        if self.training_log_ is not None:
            state["_log"] = pickles.dump_training_log(self.training_log_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if fitted := self.__dict__.pop("_fitted", None):
            features, weights = fitted
            self._tagger = SequenceTagger(Model(schemas.FEATURE_LIST.load(features), weights))
        if log := self.__dict__.pop("_log", None):
            self.training_log_ = pickles.load_training_log(log)

    @property
    def tagger_(self) -> SequenceTagger | None:
        """Like the other fitted attributes, it is `None` until there is a model."""
        if self._tagger is None and (path := self.model_filename) is not None:
            if is_crfsuite_model(path):
                self._tagger = SequenceTagger(Model.from_crfsuite(Path(path).read_bytes(), path))
            else:
                self._tagger = files.load_one_of([CRF.__name__], path, {}).tagger_
        return self._tagger

    @property
    def classes_(self) -> list[Any] | None:
        """The labels, in order of first sight."""
        return self._fact(lambda model: list(model.labels))

    @property
    def attributes_(self) -> list[str] | None:
        """The attributes that have a weight other than 0."""
        return self._fact(lambda model: list(model.attributes))

    @property
    def num_attributes_(self) -> int | None:
        return self._fact(lambda model: len(model.attributes))

    @property
    def state_features_(self) -> Pairs | None:
        """`{(attribute, label): weight}`."""
        return self._fact(lambda model: model.state_features)

    @property
    def transition_features_(self) -> Pairs | None:
        """`{(previous label, label): weight}`."""
        return self._fact(lambda model: model.transitions)

    @property
    def size_(self) -> int | None:
        """The number of bytes that the model takes in CRFsuite's format."""
        return self._fact(Model.size)

    def __sklearn_is_fitted__(self) -> bool:
        return self._tagger is not None or (
            self.model_filename is not None and Path(self.model_filename).exists()
        )

    def _fact(self, read: Callable[[Model], Fact]) -> Fact | None:
        return None if self.tagger_ is None else read(self.tagger_.model)

    def _fitted_tagger(self) -> SequenceTagger:
        if (tagger := self.tagger_) is None:
            raise NotFittedError("this CRF has no model yet; call fit, or give model_filename")
        return tagger

    def _apply(
        self, method: Callable[[Model, Sequences, Threads], Sequences], sequences: Sequences
    ) -> Sequences:
        tagger = self._fitted_tagger()
        with self._threads() as threads:
            results = method(tagger.model, sequences, threads)
        if sequences:  # programs go on to ask `tagger_` about the sequence just predicted
            tagger.set(sequences[-1])
        return results

    def _threads(self) -> Threads:
        return Threads(options.n_threads(self.n_jobs))


pickles.use_public_name(CRF, "skstruct.compat")
