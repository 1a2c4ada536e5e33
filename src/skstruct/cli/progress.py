"""Progress on standard error: a live bar on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from skstruct.cli.interrupts import if_interrupted
from skstruct.cli.terminal import print_message
from skstruct.linear.training import Record


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Prints one notice, when Numba first compiles something."""

    has_told = False

    def on_start(self, _: Any) -> None:
        if not self.has_told:
            self.has_told = True
            print_message("Compiling for this machine. Only the first run waits for this.")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def compile_notice(*, quiet: bool) -> Iterator[None]:
    with nullcontext() if quiet else event.install_listener("numba:compile", _CompileNotice()):
        yield


@contextmanager
def training_progress(epochs: int | None, *, quiet: bool) -> Iterator[Callable[[Record], None]]:
    """Yield a callback for `fit`. `epochs` is the maximum number of epochs, if it is known."""
    console = Console(stderr=True)
    with compile_notice(quiet=quiet):
        if quiet:
            yield lambda record: None
        elif sys.stderr.isatty() and console.is_interactive:
            columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
            bar = Progress(*columns, console=console, transient=True)
            task = bar.add_task("training", total=epochs)
            with if_interrupted(bar.stop), bar:  # stopping shows the cursor again
                yield lambda record: bar.update(
                    task, completed=record["epoch"], description=describe_epoch(record)
                )
        else:
            yield lambda record: print_message(describe_epoch(record))


def describe_epoch(record: Record) -> str:
    metrics = (f"{key} {value:.4g}" for key, value in record.items() if key != "epoch")
    return f"epoch {record['epoch']}: {', '.join(metrics)}"
