"""The command line: arguments, progress and messages.

`app` lists the commands, and `adapters` connects each estimator to its file formats. To keep
`--help` fast, a command imports whatever needs NumPy only when it runs.
"""

import sys
import threading
from collections.abc import Sequence

from skstruct.cli.interrupts import run_interruptible

__all__ = ["main"]

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default the process's own, and return its exit status."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    owns_process = arguments is None and threading.current_thread() is threading.main_thread()
    try:
        return run_interruptible(lambda: _run(given)) if owns_process else _run(given)
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(arguments: list[str]) -> int:
    from skstruct.cli.app import run  # Ctrl-C may come during this import, too

    return run(arguments)
