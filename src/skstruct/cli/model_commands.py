"""The commands that use a saved model: `predict`, `evaluate`, `certify` and `inspect`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import skstruct
from skstruct.cli import options
from skstruct.cli.reports import print_report
from skstruct.cli.terminal import print_data, print_table

if TYPE_CHECKING:
    from skstruct.cli.adapters.files import FileAdapter

_FORMS_ALONE = "Here the parser had the word forms alone, and tagged them itself."
_OWN_TAGS = "Here the parser had any tags in the file; for untagged text, use --predicted-tags."


@dataclass(frozen=True, kw_only=True)
class _Shared:
    """The options of every command that runs a model on a file."""

    format: options.Format = None
    column: options.Column = None
    token_column: options.TokenColumn = None
    sentence_column: options.SentenceColumn = None
    scheme: options.Scheme = None
    labels: options.Labels = None
    encoder: Annotated[
        str | None,
        Option(
            metavar="FOLDER",
            help="Where the model's encoder is.  [default: as in training]",
        ),
    ] = None
    encoding: options.Encoding = None
    threads: options.Threads = 1
    quiet: options.Quiet = False

    @contextmanager
    def load(
        self,
        model: str,
        scheduler: str | None,
        only_predicts: bool = False,
        bars: bool = True,
        **own: Any,
    ) -> Iterator["FileAdapter"]:
        """Load a model with these flags and the command's own, on the cluster if there is one."""
        from skstruct.cli.adapters import load_for_files
        from skstruct.cli.cluster import predicting_on
        from skstruct.cli.progress import progress

        flags = {name: value for name, value in asdict(self).items() if name != "quiet"}
        load = skstruct.load_predictor if only_predicts and scheduler is None else skstruct.load
        adapter = load_for_files(model, load, **flags, **own)
        with progress(quiet=self.quiet, bars=bars), predicting_on(scheduler, adapter):
            yield adapter


@options.grouped
def predict(
    model: options.Model,
    source: Annotated[
        str, Argument(metavar="INPUT", help="The examples, or - for standard input.")
    ],
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The file to write; - is standard output."),
    ] = "-",
    text: Annotated[
        bool,
        Option(
            "--text",
            help="The input is raw text. Except for an annotator, each line is an example.",
        ),
    ] = False,
    scores: Annotated[
        bool, Option("--scores", help="For label sets: write CSV of each label's score instead.")
    ] = False,
    probabilities: Annotated[
        bool,
        Option(
            "--probabilities",
            help="For label sets: write JSON Lines with each label's calibrated probability.",
        ),
    ] = False,
    marginals: Annotated[
        bool, Option("--marginals", help="Write JSON Lines with each choice's probability.")
    ] = False,
    k_best: Annotated[
        int | None, Option(metavar="N", min=1, help="Write JSON Lines with the N best outputs.")
    ] = None,
    confidence: Annotated[
        bool,
        Option(
            "--confidence", help="Write JSON Lines with the probability that each choice is right."
        ),
    ] = False,
    least_certain: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Write JSON for the N examples that are least certain."),
    ] = None,
    draw: Annotated[
        bool,
        Option(
            "--draw", help="Draw trees or highlight entities instead; as HTML with -o FILE.html."
        ),
    ] = False,
    constraint: options.Constraints = None,
    scheduler: options.Scheduler = None,
    *,
    shared: _Shared,
) -> None:
    """Write the input again, with predictions filled in."""
    from skstruct.formats.errors import STANDARD_STREAM
    from skstruct.formats.output import atomic_text, check_output

    if output != STANDARD_STREAM:
        check_output(output, inputs=filter(None, (model, source, shared.labels)))
    with shared.load(
        model,
        scheduler,
        only_predicts=True,
        bars=output != STANDARD_STREAM or not sys.stdout.isatty(),  # they would draw over it
        constraint=constraint,
        scores=scores,
        probabilities=probabilities,
        marginals=marginals,
        k_best=k_best,
        confidence=confidence,
        draw=draw,
        text=text,
        least_certain=least_certain,
    ) as adapter:
        if output == STANDARD_STREAM:
            print_data(adapter.predictions(source, output))
        else:
            with atomic_text(output) as stream:
                stream.writelines(adapter.predictions(source, output))


@options.grouped
def evaluate(
    model: options.Model,
    gold: Annotated[
        str, Argument(metavar="GOLD", help="Annotated examples, or - for standard input.")
    ],
    as_json: options.Json = False,
    errors: Annotated[
        bool, Option("--errors", help="For tags and spans: list each mistake, with its line.")
    ] = False,
    confusion: Annotated[
        bool, Option("--confusion", help="For tags and spans: show the confusion matrix.")
    ] = False,
    predicted_tags: options.PredictedTags = False,
    constraint: options.Constraints = None,
    unknown: options.Unknown = None,
    scheduler: options.Scheduler = None,
    *,
    shared: _Shared,
) -> None:
    """Score a model on annotated examples."""
    flags: dict[str, Any] = {
        "constraint": constraint,
        "predicted_tags": predicted_tags,
        "unknown": unknown,
    }
    with shared.load(model, scheduler, errors=errors, confusion=confusion, **flags) as adapter:
        report = adapter.report(gold)
    if as_json:
        print(json.dumps(report))
    else:
        print_report(report)


@options.grouped
def certify(
    model: options.Model,
    held_out: Annotated[
        str | None,
        Argument(
            metavar="[HELD_OUT]",
            help="Annotated examples that the model never saw, or - for standard input. "
            "Without them, show the bound that train --pac-bayes found.",
        ),
    ] = None,
    delta: options.Delta = None,
    binary: Annotated[
        bool,
        Option(
            "--binary", help="Bound the share of examples with any mistake (parsers: in heads)."
        ),
    ] = False,
    entities: Annotated[
        bool, Option("--entities", help="Bound 1 minus the entity F1 of an example.")
    ] = False,
    allow_repeats: Annotated[
        bool,
        Option("--allow-repeats", help="Accept repeated inputs, if they recur only by chance."),
    ] = False,
    as_json: options.Json = False,
    predicted_tags: options.PredictedTags = False,
    unknown: options.Unknown = None,
    *,
    shared: _Shared,
) -> None:
    """Bound a model's error rate on new examples."""
    if binary and entities:
        raise ValueError("--binary and --entities are different measures; give one")
    if held_out is None:
        has_flags = binary or entities or allow_repeats or predicted_tags or delta is not None
        certificate = _saved_certificate(model, has_flags=has_flags)
    else:
        choices: dict[str, Any] = {} if delta is None else {"delta": delta}
        measure = "binary" if binary else "entities" if entities else "part-wise"
        with shared.load(model, None, predicted_tags=predicted_tags, unknown=unknown) as adapter:
            certificate = _certifiable(adapter.model, model).certify(
                *adapter.read_gold(held_out),
                measure=measure,
                allow_repeats=allow_repeats,
                **choices,
            )
    report = {**asdict(certificate), "statement": str(certificate)}
    if certificate.unit.endswith("heads") and held_out is not None:
        report["predicted_tags"] = predicted_tags
        report["statement"] += f" {_FORMS_ALONE if predicted_tags else _OWN_TAGS}"
    print(json.dumps(report) if as_json else report["statement"])


def _certifiable(model: Any, path: str) -> Any:
    if not hasattr(model, "certify"):
        raise ValueError(f"{path}: certify does not apply to the estimator {type(model).__name__}")
    return model


def _saved_certificate(path: str, *, has_flags: bool) -> Any:
    from skstruct.cli.adapters import load_adapter

    certificate = _certifiable(load_adapter(path).model, path).certificate_
    if certificate is None:
        raise ValueError(f"{path}: the model holds no bound; give HELD_OUT, or train --pac-bayes")
    if has_flags:
        flags = "--predicted-tags, --allow-repeats, --entities, --delta and --binary"
        raise ValueError(f"{flags} need HELD_OUT; a saved bound cannot be changed")
    return certificate


def inspect(
    model: options.Model,
    top: Annotated[int, Option(metavar="N", min=0, help="How many weights each table shows.")] = 20,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Show the weights of this label alone.")
    ] = None,
) -> None:
    """Show what a model is, what it learned from, its settings and its largest weights."""
    from skstruct.cli.adapters import load_adapter

    adapter = load_adapter(model)
    tables = adapter.weights()
    if label is not None and not tables:
        raise ValueError(f"{model}: --label does not apply to a {type(adapter.model).__name__}")
    if label is not None and not any(label in table.labels for table in tables):
        raise ValueError(f"{model}: the model has no label {label!r}")
    facts = adapter.opening() | adapter.summary()
    print_table([(name, _as_text(value)) for name, value in facts.items()])
    for table in tables:
        if rows := table.largest(top, label):
            print()
            print_table([(*table.headings, "weight"), *rows])


def _as_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
