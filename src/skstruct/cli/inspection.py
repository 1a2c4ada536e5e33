"""`skstruct inspect`."""

from typing import Annotated

from typer import Option

from skstruct.cli import options
from skstruct.cli.terminal import print_table


def inspect(
    model: options.Model,
    top: Annotated[int, Option(metavar="N", min=0, help="The weights to show in each table.")] = 20,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Show the weights of this label alone.")
    ] = None,
) -> None:
    """Show a model's settings and its strongest weights."""
    from skstruct.cli.kinds import load_kind

    kind = load_kind(model)
    tables = kind.weights()
    if label is not None and not tables:
        raise ValueError(f"{model}: --label does not apply to a {type(kind.model).__name__}")
    if label is not None and not any(label in table.labels for table in tables):
        raise ValueError(f"{model}: the model has no label {label!r}")
    print_table([(name, _as_text(value)) for name, value in kind.facts().items()])
    for table in tables:
        if rows := table.strongest(top, label):
            print()
            print_table([(*table.headings, "weight"), *rows])


def _as_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
