"""`skstruct predict`."""

from typing import Annotated

from typer import Argument, Option

from skstruct.cli import options
from skstruct.cli.terminal import print_data


def predict(
    model: options.Model,
    source: Annotated[
        str, Argument(metavar="INPUT", help="The examples, or - for standard input.")
    ],
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="The file to write; - is standard output."),
    ] = "-",
    scores: Annotated[
        bool, Option("--scores", help="For label sets: write CSV of each label's score instead.")
    ] = False,
    marginals: Annotated[
        bool, Option("--marginals", help="Write JSON Lines with each choice's probability.")
    ] = False,
    k_best: Annotated[
        int | None, Option(metavar="N", min=1, help="Write JSON Lines with the N best outputs.")
    ] = None,
    confidence: Annotated[
        bool,
        Option("--confidence", help="Write JSON Lines with the chance that each choice is right."),
    ] = False,
    draw: Annotated[bool, Option("--draw", help="For parsers: draw each tree instead.")] = False,
    constraint: options.Constraints = None,
    format: options.Format = None,
    column: options.Column = None,
    labels: options.Labels = None,
    encoding: options.Encoding = None,
    threads: options.Threads = 1,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Write the input again, with predictions filled in."""
    from skstruct.cli.cluster import predicting_on
    from skstruct.cli.kinds import load_for_files
    from skstruct.cli.progress import compile_notice
    from skstruct.formats.errors import STANDARD_STREAM
    from skstruct.formats.output import atomic_text, check_output

    if output != STANDARD_STREAM:
        check_output(output, inputs=filter(None, (model, source, labels)))
    kind = load_for_files(
        model,
        threads=threads,
        encoding=encoding,
        column=column,
        format=format,
        labels=labels,
        constraint=constraint,
        scores=scores,
        marginals=marginals,
        k_best=k_best,
        confidence=confidence,
        draw=draw,
    )
    with compile_notice(quiet=quiet), predicting_on(scheduler, kind):
        if output == STANDARD_STREAM:
            print_data(kind.predictions(source))
        else:
            with atomic_text(output) as stream:
                stream.writelines(kind.predictions(source))
