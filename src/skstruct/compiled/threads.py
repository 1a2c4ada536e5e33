"""Running kernels on Python threads.

Numba's own parallel loops hang under `fork` and in threaded servers. Kernels that release the GIL
do not, and a pool that lives for one call leaves nothing for a forked child to inherit.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

import numpy as np
from numba.core import types
from numba.extending import lower_builtin, type_callable

from skstruct.compiled.arrays import Ints

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_STOP = 1.0

_ticket_lock = threading.Lock()
_this_thread = threading.local()


def take_ticket(counter: Ints) -> int:
    """Return `counter[0]` and add one to it, atomically, so that threads can share out work."""
    with _ticket_lock:
        counter[0] += 1
        return int(counter[0]) - 1


type_callable(take_ticket)(lambda context: lambda counter: counter.dtype)


@lower_builtin(take_ticket, types.Array)  # type: ignore[untyped-decorator]
def _take_ticket(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counter = context.make_array(signature.args[0])(context, builder, arguments[0])
    one = context.get_constant(signature.return_type, 1)
    return builder.atomic_rmw("add", counter.data, one, "monotonic")


def stop_if_abandoned() -> None:
    """Raise `CancelledError` on a thread whose `Threads` has been closed, as after Ctrl-C."""
    if hasattr(_this_thread, "has_left") and _this_thread.has_left.is_set():
        raise CancelledError


class Threads:
    """The calling thread and `count - 1` others, which start when first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._others: list[Future[Any]] = []
        if count > 1:
            self._has_left = threading.Event()
            self._pool = ThreadPoolExecutor(
                count - 1, "skstruct", setattr, (_this_thread, "has_left", self._has_left)
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Wait briefly for the threads. One still in a kernel or compiling stops later."""
        if self.count > 1:
            self._has_left.set()
            is_busy = wait(self._others, _SECONDS_TO_STOP).not_done
            self._pool.shutdown(wait=not is_busy, cancel_futures=True)

    def on_each(self, task: Callable[[int], Result], count: int | None = None) -> list[Result]:
        """Call `task` at once on `count` threads (by default all), giving each its number."""
        stop_if_abandoned()
        others = [self._pool.submit(task, thread) for thread in range(1, count or self.count)]
        self._others = others
        return [task(0), *(future.result() for future in others)]

    def map(
        self,
        task: Callable[[int, Item], Result],
        items: Sequence[Item],
        then: Callable[[int], object] = lambda thread: None,
    ) -> list[Result]:
        """The results of `task(thread, item)`, with each item going to the next free thread.

        After each task its thread calls `then(thread)`, one at a time, in the order of the items.
        """
        results: list[Result] = []
        tickets, turn, has_failed = np.zeros(1, np.int64), threading.Condition(), False

        def work(thread: int) -> None:
            nonlocal has_failed
            try:
                while (index := take_ticket(tickets)) < len(items):
                    result = task(thread, items[index])
                    with turn:
                        turn.wait_for(lambda: has_failed or len(results) == index)
                        if has_failed:
                            return
                        then(thread)
                        results.append(result)
                        turn.notify_all()
            except BaseException:  # Ctrl-C too, or the others would wait for ever
                with turn:
                    has_failed = True
                    turn.notify_all()
                raise

        self.on_each(work, max(1, min(self.count, len(items))))
        return results
