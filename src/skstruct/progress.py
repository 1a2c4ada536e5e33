"""Bars for long work, in a terminal or a notebook.

Any layer may describe its work with `bar` or `tracked`. That costs nearly nothing, and draws
nothing, unless a caller further out has asked for bars with `drawing`.
"""

import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from skstruct.escaping import printable

T = TypeVar("T")

_DELAY = 0.5  # seconds, before a bar appears
_REFRESHES_PER_SECOND = 4

_display: ContextVar[Any] = ContextVar("display", default=None)
_screen = threading.Lock()  # two displays would draw over each other


class Bar(NamedTuple):
    display: Any = None
    task: Any = None

    def advance(self, amount: float = 1, note: str = "") -> None:
        """Any thread may call this."""
        if self.display is not None:
            self.display.update(self.task, advance=amount, note=note)


@contextmanager
def bar(name: str, total: float | None = None, unit: str = "", *, done: int = 0) -> Iterator[Bar]:
    """A bar for the block. Without a total, it shows only the time that has passed."""
    if (display := _display.get()) is None:
        yield Bar()
        return
    if not display.console.is_jupyter:
        display.start()  # only now, since until here the user may be typing the input
    task = display.add_task(printable(name), total=total, completed=done, unit=unit, note="")
    display.advance(task, 0)  # so that the first step already gives a speed
    try:
        yield Bar(display, task)
    finally:
        display.remove_task(task)


def tracked(items: Collection[T], name: str, unit: str) -> Iterator[T]:
    """The items, under a bar that moves as each has been dealt with."""
    with bar(name, len(items), unit) if items else nullcontext(Bar()) as own:
        for item in items:
            yield item
            own.advance()


def reading(stream: Any, name: str) -> AbstractContextManager[Bar]:
    """A bar over the bytes of a binary stream, if it is a file and so has a size."""
    size = os.fstat(stream.fileno()).st_size if is_drawing() and stream.seekable() else 0
    return bar(f"reading {name}", size, "bytes") if size else nullcontext(Bar())


def is_drawing() -> bool:
    return _display.get() is not None


@contextmanager
def drawing(is_wanted: Any) -> Iterator[Callable[[], object]]:
    """Draw the block's bars, if there is a screen for them. Yields a function that clears it."""
    with ExitStack() as stack:
        if is_wanted and (console := _console()) and _screen.acquire(blocking=False):
            stack.callback(_screen.release)
            display = _new_display(console)
            stack.callback(_display.reset, _display.set(display))
            if console.is_jupyter:
                stack.enter_context(_in_notebook(display))
            else:
                stack.callback(display.stop)
            yield display.stop
        else:
            yield lambda: None


def _console() -> Any:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not is_terminal and "IPython" not in sys.modules:
        return None  # without the time that importing rich takes
    from multiprocessing import parent_process

    from rich.console import Console

    if parent_process():  # a worker of a search shares the screen with the others
        return None
    console = Console(stderr=True)
    return console if console.is_jupyter or (is_terminal and console.is_interactive) else None


def _new_display(console: Any) -> Any:
    from rich.filesize import decimal
    from rich.progress import Progress
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table
    from rich.text import Text

    def row(task: Any) -> list[Any]:
        show = decimal if task.fields["unit"] == "bytes" else "{:,}".format
        amount = task.total and f"{show(int(task.completed))}/{show(int(task.total))}"
        left = task.time_remaining
        times = _clock(task.elapsed) + ("" if left is None else f", {_clock(left)} left")
        unit = task.fields["unit"].removesuffix("s" * (task.total == 1))
        return [
            Text(task.description),
            ProgressBar(task.total, task.completed, width=14),
            Text(f"{amount} {unit}".removesuffix(" bytes") if amount else ""),
            Text(times),
        ]

    class Display(Progress):
        def get_renderables(self) -> Iterator[Any]:
            tasks = [task for task in self.tasks if (task.elapsed or 0) >= _DELAY]
            table = Table.grid(*(Column(no_wrap=True) for _ in range(4)), padding=(0, 2))
            for task in tasks:
                table.add_row(*row(task))
            yield table
            yield from (Text(task.fields["note"]) for task in tasks if task.fields["note"])

    return Display(
        console=console,
        transient=True,
        redirect_stdout=False,  # which holds results
        refresh_per_second=_REFRESHES_PER_SECOND,
        speed_estimate_period=float("inf"),  # an epoch may take longer than any period
    )


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


@contextmanager
def _in_notebook(display: Any) -> Iterator[None]:
    """Redraw one output of the cell. Rich's own way needs ipywidgets, which many lack."""
    from IPython.display import display as show
    from rich.console import Group
    from rich.padding import Padding

    handle, has_ended = show({"text/plain": ""}, raw=True, display_id=True), threading.Event()

    def redraw() -> None:
        while not has_ended.wait(1 / _REFRESHES_PER_SECOND):
            handle.update(Padding(Group(*display.get_renderables()), 0))

    (thread := threading.Thread(target=redraw, daemon=True)).start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        handle.update({"text/plain": ""}, raw=True)
