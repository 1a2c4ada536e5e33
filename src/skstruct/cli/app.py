"""The list of commands, and running one so that any user error ends in one line and a status."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from skstruct import __version__
from skstruct.cli import train
from skstruct.cli.compile import compile
from skstruct.cli.model_commands import certify, evaluate, inspect, predict
from skstruct.cli.reproduce import reproduce
from skstruct.cli.terminal import print_message
from skstruct.linear.memory import NotEnoughMemoryError

_FAILED = 1
_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def demo(
    keep: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="Also write tables and a model to try commands on."),
    ] = None,
) -> None:
    """Read handwritten Sudoku grids, beside a baseline. Needs no download."""
    from skstruct.cli.demo import run_demo

    run_demo(keep)


app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,  # plain help is faster
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(train.app, name="train")
for command in (predict, evaluate, certify, inspect, compile, demo, reproduce):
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


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        return _invoke(arguments or ["--help"])
    except BrokenPipeError:
        return _BROKEN_PIPE
    except typer.TyperException as error:
        return _fail(_usage_message(error), error.exit_code)
    except OSError as error:
        prefix = "" if error.filename is None else f"{error.filename}: "
        return _fail(f"{prefix}{error.strerror or error}")
    except (ValueError, ImportError) as error:
        return _fail(str(error))
    except MemoryError as error:
        is_ours = isinstance(error, NotEnoughMemoryError)
        cause = f": {error}" if str(error) else ""  # NumPy says how much it asked for
        return _fail(str(error) if is_ours else f"there is not enough memory{cause}")
    finally:
        _flush_or_discard_output()


def _invoke(arguments: list[str]) -> int:
    command = typer.main.get_command(app)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_message(
            f"skstruct: warning: {message}"
        )
        try:
            with command.make_context("skstruct", arguments) as context:
                command.invoke(context)
        except typer.Exit as early:  # after --help or --version
            return early.exit_code
    sys.stdout.flush()  # a full disk must fail the command
    return 0


def _usage_message(error: typer.TyperException) -> str:
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "skstruct"
    return f"{error.format_message().rstrip('.')} (see '{command} --help')"


def _fail(message: str, status: int = _FAILED) -> int:
    print_message(f"skstruct: error: {message}")
    return status


def _flush_or_discard_output() -> None:
    """Python would otherwise try again as it exits, and print its own error."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
