"""The command line: arguments, progress and messages.

`app` lists the commands, and `kinds` ties each estimator to its files. So that `--help` is instant,
a command imports whatever needs NumPy only when it runs.
"""

import sys
from collections.abc import Sequence

__all__ = ["main"]

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default the process's own, and return its exit status."""
    try:
        from skstruct.cli.running import run  # Ctrl-C may come during this import, too

        return run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
