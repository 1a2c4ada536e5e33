"""Keeping the progress of a fit in a file, and going on from it."""

import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, Any

import skstruct
from skstruct.compiled.arrays import Floats
from skstruct.estimators.digests import content_of, digest
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.model_file import read_model, write_model
from skstruct.formats.output import check_output
from skstruct.linear.solvers import Run, State
from skstruct.linear.solvers.protocol import alike
from skstruct.linear.sparse_weights import SparseWeights
from skstruct.linear.training import Progress
from skstruct.validation.checks import describe, require

if TYPE_CHECKING:
    from skstruct.estimators.fitting import Dev, TrainingSet

_WORK_PER_WRITE = 10  # writing takes at most about a tenth of the time
_OPTIONS_WITHOUT_EFFECT = ("n_jobs", "verbose", "warm_start")
_SOLVER = "solver: "  # begins the names of a solver's arrays


class Checkpoint:
    """The file of one fit, which may have several runs of a solver. Without a path, none is kept.

    A file that is there is continued, or replaced if `resume` is false. `on_resume` is told how
    many epochs it holds, once it is known to be this fit's.
    """

    def __init__(
        self,
        path: StrPath | None,
        *,
        resume: bool = True,
        on_resume: Callable[[int], object] = lambda n_epochs: None,
    ) -> None:
        self._path, self._resume, self._on_resume = path, resume, on_resume
        self._digests: dict[str, str] = {}
        self._runs: list[Progress] = []
        self._found_digests: dict[str, str] = {}
        self._found_runs: list[Progress] = []
        self._found_state: State = {}  # of the last of those
        self._next_write, self._has_warned = -math.inf, False

    @staticmethod
    def at(place: "StrPath | Checkpoint | None") -> "Checkpoint":
        if isinstance(place, Checkpoint):
            return place
        if place is not None:
            is_path = isinstance(place, str | os.PathLike)
            require(is_path, f"checkpoint must be a path, not {describe(place)}")
            check_output(place)
        return Checkpoint(place)

    def open(self, model: Any) -> None:
        """Read the file, and check what can be checked before any work is spent on the data."""
        if self._path is None:
            return
        is_repeatable = isinstance(model.random_state, Integral)
        require(is_repeatable, "a checkpoint needs a whole number as random_state")
        if self._resume and os.path.isfile(self._path):  # noqa: PTH113 (it never raises)
            self._read(self._path)
        options = model.get_params(deep=False)
        self._match(
            {
                "the version of skstruct": skstruct.__version__,
                "the estimator": type(model).__name__,
                **{name: options[name] for name in options if name not in _OPTIONS_WITHOUT_EFFECT},
            }
        )

    def match_data(
        self,
        examples: "TrainingSet",
        importances: Floats | None,
        start: Floats | None,
        dev: "Dev | None",
    ) -> None:
        """Refuse a file that was written for other data."""
        if self._path is None:
            return
        if examples.encoder_fingerprint:
            self._match({"the encoder": examples.encoder_fingerprint})
        digests = examples.gather(lambda problem: digest(content_of(problem)))
        self._match(
            {
                "the model to start from": start,
                "the number of workers": len(digests),
                "the training data": digests,
                "sample_weight": importances,
                "the development data": dev and (content_of(dev.problem), dev.truths),
            }
        )
        if self._found_runs:
            self._on_resume(sum(len(progress.history) for progress in self._found_runs))

    def begin(self, run: Run) -> Progress:
        """Put the fit's next run where the file left it, and return its progress."""
        self._runs.append(self._restore(run) if self._found_runs else Progress())
        return self._runs[-1]

    def keep(self, run: Run) -> None:
        """Write the file after an epoch, unless the last write was too recent."""
        if self._path is not None and time.perf_counter() >= self._next_write:
            self._write(self._path, run)

    def _match(self, facts: dict[str, Any]) -> None:
        for name, fact in facts.items():
            self._digests[name] = digest(fact)
            if self._found_runs and self._found_digests.get(name) != self._digests[name]:
                raise self._refusal(f"the checkpoint is of another run: {name} differs")

    def _write(self, path: StrPath, run: Run) -> None:
        started = time.perf_counter()
        state = {} if self._runs[-1].is_finished else run.state()
        arrays = {_SOLVER + name: array for name, array in state.items()}
        runs = [_as_plain(progress, str(i), arrays) for i, progress in enumerate(self._runs)]
        try:
            write_model(path, {"digests": self._digests, "runs": runs}, arrays, "checkpoint")
        except (OSError, FormatError, MemoryError) as error:
            self._warn(error)
        ended = time.perf_counter()
        self._next_write = ended + _WORK_PER_WRITE * (ended - started)

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:
            self._has_warned = True
            cause = getattr(error, "strerror", None) or getattr(error, "cause", "not enough memory")
            warnings.warn(
                f"the checkpoint {self._path} could not be written ({cause}); training goes on",
                stacklevel=2,
            )

    def _read(self, path: StrPath) -> None:
        try:
            header, arrays = read_model(path, "checkpoint")
        except FormatError as error:
            raise self._refusal(error.cause) from error
        with self._validating():
            self._found_digests = dict(header["digests"])
            self._found_runs = [_as_progress(plain, arrays) for plain in header["runs"]]
            require(self._found_runs, "it holds no run")
        self._found_state = {name.removeprefix(_SOLVER): arrays[name] for name in arrays}

    def _restore(self, run: Run) -> Progress:
        progress = self._found_runs.pop(0)
        with self._validating():
            if progress.best_weights is not None:
                alike(progress.best_weights, run.weights())
            if not progress.is_finished:
                state, self._found_state = self._found_state, {}
                run.restore(state)
        return progress

    @contextmanager
    def _validating(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise self._refusal(f"the checkpoint is not valid: {cause}") from error

    def _refusal(self, cause: str) -> FormatError:
        assert self._path is not None
        return FormatError(self._path, f"{cause}; to start afresh, remove it")


def _as_plain(progress: Progress, name: str, arrays: State) -> dict[str, Any]:
    """Weights go into `arrays` as they are: a model's packing of zeros would lose their signs."""
    best: Any = progress.best_weights
    sparse = {"width": best.cells.width} if isinstance(best, SparseWeights) else {}
    if sparse:
        arrays |= {f"{name} {key}": array for key, array in best.dump().items()}
    elif best is not None:
        arrays[name] = best
    return sparse | {
        "history": [list(record.items()) for record in progress.history],  # keeps their order
        "best_weights": None if progress.best_weights is None else name,
        "best_epoch": progress.best_epoch,
        "is_finished": progress.is_finished,
    }


def _as_progress(plain: dict[str, Any], arrays: State) -> Progress:
    history, name = list(map(dict, plain["history"])), plain["best_weights"]
    for record in history:
        is_numeric = {type(value) for value in record.values()} <= {int, float}
        require(is_numeric and "seconds" in record, "the history is wrong")
    require(name is not None or not plain["is_finished"], "the weights are missing")
    weights: Any = None
    if "width" in plain:
        stored = {key: arrays.pop(f"{name} {key}") for key in ("counts", "columns", "values")}
        weights = SparseWeights.load(stored, len(stored["counts"]), int(plain["width"]))
    elif name is not None:
        weights = arrays.pop(name)
    return Progress(history, weights, int(plain["best_epoch"]), bool(plain["is_finished"]))
