"""Running a command, so that whatever a user can get wrong ends in one line and a status."""

import io
import os
import sys
import warnings

import typer

from skstruct.cli.app import app
from skstruct.cli.terminal import tell

_FAILED = 1
_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def run(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        return _invoke(arguments or ["--help"])
    except BrokenPipeError:
        return _BROKEN_PIPE
    except typer.TyperException as error:
        return _fail(_usage_message(error), error.exit_code)
    except OSError as error:
        place = "" if error.filename is None else f"{error.filename}: "
        return _fail(f"{place}{error.strerror or error}")
    except ValueError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("there is not enough memory")
    finally:
        _flush_or_discard_output()


def _invoke(arguments: list[str]) -> int:
    command = typer.main.get_command(app)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"skstruct: warning: {message}")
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
    tell(f"skstruct: error: {message}")
    return status


def _flush_or_discard_output() -> None:
    """Python would otherwise try again as it exits, and print its own complaint."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
