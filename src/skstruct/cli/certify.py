"""`skstruct certify`."""

import json
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from skstruct.cli import options

_FORMS_ALONE = "Here the parser had the word forms alone, and tagged them itself."
_OWN_TAGS = "Here the parser had any tags in the file; for untagged text, use --predicted-tags."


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
    allow_repeats: Annotated[
        bool,
        Option("--allow-repeats", help="Vouch that inputs are so few that they recur by chance."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    predicted_tags: options.PredictedTags = False,
    format: options.Format = None,
    column: options.Column = None,
    labels: options.Labels = None,
    encoding: options.Encoding = None,
    threads: options.Threads = 1,
    quiet: options.Quiet = False,
) -> None:
    """Bound a model's rate of mistakes on new examples."""
    from skstruct.cli.kinds import load_for_files
    from skstruct.cli.progress import compile_notice

    if held_out is None:
        has_choices = binary or allow_repeats or predicted_tags or delta is not None
        certificate = _saved_certificate(model, has_choices=has_choices)
    else:
        kind = load_for_files(
            model,
            threads=threads,
            encoding=encoding,
            format=format,
            column=column,
            labels=labels,
            predicted_tags=predicted_tags,
        )
        choices: dict[str, Any] = {} if delta is None else {"delta": delta}
        with compile_notice(quiet=quiet):
            measure = "binary" if binary else "part-wise"
            certificate = kind.model.certify(
                *kind.read_gold(held_out), measure=measure, allow_repeats=allow_repeats, **choices
            )
    report = {**asdict(certificate), "statement": str(certificate)}
    if certificate.unit == "heads" and held_out is not None:
        report["predicted_tags"] = predicted_tags
        report["statement"] += f" {_FORMS_ALONE if predicted_tags else _OWN_TAGS}"
    print(json.dumps(report) if as_json else report["statement"])


def _saved_certificate(path: str, *, has_choices: bool) -> Any:
    from skstruct.cli.kinds import load_kind

    certificate = load_kind(path).model.certificate_
    if certificate is None:
        raise ValueError(f"{path}: the model holds no bound; give HELD_OUT, or train --pac-bayes")
    if has_choices:
        flags = "--predicted-tags, --allow-repeats, --delta and --binary"
        raise ValueError(f"{flags} need HELD_OUT; a saved bound cannot be changed")
    return certificate
