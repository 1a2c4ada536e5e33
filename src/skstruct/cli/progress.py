"""Progress on standard error: bars on a terminal, and a notice of compiling."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from numba.core import event

from skstruct.cli.interrupts import if_interrupted
from skstruct.cli.terminal import print_message
from skstruct.progress import drawing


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
def progress(*, quiet: bool, bars: bool = True) -> Iterator[None]:
    """Unless `quiet`, say when Numba compiles, and draw the bars of the block on a terminal."""
    notice = nullcontext() if quiet else event.install_listener("numba:compile", _CompileNotice())
    with notice, drawing(bars and not quiet) as clear, if_interrupted(clear):
        yield  # clearing shows the cursor again
