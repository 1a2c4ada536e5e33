"""What every kind of training shares: its options, and the way from files to a saved model."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from skstruct.cli import options
from skstruct.cli.interrupts import if_interrupted
from skstruct.cli.terminal import tell

if TYPE_CHECKING:
    from skstruct.cli.kinds.base import FileKind
    from skstruct.estimators.checkpoints import Checkpoint

# Spelled out, because importing the engine would make --help slow.
_OBJECTIVES = "margin, slack, max-loss, conditional, generative, perceptron"
_SEARCHES = "exact, augmented, greedy, uniform, exhaustive"
_SOLVERS = "online, counting, lbfgs, subgradient, frank-wolfe, exponentiated"


def _name(purpose: str, names: str) -> Any:
    return Option(metavar="NAME", help=f"{purpose}: {names}.")


def _count(help: str) -> Any:
    return Option(metavar="N", min=1, help=help)


def _amount(help: str) -> Any:
    return Option(metavar="X", min=0, help=help)


@dataclass(frozen=True, kw_only=True)
class Training:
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
    objective: Annotated[str | None, _name("What to minimise", _OBJECTIVES)] = None
    search: Annotated[str | None, _name("How to find candidates", _SEARCHES)] = None
    solver: Annotated[str | None, _name("How weights move", _SOLVERS)] = None
    epochs: Annotated[int | None, _count("The most passes over the examples.")] = None
    restarts: Annotated[int | None, _count("Candidates that a randomized search draws.")] = None
    learning_rate: Annotated[float | None, _amount("The size of the steps.")] = None
    l1: Annotated[float | None, _amount("The penalty on the sum of absolute weights.")] = None
    l2: Annotated[float | None, _amount("The penalty on the sum of squared weights.")] = None
    pac_bayes: Annotated[
        bool,
        Option("--pac-bayes", help="Also find a PAC-Bayes bound, at some cost in accuracy."),
    ] = False
    delta: options.Delta = None
    resume: Annotated[
        bool, Option("--resume", help="Go on from MODEL.checkpoint, which a broken run leaves.")
    ] = False
    threads: options.Threads = 1
    scheduler: options.Scheduler = None
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0
    encoding: options.Encoding = None
    quiet: options.Quiet = False

    def _parameters(self, own: dict[str, Any]) -> dict[str, Any]:
        """The options that were given, under the estimator's names for them."""
        parameters = {
            "objective": self.objective,
            "search": self.search,
            "solver": self.solver,
            "max_iter": self.epochs,
            "n_restarts": self.restarts,
            "learning_rate": self.learning_rate,
            "l1": self.l1,
            "l2": self.l2,
            "pac_bayes": self.pac_bayes,
            "pac_bayes_delta": self.delta,
            "n_jobs": self.threads,
            "random_state": self.seed,
            **own,
        }
        return {name: value for name, value in parameters.items() if value is not None}

    def run(self, kind: "FileKind", **own: Any) -> None:
        """Train and save. `own` holds the options that only this kind of estimator has."""
        from skstruct.cli.cluster import connected

        if self.delta is not None and not self.pac_bayes:
            raise ValueError("--delta needs --pac-bayes")
        self._check_output(kind)
        with if_interrupted(self._suggest_resuming), connected(self.scheduler) as client:
            self._train_and_save(kind, own, client)

    def _train_and_save(self, kind: "FileKind", own: dict[str, Any], client: Any) -> None:
        from skstruct.cli.cluster import read_training
        from skstruct.cli.progress import describe_epoch, training_progress

        started = time.perf_counter()
        kind, X, y = read_training(kind, self.train, client)
        dev = None if self.dev is None else kind.read_gold(self.dev)
        model = kind.model.set_params(**self._parameters(own))
        checkpoint = self._checkpoint()
        if preparation := kind.preparation():
            self._tell(preparation)
        with training_progress(self.epochs, quiet=self.quiet) as show:
            model.fit(X, y, dev=dev, callback=show, checkpoint=checkpoint, client=client)
            figures = {"epoch": model.best_epoch_, **kind.kept_figures()}
            if dev is not None:
                figures |= kind.dev_figures(dev)
                self._calibrate(model, dev)
        kind.save(self.output)
        if self._has_checkpoint():
            Path(self._checkpoint_path).unlink(missing_ok=True)
        amount = f"{len(self.train):,} files" if y is None else f"{len(y):,} examples"
        self._tell(f"Trained on {amount} in {time.perf_counter() - started:.1f} s.")
        self._tell(f"Saved {describe_epoch(figures)}")
        if self.pac_bayes:
            print(model.certificate_)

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
            self._tell(f"There is no {path}, so training starts afresh.")
        if not self.resume and self._has_checkpoint():
            self._tell(f"Starting afresh. With --resume, training would go on from {path}.")
        return Checkpoint(
            None if is_stream(self.output) else path,
            resume=self.resume,
            on_resume=lambda epoch: self._tell(f"Resuming from {path}, after epoch {epoch}."),
        )

    def _suggest_resuming(self) -> None:
        if self._has_checkpoint():
            tell(f"Interrupted. To go on from {self._checkpoint_path}, run again with --resume.")

    def _calibrate(self, model: Any, dev: tuple[Any, Any]) -> None:
        """Unsuitable development data must not cost the user the trained model."""
        self._tell("Calibrating confidence.")
        try:
            model.calibrate(*dev)
        except ValueError as error:
            self._tell(f"Confidence is not calibrated on {self.dev}: {error}.")

    def _tell(self, message: str) -> None:
        if not self.quiet:
            tell(message)

    def _check_output(self, kind: "FileKind") -> None:
        from skstruct.formats.errors import STANDARD_STREAM
        from skstruct.formats.output import check_output

        if self.output == STANDARD_STREAM:
            raise ValueError("-o must name a file; a model cannot go to standard output")
        inputs = list(filter(None, (*self.train, self.dev, *map(kind.side_file, self.train))))
        check_output(self.output, inputs=inputs)
        if self._has_checkpoint():
            check_output(self._checkpoint_path, inputs=inputs)
