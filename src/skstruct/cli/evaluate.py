"""`skstruct evaluate`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from skstruct.cli import options
from skstruct.cli.terminal import print_table

_FIGURES = ("precision", "recall", "f1", "support")


def evaluate(
    model: options.Model,
    gold: Annotated[
        str, Argument(metavar="GOLD", help="Annotated examples, or - for standard input.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    predicted_tags: options.PredictedTags = False,
    constraint: options.Constraints = None,
    format: options.Format = None,
    column: options.Column = None,
    labels: options.Labels = None,
    encoding: options.Encoding = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Measure a model against annotated examples."""
    from skstruct.cli.cluster import predicting_on
    from skstruct.cli.kinds import load_for_files
    from skstruct.cli.progress import compile_notice

    kind = load_for_files(
        model,
        threads=threads,
        encoding=encoding,
        format=format,
        column=column,
        labels=labels,
        constraint=constraint,
        predicted_tags=predicted_tags,
    )
    with compile_notice(quiet=quiet), predicting_on(scheduler, kind):
        report = kind.report(gold)
    if as_json:
        print(json.dumps(report))
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    """The overall measures, then a table for each breakdown by label."""
    breakdowns = {title: rows for title, rows in report.items() if isinstance(rows, dict)}
    print_table([item for item in report.items() if item[0] not in breakdowns])
    for title, by_label in sorted(breakdowns.items()):
        rows = [(label, *map(figures.get, _FIGURES)) for label, figures in by_label.items()]
        print()
        print_table([(title, *_FIGURES), *rows])
