"""What the `train` commands share: their options, and the run from reading to saving."""

import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from skstruct.cli import options
from skstruct.cli.interrupts import if_interrupted
from skstruct.cli.terminal import print_message
from skstruct.progress import bar, is_drawing
from skstruct.wording import counted

if TYPE_CHECKING:
    from skstruct.cli.adapters.files import FileAdapter
    from skstruct.estimators.checkpoints import Checkpoint

# Spelled out, because importing the engine would make --help slow.
_OBJECTIVES = "margin, slack, max-loss, conditional, generative, perceptron"
_SEARCHES = "exact, augmented, greedy, uniform, exhaustive"
_SOLVERS = "online, counting, lbfgs, subgradient, frank-wolfe, exponentiated"


def choice(purpose: str, names: str) -> Any:
    return Option(metavar="NAME", help=f"{purpose}: {names}.")


def count(help: str) -> Any:
    return Option(metavar="N", min=1, help=help)


def _amount(help: str) -> Any:
    return Option(metavar="X", min=0, help=help)


_MOST_CALIBRATED = 2**26  # weights, counting the absent ones: calibration adds noise to each


@dataclass(frozen=True, kw_only=True)
class BasicTraining:
    """The options of every `train` command. `None` leaves the choice to the estimator."""

    train: Annotated[
        list[str], Argument(metavar="TRAIN...", help="Files of examples, or - for standard input.")
    ]
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The file to write.")]
    dev: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Examples to choose the best epoch and calibrate confidence on."
        ),
    ] = None
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME|FOLDER",
            help="A Hugging Face model, over which a small network learns. Needs skstruct[neural].",
        ),
    ] = None
    fine_tune: Annotated[bool, Option("--fine-tune", help="Train the encoder too.")] = False
    epochs: Annotated[int | None, count("The maximum number of passes over the data.")] = None
    resume: Annotated[
        bool, Option("--resume", help="Continue an interrupted run from MODEL.checkpoint.")
    ] = False
    threads: options.Threads = 1
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0
    encoding: options.Encoding = None
    quiet: options.Quiet = False

    def run(self, adapter: "FileAdapter", **own: Any) -> None:
        """Train and save. `own` holds the options that only this estimator has."""
        self._prepare(adapter, own)
        with if_interrupted(self._suggest_resuming):
            self._train_and_save(adapter, None)

    def _prepare(self, adapter: "FileAdapter", own: dict[str, Any]) -> None:
        """Set the options that were given, under the estimator's names for them."""
        self._check_output(adapter)
        parameters = {
            "encoder": self.encoder,
            "fine_tune": self.fine_tune,
            "max_iter": self.epochs,
            "n_jobs": self.threads,
            "random_state": self.seed,
            **own,
        }
        adapter.model.set_params(
            **{name: value for name, value in parameters.items() if value is not None}
        )

    def _train_and_save(self, adapter: "FileAdapter", client: Any) -> None:
        from skstruct.cli.cluster import read_training
        from skstruct.cli.progress import progress
        from skstruct.linear.training import describe_epoch

        started = time.perf_counter()
        with progress(quiet=self.quiet):
            adapter, X, y = read_training(adapter, self.train, client)
        description = None if y is None else adapter.describe((X, y))
        if description:
            self._report(f"Read {description}.")
        dev = None if self.dev is None else adapter.read_gold(self.dev)
        model, checkpoint = adapter.model, self._checkpoint()
        if self.encoder is not None:
            self._report(f"Loading {self.encoder}. The first epoch includes encoding the texts.")
        elif notice := adapter.training_notice():
            self._report(notice)
        with progress(quiet=self.quiet):
            show = None if is_drawing() else lambda record: self._report(describe_epoch(record))
            cluster = {} if client is None else {"client": client}
            model.fit(X, y, dev=dev, callback=show, checkpoint=checkpoint, **cluster)
            metrics = {"epoch": model.best_epoch_, **adapter.best_epoch_metrics()}
            if dev is not None:
                metrics |= adapter.dev_metrics(dev)
                self._calibrate(model, dev)
        adapter.remember_sources(self.train, self.dev, description)
        adapter.save(self.output)
        if self._has_checkpoint():
            Path(self._checkpoint_path).unlink(missing_ok=True)
        amount = f" on {counted(len(self.train), 'file')}" if y is None else ""
        self._report(f"Trained{amount} in {time.perf_counter() - started:.1f} s.")
        self._report(f"Saved {describe_epoch(metrics)}")

    @property
    def _checkpoint_path(self) -> str:
        return f"{self.output}.checkpoint"

    def _has_checkpoint(self) -> bool:
        return os.path.isfile(self._checkpoint_path)  # noqa: PTH113 (its name may be too long)

    def _checkpoint(self) -> "Checkpoint":
        from skstruct.estimators.checkpoints import Checkpoint
        from skstruct.formats.output import is_stream

        path = self._checkpoint_path
        if self.resume and not self._has_checkpoint():
            self._report(f"There is no {path}, so training starts afresh.")
        if not self.resume and self._has_checkpoint():
            self._report(f"Starting afresh. With --resume, training would continue from {path}.")
        return Checkpoint(
            None if is_stream(self.output) else path,
            resume=self.resume,
            on_resume=lambda epoch: self._report(f"Resuming from {path}, after epoch {epoch}."),
        )

    def _suggest_resuming(self) -> None:
        if self._has_checkpoint():
            print_message(
                f"Interrupted. To continue from {self._checkpoint_path}, run again with --resume."
            )

    def _calibrate(self, model: Any, dev: tuple[Any, Any]) -> None:
        """Prepare for `predict --confidence`, if the model offers that."""

    def _report(self, message: str) -> None:
        if not self.quiet:
            print_message(message)

    def _check_output(self, adapter: "FileAdapter") -> None:
        from skstruct.formats.errors import STANDARD_STREAM
        from skstruct.formats.output import check_output

        if self.output == STANDARD_STREAM:
            raise ValueError("-o must name a file; a model cannot go to standard output")
        companions = map(adapter.companion_file, self.train)
        inputs = [path for path in (*self.train, self.dev, *companions) if path]
        check_output(self.output, inputs=inputs)
        if self._has_checkpoint():
            check_output(self._checkpoint_path, inputs=inputs)


@dataclass(frozen=True, kw_only=True)
class Training(BasicTraining):
    """With the options of the estimators that the engine trains as one model."""

    objective: Annotated[str | None, choice("The training objective", _OBJECTIVES)] = None
    search: Annotated[
        str | None, choice("How training searches for high-scoring wrong outputs", _SEARCHES)
    ] = None
    solver: Annotated[str | None, choice("The optimisation algorithm", _SOLVERS)] = None
    restarts: Annotated[int | None, count("Random starting points of each search.")] = None
    learning_rate: Annotated[float | None, _amount("The step size.")] = None
    l1: Annotated[float | None, _amount("The strength of L1 regularisation.")] = None
    l2: Annotated[float | None, _amount("The strength of L2 regularisation.")] = None
    pac_bayes: Annotated[
        bool,
        Option("--pac-bayes", help="Also find a PAC-Bayes bound, at some cost in accuracy."),
    ] = False
    delta: options.Delta = None
    scheduler: options.Scheduler = None

    def run(self, adapter: "FileAdapter", **own: Any) -> None:
        from skstruct.cli.cluster import connected

        if self.delta is not None and not self.pac_bayes:
            raise ValueError("--delta needs --pac-bayes")
        parameters = {
            "objective": self.objective,
            "search": self.search,
            "solver": self.solver,
            "n_restarts": self.restarts,
            "learning_rate": self.learning_rate,
            "l1": self.l1,
            "l2": self.l2,
            "pac_bayes": self.pac_bayes,
            "pac_bayes_delta": self.delta,
        }
        self._prepare(adapter, parameters | own)
        adapter.model._check_options(self.scheduler)
        with if_interrupted(self._suggest_resuming), connected(self.scheduler) as client:
            self._train_and_save(adapter, client)
        if self.pac_bayes:
            print(adapter.model.certificate_)

    def _calibrate(self, model: Any, dev: tuple[Any, Any]) -> None:
        """If the development data does not allow it, the model is still saved."""
        from skstruct.linear.sparse_weights import SparseWeights

        weights = vars(model).get("_weights")
        if isinstance(weights, SparseWeights) and math.prod(weights.shape) > _MOST_CALIBRATED:
            self._report("Confidence is not calibrated, since so many weights would take too long.")
            return
        self._report("Calibrating confidence.")
        try:
            with bar("calibrating"):
                model.calibrate(*dev)
        except (ValueError, MemoryError) as error:
            self._report(f"Confidence is not calibrated on {self.dev}: {error}.")
