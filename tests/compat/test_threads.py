"""The ordered work on which equal results for any `n_jobs` rest."""

import threading

import pytest

from skstruct.compiled.threads import Threads


def test_items_are_finished_in_order_though_a_later_one_is_ready_first():
    second_is_ready, in_hand, finished = threading.Event(), {}, []

    def task(thread, item):
        if item == 0:
            second_is_ready.wait()
        second_is_ready.set()
        in_hand[thread] = item
        return -item

    with Threads(3) as threads:
        results = threads.map(task, range(20), lambda thread: finished.append(in_hand[thread]))
    assert (results, finished) == ([-item for item in range(20)], list(range(20)))


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_an_interrupt_leaves_no_thread_waiting(failing):
    def task(thread, item):
        if item == failing:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Threads(3) as threads:
        threads.map(task, range(20))
