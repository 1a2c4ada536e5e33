"""Handling Ctrl-C and SIGTERM quickly, whatever the process is doing.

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
from typing import Any, NoReturn

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SIGNALLED = 128  # a shell reports a signal as this plus its number
_SECONDS_TO_UNWIND = 0.5
_SECONDS_TO_CLEAN_UP = 1.0

_ending = threading.Lock()
_received: list[int] = []
_on_interrupt: list[Callable[[], object]] = []


def run_interruptible(command: Callable[[], int]) -> int:
    """Return a command's exit status, unless it is interrupted: that ends the process."""

    def interrupt(number: int, frame: Any) -> None:
        _received.append(number)
        if len(_received) == 1:  # a second would interrupt the clean-up
            sys.unraisablehook = lambda dropped: None
            raise KeyboardInterrupt

    with _watchdog(), ExitStack() as undo:
        try:
            for number in _SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    undo.callback(signal.signal, number, signal.signal(number, interrupt))
            return command()
        finally:
            if _received:  # even if a library caught the interrupt or changed its type
                _end_process(_received[0])


@contextmanager
def if_interrupted(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` if an interrupt ends the block, with or without unwinding it."""
    _on_interrupt.append(action)
    try:
        yield
    except BaseException as error:
        if _received or isinstance(error, KeyboardInterrupt):
            _take(action)()
        raise
    finally:
        _take(action)


def _take(action: Callable[[], object]) -> Callable[[], object]:
    """Return the action to the first thread that asks, and a no-op to any other."""
    try:
        _on_interrupt.remove(action)
    except ValueError:
        return lambda: None
    return action


def _clean_up() -> None:
    """Run our actions first, since libraries' exit handlers may use up the time."""
    for action in reversed(_on_interrupt.copy()):
        _take(action)()
    atexit._run_exitfuncs()


@contextmanager
def _watchdog() -> Iterator[None]:
    listener, sender = socket.socketpair()
    sender.setblocking(False)
    threading.Thread(target=_watch, args=(listener,), daemon=True).start()
    previous = signal.set_wakeup_fd(sender.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.close()


def _watch(listener: socket.socket) -> None:
    """Python sends each signal's number as it arrives, until the other end is closed."""
    with listener:
        while signals := listener.recv(1):
            if signals[0] in _SIGNALS:
                time.sleep(_SECONDS_TO_UNWIND)
                _end_process(signals[0])


def _end_process(signal_number: int) -> NoReturn:
    """Exit at once. A normal exit would wait for threads, and free every object."""
    _ending.acquire()
    cleaning = threading.Thread(target=_clean_up, daemon=True)
    try:
        cleaning.start()
        cleaning.join(_SECONDS_TO_CLEAN_UP)  # it may be stuck on a full pipe
    finally:
        os._exit(_SIGNALLED + signal_number)
