"""`skstruct train`, with a command for each kind of model."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from skstruct.cli import options
from skstruct.cli.training import Training

app = typer.Typer(help="Learn a model from annotated examples.")

_CARDINALITY = re.compile(r"([0-9]+)|([0-9]*):([0-9]*)")


def _training_command(function: Callable[..., None]) -> Callable[..., None]:
    """Register `function(training, *, own options)`, taking the options of `Training` as well."""
    shared = inspect.signature(Training).parameters
    _, *own = inspect.signature(function).parameters.values()

    @functools.wraps(function)
    def command(**given: Any) -> None:
        training = Training(**{name: given.pop(name) for name in shared})
        function(training, **given)

    command.__signature__ = inspect.Signature([*shared.values(), *own])  # type: ignore[attr-defined]
    return app.command()(command)


@_training_command
def tag(
    training: Training,
    *,
    format: options.Format = None,
    column: options.Column = None,
    miss_cost: options.MissCost = None,
    constraint: options.Constraints = None,
) -> None:
    """Learn to tag tokens, from CoNLL-U, a column file or CRFsuite's text format."""
    from skstruct import Tagger
    from skstruct.cli.kinds.tags import Tags

    kind = Tags(
        Tagger(), encoding=training.encoding, format=format, column=column, constraint=constraint
    )
    with kind.places.naming_lines():
        training.run(kind, miss_cost=miss_cost)


@_training_command
def labels(
    training: Training,
    *,
    labels: options.Labels = None,
    cardinality: Annotated[
        str | None,
        typer.Option(metavar="N|MIN:MAX", help="How many labels an example has: 2, 1:3, 1: or :3."),
    ] = None,
    no_pairs: Annotated[
        bool, typer.Option("--no-pairs", help="Give no weights to pairs of labels.")
    ] = False,
    miss_cost: options.MissCost = None,
) -> None:
    """Learn to choose sets of labels, from ARFF or CSV."""
    from skstruct import MultiLabel
    from skstruct.cli.kinds.label_sets import LabelSets

    sizes = None if cardinality is None else _size_range(cardinality)
    model = MultiLabel(cardinality=sizes, pairs=not no_pairs)
    training.run(LabelSets(model, encoding=training.encoding, labels=labels), miss_cost=miss_cost)


@_training_command
def parse(
    training: Training,
    *,
    order: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=3,
            help="1 scores arcs; 2 adds siblings and grandparents; "
            "3 adds parts of three arcs, valency and crossings.",
        ),
    ] = None,
) -> None:
    """Learn to parse sentences into dependency trees, from CoNLL-U."""
    from skstruct import Parser
    from skstruct.cli.kinds.trees import Trees

    training.run(Trees(Parser(), encoding=training.encoding), order=order)


def _size_range(text: str) -> int | tuple[int, int | None]:
    match = _CARDINALITY.fullmatch(text)
    if not match:
        raise typer.BadParameter(f"{text!r} is not N or MIN:MAX", param_hint="'--cardinality'")
    exact, least, most = match.groups()
    return int(exact) if exact else (int(least or 0), int(most) if most else None)
