"""Answering Ctrl-C and SIGTERM quickly, whatever the process is doing.

Both raise `KeyboardInterrupt`, and usually the command unwinds. But Python cannot raise inside a
kernel or the compiler, and drops what it raises in the compiler's callbacks. So the signal also
wakes a watchdog, which waits a moment, runs the exit handlers and ends the process.
"""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SIGNALLED = 128  # a shell reports a signal as this plus its number
_SECONDS_TO_UNWIND = 0.8
_SECONDS_TO_TIDY = 0.5


def run_watched(command: Callable[[], int]) -> int:
    """Return a command's exit status. The command must be all that the process is for."""
    received: list[int] = []

    def interrupt(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) == 1:  # a second would only break off the tidying
            sys.unraisablehook = lambda dropped: None
            raise KeyboardInterrupt

    with ExitStack() as undo:
        _start_watchdog(undo)
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                undo.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            return command()
        except BaseException:  # a library may have made another error of the interrupt
            if not received:
                raise
            return _SIGNALLED + received[0]
        finally:
            if received:
                undo.pop_all()  # the way out needs watching too


@contextmanager
def if_interrupted(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` if an interrupt ends the block, with or without unwinding it."""
    atexit.register(action)
    try:
        yield
    except KeyboardInterrupt:
        action()
        raise
    finally:
        atexit.unregister(action)


def _start_watchdog(undo: ExitStack) -> None:
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    undo.enter_context(bell)
    undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(bell.fileno()))
    threading.Thread(target=_watch, args=(listener, bell), daemon=True).start()


def _watch(listener: socket.socket, bell: socket.socket) -> None:
    """Python writes each signal's number to `bell` as it arrives. Closing that ends the watch."""
    with listener:
        while heard := listener.recv(1):
            if heard[0] in _SIGNALS:
                time.sleep(_SECONDS_TO_UNWIND)
                _end_process(_SIGNALLED + heard[0])


def _end_process(status: int) -> None:
    tidying = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
    try:
        tidying.start()
        tidying.join(_SECONDS_TO_TIDY)  # it may be stuck on a full pipe
    finally:
        os._exit(status)
