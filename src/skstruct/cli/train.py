"""`skstruct train`, with a subcommand for each estimator."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from skstruct.cli import options
from skstruct.cli.interrupts import if_interrupted
from skstruct.cli.terminal import print_message

if TYPE_CHECKING:
    from skstruct.cli.adapters.base import FileAdapter
    from skstruct.estimators.checkpoints import Checkpoint

# Spelled out, because importing the engine would make --help slow.
_OBJECTIVES = "margin, slack, max-loss, conditional, generative, perceptron"
_SEARCHES = "exact, augmented, greedy, uniform, exhaustive"
_SOLVERS = "online, counting, lbfgs, subgradient, frank-wolfe, exponentiated"
_CARDINALITY = re.compile(r"([0-9]+)|([0-9]*):([0-9]*)")

app = Typer(help="Learn a model from annotated examples.")


def _choice(purpose: str, names: str) -> Any:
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
    objective: Annotated[str | None, _choice("The training objective", _OBJECTIVES)] = None
    search: Annotated[
        str | None, _choice("How training searches for high-scoring wrong outputs", _SEARCHES)
    ] = None
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME|FOLDER",
            help="A Hugging Face model, over which a small network learns. Needs skstruct[neural].",
        ),
    ] = None
    fine_tune: Annotated[bool, Option("--fine-tune", help="Train the encoder too.")] = False
    solver: Annotated[str | None, _choice("The optimisation algorithm", _SOLVERS)] = None
    epochs: Annotated[int | None, _count("The maximum number of passes over the data.")] = None
    restarts: Annotated[int | None, _count("Random starting points of each search.")] = None
    learning_rate: Annotated[float | None, _amount("The step size.")] = None
    l1: Annotated[float | None, _amount("The strength of L1 regularisation.")] = None
    l2: Annotated[float | None, _amount("The strength of L2 regularisation.")] = None
    pac_bayes: Annotated[
        bool,
        Option("--pac-bayes", help="Also find a PAC-Bayes bound, at some cost in accuracy."),
    ] = False
    delta: options.Delta = None
    resume: Annotated[
        bool, Option("--resume", help="Continue an interrupted run from MODEL.checkpoint.")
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
            "encoder": self.encoder,
            "fine_tune": self.fine_tune,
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

    def run(self, adapter: "FileAdapter", **own: Any) -> None:
        """Train and save. `own` holds the options that only this estimator has."""
        from skstruct.cli.cluster import connected

        if self.delta is not None and not self.pac_bayes:
            raise ValueError("--delta needs --pac-bayes")
        self._check_output(adapter)
        adapter.model.set_params(**self._parameters(own))._check_options(self.scheduler)
        with if_interrupted(self._suggest_resuming), connected(self.scheduler) as client:
            self._train_and_save(adapter, client)

    def _train_and_save(self, adapter: "FileAdapter", client: Any) -> None:
        from skstruct.cli.cluster import read_training
        from skstruct.cli.progress import describe_epoch, training_progress

        started = time.perf_counter()
        adapter, X, y = read_training(adapter, self.train, client)
        if y is not None:
            self._report(f"Read {adapter.describe((X, y))}.")
        dev = None if self.dev is None else adapter.read_gold(self.dev)
        model, checkpoint = adapter.model, self._checkpoint()
        if self.encoder is not None:
            self._report(f"Loading {self.encoder}. The first epoch includes encoding the texts.")
        elif notice := adapter.training_notice():
            self._report(notice)
        with training_progress(self.epochs, quiet=self.quiet) as show:
            model.fit(X, y, dev=dev, callback=show, checkpoint=checkpoint, client=client)
            metrics = {"epoch": model.best_epoch_, **adapter.best_epoch_metrics()}
            if dev is not None:
                metrics |= adapter.dev_metrics(dev)
                self._calibrate(model, dev)
        adapter.save(self.output)
        if self._has_checkpoint():
            Path(self._checkpoint_path).unlink(missing_ok=True)
        amount = f"{len(self.train):,} files" if y is None else f"{len(y):,} examples"
        self._report(f"Trained on {amount} in {time.perf_counter() - started:.1f} s.")
        self._report(f"Saved {describe_epoch(metrics)}")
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
        """If the development data does not allow it, the model is still saved."""
        self._report("Calibrating confidence.")
        try:
            model.calibrate(*dev)
        except ValueError as error:
            self._report(f"Confidence is not calibrated on {self.dev}: {error}.")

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


@app.command()
@options.grouped
def tag(
    *,
    training: Training,
    format: options.Format = None,
    column: options.Column = None,
    token_column: options.TokenColumn = None,
    sentence_column: options.SentenceColumn = None,
    scheme: options.Scheme = None,
    unknown: options.Unknown = None,
    miss_cost: options.MissCost = None,
    constraint: options.Constraints = None,
) -> None:
    """Learn to tag tokens, from CoNLL-U, columns, JSON Lines or CRFsuite's text format."""
    from skstruct import Tagger
    from skstruct.cli.adapters.tagger import TaggerAdapter

    flags: Any = {"format": format, "column": column, "unknown": unknown, "constraint": constraint}
    flags |= {"token_column": token_column, "sentence_column": sentence_column, "scheme": scheme}
    adapter = TaggerAdapter(Tagger(), encoding=training.encoding, **flags)
    with adapter.locating_errors():
        training.run(adapter, miss_cost=miss_cost)


@app.command()
@options.grouped
def spans(
    *,
    training: Training,
    format: options.Format = None,
    column: Annotated[
        str | None,
        Option(
            metavar="NAME|N[,...]",
            help="The columns of entity tags: one for each layer of nesting.  [default: the last]",
        ),
    ] = None,
    token_column: options.TokenColumn = None,
    sentence_column: options.SentenceColumn = None,
    scheme: options.Scheme = None,
    kind: Annotated[
        str | None, _choice("How spans may lie, if not as in TRAIN", "disjoint, nested, tiling")
    ] = None,
    max_width: Annotated[int | None, _count("The most tokens in a span.")] = None,
    miss_cost: options.MissCost = None,
) -> None:
    """Learn to find flat or nested spans, from text with offsets in JSON, or from entity tags."""
    from skstruct import SpanTagger
    from skstruct.cli.adapters.spans import SpanTaggerAdapter

    flags: Any = {"format": format, "column": column, "scheme": scheme}
    flags |= {"token_column": token_column, "sentence_column": sentence_column}
    adapter = SpanTaggerAdapter(SpanTagger(), encoding=training.encoding, **flags)
    with adapter.locating_warnings():
        training.run(adapter, kind=kind, max_width=max_width, miss_cost=miss_cost)


@app.command()
@options.grouped
def labels(
    *,
    training: Training,
    labels: options.Labels = None,
    cardinality: Annotated[
        str | None,
        Option(metavar="N|MIN:MAX", help="How many labels an example has: 2, 1:3, 1: or :3."),
    ] = None,
    no_pairs: Annotated[
        bool, Option("--no-pairs", help="Give no weights to pairs of labels.")
    ] = False,
    miss_cost: options.MissCost = None,
) -> None:
    """Learn to choose sets of labels, from ARFF, CSV or LIBSVM. With --encoder, from one text."""
    from skstruct import MultiLabel
    from skstruct.cli.adapters.multilabel import MultiLabelAdapter
    from skstruct.cli.adapters.texts import TextLabelAdapter

    sizes = None if cardinality is None else _size_range(cardinality)
    model = MultiLabel(cardinality=sizes, pairs=not no_pairs)
    kind = MultiLabelAdapter if training.encoder is None else TextLabelAdapter
    training.run(kind(model, encoding=training.encoding, labels=labels), miss_cost=miss_cost)


@app.command()
@options.grouped
def parse(
    *,
    training: Training,
    order: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=3,
            help="1 scores arcs; 2 adds siblings and grandparents; "
            "3 adds parts of three arcs, valency and crossings.",
        ),
    ] = None,
    unknown: options.Unknown = None,
) -> None:
    """Learn to parse sentences into dependency trees, from CoNLL-U."""
    from skstruct import Parser
    from skstruct.cli.adapters.parser import ParserAdapter

    training.run(ParserAdapter(Parser(), encoding=training.encoding, unknown=unknown), order=order)


def _size_range(text: str) -> int | tuple[int, int | None]:
    match = _CARDINALITY.fullmatch(text)
    if not match:
        raise BadParameter(f"{text!r} is not N or MIN:MAX", param_hint="'--cardinality'")
    exact, least, most = match.groups()
    return int(exact) if exact else (int(least or 0), int(most) if most else None)
