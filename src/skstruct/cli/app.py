"""The list of commands."""

from typing import Annotated

import typer

from skstruct import __version__
from skstruct.cli import train
from skstruct.cli.certify import certify
from skstruct.cli.demo import demo
from skstruct.cli.evaluate import evaluate
from skstruct.cli.inspection import inspect
from skstruct.cli.predict import predict
from skstruct.cli.reproduce import reproduce

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,  # plain help appears sooner
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(train.app, name="train")
for command in (predict, evaluate, certify, inspect, demo, reproduce):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"skstruct {__version__}")
        raise typer.Exit


@app.callback()
def skstruct(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn to predict tags, label sets and trees. To see it work, run: skstruct demo"""
